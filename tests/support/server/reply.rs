//! What a test has the server say, or do wrong.

use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::Value;

use super::Request;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) thinking: Option<String>,
    pub(super) parts: Vec<Part>,
    pub(super) stop: Stop,
    usage: Usage,
    call_id: Option<String>,
    pub(super) delivery: Delivery,
    pub(super) headers: HeaderMap,
    pub(super) barrier: usize,
    pub(super) delay: Duration,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Call { name: String, arguments: String },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Finished,
    MaxTokens,
    Refusal,
}

#[derive(Clone, Copy, Debug, Default)]
enum Usage {
    #[default]
    BySize,
    Fixed(u64, u64),
    Unreported,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Delivery {
    #[default]
    Whole,
    Status(u16, Option<Value>),
    Overflow,
    Reset,
    Raw(String),
    Cut,
    Broken,
    Error,
    Silent,
    KeepAlives,
}

/// Replies.
impl Reply {
    pub fn blank() -> Self {
        Self::default()
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::blank().and_text(text)
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self::blank().and_call(tool, input)
    }

    /// A call whose arguments need not be JSON.
    pub fn raw_call(tool: &str, arguments: &str) -> Self {
        let call = Part::Call { name: tool.to_owned(), arguments: arguments.to_owned() };
        Self { parts: vec![call], ..Self::blank() }
    }

    pub fn and_text(mut self, text: impl Into<String>) -> Self {
        self.parts.push(Part::Text(text.into()));
        self
    }

    pub fn and_call(mut self, tool: &str, input: Value) -> Self {
        self.parts.push(Part::Call { name: tool.to_owned(), arguments: input.to_string() });
        self
    }

    /// Opens the reply with reasoning, which is signed and must come back under the same history.
    pub fn thinking(self, text: impl Into<String>) -> Self {
        Self { thinking: Some(text.into()), ..self }
    }

    pub fn stop(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// By default a token is four bytes.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { usage: Usage::Fixed(input_tokens, output_tokens), ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { usage: Usage::Unreported, ..self }
    }

    /// Gives every call this id. By default ids are unique, and follow from the request.
    pub fn call_ids(self, id: &str) -> Self {
        Self { call_id: Some(id.to_owned()), ..self }
    }

    /// Holds the reply back until the server has had `count` requests in all, this one included.
    pub fn after_requests(self, count: usize) -> Self {
        Self { barrier: count, ..self }
    }

    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Unless a `retry-after` header is set, a response asks for no wait before a retry.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.parse().unwrap());
        self
    }
}

/// Faults. Those that take `self` first send all of its content.
impl Reply {
    /// An error in the API's own shape.
    pub fn status(status: u16) -> Self {
        Self::blank().by(Delivery::Status(status, None))
    }

    pub fn status_with(status: u16, body: Value) -> Self {
        Self::blank().by(Delivery::Status(status, Some(body)))
    }

    /// Says that the prompt does not fit the context.
    pub fn overflow() -> Self {
        Self::blank().by(Delivery::Overflow)
    }

    /// Drops the connection without a response, so the client waits its usual half second.
    pub fn reset() -> Self {
        Self::blank().by(Delivery::Reset)
    }

    /// Exactly this as the event stream.
    pub fn raw(stream: impl Into<String>) -> Self {
        Self::blank().by(Delivery::Raw(stream.into()))
    }

    /// Ends the stream without its closing events.
    pub fn cut(self) -> Self {
        self.by(Delivery::Cut)
    }

    /// Puts an event that is not JSON before the closing ones.
    pub fn broken_json(self) -> Self {
        self.by(Delivery::Broken)
    }

    /// Reports overload under HTTP 200.
    pub fn stream_error(self) -> Self {
        self.by(Delivery::Error)
    }

    /// Leaves the stream open for ever.
    pub fn silent(self) -> Self {
        self.by(Delivery::Silent)
    }

    /// Sends keep-alives for ever.
    pub fn keep_alives(self) -> Self {
        self.by(Delivery::KeepAlives)
    }

    fn by(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }
}

/// Ends the id of a call that followed reasoning, so that the server can miss it with no state.
pub(super) const REASONED: &str = "_r";

impl Reply {
    pub(super) fn id_of_call(&self, request: &Request, position: usize) -> String {
        let mark = if self.thinking.is_some() { REASONED } else { "" };
        let unique = || format!("toolu_{:016x}_{position}{mark}", request.hash);
        self.call_id.clone().unwrap_or_else(unique)
    }

    pub(super) fn has_calls(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Call { .. }))
    }

    /// In and out.
    pub(super) fn tokens(&self, request: &Request) -> Option<(u64, u64)> {
        let bytes = self.parts.iter().map(|part| match part {
            Part::Text(text) | Part::Call { arguments: text, .. } => text.len(),
        });
        match self.usage {
            Usage::BySize => Some((request.bytes as u64 / 4, bytes.sum::<usize>() as u64 / 4 + 1)),
            Usage::Fixed(input, output) => Some((input, output)),
            Usage::Unreported => None,
        }
    }
}
