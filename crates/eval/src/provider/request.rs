//! A model call, in terms that belong to no provider.

use std::{num::NonZeroU32, time::Duration};

use convene_trace::event::{AgentName, Block, CallId, ConversationId, ToolResult, ToolSpec, Usage};

use super::compat::Quirks;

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

/// What went wrong in the course of a call.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Setback {
    /// A reply broke off, and its tokens are billed all the same.
    Lost {
        usage: Usage,
        cost_usd: Option<f64>,
    },
    Retry(Retry),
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
    /// The calls whose images must be left out from now on.
    pub(crate) withheld_images: Vec<CallId>,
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
    /// It does not fit, and starting over from a digest would not help.
    TooLong,
    /// The provider no longer accepts the reasoning that it signed earlier in the conversation.
    History,
    /// The provider is down, overloaded or out of quota, so another model may do better.
    Outage,
    Other,
}

/// What a request's body depends on, beside the request.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BodyOptions<'a> {
    /// The model's id at this endpoint.
    pub(super) model: &'a str,
    pub(super) envelope: Envelope<'a>,
    pub(super) quirks: Quirks,
    /// The limits that the user has set.
    pub(super) output_tokens: Option<NonZeroU32>,
    pub(super) context_tokens: Option<NonZeroU32>,
}

/// How a cloud wants a Messages request. Both have the model in the address.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Envelope<'a> {
    #[default]
    Plain,
    Bedrock {
        betas: &'a str,
    },
    Vertex,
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
