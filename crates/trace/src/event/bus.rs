//! Messages between agents, and from a person to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, AskId, CallId, CheckRun, Filing, Seq, is_default};

/// The start of a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Round {
    /// The round's number, from 1.
    pub number: u32,
    /// The agents that read their messages and act in this round.
    pub woken: Vec<AgentName>,
}

/// A message, as it is sent. It is delivered when the round ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Message {
    /// The sender.
    pub from: AgentName,
    /// Whether the message is an Ask, an answer or an announcement.
    pub kind: MessageKind,
    /// The message's text.
    pub text: String,
    /// The recipients; absent for an announcement.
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
    /// The tool call that sent the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
    /// How the command ended, when the sender is a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub check: Option<CheckRun>,
    /// Set when the runtime sent the message on the sender's behalf.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub stand_in: Option<StandIn>,
    /// The findings that come with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub filing: Option<Box<Filing>>,
}

/// The kind of a message.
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
    /// A message to everyone else, which needs no answer.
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
    /// The participant has no objection.
    Go,
    /// The participant objects.
    #[serde(rename = "no-go")]
    NoGo,
}

display_as_serialized!(Verdict);

/// Why the runtime sent a message on an agent's behalf.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StandIn {
    /// A required participant answered without voting, and is asked for a vote.
    VoteRequest,
    /// The agent did not answer, even when reminded.
    Silence,
    /// The agent had no turn left.
    Budget,
    /// The agent's provider or command failed.
    Error,
    /// Nothing in the change concerns the agent.
    NotApplicable,
    /// The checks are asked before any model.
    ChecksFirst,
    /// The tree has changed since the recipients said go.
    TreeChanged,
}

display_as_serialized!(StandIn);

/// The end of a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Delivery {
    /// The round's number.
    pub round: u32,
    /// The Asks that were delivered, with their new ids, in roster order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub asks: Vec<DeliveredAsk>,
}

/// An Ask that has reached one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct DeliveredAsk {
    /// The id that the answer must name.
    #[serde(rename = "askId")]
    pub ask_id: AskId,
    /// Who asks.
    pub from: AgentName,
    /// Who owes the answer.
    pub to: AgentName,
    /// The `seq` of the record that holds the question.
    pub message: Seq,
}

/// A prompt to an agent that stopped without giving what it owed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Reminder {
    /// Who is reminded.
    pub agent: AgentName,
    /// The reminder's text.
    pub text: String,
    /// The unanswered Ask; absent when the agent owes a verdict, a report or a decision.
    #[serde(rename = "askId", default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub ask_id: Option<AskId>,
}

/// An agent's failure to do what it owed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ProtocolViolation {
    /// The agent that failed.
    pub agent: AgentName,
    /// What the agent failed to do.
    pub reason: String,
    /// The Ask that the agent left unanswered.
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
    /// Whether the lead's verdict is success.
    pub success: bool,
    /// The lead's reasons.
    pub summary: String,
    /// The id of the Conclude call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// A person's message to the lead or the Manager.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Tell {
    /// A unique id, which keeps the message from being recorded twice.
    pub id: String,
    /// Whether the message is a thought, a task or a directive.
    pub kind: TellKind,
    /// The message's text.
    pub text: String,
    /// Whether the message came from the dashboard.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub via_dashboard: bool,
}

/// The kind of a person's message.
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
