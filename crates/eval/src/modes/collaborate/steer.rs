//! Applies a person's completion, skip, retry or reassignment to a task.

use convene_trace::event::{Phase, ReviewResult, TaskChange, TaskState};

use super::PlanState;
use crate::{
    error::{Error, Result},
    tasks::graph::Team,
};

pub(crate) enum Steering {
    Complete,
    Skip,
    Retry,
    Reassign(String),
}

impl PlanState {
    /// The event that makes the change, or an error if the task's state does not allow it.
    pub(crate) fn steer(&self, id: &str, steering: &Steering) -> Result<TaskChange> {
        match self.checked_phase()? {
            Some(Phase::Executing) => {}
            Some(phase @ (Phase::Done | Phase::Failed | Phase::Cancelled)) => {
                return Err(Error::new(format_args!("the run has ended in the phase `{phase}`")));
            }
            _ => {
                return Err(Error::new(
                    "tasks can be steered only once they are being carried out",
                )
                .hint(
                    "until then, change the plan with `convene revise`, or export it with \
                     `convene plan` and edit it",
                ));
            }
        }
        let (task, from) = self.execution.graph.find(id)?;
        let (to, reason) = match (steering, from) {
            (_, TaskState::Completed)
            | (Steering::Skip, TaskState::Skipped)
            | (Steering::Retry, TaskState::Pending) => {
                return Err(Error::new(format_args!("task {} is {from} already", task.id)));
            }
            (Steering::Complete, _) => (TaskState::Completed, "a person marked it completed"),
            (Steering::Skip, _) => (TaskState::Skipped, "a person skipped it"),
            (Steering::Retry, _) => (TaskState::Pending, "a person wants it tried again"),
            (Steering::Reassign(_), _) => (TaskState::Pending, "a person gave it a new owner"),
        };
        let has_failed = |id| {
            let review = self
                .execution
                .tasks
                .get(id)
                .and_then(|work| work.details.current.review_by(&task.id));
            review.is_some_and(|review| review.result != ReviewResult::Pass)
                || self.reviews.standing_in(id, Some(&task.id)).iter().any(|found| found.blocker)
        };
        if to == TaskState::Completed
            && let Some(id) = task.reviews.iter().find(|id| has_failed(*id))
        {
            return Err(Error::new(format_args!(
                "task {id} has failed the review of task {}",
                task.id
            ))
            .hint("retry that task, after `convene waive` if the finding is wrong")
            .hint("or skip the review, so that the work can be approved though the run fails"));
        }
        let mut change = self.execution.change(task, to, reason.to_owned());
        change.forced = true;
        if let Steering::Reassign(name) = steering {
            let team = Team::of(&self.start.roster);
            change.owner = team.find(name)?.clone();
            team.check_owner(task, &change.owner)?;
        }
        Ok(change)
    }
}
