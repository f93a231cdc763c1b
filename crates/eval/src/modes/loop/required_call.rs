//! Gets one document out of an agent, with one chance to repair it.

use async_trait::async_trait;
use convene_trace::event::{ConversationId, Event, ProtocolViolation, Reminder, ToolSpec, ToolUse};

use crate::{
    engine::{Halt, Run},
    error::Error,
    participant::{self, Assignment, ModeTools, ToolOutcome, WakeOutcome},
};

const REMINDED: &str = "reminder";

pub(super) struct RequiredCall<'a> {
    pub(super) run: &'a Run,
    pub(super) conversation: ConversationId,
    pub(super) tool: ToolSpec,
    /// Checks a call and makes its event.
    pub(super) read: &'a dyn Fn(&ToolUse) -> Result<Event, String>,
    pub(super) is_filed: &'a dyn Fn() -> bool,
    pub(super) was_reminded: &'a dyn Fn() -> bool,
}

impl RequiredCall<'_> {
    /// Ends with the document or a `protocol_violation` on record. Running out of turns is a halt,
    /// which the caller may take for less.
    pub(super) async fn get_filed(&self, mut assignment: Assignment<'_>) -> Result<(), Halt> {
        let (name, tool) = (&assignment.member.name, &self.tool.name);
        let reminder =
            format!("You stopped without a document. Call {tool} now; plain text reaches nobody.");
        let lapse = loop {
            if (self.was_reminded)() {
                assignment.cue = REMINDED.into();
                assignment.prompt = format!("[system] {reminder}");
            }
            match participant::wake(self.run, assignment.clone(), self).await? {
                WakeOutcome::Finished if (self.is_filed)() => return Ok(()),
                WakeOutcome::Stopped { .. } if self.slips() == 0 => {
                    self.run
                        .record(Event::Reminder(Reminder::new(name.clone(), reminder.clone())))?;
                }
                WakeOutcome::Finished | WakeOutcome::Stopped { .. } => {
                    break format!("gave no valid {tool} in two tries");
                }
                WakeOutcome::OutOfTurns(limit) => return Err(Halt::Limit(limit)),
                WakeOutcome::Failed(cause) => {
                    return Err(Error::new(format_args!("{name}'s model failed: {cause}")).into());
                }
            }
        };
        Ok(self
            .run
            .record(Event::ProtocolViolation(ProtocolViolation::new(name.clone(), lapse)))
            .map(drop)?)
    }

    fn slips(&self) -> usize {
        let refusals = self
            .run
            .state()
            .conversation(self.conversation.as_str())
            .map(|it| it.failed_calls(&self.tool.name));
        refusals.unwrap_or_default() + usize::from((self.was_reminded)())
    }
}

#[async_trait(?Send)]
impl ModeTools for RequiredCall<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![self.tool.clone()]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        if self.slips() > 1 {
            return Err(format!("No further {} is taken in this cycle.", self.tool.name));
        }
        (self.read)(call).map(ToolOutcome::Effect)
    }

    fn is_finished(&self) -> bool {
        (self.is_filed)() || self.slips() > 1
    }
}
