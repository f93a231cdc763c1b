//! The steps of a cycle. Each does nothing if its event is in the trace already.

use std::cell::{Ref, RefCell};

use convene_trace::{
    event::{
        self, Changes, ConversationId, Decide, Event, Member, ReportStatus, TaskChange, TaskState,
    },
    one_line,
};
use futures_util::{FutureExt, future::ready};

use super::{prompts, state::LoopState, tools};
use crate::{
    engine::{Halt, Run},
    error::{Error, Result},
    modes::opening,
    participant::Assignment,
    tasks::{
        has_first_prompts,
        report::{self, TaskAttempt},
        required_call::RequiredCall,
        review::{self, ReviewAttempt},
        routes,
    },
    workspace::{Applied, Keep, Workspace},
};

/// One private copy serves every cycle, so that build output is kept.
pub(super) const COPY: &str = "loop";

pub(super) struct CycleSteps<'a> {
    pub(super) run: &'a Run,
    pub(super) state: &'a RefCell<LoopState>,
    pub(super) workspace: &'a Workspace,
    pub(super) manager: &'a Member,
    pub(super) worker: &'a Member,
    pub(super) reviewer: &'a Member,
    /// The commit that the copy was checked out at, while nothing has been able to write there.
    pub(super) unused_checkout: RefCell<Option<String>>,
}

impl CycleSteps<'_> {
    pub(super) fn state(&self) -> Ref<'_, LoopState> {
        self.state.borrow()
    }

    /// Gets the copy ready, in a run's first process or a later one.
    pub(super) async fn begin(&self) -> Result<()> {
        if !self.workspace.copy(COPY).exists() {
            self.reset_copy().await?;
        }
        self.try_commands().await?;
        if self.state().cycle.base.is_some() && !self.state().cycle.is_closed {
            self.workspace.copy(COPY).prepare(self.run).await?;
        }
        Ok(())
    }

    /// Returns the commit that the copy now holds.
    pub(super) async fn reset_copy(&self) -> Result<String> {
        let unused = self.unused_checkout.take();
        let reset = move |workspace: &Workspace| match unused {
            Some(commit) if commit == workspace.head()? => Ok(commit),
            _ => check_out(workspace, COPY),
        };
        self.workspace.with(reset).await
    }

    /// Gets the Manager's decision. `None` means that this cycle stalled, and a resume moves on.
    pub(super) async fn manage(&self) -> Result<Option<Decide>, Halt> {
        let (name, number) = (&self.manager.name, self.state().cycle.number);
        let is_recorded = || self.state().cycle.decision.is_some();
        if self.still_owes_call(self.manager, is_recorded()) {
            let prompt = prompts::manager(&self.state());
            let mut grants = self.manager.grants.clone();
            grants.disallowed_tools.extend(["Edit", "Write"].map(String::from));
            let assignment = self.assignment(self.manager, prompts::MANAGER, prompt);
            let required_call = RequiredCall {
                run: self.run,
                conversation: assignment.conversation.clone(),
                tool: tools::decide_tool(),
                read: &|call| ready(tools::read_decision(&call, name, &self.state())).boxed_local(),
                is_recorded: &is_recorded,
                was_reminded: &|| self.state().cycle.reminded.contains(name),
            };
            required_call.demand(Assignment { grants: &grants, ..assignment }).await?;
            self.run.release(&required_call.conversation);
        }
        let next = conversation(self.manager, number.saturating_add(1));
        let goes_on = self.state().cycle.has_stalled
            || self.run.replaying().is_some_and(|recording| recording.opening(&next).is_some());
        match self.violation_of(self.manager) {
            Some(violation) if !goes_on => Err(Halt::Stalled(format!("{name} {violation}."))),
            _ => Ok(self.state().cycle.decision.clone()),
        }
    }

    /// Has the Worker do the task, then commits, verifies and reviews the result.
    pub(super) async fn run_task(&self) -> Result<(), Halt> {
        let task = self.state().cycle.assignment().cloned();
        let task = &task.ok_or_else(|| Error::new("the Manager's decision has no task"))?;
        if self.state().cycle.is_closed {
            return Ok(());
        }
        if self.state().cycle.base.is_none() {
            let base = self.reset_copy().await?;
            self.workspace.copy(COPY).prepare(self.run).await?;
            let attempt = self.state().attempts.saturating_add(1);
            self.mark(task, TaskState::Running, attempt, String::new(), Some(base))?;
        }
        if self.state().cycle.changes.is_none() {
            self.work(task).await?;
        }
        // A Worker that is blocked and has changed nothing leaves nothing to verify or review.
        if !self.is_blocked()
            || self.state().cycle.changes.as_ref().is_some_and(|changes| !changes.files.is_empty())
        {
            self.verify_cycle().await?;
            self.review(task).await?;
        }
        let (state, reason) = match self.state().why_task_fails() {
            _ if self.is_blocked() => (TaskState::Blocked, "the Worker is blocked"),
            Some(reason) => (TaskState::Blocked, reason),
            None => (TaskState::Completed, ""),
        };
        let (attempt, head) = (self.state().attempts, self.state().head.clone());
        Ok(self.mark(task, state, attempt, reason.to_owned(), head)?)
    }

    fn is_blocked(&self) -> bool {
        self.state()
            .cycle
            .progress
            .report
            .as_ref()
            .is_none_or(|report| report.status != ReportStatus::Completed)
    }

    fn mark(
        &self,
        task: &event::Assignment,
        state: TaskState,
        attempt: u32,
        reason: String,
        commit: Option<String>,
    ) -> Result<()> {
        let mut change = TaskChange::new(task.id.clone(), state, self.worker.name.clone(), attempt);
        (change.reason, change.commit) = (reason, commit);
        self.run.record(Event::Task(change)).map(drop)
    }

    async fn work(&self, task: &event::Assignment) -> Result<(), Halt> {
        let base = self.state().cycle.base.clone().unwrap_or_default();
        let prompt = prompts::worker(&self.state(), task);
        let mut planned =
            event::PlannedTask::new(task.id.clone(), task.title.clone(), self.worker.name.clone());
        planned.detail.clone_from(&task.detail);
        let route = self
            .run
            .start
            .work
            .as_ref()
            .and_then(|work| routes::choose(&work.routes, &planned, &prompt));
        let mut assignment = self.assignment(self.worker, prompts::WORKER, prompt);
        assignment.task = Some(task.id.clone());
        assignment.route = route.map(|route| (route.name.clone(), route.model.clone()));
        let id = assignment.conversation.clone();
        let progress = &|| self.state().cycle.progress.clone();
        TaskAttempt {
            run: self.run,
            workspace: self.workspace,
            copy: COPY,
            base: &base,
            task: &task.id,
            progress,
        }
        .work(assignment)
        .await?;

        let changes = self.commit(task, base).await?;
        self.run.record(Event::Changes(changes))?;
        self.run.release(&id);
        Ok(())
    }

    async fn commit(&self, task: &event::Assignment, base: String) -> Result<Changes> {
        let (number, report) =
            (self.state().cycle.number, self.state().cycle.progress.report.clone());
        let report = report.ok_or_else(|| Error::new("the Worker has no report"))?;
        let message = format!(
            "{}\n\n{}\n\nConvene-Cycle: {number}",
            one_line(&task.title, 100),
            report.summary.trim()
        );
        let (id, label) = (task.id.clone(), format!("cycle-{number}"));
        let commit = move |workspace: &Workspace| {
            let mut changes = workspace.propose(COPY, &base, &report, &label, &message)?;
            changes.disagreements = report::disagreements(&report, &changes.files);
            if changes.files.is_empty() {
                return Ok(changes);
            }
            match workspace.apply(&base, &changes.commit)? {
                Applied::Commit(commit) => changes.commit = commit,
                Applied::Conflict(files) => {
                    changes = Changes::new(id, base.clone(), base, Vec::new(), String::new());
                    let lost = |file: &std::path::PathBuf| {
                        format!(
                            "nothing was committed, since someone else has changed {}",
                            file.display()
                        )
                    };
                    changes.disagreements = files.iter().map(lost).collect();
                    check_out(workspace, COPY)?;
                }
            }
            Ok(changes)
        };
        self.workspace.with(commit).await
    }

    async fn review(&self, task: &event::Assignment) -> Result<(), Halt> {
        let (name, number) = (&self.reviewer.name, self.state().cycle.number);
        let changes = self.state().cycle.changes.clone();
        let changes = changes.ok_or_else(|| Error::new("there is no work to review"))?;
        let is_new = self.state().has_new_work;
        let attempt = ReviewAttempt {
            run: self.run,
            workspace: self.workspace,
            reviewer: self.reviewer,
            conversation: conversation(self.reviewer, number),
            task: &task.id,
            review_task: None,
            copy: COPY,
            base: &changes.base,
            proposal: &changes.commit,
            is_new,
            state: &|| self.state().reviews.clone(),
            recorded: &|| self.state().review.clone().filter(|_| self.state().cycle.is_reviewed),
            was_reminded: &|| self.state().cycle.reminded.contains(name),
        };
        let mut cause = None;
        let is_reviewed = self.state().cycle.is_reviewed;
        if self.still_owes_call(self.reviewer, is_reviewed) {
            let prompt = prompts::reviewer(&self.state(), task);
            let mut assignment = self.assignment(self.reviewer, prompts::REVIEWER, prompt);
            if !has_first_prompts(&self.run.start) {
                assignment.briefing += &format!(" {}", review::RULES);
            }
            cause = attempt.ask(assignment).await?;
        }
        let violation =
            self.violation_of(self.reviewer).map(|violation| format!("{name} {violation}."));
        attempt.fail_if_missing(&cause.or(violation).unwrap_or_default())
    }

    /// Also true when a kill fell between the call's event and its result.
    fn still_owes_call(&self, member: &Member, is_recorded: bool) -> bool {
        let id = conversation(member, self.state().cycle.number);
        let is_awake = self
            .run
            .state()
            .conversation(id.as_str())
            .is_some_and(|conversation| conversation.is_awake());
        is_awake || (!is_recorded && self.violation_of(member).is_none())
    }

    fn violation_of(&self, member: &Member) -> Option<String> {
        self.state()
            .cycle
            .violations
            .iter()
            .find(|(who, _)| *who == member.name)
            .map(|(_, violation)| violation.clone())
    }

    fn assignment<'a>(&self, member: &'a Member, briefing: &str, prompt: String) -> Assignment<'a> {
        let id = conversation(member, self.state().cycle.number);
        // Each role keeps one temporary folder, so that folders do not pile up with the cycles.
        let place = self.run.place_in_copy(
            &self.workspace.copy(COPY).dir(),
            member,
            &member.name.as_str().into(),
        );
        let briefing = briefing.to_owned() + &opening::folders_of_copy(&self.run.start);
        Assignment {
            place,
            ..Assignment::new(self.run, member, id, "hop".into(), prompt, briefing)
        }
    }
}

/// Makes a copy hold the tip of the branch, which it returns.
pub(super) fn check_out(workspace: &Workspace, copy: &str) -> Result<String> {
    let head = workspace.head()?;
    workspace.check_out(copy, &head, None, Keep::Ignored).map(|_| head)
}

fn conversation(member: &Member, cycle: u32) -> ConversationId {
    format!("{}/{cycle}", member.name).into()
}
