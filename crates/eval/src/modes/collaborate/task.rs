//! One attempt at one task: from a private copy to a report and a diff.

use std::path::PathBuf;

use convene_trace::{
    event::{
        AgentName, Check, ConversationId, Event, Member, PlannedTask, Report, ReportStatus, TaskId,
        TaskState,
    },
    one_line,
};

use super::{PlanContext, execution_state::TaskProgress, prompts};
use crate::{
    engine::{Halt, ParticipantKind},
    error::{Error, Result},
    participant::{self, Assignment, CheckOutcome, CheckResult},
    tasks::{
        report::{self, TaskAttempt},
        routes,
    },
    tools::WorkDir,
    workspace::{Keep, Workspace, require_passed},
};

impl PlanContext<'_> {
    pub(super) fn member(&self, name: &AgentName) -> Result<&Member> {
        let member = self.run.start.roster.iter().find(|member| member.name == *name);
        member.ok_or_else(|| Error::new(format_args!("`{name}` is not on the team")))
    }

    pub(super) async fn work_on(self, id: &TaskId, workspace: &Workspace) -> Result<(), Halt> {
        let progress = self.task(id)?;
        let (task, copy) = (&progress.planned, copy_of(&progress, workspace));
        if !task.reviews.is_empty() {
            return self.sum_up_reviews(&progress);
        }
        if progress.details.current.changes.is_none() {
            let conversation = holder(&progress).into();
            self.get_report(&progress, &conversation, workspace, &copy).await?;
            self.record_changes(task, workspace, copy.clone()).await?;
            workspace.set_aside(&copy);
            self.run.release(&conversation);
        }
        if self.task(id)?.details.current.has_proposal() {
            self.move_task(task, TaskState::Proposed, String::new(), None)?;
        }
        Ok(())
    }

    async fn get_report(
        &self,
        progress: &TaskProgress,
        conversation: &ConversationId,
        workspace: &Workspace,
        copy: &str,
    ) -> Result<(), Halt> {
        let task = &progress.planned;
        let (member, filing) = (self.member(&task.owner)?, &progress.details.current.filing);
        let (base, kind) = (progress.details.current.base.as_str(), ParticipantKind::of(member)?);
        let is_fresh = !filing.has_begun && filing.report.is_none();
        // An agent's ignored files, or a stale install, could make a check pass.
        let keep =
            if matches!(kind, ParticipantKind::Check(_)) { Keep::Nothing } else { Keep::Ignored };
        let conflicts =
            if is_fresh { check_out(progress, workspace, copy, keep).await? } else { Vec::new() };
        let preparation = workspace.copy(copy).prepare(self.run).await?;
        let failed_preparation = preparation.and_then(|run| require_passed(&run).err());
        let place = self.run.place_in_copy(&workspace.copy(copy).dir(), member, conversation);
        let mut prompt = self.read(|state| prompts::task(state, progress, &conflicts));
        match (kind, failed_preparation) {
            (ParticipantKind::Check(_), _) if !is_fresh => return Ok(()),
            (ParticipantKind::Check(_), Some(error)) => {
                let (name, id) = (member.name.clone(), task.id.clone());
                let mut report = Report::new(name, id, ReportStatus::Blocked, error.message);
                report.check = self.run.state().preparation.as_ref().map(|run| run.check.clone());
                return self.record(Event::Report(report));
            }
            (ParticipantKind::Check(check), None) => {
                return self.check(task, member, check, &place, &prompt).await;
            }
            // Approved work may have broken it, and this task may be the one to mend that.
            (_, Some(error)) => prompt += &prompts::not_prepared(&error),
            _ => {}
        }
        let route =
            self.read(|state| routes::choose(&state.settings.routes, task, &prompt).cloned());
        let briefing = prompts::owner(&self.run.start, member);
        let mut assignment = Assignment::new(
            self.run,
            member,
            conversation.clone(),
            "task".into(),
            prompt,
            briefing,
        );
        assignment.place = place;
        assignment.task = Some(task.id.clone());
        assignment.route = route.map(|route| (route.name, route.model));
        let filing = &|| {
            self.read(|state| {
                state
                    .execution
                    .tasks
                    .get(&task.id)
                    .map(|progress| progress.details.current.filing.clone())
                    .unwrap_or_default()
            })
        };
        TaskAttempt { run: self.run, workspace, copy, base, task: &task.id, progress: filing }
            .work(assignment)
            .await
    }

    async fn check(
        &self,
        task: &PlannedTask,
        member: &Member,
        check: &Check,
        place: &WorkDir,
        prompt: &str,
    ) -> Result<(), Halt> {
        let CheckOutcome { ended, text: output, result, .. } =
            participant::run_check(self.run, member, check, place, prompt).await?;
        let (status, verdict) = match (result, ended.exit_code) {
            (CheckResult::Passed, _) => (ReportStatus::Completed, "passed".to_owned()),
            (CheckResult::NotApplicable, _) => {
                (ReportStatus::Completed, "had nothing to judge".to_owned())
            }
            (CheckResult::Failed, Some(code)) => {
                (ReportStatus::Blocked, format!("failed with exit code {code}"))
            }
            (_, Some(_)) => (ReportStatus::Blocked, "gave no usable result".to_owned()),
            _ => (ReportStatus::Blocked, "did not finish".to_owned()),
        };
        let summary = format!("The check {verdict}.\n{output}").trim_end().to_owned();
        let mut report = Report::new(member.name.clone(), task.id.clone(), status, summary);
        report.check = Some(ended);
        self.record(Event::Report(report))
    }

    /// A blocked task's changes are kept too, for a retry to go on from.
    async fn record_changes(
        &self,
        task: &PlannedTask,
        workspace: &Workspace,
        copy: String,
    ) -> Result<(), Halt> {
        let TaskProgress { attempt: number, details, .. } = self.task(&task.id)?;
        let (id, attempt) = (task.id.clone(), details.current);
        let report = attempt
            .filing
            .report
            .ok_or_else(|| Error::new(format_args!("task {id} has no report")))?;
        let body = if report.check.is_some() { "" } else { report.summary.trim() };
        let message = format!(
            "{}\n\n{body}\n\nConvene-Task: {id}\nConvene-Agent: {}",
            one_line(&task.title, 100),
            task.owner
        );
        let (label, message) = (format!("{id}-{number}"), message.replace("\n\n\n\n", "\n\n"));
        let propose = move |workspace: &Workspace| {
            let mut changes = workspace.propose(&copy, &attempt.base, &report, &label, &message)?;
            changes.disagreements = report::disagreements(&report, &changes.files);
            Ok(changes)
        };
        self.record(Event::Changes(workspace.with(propose).await?))
    }
}

/// The name of the copy that a task under way works in.
pub(super) fn copy_of(progress: &TaskProgress, workspace: &Workspace) -> String {
    // convene 0.1.0 named a copy after its task, and one may hold unfinished work.
    let id = progress.planned.id.as_str();
    if workspace.copy(id).exists() {
        id.to_owned()
    } else {
        slot_name(progress.details.current.slot)
    }
}

/// No task's id has a slash.
pub(super) fn slot_name(slot: usize) -> String {
    format!("slot/{slot}")
}

/// Names the current attempt at a task, and its conversation.
pub(super) fn holder(TaskProgress { planned, attempt, .. }: &TaskProgress) -> String {
    match attempt {
        ..2 => format!("task/{}", planned.id),
        attempt => format!("task/{}/{attempt}", planned.id),
    }
}

async fn check_out(
    progress: &TaskProgress,
    workspace: &Workspace,
    copy: &str,
    keep: Keep,
) -> Result<Vec<PathBuf>> {
    let (copy, base, holder) =
        (copy.to_owned(), progress.details.current.base.clone(), holder(progress));
    // A retry starts from the earlier attempt's changes, except for a check: files that it left
    // behind could make it pass.
    let earlier = (progress.details.earlier.as_ref())
        .filter(|earlier| earlier.report.as_ref().is_none_or(|report| report.check.is_none()))
        .and_then(|earlier| Some(earlier.changes.as_ref()?.commit.clone()));
    let check_out = move |workspace: &Workspace| {
        let conflicts = workspace.check_out(&copy, &base, earlier.as_deref(), keep)?;
        workspace.copy(&copy).lend_to(&holder).map(|()| conflicts)
    };
    workspace.with(check_out).await
}
