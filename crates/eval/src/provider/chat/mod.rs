//! OpenAI's Chat Completions API, and the servers that imitate it.

mod body;
mod events;

pub(super) use self::{body::body, events::Events};
