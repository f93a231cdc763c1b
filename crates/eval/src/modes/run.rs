//! `run`: one agent, one task.

use async_trait::async_trait;
use convene_trace::event::{Event, Record, StopReason, ToolSpec, ToolUse};
use std::cell::Cell;

use super::{Ending, ModeDriver, opening};
use crate::{
    engine::{Halt, Observer, Run, State},
    error::Error,
    participant::{self, Assignment, ModeTools, Reminder, ToolOutcome, WakeOutcome},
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
        let prompt = opening::task_and_base(&run.start);
        let assignment = Assignment::new(
            run,
            member,
            name.as_str().into(),
            "task".into(),
            prompt,
            BRIEFING.to_owned(),
        );
        let reminder = Reminder {
            text: REMINDER,
            was_sent: self.was_reminded.get(),
            is_due: &|outcome| {
                matches!(outcome, WakeOutcome::Stopped { .. } | WakeOutcome::Finished)
                    && verdict_of(outcome).is_none()
            },
        };
        let outcome = participant::wake_with_reminder(run, assignment, &NoTools, reminder).await?;
        let overshoot = run.state().overshoot();
        match (verdict_of(&outcome), overshoot, outcome) {
            (Some(Ending { success: true, .. }), Some(limit), _) => Err(run.reach(limit)),
            (Some(verdict), ..) => Ok(verdict),
            (.., WakeOutcome::OutOfTurns(limit)) => Err(Halt::Limit(limit)),
            (.., WakeOutcome::Failed { cause, .. }) => Err(participant::model_failed(name, &cause)),
            _ => Err(Halt::Stalled(format!("{name} stopped twice without a whole reply."))),
        }
    }
}

/// A whole reply is a success. Any other outcome is no verdict.
fn verdict_of(outcome: &WakeOutcome) -> Option<Ending> {
    match outcome {
        WakeOutcome::Stopped { reason: StopReason::EndTurn, words } if !words.is_empty() => {
            Some(Ending { success: true, summary: words.clone() })
        }
        _ => None,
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
