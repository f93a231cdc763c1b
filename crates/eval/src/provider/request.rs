//! A model call, in terms that belong to no provider.

use std::time::Duration;

use convene_trace::event::{AgentName, Block, ConversationId, ToolResult, ToolSpec};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    /// `provider:name`.
    pub(crate) model: &'a str,
    pub(crate) effort: Option<&'a str>,
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) history: &'a [Entry],
    /// The caller and its number of replies so far, by which `script:` picks the next reply.
    pub(crate) agent: &'a AgentName,
    pub(crate) agent_turns: u32,
    pub(crate) conversation: &'a ConversationId,
    pub(crate) conversation_turns: u32,
}

/// One step of a conversation. Every call of a reply has its result, in the calls' order, before
/// any further prompt; prompts may follow one another, and a reply may be blank.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    Prompt(String),
    Reply(Vec<Block>),
    Result(ToolResult),
}

/// A failed attempt that will be made again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Retry {
    /// Which retry follows, from 1.
    pub(crate) attempt: u32,
    pub(crate) max_retries: u32,
    pub(crate) delay: Duration,
    pub(crate) status: Option<u16>,
    pub(crate) error: String,
}

/// A call that failed for good.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    /// The cause, with a hint if there is one.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// The conversation no longer fits the model's context.
    Overflow,
    Other,
}

impl Request<'_> {
    /// The model as its provider knows it.
    pub(super) fn model_name(&self) -> &str {
        super::split(self.model).1
    }
}

impl Failure {
    pub(super) fn other(message: String) -> Self {
        Self { kind: FailureKind::Other, message }
    }
}
