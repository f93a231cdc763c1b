//! The messages of the Agent Client Protocol, version 1, as far as a client that only prompts needs
//! them. Agents add fields and kinds of update freely, so what is unknown is skipped.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

pub(super) const VERSION: u64 = 1;
pub(super) const AUTHENTICATION_REQUIRED: i64 = -32_000;
pub(super) const METHOD_NOT_FOUND: i64 = -32_601;

/// A line of JSON-RPC: a request, a notification or a response.
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    #[serde(default)]
    pub(super) params: Value,
    #[serde(default)]
    pub(super) result: Value,
    pub(super) error: Option<RpcError>,
}

#[derive(Deserialize)]
pub(super) struct RpcError {
    pub(super) code: i64,
    pub(super) message: String,
    pub(super) data: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Initialized {
    pub(super) protocol_version: u64,
    #[serde(default)]
    pub(super) auth_methods: Vec<Choice>,
}

/// A way to log in, or a mode.
#[derive(Deserialize)]
pub(super) struct Choice {
    pub(super) id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewSession {
    pub(super) session_id: String,
    pub(super) modes: Option<Modes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Modes {
    pub(super) available_modes: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub(crate) enum Update {
    AgentMessageChunk {
        content: Content,
    },
    AgentThoughtChunk {
        content: Content,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(Box<ToolCall>),
    #[serde(rename = "usage_update")]
    Usage {
        cost: Option<Cost>,
    },
}

#[derive(Deserialize)]
pub(crate) struct Content {
    /// Empty for anything but text.
    #[serde(default)]
    pub(crate) text: String,
}

/// What the session has cost so far.
#[derive(Deserialize)]
pub(crate) struct Cost {
    pub(crate) amount: f64,
    pub(crate) currency: String,
}

/// A call to one of the agent's own tools. An update holds only what has changed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolCall {
    pub(crate) tool_call_id: String,
    pub(crate) title: Option<String>,
    pub(crate) kind: Option<ToolKind>,
    pub(crate) status: Option<ToolStatus>,
    pub(crate) locations: Option<Vec<Location>>,
    pub(crate) content: Option<Vec<ToolContent>>,
    pub(crate) raw_input: Option<Value>,
    pub(crate) raw_output: Option<Value>,
    #[serde(rename = "_meta")]
    pub(crate) extras: Option<Extras>,
}

#[derive(Deserialize)]
pub(crate) struct Extras {
    /// Codex reports a command's output only here, piece by piece.
    pub(crate) terminal_output_delta: Option<TerminalOutput>,
}

#[derive(Deserialize)]
pub(crate) struct TerminalOutput {
    pub(crate) data: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolStatus {
    Completed,
    Failed,
    #[serde(other)]
    Unfinished,
}

#[derive(Deserialize)]
pub(crate) struct Location {
    pub(crate) path: PathBuf,
}

/// Text that a tool gave, or a file that it changes.
#[derive(Deserialize)]
pub(crate) struct ToolContent {
    pub(crate) content: Option<Content>,
    pub(crate) path: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PermissionRequest {
    pub(super) tool_call: ToolCall,
    pub(super) options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PermissionOption {
    pub(super) option_id: String,
    pub(super) kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PromptEnd {
    pub(crate) stop_reason: PromptStop,
    pub(crate) usage: Option<Tokens>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PromptStop {
    EndTurn,
    MaxTokens,
    Refusal,
    /// Cancelled, out of requests, or a reason of a later version.
    #[serde(other)]
    Early,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tokens {
    pub(crate) input_tokens: Option<u64>,
    pub(crate) output_tokens: Option<u64>,
    pub(crate) cached_read_tokens: Option<u64>,
    pub(crate) cached_write_tokens: Option<u64>,
}
