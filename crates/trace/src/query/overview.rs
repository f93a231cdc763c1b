//! What a trace adds up to: its outcome, and who spent what.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    event::{
        AgentName, Assistant, Block, Event, Outcome, SessionStart, Spend, Summary, System, WakeEnd,
        WakeResult,
    },
    read::{Line, Origin, SOLE_AGENT, Skipped},
};

/// A fold over a trace's lines, which can be asked at any point.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    start: Option<Box<SessionStart>>,
    ending: Option<Ending>,
    agents: Vec<AgentTotals>,
    places: BTreeMap<AgentName, usize>,
    tools: BTreeMap<String, u64>,
    events: u64,
    troubles: Troubles,
    span: Option<(Timestamp, Timestamp)>,
    skipped: Skipped,
    /// Whether anything shows that this is more than one agent at work alone.
    is_session: bool,
}

#[derive(Clone, Debug)]
enum Ending {
    Summary(Box<Summary>),
    /// The end of a wake-up, which is the end of the run only for an agent that works alone.
    Result(Outcome, String),
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub(super) struct Troubles {
    pub(super) tool_errors: u64,
    pub(super) retries: u64,
    pub(super) api_errors: u64,
    pub(super) denials: u64,
    pub(super) protocol_violations: u64,
    pub(super) limits: u64,
}

/// One agent's share of a run.
#[derive(Clone, Debug)]
pub struct AgentTotals {
    name: AgentName,
    model: Option<String>,
    tool_calls: u64,
    /// What is known exactly.
    settled: Spend,
    /// Replies whose wake-up has no result, in a trace where only results have true figures.
    unsettled: Spend,
    /// The same for the wake-up under way.
    open: Spend,
}

/// How often a tool was called.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ToolTotals {
    /// The tool.
    pub tool: String,
    /// Its calls.
    pub count: u64,
}

impl Overview {
    /// Takes the next line into account.
    pub fn add(&mut self, line: &Line) {
        if !line.is_rebuilt() {
            self.note_line(line);
        }
        match &line.event {
            Event::SessionStart(start) => {
                for member in &start.roster {
                    self.agent(&member.name).model = member.persona().map(|it| it.model.clone());
                }
                self.start = Some(start.clone());
            }
            Event::AgentStart(start) => _ = self.agent(&start.agent),
            Event::System(System::Init(_)) => self.agent(&line.source).abandon_wake_up(),
            Event::System(System::ApiRetry(_)) => self.troubles.retries += 1,
            Event::Assistant(reply) => self.add_reply(line, reply),
            Event::User(user) => {
                let failed = |block: &&Block| matches!(block, Block::ToolResult(it) if it.is_error);
                let failures = user.message.content.iter().filter(failed).count();
                self.troubles.tool_errors += failures as u64;
            }
            Event::Result(result) => self.add_result(line, result),
            Event::Denial(_) => self.troubles.denials += 1,
            Event::ProtocolViolation(_) => self.troubles.protocol_violations += 1,
            Event::Limit(_) => self.troubles.limits += 1,
            Event::Summary(summary) if line.source.as_str() == AgentName::ORCHESTRATOR => {
                self.ending = Some(Ending::Summary(summary.clone()));
            }
            _ => {}
        }
    }

    /// Takes the reader's skipped lines into account: a summary that a torn record follows was not
    /// the end. Call it after the last line.
    pub fn set_skipped(&mut self, skipped: &Skipped) {
        self.skipped.clone_from(skipped);
    }

    fn note_line(&mut self, line: &Line) {
        // A lane that was split off a session has gaps in its numbers.
        self.is_session |= match line.origin {
            Origin::Bare => false,
            Origin::Enveloped => line.source.as_str() != SOLE_AGENT || line.seq.0 != self.events,
            Origin::Convene | Origin::Rebuilt => true,
        };
        self.events += 1;
        if let Some(time) = line.time {
            self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        }
        // Claude Code may add notes of its own after its result.
        let is_note = matches!(line.event, Event::Unknown | Event::System(System::Unknown));
        if !(is_note && matches!(self.ending, Some(Ending::Result(..)))) {
            self.ending = None;
        }
    }

    fn add_reply(&mut self, line: &Line, reply: &Assistant) {
        let mut calls = 0;
        for block in &reply.message.content {
            let Block::ToolUse(call) = block else { continue };
            calls += 1;
            self.is_session |= matches!(&*call.name, "Ask" | "Answer" | "Announce" | "Conclude");
            match self.tools.get_mut(&call.name) {
                Some(count) => *count += 1,
                None => _ = self.tools.insert(call.name.clone(), 1),
            }
        }
        let agent = self.agent(&line.source);
        agent.tool_calls += calls;
        if agent.model.is_none() && !reply.message.model.is_empty() {
            agent.model = Some(reply.message.model.clone());
        }
        if line.origin == Origin::Convene {
            agent.settled.add(reply);
        } else if !line.continues_reply() {
            agent.open.add(reply);
        }
    }

    fn add_result(&mut self, line: &Line, result: &WakeResult) {
        let outcome = match result.subtype {
            WakeEnd::Success if !result.is_error => Outcome::Success,
            WakeEnd::ErrorMaxTurns => Outcome::Budget,
            WakeEnd::Interrupted => Outcome::Cancelled,
            WakeEnd::Success | WakeEnd::ErrorDuringExecution => Outcome::Error,
        };
        self.troubles.api_errors += u64::from(outcome == Outcome::Error);
        // convene's replies carry their own true figures, and its limits are events.
        if line.origin == Origin::Convene {
            return;
        }
        self.troubles.limits += u64::from(outcome == Outcome::Budget);
        if !self.is_session {
            self.ending = Some(Ending::Result(outcome, result.result.clone()));
        }
        let agent = self.agent(&line.source);
        let replies = std::mem::take(&mut agent.open).turns;
        let turns = if replies > 0 { replies } else { result.num_turns };
        let (usage, cost_usd) = (result.usage, result.total_cost_usd);
        agent.settled = sum(&agent.settled, &Spend { turns, usage, cost_usd, ..Spend::default() });
    }

    fn agent(&mut self, name: &AgentName) -> &mut AgentTotals {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.clone(), self.agents.len());
            self.agents.push(AgentTotals::new(name.clone()));
            self.agents.len() - 1
        });
        &mut self.agents[place]
    }

    fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref().filter(|_| !self.skipped.ends_torn)
    }

    /// How the run ended, or `None` if it is incomplete.
    pub fn outcome(&self) -> Option<Outcome> {
        Some(match self.ending()? {
            Ending::Summary(summary) => summary.outcome,
            Ending::Result(outcome, _) => *outcome,
        })
    }

    /// The outcome's name, or `incomplete`.
    pub fn outcome_name(&self) -> String {
        self.outcome().map_or_else(|| "incomplete".into(), |outcome| outcome.to_string())
    }

    /// Whether the run ended in an explicit success.
    pub fn is_success(&self) -> bool {
        self.outcome() == Some(Outcome::Success)
    }

    /// The summary, if it is the last line.
    pub fn summary(&self) -> Option<&Summary> {
        match self.ending()? {
            Ending::Summary(summary) => Some(summary),
            Ending::Result(..) => None,
        }
    }

    /// The words that the run ended with: its summary's, or those of an agent that worked alone.
    pub fn last_words(&self) -> Option<&str> {
        Some(match self.ending()? {
            Ending::Summary(summary) => &summary.summary,
            Ending::Result(_, words) => words,
        })
    }

    /// How the run was set up, which only convene's traces say.
    pub fn start(&self) -> Option<&SessionStart> {
        self.start.as_deref()
    }

    /// The agents, in the roster's order or else as they appeared.
    pub fn agents(&self) -> &[AgentTotals] {
        &self.agents
    }

    /// The tools that were called, the most used first.
    pub fn tools(&self) -> Vec<ToolTotals> {
        let totals = |(tool, &count): (&String, &u64)| ToolTotals { tool: tool.clone(), count };
        let mut tools: Vec<_> = self.tools.iter().map(totals).collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.count));
        tools
    }

    /// What all agents spent.
    pub fn spend(&self) -> Spend {
        let total = |part: fn(&AgentTotals) -> Spend| {
            self.agents.iter().fold(Spend::default(), |total, agent| sum(&total, &part(agent)))
        };
        at_least(&total(|agent| agent.settled.clone()), &total(AgentTotals::unsettled))
    }

    /// Whether some wake-up has no result, so that more was spent than [`Self::spend`] says.
    pub fn is_lower_bound(&self) -> bool {
        self.agents.iter().any(AgentTotals::is_lower_bound)
    }

    /// How many lines of the file were events.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The first and the last time that a line gives.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        self.span
    }

    /// The lines that were skipped.
    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }
}

impl AgentTotals {
    fn new(name: AgentName) -> Self {
        let (settled, unsettled, open) = Default::default();
        Self { name, model: None, tool_calls: 0, settled, unsettled, open }
    }

    fn abandon_wake_up(&mut self) {
        self.unsettled = self.unsettled();
        self.open = Spend::default();
    }

    fn unsettled(&self) -> Spend {
        sum(&self.unsettled, &self.open)
    }

    /// Its name.
    pub fn name(&self) -> &AgentName {
        &self.name
    }

    /// Its model, if it has one.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// How many tool calls it made.
    pub fn tool_calls(&self) -> u64 {
        self.tool_calls
    }

    /// Its turns, tokens and cost.
    pub fn spend(&self) -> Spend {
        at_least(&self.settled, &self.unsettled())
    }

    /// Whether one of its wake-ups has no result, so that it spent more than is known.
    pub fn is_lower_bound(&self) -> bool {
        self.unsettled().turns > 0
    }
}

fn sum(a: &Spend, b: &Spend) -> Spend {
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

/// Unsettled replies have tokens but no price. The cost so far is a bound, unless it is nothing.
fn at_least(settled: &Spend, unsettled: &Spend) -> Spend {
    let cost_usd = settled.cost_usd.filter(|_| settled.turns > 0 || unsettled.turns == 0);
    Spend { cost_usd, ..sum(settled, unsettled) }
}
