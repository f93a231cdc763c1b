//! Pairs tool results with their calls.

use std::collections::VecDeque;

use crate::{
    event::{AgentName, CallId, ConversationId, Event, ToolResult, ToolUse},
    read::Line,
};

/// More open calls than this are calls that will never be answered.
const MOST_OPEN: usize = 1024;

/// Something about each call that has no result yet.
pub(super) struct OpenCalls<T>(VecDeque<(CallKey, T)>);

/// A call's id is unique only in its conversation.
#[derive(PartialEq)]
struct CallKey(CallId, AgentName, Option<ConversationId>);

impl CallKey {
    fn new(line: &Line, id: &CallId) -> Self {
        let conversation = match &line.event {
            Event::Assistant(reply) => Some(reply.session_id.clone()),
            Event::User(user) => Some(user.session_id.clone()),
            _ => None,
        };
        Self(id.clone(), line.source.clone(), conversation)
    }
}

impl<T> Default for OpenCalls<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> OpenCalls<T> {
    /// Returns what was given up on to make room.
    pub(super) fn open(&mut self, line: &Line, call: &ToolUse, about: T) -> Option<T> {
        self.0.push_back((CallKey::new(line, &call.id), about));
        (self.0.len() > MOST_OPEN).then(|| self.0.pop_front()).flatten().map(|(_, about)| about)
    }

    pub(super) fn close(&mut self, line: &Line, result: &ToolResult) -> Option<T> {
        let key = CallKey::new(line, &result.tool_use_id);
        let at = self.0.iter().rposition(|(open, _)| *open == key)?;
        self.0.remove(at).map(|(_, about)| about)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
