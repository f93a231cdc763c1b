//! Anthropic's Messages API.

mod body;
mod events;

pub(super) use self::{body::body, events::Events};
