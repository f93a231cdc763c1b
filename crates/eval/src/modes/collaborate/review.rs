//! A task that reviews others. It reviews each attempt at them before that is put to a person, and
//! is completed once they all are.

use convene_trace::{
    event::{Event, Report, ReportStatus, ReviewResult, TaskId, TaskState},
    one_line,
};

use super::{
    PlanContext, PlanState, describe, execution_state::TaskProgress, prompts, task::copy_of,
};
use crate::{
    engine::Halt,
    error::Error,
    participant::{Assignment, REMINDER_CUE},
    tasks::{review::ReviewAttempt, routes},
    workspace::{Keep, Workspace, no_changes, require_passed},
};

const MAX_REVISIONS: u32 = 2;

/// What the reviews of a finished attempt call for.
pub(super) enum Step {
    /// This task has yet to review it.
    Review(TaskId),
    Move(TaskState, String),
    Passed,
}

pub(super) fn next_step(state: &PlanState, id: &TaskId) -> Step {
    let Some(attempts) = state.execution.tasks.get(id).map(|task| &task.details) else {
        return Step::Passed;
    };
    let mut failed = Vec::new();
    for TaskProgress { planned: reviewer, .. } in state.execution.reviewers_of(id) {
        match attempts.current.review_by(&reviewer.id) {
            None => return Step::Review(reviewer.id.clone()),
            Some(review) => failed.extend((review.result != ReviewResult::Pass).then_some(review)),
        }
    }
    // Its owner can do nothing about a review that was never filed.
    let may_revise = attempts.revisions < state.settings.max_revisions.unwrap_or(MAX_REVISIONS)
        && failed.iter().all(|review| review.call.is_some());
    if failed.is_empty() {
        Step::Passed
    } else if may_revise {
        Step::Move(TaskState::Pending, "it failed review".to_owned())
    } else {
        let reviews: Vec<_> = failed.into_iter().map(describe::one_review).collect();
        Step::Move(TaskState::Blocked, reviews.join("\n"))
    }
}

impl PlanContext<'_> {
    /// Ends with a review of the task `id` in the trace, by the owner of `review_task`.
    pub(super) async fn review(
        self,
        id: &TaskId,
        review_task: &TaskId,
        workspace: &Workspace,
    ) -> Result<(), Halt> {
        let (work, review) = (self.task(id)?, self.task(review_task)?.planned);
        let reviewer = self.member(&review.owner)?;
        let changes = work.details.current.changes.as_ref();
        let changes =
            changes.ok_or_else(|| Error::new(format_args!("task {id} has no work to review")))?;
        let (copy, base) = (copy_of(&work, workspace), workspace.with(Workspace::head).await?);
        let [name, head, proposal] = [&copy, &base, &changes.commit].map(String::clone);
        workspace
            .with(move |workspace| {
                workspace.check_out(&name, &head, Some(&proposal), Keep::Ignored)
            })
            .await?;
        let preparation = workspace.copy(&copy).prepare(self.run).await?;

        let conversation = match work.attempt {
            ..2 => format!("review/{review_task}/{id}"),
            attempt => format!("review/{review_task}/{id}/{attempt}"),
        };
        let mut prompt = self.read(|state| prompts::review(state, &review, &work));
        prompt.extend(
            preparation
                .and_then(|run| require_passed(&run).err())
                .as_ref()
                .map(prompts::not_prepared),
        );
        let route =
            self.read(|state| routes::choose(&state.settings.routes, &review, &prompt).cloned());
        let briefing = prompts::reviewer(&self.run.start, reviewer);
        let mut assignment = Assignment::new(
            self.run,
            reviewer,
            conversation.as_str().into(),
            "review".into(),
            prompt,
            briefing,
        );
        assignment.place = self.run.place_in_copy(
            &workspace.copy(&copy).dir(),
            reviewer,
            &assignment.conversation,
        );
        assignment.task = Some(review_task.clone());
        assignment.route = route.map(|route| (route.name, route.model));

        let reviewed_diff =
            work.details.earlier.as_ref().and_then(|earlier| earlier.reviewed_diff.as_ref());
        let attempt = ReviewAttempt {
            run: self.run,
            workspace,
            reviewer,
            conversation: assignment.conversation.clone(),
            task: id,
            review_task: Some(review_task),
            copy: &copy,
            base: &base,
            proposal: &changes.commit,
            is_new: changes.clipped || reviewed_diff != Some(&changes.diff),
            state: &|| self.read(|state| state.reviews.clone()),
            recorded: &|| {
                self.read(|state| {
                    state.execution.tasks.get(id)?.details.current.review_by(review_task).cloned()
                })
            },
            was_reminded: &|| {
                self.run
                    .state()
                    .conversation(&conversation)
                    .is_some_and(|open| open.cue() == Some(REMINDER_CUE))
            },
        };
        let cause = attempt.ask(assignment).await?;
        attempt.fail_if_missing(&cause.unwrap_or_else(|| format!("{} filed none.", reviewer.name)))
    }

    /// Writes the report of a review task, whose reviews are all in by the time that it starts.
    pub(super) fn sum_up_reviews(&self, progress: &TaskProgress) -> Result<(), Halt> {
        let (task, attempt) = (&progress.planned, &progress.details.current);
        let mut report = Report::new(
            task.owner.clone(),
            task.id.clone(),
            ReportStatus::Completed,
            String::new(),
        );
        let mut verdicts = Vec::new();
        for id in &task.reviews {
            let work = self.task(id)?;
            match work.details.current.review_by(&task.id) {
                _ if work.forced => verdicts
                    .push(format!("Task {id} was completed by a person, without its changes.")),
                Some(review) if review.result == ReviewResult::Pass => {
                    verdicts.push(format!("Task {id} passed: {}", review.summary.trim()));
                    let issues = review
                        .findings
                        .iter()
                        .map(|found| format!("{} {}", found.description, found.evidence));
                    report.known_issues.extend(issues.map(|issue| one_line(&issue, 600)));
                }
                // It went in while a person had skipped this task.
                _ => {
                    verdicts.push(format!("Task {id} was approved without passing this review."));
                    report.status = ReportStatus::Blocked;
                }
            }
        }
        report.summary = verdicts.join("\n");
        if attempt.filing.report.is_none() {
            self.record(Event::Report(report))?;
        }
        self.record(Event::Changes(no_changes(task.id.clone(), &attempt.base)))
    }
}
