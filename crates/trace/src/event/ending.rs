//! How a run ends.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, BaseName, CodeFinding, Coverage, Seq, Usage, Verdict, is_default};

event_types! {
    /// A budget that ran out.
    pub struct Limit {
        /// The budget that ran out.
        pub limit: LimitKind,
        /// The budget's size: a count, US dollars or seconds.
        pub allowed: f64,
        /// How much was spent, in the same unit.
        pub used: f64,
        /// The agent whose own limit this is; absent for a limit on the whole run.
        pub agent?: Option<AgentName>,
        /// Whether `used` is what the run would need at least. It then stopped before spending it.
        pub is_estimate?: bool,
    }

    /// A budget, under the name of its flag.
    pub enum LimitKind {
        /// One agent's model calls.
        #[serde(rename = "max-turns")]
        MaxTurns,
        /// Messages on the bus.
        #[serde(rename = "max-messages")]
        MaxMessages,
        /// Tokens.
        #[serde(rename = "max-tokens")]
        MaxTokens,
        /// US dollars.
        #[serde(rename = "max-cost")]
        MaxCost,
        /// Running time.
        Timeout,
        /// Cycles of a loop.
        #[serde(rename = "max-cycles")]
        MaxCycles,
        /// Rounds of planning.
        Rounds,
        /// Messages in planning.
        #[serde(rename = "planning-messages")]
        PlanningMessages,
        /// Time for planning.
        #[serde(rename = "planning-timeout")]
        PlanningTimeout,
    }

    /// How a run ended.
    pub enum Outcome {
        /// The run concluded with success.
        Success,
        /// The run concluded with failure.
        Failure,
        /// A budget ran out before the run concluded.
        Budget,
        /// Nobody had anything more to do, and there was no verdict.
        Stalled,
        /// A person or a signal stopped the run.
        Cancelled,
        /// An error stopped the run.
        Error,
        /// The run waits for a person's decision.
        Paused,
    }

    /// The last line of a run.
    pub struct Summary {
        /// How the run ended.
        pub outcome: Outcome,
        /// Whether the outcome is `success`.
        pub success: bool,
        /// The lead's reasons, or why the run stopped.
        pub summary: String,
        /// `success` or `failure`; null when the run did not conclude.
        pub verdict: Option<Outcome> = default,
        /// Model calls, by all agents.
        pub turns: u32 = default,
        /// Each participant's last vote.
        pub votes: Vec<Vote> = default,
        /// What the run spent, resumed parts included.
        pub totals: Spend = default,
        /// What each agent spent.
        pub agents: Vec<AgentSpend> = default,
        /// `budget` or `error`, when the run failed for a missing answer and not for a no-go.
        pub cause?: Option<Outcome>,
        /// Caveats about the result, such as a success despite a no-go.
        pub flags?: Vec<String>,
        /// The changed files that no model looked at.
        pub unread?: Vec<PathBuf>,
        /// Running time, less any wait for a person.
        pub duration_ms: u64 = default,
        /// One finding for each id, the blockers first.
        pub findings: Vec<CodeFinding> = default,
        /// How much of the change was reviewed, in a session that reviews one.
        pub coverage?: Option<Coverage>,
        /// What the change is compared with.
        pub base?: Option<BaseName>,
    }

    /// One participant's vote at the end of a run.
    pub struct Vote {
        /// The participant.
        pub agent: AgentName,
        /// Whether success needs a go from this participant.
        pub required: bool,
        /// The participant's latest vote; null when there is none.
        pub verdict: Option<Verdict> = default,
        /// The text of that vote, or else of the participant's last answer to the lead.
        pub message?: Option<String>,
        /// The `seq` of the record that holds that text.
        pub seq?: Option<Seq>,
        /// Reasons to trust the vote less: denied calls, shortened output, a digest, a turn limit.
        pub notes?: Vec<String>,
        /// False if it had nothing to judge. Its verdict is then go.
        #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
        #[new(value = "true")]
        pub applicable: bool,
        /// What it could not verify.
        pub unverified?: Vec<String>,
    }

    /// What one agent spent.
    pub struct AgentSpend {
        /// The agent.
        pub name: AgentName,
        /// The agent's model calls, tokens and cost.
        pub spend: Spend,
    }
}

impl Vote {
    /// Whether it is a go only because the participant had nothing to judge.
    pub fn is_skipped(&self) -> bool {
        !self.applicable && self.verdict == Some(Verdict::Go)
    }
}

/// Model calls and what they cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Spend {
    /// Replies, reused ones included.
    pub turns: u32,
    /// Tokens that were paid for.
    #[serde(flatten)]
    pub usage: Usage,
    /// The cost in US dollars; null when a price is unknown.
    pub cost_usd: Option<f64>,
    /// Replies that came from an earlier trace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused_turns: u32,
    /// What the reused replies originally cost, where known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_usd: Option<f64>,
}

impl Default for Spend {
    fn default() -> Self {
        Self {
            turns: 0,
            usage: Usage::default(),
            cost_usd: Some(0.0),
            reused_turns: 0,
            saved_usd: None,
        }
    }
}

impl Spend {
    /// Counts one reply.
    pub fn add(&mut self, reply: &super::Assistant) {
        self.turns = self.turns.saturating_add(1);
        self.charge(reply.message.usage, reply.cost_usd);
        if let Some(reused) = &reply.reused {
            self.reused_turns = self.reused_turns.saturating_add(1);
            if let Some(cost) = reused.cost_usd {
                *self.saved_usd.get_or_insert(0.0) += cost;
            }
        }
    }

    /// Counts what a reply that broke off had used.
    pub fn add_lost(&mut self, lost: &super::LostReply) {
        self.charge(lost.usage, lost.cost_usd);
    }

    fn charge(&mut self, usage: Usage, cost_usd: Option<f64>) {
        self.usage += usage;
        self.cost_usd = self.cost_usd.zip(cost_usd).map(|(sum, cost)| sum + cost);
    }
}

fn yes() -> bool {
    true
}
