//! One agent's conversation. A wake-up runs from an `init` to its `result`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, Block, CallId, ConversationId, Cue, TaskId, ToolSpec, Usage};

event_types! {
    /// The opening of a conversation, whose system prompt and tools never change.
    pub struct AgentStart {
        /// The agent that the conversation belongs to.
        pub agent: AgentName,
        /// The conversation's id, which the agent's events carry as `session_id`.
        pub conversation: ConversationId,
        /// The model, as `provider:name`.
        pub model: String,
        /// The runtime's instructions, which follow the profile's prompt in the system prompt.
        pub briefing: String,
        /// The tools offered to the model.
        pub tools: Vec<ToolSpec>,
        /// The task that the conversation works on.
        pub task?: Option<TaskId>,
        /// The name of the routing rule that chose the model.
        pub route?: Option<String>,
        /// The instruction files that `briefing` holds or names.
        pub instructions?: Vec<PathBuf>,
    }

    /// The start of a wake-up.
    pub struct Init {
        /// The conversation.
        pub session_id: ConversationId,
        /// What the agent was woken for. An interrupted wake-up resumes under the same cue.
        pub cue: Cue,
        /// The working directory.
        pub cwd: PathBuf,
        /// The model, as `provider:name`.
        pub model: String,
        /// The names of the tools offered to the model.
        pub tools: Vec<String>,
        /// Whether it is an outside agent, which runs its own tools and writes no `tool_start`.
        pub outside?: bool,
    }

    /// A failed model call that will be made again.
    pub struct ApiRetry {
        /// The conversation.
        pub session_id: ConversationId,
        /// The number of the coming retry, from 1.
        pub attempt: u32,
        /// The most retries allowed.
        pub max_retries: u32,
        /// The wait before the retry.
        pub retry_delay_ms: u64,
        /// What went wrong.
        pub error: String,
        /// The HTTP status, if there was one.
        pub error_status: Option<u16> = default,
        /// The tool calls whose images the model refused. They are not sent again.
        pub withheld_images?: Vec<CallId>,
    }

    /// What a reply that broke off had used by then. It counts towards the totals, but is no turn.
    pub struct LostReply {
        /// The conversation.
        pub session_id: ConversationId,
        /// The tokens, estimated where the provider had not counted them yet.
        pub usage: Usage,
        /// Their cost in US dollars; null when the price is unknown.
        pub cost_usd: Option<f64>,
    }

    /// A change of model in the middle of a conversation. The history goes on, less its reasoning.
    pub struct Fallback {
        /// The conversation.
        pub session_id: ConversationId,
        /// The model that answers from now on, as `provider:name`.
        pub model: String,
        /// Why the last model was given up.
        pub reason: FallbackReason,
        /// What that model's provider said.
        pub error: String,
    }

    /// Why a model was given up for its fallback.
    pub enum FallbackReason {
        /// Its provider was down, overloaded or out of quota, and retries did not help.
        Outage,
        /// Its provider refused the request.
        Refusal,
    }

    /// The start of a tool call with side effects, which a resumed run must not repeat.
    pub struct ToolStart {
        /// The conversation.
        pub session_id: ConversationId,
        /// The id of the tool call.
        pub tool_use_id: CallId,
    }

    /// A model's whole reply: one turn.
    pub struct Assistant {
        /// The conversation.
        pub session_id: ConversationId,
        /// The reply.
        pub message: Reply,
        /// The reply's cost in US dollars; null when the price is unknown.
        pub cost_usd: Option<f64> = default,
        /// How long the call took, retries included.
        pub duration_ms?: u64,
        /// Whether a secret was removed from the reply. If it was in a command or a file tool's
        /// arguments, the reply is never run or reused.
        pub redacted?: bool,
        /// Set when the reply came from an earlier trace. `usage` and `cost_usd` are then 0.
        pub reused?: Option<Reused>,
        /// The provider's reasons, when it refused the request and gave any.
        pub refusal?: Option<Refusal>,
    }

    /// Why a provider refused a request.
    pub struct Refusal {
        /// The provider's name for the policy, such as `cyber` or `content_filter`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub category: Option<String>,
        /// The provider's explanation.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub explanation: Option<String>,
    }

    /// What a model said.
    pub struct Reply {
        /// The provider's id for the reply.
        pub id: String,
        /// Always `assistant`.
        pub role: AssistantRole = default,
        /// The model's name.
        pub model: String,
        /// Text, reasoning and tool calls.
        pub content: Vec<Block>,
        /// Why the model stopped.
        pub stop_reason: StopReason,
        /// The tokens that the model call used.
        pub usage: Usage,
    }

    /// The role of a reply.
    #[derive(Default)]
    pub enum AssistantRole {
        /// The role of every reply.
        #[default]
        Assistant,
    }

    /// Why a reply ended.
    pub enum StopReason {
        /// The model had finished.
        EndTurn,
        /// The model waits for the results of its tool calls.
        ToolUse,
        /// The reply reached the limit on output tokens.
        MaxTokens,
        /// The model or a filter declined.
        Refusal,
    }

    /// What a recorded reply cost when it was first made.
    pub struct Reused {
        /// The tokens that the original call used.
        pub usage: Usage,
        /// The original call's cost in US dollars, where known.
        pub cost_usd: Option<f64>,
    }

    /// Text or one tool result, given to a model.
    pub struct User {
        /// The conversation.
        pub session_id: ConversationId,
        /// The text or tool result.
        pub message: UserMessage,
        /// Set when the text is a notice from the runtime in the middle of a wake-up.
        pub notice?: Option<Notice>,
    }

    /// The content of a `user` event.
    pub struct UserMessage {
        /// Always `user`.
        pub role: UserRole = default,
        /// One text or one tool result.
        pub content: Vec<Block>,
    }

    /// The role of what a model is given.
    #[derive(Default)]
    pub enum UserRole {
        /// The role of every prompt and tool result.
        #[default]
        User,
    }

    /// The kind of notice that the runtime gave a model in the middle of a wake-up.
    pub enum Notice {
        /// The next turn is the agent's last.
        LastTurn,
        /// The last reply was cut off at the limit on output tokens.
        CutOff,
        /// The last reply held a tool call as plain text, which was not run.
        CallAsText,
    }

    /// The end of a wake-up. It says nothing of the session's verdict.
    pub struct WakeResult {
        /// The conversation.
        pub session_id: ConversationId,
        /// How the wake-up ended.
        pub subtype: WakeEnd,
        /// Whether the wake-up failed or was interrupted.
        pub is_error: bool,
        /// The text of the agent's last reply, or what went wrong.
        pub result: String,
        /// The number of model calls in the wake-up.
        pub num_turns: u32,
        /// How long the wake-up lasted.
        #[new(default)]
        pub duration_ms: u64,
        /// The tokens that the wake-up used.
        pub usage: Usage,
        /// The wake-up's cost in US dollars; null when a price is unknown.
        pub total_cost_usd: Option<f64>,
        /// Whether it failed because the conversation does not fit the model, even as a digest.
        pub too_long?: bool,
    }

    /// How a wake-up ended.
    pub enum WakeEnd {
        /// The agent finished, or waits for other agents.
        Success,
        /// The agent had no turn left.
        ErrorMaxTurns,
        /// The model's provider failed.
        ErrorDuringExecution,
        /// The run stopped during the wake-up.
        Interrupted,
    }

    /// The replacement of a conversation's history by a summary that the runtime wrote.
    pub struct Digest {
        /// The agent that the conversation belongs to.
        pub agent: AgentName,
        /// The conversation, which keeps its id, its prompt and its count of turns.
        pub conversation: ConversationId,
        /// Why the history was replaced.
        pub reason: DigestReason,
        /// The summary, which is all that the model now has of the history.
        pub text: String,
    }

    /// Why a conversation's history was replaced.
    pub enum DigestReason {
        /// The history outgrew the model's context.
        Overflow,
        /// A secret was removed from a recorded reply, so the reply cannot be sent back to the model.
        Redacted,
        /// The provider no longer accepts the reasoning that it signed earlier in the history.
        Rejected,
        /// An outside agent was started anew, without its session.
        Restarted,
    }

    /// A tool call that the agent's grants or the sandbox refused.
    pub struct Denial {
        /// The agent that made the call.
        pub agent: AgentName,
        /// The conversation that holds the call.
        pub conversation: ConversationId,
        /// The id of the tool call.
        pub call: CallId,
        /// The tool's name.
        pub tool: String,
        /// What was refused.
        pub reason: String,
    }

    /// The start of a check's command.
    pub struct CheckStart {
        /// The check's name.
        pub agent: AgentName,
        /// The shell command.
        pub command: String,
    }

    /// How a check's command ended.
    pub struct CheckRun {
        /// The command.
        pub command: String,
        /// The exit code; null when the command could not start or was killed.
        pub exit_code: Option<i32>,
        /// How long the command ran.
        pub duration_ms: u64,
        /// Whether the output was shortened.
        pub clipped?: bool,
    }
}

/// A note on an agent's progress that the model does not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
#[non_exhaustive]
pub enum System {
    /// The agent began a wake-up: a series of turns in response to one prompt.
    Init(Init),
    /// A model call failed and will be made again.
    ApiRetry(ApiRetry),
    /// A reply broke off after the provider had begun it.
    LostReply(LostReply),
    /// Another model takes over the conversation.
    Fallback(Fallback),
    /// A tool call with side effects began.
    ToolStart(ToolStart),
    /// A subtype that this version does not know.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
