//! Pairs tool results with their calls.

use std::collections::VecDeque;

use crate::{
    event::{AgentName, CallId, ConversationId, ToolResult, ToolUse},
    read::Line,
};

/// Past this many open calls, the oldest is taken to have lost its result.
const MOST_OPEN: usize = 1024;

/// The calls that have no result yet, with whatever the caller keeps about each.
#[derive(Debug)]
pub(crate) struct OpenCalls<T>(VecDeque<OpenCall<T>>);

/// A call's id is unique only within its conversation.
#[derive(Debug)]
struct OpenCall<T> {
    id: CallId,
    agent: AgentName,
    conversation: Option<ConversationId>,
    details: T,
}

impl<T> Default for OpenCalls<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> OpenCalls<T> {
    /// Returns the details of the call that was dropped to make room, if one was.
    pub(crate) fn open(&mut self, line: &Line, call: &ToolUse, details: T) -> Option<T> {
        let (id, agent) = (call.id.clone(), line.source.clone());
        let conversation = conversation(line).cloned();
        self.0.push_back(OpenCall { id, agent, conversation, details });
        if self.0.len() > MOST_OPEN { Some(self.0.pop_front()?.details) } else { None }
    }

    /// Returns the details of the call that `result` belongs to.
    pub(crate) fn close(&mut self, line: &Line, result: &ToolResult) -> Option<T> {
        let index = self.0.iter().rposition(|call| {
            call.id == result.tool_use_id
                && call.agent == line.source
                && call.conversation.as_ref().zip(conversation(line)).is_none_or(|(a, b)| a == b)
        })?;
        Some(self.0.remove(index)?.details)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Other programs' traces may leave the conversation out of a line.
fn conversation(line: &Line) -> Option<&ConversationId> {
    super::conversation_of(&line.event).filter(|id| !id.as_str().is_empty())
}
