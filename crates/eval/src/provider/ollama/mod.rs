//! Ollama's own chat API. Unlike its Chat Completions route, it can be told to report a full context
//! instead of dropping the oldest messages.

mod body;
mod events;

pub(super) use self::{body::body, events::Events};
