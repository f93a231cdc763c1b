//! Reminds an agent once that it stopped before its work was done.

use convene_trace::event::{self, Event};

use super::{Assignment, ModeTools, SYSTEM_TAG, WakeOutcome, wake};
use crate::engine::{Halt, Run};

/// The cue of the wake-up that follows a reminder.
pub(crate) const REMINDER_CUE: &str = "reminder";

pub(crate) struct Reminder<'a> {
    pub(crate) text: &'a str,
    /// An earlier process has sent it, so a resumed run does not grant a second one.
    pub(crate) was_sent: bool,
    /// Whether a wake-up that ended this way calls for the reminder.
    pub(crate) is_due: &'a dyn Fn(&WakeOutcome) -> bool,
}

/// Wakes an agent, and once more with the reminder if that is due. Returns the last outcome, so
/// one for which a reminder is still due means that the agent has had its second chance.
pub(crate) async fn wake_with_reminder(
    run: &Run,
    mut assignment: Assignment<'_>,
    tools: &dyn ModeTools,
    reminder: Reminder<'_>,
) -> Result<WakeOutcome, Halt> {
    if !reminder.was_sent {
        let outcome = wake(run, assignment.clone(), tools).await?;
        if !(reminder.is_due)(&outcome) {
            return Ok(outcome);
        }
        let agent = assignment.member.name.clone();
        run.record(Event::Reminder(event::Reminder::new(agent, reminder.text.to_owned())))?;
    }
    assignment.cue = REMINDER_CUE.into();
    assignment.prompt = format!("{SYSTEM_TAG} {}", reminder.text);
    wake(run, assignment, tools).await
}
