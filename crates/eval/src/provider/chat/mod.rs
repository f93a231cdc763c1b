//! OpenAI's Chat Completions API, and the servers that imitate it.

mod body;
mod calls;
mod events;
mod reasoning;

pub(super) use self::{
    body::{Tool, body},
    events::Events,
};
