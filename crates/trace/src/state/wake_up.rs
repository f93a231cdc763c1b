//! Which conversation an agent's event belongs to, and how a wake-up ended.

use crate::event::{ConversationId, Event, System, WakeEnd, WakeResult};

pub(crate) fn conversation_of(event: &Event) -> Option<&ConversationId> {
    Some(match event {
        Event::System(System::Init(init)) => &init.session_id,
        Event::System(System::ApiRetry(retry)) => &retry.session_id,
        Event::System(System::LostReply(lost)) => &lost.session_id,
        Event::System(System::Fallback(fallback)) => &fallback.session_id,
        Event::Assistant(reply) => &reply.session_id,
        Event::User(user) => &user.session_id,
        Event::Result(result) => &result.session_id,
        _ => return None,
    })
}

/// Claude Code can write the subtype `success` for a failure, and then sets only `is_error`.
pub(crate) fn end_of(result: &WakeResult) -> WakeEnd {
    match result.subtype {
        WakeEnd::Success if result.is_error => WakeEnd::ErrorDuringExecution,
        end => end,
    }
}
