//! OpenAI's Responses API, used without any state on the server.

mod body;
mod events;

pub(super) use self::{body::body, events::Events};
