//! `run`: one agent, one task.

use async_trait::async_trait;
use convene_trace::event::{Event, Record, Reminder, StopReason, ToolSpec, ToolUse};
use std::cell::Cell;

use super::{Ending, ModeDriver, opening};
use crate::{
    engine::{Halt, Observer, Run, State},
    error::Error,
    participant::{self, Assignment, ModeTools, ToolOutcome, WakeOutcome},
};

const BRIEFING: &str = "You work alone, and nobody can answer questions. When the task is done, \
    reply with what you did and what you could not verify, and call no tool.";
const REMINDER: &str = "You stopped without a whole reply. Finish the task, then say what you did.";

#[derive(Default)]
pub(super) struct SingleAgent {
    was_reminded: Cell<bool>,
}

impl Observer for SingleAgent {
    fn apply(&self, record: &Record, _: &State) {
        if matches!(record.event, Event::Reminder(_)) {
            self.was_reminded.set(true);
        }
    }
}

#[async_trait(?Send)]
impl ModeDriver for SingleAgent {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        let member = run.start.roster.first().ok_or_else(|| Error::new("the run has no agent"))?;
        let name = &member.name;
        loop {
            let (cue, prompt) = match self.was_reminded.get() {
                false => ("task", opening::task_and_base(&run.start)),
                true => ("reminder", opening::mail("[system]", REMINDER)),
            };
            let assignment = Assignment::new(
                run,
                member,
                name.as_str().into(),
                cue.into(),
                prompt,
                BRIEFING.to_owned(),
            );
            match participant::wake(run, assignment, &NoTools).await? {
                WakeOutcome::Stopped { reason: StopReason::Refusal, words } => {
                    return Ok(Ending {
                        success: false,
                        summary: format!("{name} declined the task. {words}"),
                    });
                }
                WakeOutcome::Stopped { reason: StopReason::EndTurn, words }
                    if !words.is_empty() =>
                {
                    let overshoot = run.state().overshoot();
                    return overshoot
                        .map_or(Ok(Ending { success: true, summary: words }), |limit| {
                            Err(run.reach(limit))
                        });
                }
                WakeOutcome::OutOfTurns(limit) => return Err(Halt::Limit(limit)),
                WakeOutcome::Failed(cause) => {
                    return Err(Error::new(format_args!("{name}'s model failed: {cause}")).into());
                }
                WakeOutcome::Stopped { .. } | WakeOutcome::Finished if self.was_reminded.get() => {
                    return Err(Halt::Stalled(format!(
                        "{name} stopped twice without a whole reply."
                    )));
                }
                WakeOutcome::Stopped { .. } | WakeOutcome::Finished => {
                    run.record(Event::Reminder(Reminder::new(name.clone(), REMINDER.to_owned())))?;
                }
            }
        }
    }
}

/// The agent has only its own tools, and ends by stopping.
struct NoTools;

#[async_trait(?Send)]
impl ModeTools for NoTools {
    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        Err(format!("There is no tool named {}.", call.name))
    }

    fn is_finished(&self) -> bool {
        false
    }
}
