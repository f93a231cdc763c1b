//! One attempt at one task: from a private copy to a report and a diff.

use std::path::PathBuf;

use convene_trace::{
    event::{
        AgentName, Check, ConversationId, Event, Member, PlannedTask, Report, ReportStatus, TaskId,
        TaskState,
    },
    one_line,
};

use super::{Stage, board::Card, prompts};
use crate::{
    engine::{Halt, ParticipantKind},
    error::{Error, Result},
    participant::{self, Assignment},
    tasks::{
        report::{self, TaskAttempt},
        routes,
    },
    tools::WorkDir,
    workspace::Workspace,
};

impl Stage<'_> {
    pub(super) fn member(&self, name: &AgentName) -> Result<&Member> {
        let member = self.run.start.roster.iter().find(|member| member.name == *name);
        member.ok_or_else(|| Error::new(format_args!("`{name}` is not on the team")))
    }

    pub(super) async fn work_on(self, id: &TaskId, workspace: &Workspace) -> Result<(), Halt> {
        let (task, card) = self.task(id)?;
        if card.attempt.changes.is_none() {
            let conversation = match card.last.attempt {
                ..2 => format!("task/{id}").into(),
                attempt => format!("task/{id}/{attempt}").into(),
            };
            self.get_report(&task, &card, &conversation, workspace).await?;
            self.record_changes(&task, workspace).await?;
            self.run.release(&conversation);
        }
        if self.task(id)?.1.has_proposal() {
            self.move_task(&task, TaskState::Proposed, String::new(), None)?;
        }
        // Its commit has all that matters, and build tools leave folders that cannot be removed.
        let copy = id.to_string();
        let _ = workspace.with(move |workspace| workspace.discard(&copy)).await;
        Ok(())
    }

    async fn get_report(
        &self,
        task: &PlannedTask,
        card: &Card,
        conversation: &ConversationId,
        workspace: &Workspace,
    ) -> Result<(), Halt> {
        let (member, filing) = (self.member(&card.last.owner)?, &card.attempt.filing);
        let (copy, base) = (task.id.as_str(), card.attempt.base.as_str());
        let is_fresh = !filing.has_begun && filing.report.is_none();
        let conflicts = if is_fresh { prepare(task, card, workspace).await? } else { Vec::new() };
        let place = self.run.place_in_copy(&workspace.copy_dir(copy), member, conversation);
        let prompt = self.look(|course| prompts::task(course, task, card, &conflicts));
        if let ParticipantKind::Check(check) = ParticipantKind::of(member)? {
            return if is_fresh {
                self.check(task, member, check, &place, &prompt).await
            } else {
                Ok(())
            };
        }
        let route =
            self.look(|course| routes::choose(&course.settings.routes, task, &prompt).cloned());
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
            self.look(|course| {
                course
                    .board
                    .card(&task.id)
                    .map(|card| card.attempt.filing.clone())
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
        let (ended, output) =
            participant::run_check(self.run, member, check, place, prompt).await?;
        let (status, verdict) = match ended.exit_code {
            Some(0) => (ReportStatus::Completed, "passed".to_owned()),
            Some(code) => (ReportStatus::Blocked, format!("failed with exit code {code}")),
            None => (ReportStatus::Blocked, "did not finish".to_owned()),
        };
        let summary = format!("The check {verdict}.\n{output}").trim_end().to_owned();
        let mut report = Report::new(member.name.clone(), task.id.clone(), status, summary);
        report.check = Some(ended);
        self.record(Event::Report(report))
    }

    /// A blocked task's changes are kept too, for a retry to go on from.
    async fn record_changes(&self, task: &PlannedTask, workspace: &Workspace) -> Result<(), Halt> {
        let (id, Card { last, attempt, .. }) = (task.id.clone(), self.task(&task.id)?.1);
        let report = attempt
            .filing
            .report
            .ok_or_else(|| Error::new(format_args!("task {id} has no report")))?;
        let account = if report.check.is_some() { "" } else { report.summary.trim() };
        let message = format!(
            "{}\n\n{account}\n\nConvene-Task: {id}\nConvene-Agent: {}",
            one_line(&task.title, 100),
            last.owner
        );
        let (label, message) =
            (format!("{id}-{}", last.attempt), message.replace("\n\n\n\n", "\n\n"));
        let propose = move |workspace: &Workspace| {
            workspace.propose(id.as_str(), &attempt.base, id.clone(), &label, &message)
        };
        let mut changes = workspace.with(propose).await?;
        changes.disagreements = report::disagreements(&report, &changes.files);
        self.record(Event::Changes(changes))
    }
}

async fn prepare(task: &PlannedTask, card: &Card, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let (copy, base) = (task.id.to_string(), card.attempt.base.clone());
    // What a failed check left behind is no work to go on from, and could make it pass.
    let earlier = (card.earlier.as_ref())
        .filter(|earlier| earlier.report.as_ref().is_none_or(|it| it.check.is_none()))
        .and_then(|earlier| Some(earlier.changes.as_ref()?.commit.clone()));
    workspace.with(move |workspace| workspace.prepare(&copy, &base, earlier.as_deref())).await
}
