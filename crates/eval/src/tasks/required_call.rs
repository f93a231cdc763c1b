//! Has an agent make one valid call to Decide or Review, in two tries at most.

use async_trait::async_trait;
use convene_trace::event::{ConversationId, Event, ProtocolViolation, Record, ToolSpec, ToolUse};
use futures_util::future::LocalBoxFuture;

use crate::{
    engine::{Halt, Run},
    participant::{self, Assignment, ModeTools, Reminder, ToolOutcome, WakeOutcome},
};

pub(crate) struct RequiredCall<'a> {
    pub(crate) run: &'a Run,
    pub(crate) conversation: ConversationId,
    pub(crate) tool: ToolSpec,
    /// Checks a call and makes its event.
    pub(crate) read: &'a dyn Fn(ToolUse) -> LocalBoxFuture<'a, Result<Event, String>>,
    pub(crate) is_recorded: &'a dyn Fn() -> bool,
    pub(crate) was_reminded: &'a dyn Fn() -> bool,
}

impl RequiredCall<'_> {
    /// Ends with the call's event or a `protocol_violation` in the trace. Running out of turns is
    /// returned as a halt, which the caller may handle.
    pub(crate) async fn demand(&self, assignment: Assignment<'_>) -> Result<(), Halt> {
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
        let reason =
            match participant::wake_with_reminder(self.run, assignment, self, reminder).await? {
                WakeOutcome::Finished if (self.is_recorded)() => return Ok(()),
                WakeOutcome::Finished | WakeOutcome::Stopped { .. } => {
                    format!("gave no valid {tool} in two tries")
                }
                WakeOutcome::Failed { cause, is_too_long: true } => {
                    format!("gave no {tool}, since {cause}")
                }
                WakeOutcome::OutOfTurns(limit) => return Err(Halt::Limit(limit)),
                WakeOutcome::Failed { cause, .. } => {
                    return Err(participant::model_failed(name, &cause));
                }
            };
        self.run.record(Event::ProtocolViolation(ProtocolViolation::new(name.clone(), reason)))?;
        Ok(())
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
        (self.read)(call.clone()).await.map(ToolOutcome::Effect)
    }

    fn result_of(&self, effect: &Record) -> Option<String> {
        Some(match &effect.event {
            Event::SentBack(answer) => answer.reason.clone(),
            _ => "Recorded.".to_owned(),
        })
    }

    fn is_finished(&self) -> bool {
        (self.is_recorded)() || self.failed_attempts() > 1
    }
}
