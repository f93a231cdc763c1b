//! One agent's conversation. A wake-up runs from an `init` to its `result`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, Block, CallId, ConversationId, Cue, TaskId, ToolSpec, Usage, is_default};

/// The opening of a conversation, whose system prompt and tools never change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct AgentStart {
    /// Whose it is.
    pub agent: AgentName,
    /// Its id, which the agent's events carry as `session_id`.
    pub conversation: ConversationId,
    /// `provider:name`.
    pub model: String,
    /// What follows the profile's prompt in the system prompt.
    pub briefing: String,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The task that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub task: Option<TaskId>,
    /// The rule that chose the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub route: Option<String>,
}

/// A note on an agent's progress that the model does not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
#[non_exhaustive]
pub enum System {
    /// The agent woke.
    Init(Init),
    /// A model call failed and will be made again.
    ApiRetry(ApiRetry),
    /// A tool call that may change something began.
    ToolStart(ToolStart),
    /// A note of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// The start of a wake-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Init {
    /// The conversation.
    pub session_id: ConversationId,
    /// What it was woken for. A wake-up that was cut short goes on under the same cue.
    pub cue: Cue,
    /// The working directory.
    pub cwd: PathBuf,
    /// `provider:name`.
    pub model: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
}

/// A failed model call that will be made again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ApiRetry {
    /// The conversation.
    pub session_id: ConversationId,
    /// Which retry follows, from 1.
    pub attempt: u32,
    /// How many there may be.
    pub max_retries: u32,
    /// The wait before it.
    pub retry_delay_ms: u64,
    /// What went wrong.
    pub error: String,
    /// The HTTP status, if there was one.
    #[serde(default)]
    #[new(default)]
    pub error_status: Option<u16>,
}

/// The start of a call that must not be repeated blindly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ToolStart {
    /// The conversation.
    pub session_id: ConversationId,
    /// The call.
    pub tool_use_id: CallId,
}

/// A model's whole reply: one turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Assistant {
    /// The conversation.
    pub session_id: ConversationId,
    /// The reply.
    pub message: Reply,
    /// What it cost; null when the price is unknown.
    #[serde(default)]
    #[new(default)]
    pub cost_usd: Option<f64>,
    /// How long the call took, retries included.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub duration_ms: u64,
    /// Whether a secret was taken out, so that it cannot be run or reused.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub redacted: bool,
    /// Set when it came from a recording. Its own usage and cost are then 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub reused: Option<Reused>,
}

/// What a model said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Reply {
    /// The provider's id for it.
    pub id: String,
    /// Always `assistant`.
    #[serde(default)]
    #[new(default)]
    pub role: AssistantRole,
    /// The model's name.
    pub model: String,
    /// Text, reasoning and tool calls.
    pub content: Vec<Block>,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// Its tokens.
    pub usage: Usage,
}

/// The role of a reply.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AssistantRole {
    /// The only one.
    #[default]
    Assistant,
}

display_as_serialized!(AssistantRole);

/// Why a reply ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model had finished.
    EndTurn,
    /// The model waits for results.
    ToolUse,
    /// The reply reached its size limit.
    MaxTokens,
    /// The model or a filter declined.
    Refusal,
}

display_as_serialized!(StopReason);

/// What a recorded reply cost when it was first made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Reused {
    /// Its tokens.
    pub usage: Usage,
    /// Its cost, where known.
    pub cost_usd: Option<f64>,
}

/// Text or one tool result, given to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct User {
    /// The conversation.
    pub session_id: ConversationId,
    /// What was given.
    pub message: UserMessage,
    /// Set on text that the runtime adds within a wake-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub notice: Option<Notice>,
}

/// The content of a `user` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct UserMessage {
    /// Always `user`.
    #[serde(default)]
    #[new(default)]
    pub role: UserRole,
    /// One text or one tool result.
    pub content: Vec<Block>,
}

/// The role of what a model is given.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UserRole {
    /// The only one.
    #[default]
    User,
}

display_as_serialized!(UserRole);

/// Why the runtime spoke within a wake-up.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// The next turn is the agent's last.
    LastTurn,
    /// The last reply reached its size limit.
    CutOff,
}

display_as_serialized!(Notice);

/// The end of a wake-up. It says nothing of the session's verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct WakeResult {
    /// The conversation.
    pub session_id: ConversationId,
    /// How it ended.
    pub subtype: WakeEnd,
    /// Whether it was cut short.
    pub is_error: bool,
    /// The agent's last words, or what went wrong.
    pub result: String,
    /// The turns that it took.
    pub num_turns: u32,
    /// How long it lasted.
    #[new(default)]
    pub duration_ms: u64,
    /// The tokens of those turns.
    pub usage: Usage,
    /// Their cost; null when a price is unknown.
    pub total_cost_usd: Option<f64>,
}

/// How a wake-up ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WakeEnd {
    /// The agent yielded or stopped.
    Success,
    /// It had no turn left.
    ErrorMaxTurns,
    /// Its provider failed.
    ErrorDuringExecution,
    /// The run stopped around it.
    Interrupted,
}

display_as_serialized!(WakeEnd);

/// A new start for a conversation, from a digest that the runtime wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Digest {
    /// Whose conversation.
    pub agent: AgentName,
    /// The conversation, which keeps its id, its prompt and its count of turns.
    pub conversation: ConversationId,
    /// Why.
    pub reason: DigestReason,
    /// All that the model now has of its history.
    pub text: String,
}

/// Why a conversation could not go on as it was.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DigestReason {
    /// It outgrew the model's context.
    Overflow,
    /// A recorded reply no longer is what the model said.
    Redacted,
}

display_as_serialized!(DigestReason);

/// A call that a grant or the sandbox stood in the way of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Denial {
    /// Who called.
    pub agent: AgentName,
    /// In which conversation.
    pub conversation: ConversationId,
    /// The call.
    pub call: CallId,
    /// The tool.
    pub tool: String,
    /// What was refused.
    pub reason: String,
}

/// The start of a check's command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct CheckStart {
    /// The check.
    pub agent: AgentName,
    /// Its command.
    pub command: String,
}

/// How a check's command ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct CheckRun {
    /// The command.
    pub command: String,
    /// Its exit code; null when it could not start or was cut off.
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub duration_ms: u64,
    /// Whether output was left out.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub clipped: bool,
}
