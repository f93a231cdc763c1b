//! Has an agent make one valid call to Decide or Review, in two tries at most.

use async_trait::async_trait;
use convene_trace::event::{ConversationId, Event, ProtocolViolation, ToolSpec, ToolUse};

use crate::{
    engine::{Halt, Run},
    participant::{self, Assignment, ModeTools, Reminder, ToolOutcome, WakeOutcome},
};

pub(super) struct RequiredCall<'a> {
    pub(super) run: &'a Run,
    pub(super) conversation: ConversationId,
    pub(super) tool: ToolSpec,
    /// Checks a call and makes its event.
    pub(super) read: &'a dyn Fn(&ToolUse) -> Result<Event, String>,
    pub(super) is_recorded: &'a dyn Fn() -> bool,
    pub(super) was_reminded: &'a dyn Fn() -> bool,
}

impl RequiredCall<'_> {
    /// Ends with the call's event or a `protocol_violation` in the trace. Running out of turns is
    /// returned as a halt, which the caller may handle.
    pub(super) async fn demand(&self, assignment: Assignment<'_>) -> Result<(), Halt> {
        let (name, tool) = (&assignment.member.name, &self.tool.name);
        let reminder = Reminder {
            text: &format!(
                "You stopped without a document. Call {tool} now; plain text reaches nobody."
            ),
            was_sent: (self.was_reminded)(),
            is_due: &|outcome| {
                matches!(outcome, WakeOutcome::Stopped { .. }) && self.failed_attempts() == 0
            },
        };
        match participant::wake_with_reminder(self.run, assignment, self, reminder).await? {
            WakeOutcome::Finished if (self.is_recorded)() => Ok(()),
            WakeOutcome::Finished | WakeOutcome::Stopped { .. } => {
                let reason = format!("gave no valid {tool} in two tries");
                self.run.record(Event::ProtocolViolation(ProtocolViolation::new(
                    name.clone(),
                    reason,
                )))?;
                Ok(())
            }
            WakeOutcome::OutOfTurns(limit) => Err(Halt::Limit(limit)),
            WakeOutcome::Failed(cause) => Err(participant::model_failed(name, &cause)),
        }
    }

    fn failed_attempts(&self) -> usize {
        let refusals = self
            .run
            .state()
            .conversation(self.conversation.as_str())
            .map(|conversation| conversation.failed_calls(&self.tool.name));
        refusals.unwrap_or_default() + usize::from((self.was_reminded)())
    }
}

#[async_trait(?Send)]
impl ModeTools for RequiredCall<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![self.tool.clone()]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        if self.failed_attempts() > 1 {
            return Err(format!("No further {} is taken in this cycle.", self.tool.name));
        }
        (self.read)(call).map(ToolOutcome::Effect)
    }

    fn is_finished(&self) -> bool {
        (self.is_recorded)() || self.failed_attempts() > 1
    }
}
