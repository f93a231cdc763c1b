//! Which replies can be used again after a secret was taken out of them.

use convene_trace::{
    event::{AgentName, Assistant, Block, ToolSpec, ToolUse},
    has_marker,
};
use serde_json::Value;

use crate::error::Error;

/// The arguments of a mode's tools that are commands.
const COMMANDS: &[&str] = &["repro"];

/// Whether only the prose of a recorded reply, if anything, differs from what the model said.
pub(super) fn is_usable(reply: &Assistant, mode_specs: &[ToolSpec]) -> bool {
    let is_unsafe =
        |block: &Block| matches!(block, Block::ToolUse(call) if would_run_marker(call, mode_specs));
    !reply.redacted || !reply.message.content.iter().any(is_unsafe)
}

/// A mode's tools only pass words on, and those are redacted in a live run too. Any other tool
/// would act on the marker.
pub(super) fn would_run_marker(call: &ToolUse, mode_specs: &[ToolSpec]) -> bool {
    if mode_specs.iter().any(|tool| tool.name == call.name) {
        has_redacted_command(&call.input)
    } else {
        has_marker(&call.input.to_string())
    }
}

pub(super) fn cannot_replay(agent: &AgentName) -> Error {
    Error::new(format_args!(
        "The replay cannot go on: a secret was taken out of {agent}'s next reply, so it is not run."
    ))
}

fn has_redacted_command(input: &Value) -> bool {
    match input {
        Value::Array(items) => items.iter().any(has_redacted_command),
        Value::Object(fields) => fields.iter().any(|(key, value)| {
            COMMANDS.contains(&key.as_str()) && has_marker(&value.to_string())
                || has_redacted_command(value)
        }),
        _ => false,
    }
}
