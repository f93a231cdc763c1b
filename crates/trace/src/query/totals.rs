//! The parts of an overview.

use std::collections::BTreeMap;

use crate::event::{AgentName, Spend, WakeResult};

/// How often each kind of thing went wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Troubles {
    /// Tool calls that failed.
    pub tool_errors: u64,
    /// Model calls that were made again.
    pub retries: u64,
    /// Wake-ups that ended in an error.
    pub api_errors: u64,
    /// Calls that were refused.
    pub denials: u64,
    /// Answers, verdicts and reports that were not given, even after a reminder.
    pub protocol_violations: u64,
    /// Budgets that ran out.
    pub limits: u64,
}

impl Troubles {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            tool_errors: self.tool_errors + other.tool_errors,
            retries: self.retries + other.retries,
            api_errors: self.api_errors + other.api_errors,
            denials: self.denials + other.denials,
            protocol_violations: self.protocol_violations + other.protocol_violations,
            limits: self.limits + other.limits,
        }
    }
}

/// What is counted for each source, the orchestrator included.
#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    pub(super) events: u64,
    pub(super) tools: BTreeMap<String, u64>,
    pub(super) troubles: Troubles,
}

/// Changes the value under `key`, which is copied only the first time.
pub(super) fn update<K, Q, V>(map: &mut BTreeMap<K, V>, key: &Q, change: impl FnOnce(&mut V))
where
    K: Ord + std::borrow::Borrow<Q>,
    Q: Ord + ToOwned<Owned = K> + ?Sized,
    V: Default,
{
    match map.get_mut(key) {
        Some(value) => change(value),
        None => change(map.entry(key.to_owned()).or_default()),
    }
}

/// One agent's share of a run.
#[derive(Clone, Debug)]
pub struct AgentTotals {
    pub(super) name: AgentName,
    pub(super) model: Option<String>,
    pub(super) tool_calls: u64,
    /// Spending that is known exactly.
    pub(super) settled: Spend,
    /// Replies whose wake-up has no `result`. In foreign traces only a `result` has exact figures.
    unsettled: Spend,
    /// The replies of the current wake-up, in a foreign trace.
    pub(super) open: Spend,
    /// The wake-ups whose result, and so whose cost, is missing.
    results_owed: u64,
    /// Whether a result has left out tokens that were used.
    has_short_result: bool,
}

/// How often a tool was called.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ToolTotals {
    /// The tool.
    pub tool: String,
    /// The number of calls.
    pub count: u64,
    /// The number of calls by each agent.
    pub agents: BTreeMap<AgentName, u64>,
}

impl AgentTotals {
    pub(super) fn new(name: AgentName) -> Self {
        let (tool_calls, settled, unsettled, open, results_owed, has_short_result) =
            Default::default();
        Self {
            name,
            model: None,
            tool_calls,
            settled,
            unsettled,
            open,
            results_owed,
            has_short_result,
        }
    }

    /// Begins a wake-up. One that was still under way is counted as unsettled.
    pub(super) fn wake(&mut self, needs_result: bool) {
        self.unsettled = self.unsettled();
        self.open = Spend::default();
        self.results_owed += u64::from(needs_result);
    }

    /// Ends the wake-up under way. It used no less than its replies did, whatever `result` says.
    pub(super) fn end_wake(&mut self, result: &WakeResult) {
        self.results_owed = self.results_owed.saturating_sub(1);
        let replies = std::mem::take(&mut self.open);
        let turns = if replies.turns > 0 { replies.turns } else { result.num_turns };
        let usage = result.usage.combine(replies.usage, u64::max);
        let is_free = result.total_cost_usd == Some(0.0);
        let is_short = usage != result.usage || (usage.total_tokens() == 0 && !is_free);
        self.has_short_result |= is_short;
        // A run that crashed reports zero for everything.
        let cost_usd = result.total_cost_usd.filter(|_| !(is_short && is_free));
        self.settled = sum(&self.settled, &Spend { turns, usage, cost_usd, ..Spend::default() });
    }

    pub(super) fn unsettled(&self) -> Spend {
        sum(&self.unsettled, &self.open)
    }

    /// The agent's name.
    pub fn name(&self) -> &AgentName {
        &self.name
    }

    /// The agent's model, if it has one.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// How many tool calls the agent made.
    pub fn tool_calls(&self) -> u64 {
        self.tool_calls
    }

    /// The agent's turns, tokens and cost.
    pub fn spend(&self) -> Spend {
        at_least(&self.settled, &self.unsettled(), self.is_lower_bound())
    }

    /// Whether one of its wake-ups has no result with its figures, so that it may have spent more.
    pub fn is_lower_bound(&self) -> bool {
        self.results_owed > 0 || self.has_short_result || self.unsettled().turns > 0
    }
}

pub(super) fn sum(a: &Spend, b: &Spend) -> Spend {
    let mut usage = a.usage;
    usage += b.usage;
    Spend {
        turns: a.turns.saturating_add(b.turns),
        usage,
        cost_usd: a.cost_usd.zip(b.cost_usd).map(|(a, b)| a + b),
        reused_turns: a.reused_turns.saturating_add(b.reused_turns),
        saved_usd: [a.saved_usd, b.saved_usd].into_iter().flatten().reduce(|a, b| a + b),
    }
}

/// A lower bound, since unsettled replies have no price. With nothing settled, the cost is unknown.
pub(super) fn at_least(settled: &Spend, unsettled: &Spend, is_partial: bool) -> Spend {
    let cost_usd = if is_partial && settled.turns == 0 { None } else { settled.cost_usd };
    Spend { cost_usd, ..sum(settled, unsettled) }
}
