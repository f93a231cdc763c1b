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
    workspace::Workspace,
};

impl PlanContext<'_> {
    pub(super) fn member(&self, name: &AgentName) -> Result<&Member> {
        let member = self.run.start.roster.iter().find(|member| member.name == *name);
        member.ok_or_else(|| Error::new(format_args!("`{name}` is not on the team")))
    }

    pub(super) async fn work_on(self, id: &TaskId, workspace: &Workspace) -> Result<(), Halt> {
        let progress = self.task(id)?;
        let task = &progress.planned;
        if progress.details.current.changes.is_none() {
            let conversation = match progress.attempt {
                ..2 => format!("task/{id}").into(),
                attempt => format!("task/{id}/{attempt}").into(),
            };
            self.get_report(&progress, &conversation, workspace).await?;
            self.record_changes(task, workspace).await?;
            self.run.release(&conversation);
        }
        if self.task(id)?.details.current.has_proposal() {
            self.move_task(task, TaskState::Proposed, String::new(), None)?;
        }
        // The work is committed by now, so a copy that cannot be removed is no reason to fail.
        let copy = id.to_string();
        let _ = workspace.with(move |workspace| workspace.discard(&copy)).await;
        Ok(())
    }

    async fn get_report(
        &self,
        progress: &TaskProgress,
        conversation: &ConversationId,
        workspace: &Workspace,
    ) -> Result<(), Halt> {
        let task = &progress.planned;
        let (member, filing) = (self.member(&task.owner)?, &progress.details.current.filing);
        let (copy, base) = (task.id.as_str(), progress.details.current.base.as_str());
        let is_fresh = !filing.has_begun && filing.report.is_none();
        let conflicts = if is_fresh { prepare(progress, workspace).await? } else { Vec::new() };
        let place = self.run.place_in_copy(&workspace.copy_dir(copy), member, conversation);
        let prompt = self.read(|state| prompts::task(state, progress, &conflicts));
        if let ParticipantKind::Check(check) = ParticipantKind::of(member)? {
            return if is_fresh {
                self.check(task, member, check, &place, &prompt).await
            } else {
                Ok(())
            };
        }
        let route =
            self.read(|state| routes::choose(&state.settings.routes, task, &prompt).cloned());
        let briefing = prompts::owner(member);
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
            _ => (ReportStatus::Blocked, "did not finish".to_owned()),
        };
        let summary = format!("The check {verdict}.\n{output}").trim_end().to_owned();
        let mut report = Report::new(member.name.clone(), task.id.clone(), status, summary);
        report.check = Some(ended);
        self.record(Event::Report(report))
    }

    /// A blocked task's changes are kept too, for a retry to go on from.
    async fn record_changes(&self, task: &PlannedTask, workspace: &Workspace) -> Result<(), Halt> {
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
            workspace.propose(id.as_str(), &attempt.base, id.clone(), &label, &message)
        };
        let mut changes = workspace.with(propose).await?;
        changes.disagreements = report::disagreements(&report, &changes.files);
        self.record(Event::Changes(changes))
    }
}

async fn prepare(progress: &TaskProgress, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let (copy, base) = (progress.planned.id.to_string(), progress.details.current.base.clone());
    // A retry starts from the earlier attempt's changes, except for a check: files that it left
    // behind could make it pass.
    let earlier = (progress.details.earlier.as_ref())
        .filter(|earlier| earlier.report.as_ref().is_none_or(|report| report.check.is_none()))
        .and_then(|earlier| Some(earlier.changes.as_ref()?.commit.clone()));
    workspace.with(move |workspace| workspace.prepare(&copy, &base, earlier.as_deref())).await
}
