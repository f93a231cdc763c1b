//! The traffic between agents, and from a person to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, AskId, CallId, CheckRun, Seq, is_default};

/// The start of a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Round {
    /// Counted from 1.
    pub number: u32,
    /// Who takes their mail and acts.
    pub woken: Vec<AgentName>,
}

/// A message, as it is sent. It is delivered when the round ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Message {
    /// The sender.
    pub from: AgentName,
    /// What it is.
    pub kind: MessageKind,
    /// What it says.
    pub text: String,
    /// Whom it is for; absent for an announcement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub to: Vec<AgentName>,
    /// The Ask that an answer settles. An Ask gets its ids on delivery.
    #[serde(rename = "askId", default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub ask_id: Option<AskId>,
    /// The sender's vote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub verdict: Option<Verdict>,
    /// The tool call that sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
    /// The command whose output it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub check: Option<CheckRun>,
    /// Set when the runtime spoke in the sender's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub stand_in: Option<StandIn>,
}

/// What a message is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MessageKind {
    /// A question that each recipient owes an answer to.
    Ask,
    /// The answer to one Ask.
    Answer,
    /// News for everyone else.
    Announce,
}

display_as_serialized!(MessageKind);

/// A participant's vote.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing stands in the way.
    Go,
    /// Something does.
    #[serde(rename = "no-go")]
    NoGo,
}

display_as_serialized!(Verdict);

/// Why the runtime spoke in an agent's name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StandIn {
    /// A required participant answered without voting.
    VoteRequest,
    /// The agent would not answer.
    Silence,
    /// The agent had no turn left.
    Budget,
    /// The agent's provider or command failed.
    Error,
}

display_as_serialized!(StandIn);

/// The end of a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Delivery {
    /// The round.
    pub round: u32,
    /// The ids given out, in roster order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub asks: Vec<DeliveredAsk>,
}

/// An Ask that has reached one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct DeliveredAsk {
    /// Its id.
    #[serde(rename = "askId")]
    pub ask_id: AskId,
    /// Who asks.
    pub from: AgentName,
    /// Who owes the answer.
    pub to: AgentName,
    /// The record that holds the question.
    pub message: Seq,
}

/// A nudge for an agent that stopped too early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Reminder {
    /// Who is reminded.
    pub agent: AgentName,
    /// What it is told.
    pub text: String,
    /// The Ask that it owes; absent when it owes a verdict or a document.
    #[serde(rename = "askId", default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub ask_id: Option<AskId>,
}

/// An agent's failure to do what it owed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ProtocolViolation {
    /// Who failed.
    pub agent: AgentName,
    /// How.
    pub reason: String,
    /// The Ask that it left open.
    #[serde(rename = "askId", default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub ask_id: Option<AskId>,
}

/// An accepted Conclude.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Conclusion {
    /// The lead.
    pub agent: AgentName,
    /// Its verdict.
    pub success: bool,
    /// Its reasons.
    pub summary: String,
    /// The tool call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// A person's word to the lead or the Manager.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Tell {
    /// Unique, so that it is taken in only once.
    pub id: String,
    /// What it is.
    pub kind: TellKind,
    /// What it says.
    pub text: String,
    /// Whether it came from the dashboard.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub via_dashboard: bool,
}

/// What a person's word is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TellKind {
    /// Something to bear in mind.
    Thought,
    /// Something to get done.
    Task,
    /// A new version of the directive.
    Directive,
}

display_as_serialized!(TellKind);
