//! The scheduler. Tasks run side by side, but are settled in the order of their start, and a new
//! one starts only when one is settled. So what a task starts from never depends on timing.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
};

use convene_trace::event::{
    Changes, Choice, Decision, Event, GateKind, OnBlocked, Phase, PlannedTask, ReportStatus,
    TaskId, TaskState,
};
use futures_util::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};

use super::{
    PlanContext, describe,
    execution_state::TaskProgress,
    replay,
    review::{self, Step},
    task::{copy_of, holder},
};
use crate::{
    engine::{
        Halt,
        approval::{self, Question},
    },
    error::{Error, Result},
    participant,
    workspace::{Applied, Workspace},
};

struct Scheduler<'a> {
    context: PlanContext<'a>,
    workspace: &'a Workspace,
    workers: FuturesUnordered<LocalBoxFuture<'a, (TaskId, Result<(), Halt>)>>,
    at_work: HashSet<TaskId>,
    /// What stopped a task's work. It stops the run when that task's turn comes.
    halts: HashMap<TaskId, Halt>,
}

impl PlanContext<'_> {
    /// Runs the tasks until the phase ends.
    pub(super) async fn execute(&self) -> Result<(), Halt> {
        let known = self.read(|state| {
            let origin = state.execution.workspace.as_ref()?.base.clone();
            Some((origin.clone(), state.execution.latest_commit.clone().unwrap_or(origin)))
        });
        let workspace = &Workspace::of_run(self.run, known).await?;
        if self.read(|state| state.execution.moves == 0) {
            self.try_commands(workspace).await?;
        }
        let scheduler = Scheduler {
            context: *self,
            workspace,
            workers: FuturesUnordered::new(),
            at_work: HashSet::new(),
            halts: HashMap::new(),
        };
        let (phase, reason) = scheduler.run().await?;
        participant::interrupt_all(self.run)?;
        // Build tools leave folders that cannot be removed, which is no reason to fail.
        let _ = workspace.with(Workspace::discard_all).await;
        self.enter(phase, reason)
    }

    pub(super) fn task(&self, id: &TaskId) -> Result<TaskProgress> {
        let found = self.read(|state| state.execution.tasks.get(id).cloned());
        found.ok_or_else(|| Error::new(format_args!("the plan has no task `{id}`")))
    }

    pub(super) fn move_task(
        &self,
        task: &PlannedTask,
        to: TaskState,
        reason: String,
        commit: Option<String>,
    ) -> Result<(), Halt> {
        let mut change = self.read(|state| state.execution.change(task, to, reason));
        change.commit = commit;
        self.record(Event::Task(change))
    }
}

impl<'a> Scheduler<'a> {
    /// Each pass moves at most one task. Returns the phase that follows, and why.
    async fn run(mut self) -> Result<(Phase, Option<String>), Halt> {
        let context = self.context;
        let (jobs, on_blocked) =
            context.read(|state| (state.settings.jobs.max(1) as usize, state.settings.on_blocked));
        let interventions = context.run.replaying().map(replay::interventions).unwrap_or_default();
        loop {
            let (moves, oldest, startable, has_blocked) = context.read(|state| {
                let execution = &state.execution;
                let startable = if execution.under_way.len() < jobs {
                    execution.graph.next_ready()
                } else {
                    None
                };
                (
                    execution.moves,
                    execution.under_way.front().cloned(),
                    startable.cloned(),
                    !execution.blocked.is_empty(),
                )
            });
            if let Some(intervention) =
                interventions.iter().find(|intervention| intervention.position == moves)
            {
                if intervention.follows_work {
                    self.finish_work(&intervention.change.task).await?;
                }
                context.record(Event::Task(intervention.change.clone()))?;
            } else if has_blocked && on_blocked == OnBlocked::Fail {
                return self.give_up();
            } else if let Some(task) = self.task_without_its_copy() {
                let reason = "its private copy is gone, so it starts again";
                context.move_task(&task, TaskState::Pending, reason.to_owned(), None)?;
            } else if let Some(task) = startable {
                let head = self.workspace.with(Workspace::head).await?;
                context.move_task(&task, TaskState::Running, String::new(), Some(head))?;
            } else if let Some(id) = oldest {
                self.finish_work(&id).await?;
                if self.settle(&id).await?.is_break() {
                    return Ok((Phase::Cancelled, None));
                }
            } else if has_blocked && on_blocked == OnBlocked::Stop {
                return Err(Halt::Paused(context.read(describe::blockage)));
            } else {
                return self.skip_the_rest();
            }
        }
    }

    /// The tasks that need work and have no worker in this process, as after a resume.
    fn unattended(&self) -> Vec<TaskId> {
        self.context.read(|state| {
            let is_unfinished =
                |id: &&TaskId| state.execution.tasks.get(id).is_some_and(needs_work);
            let is_unattended =
                |id: &&TaskId| !self.at_work.contains(*id) && !self.halts.contains_key(*id);
            state
                .execution
                .under_way
                .iter()
                .filter(is_unattended)
                .filter(is_unfinished)
                .cloned()
                .collect()
        })
    }

    /// A task whose private copy is gone. It must start again, since its owner's edits are lost.
    fn task_without_its_copy(&self) -> Option<PlannedTask> {
        self.unattended().iter().find_map(|id| {
            let progress = self.context.task(id).ok()?;
            let attempt = &progress.details.current;
            let needs_copy = attempt.changes.is_none()
                && (attempt.filing.has_begun || attempt.filing.report.is_some());
            let copy = copy_of(&progress, self.workspace);
            let has_copy =
                copy == id.as_str() || self.workspace.copy(&copy).is_lent_to(&holder(&progress));
            (needs_copy && !has_copy && progress.planned.reviews.is_empty())
                .then_some(progress.planned)
        })
    }

    /// Keeps all tasks going until this one's owner has finished.
    async fn finish_work(&mut self, id: &TaskId) -> Result<(), Halt> {
        for id in self.unattended() {
            let (context, workspace) = (self.context, self.workspace);
            self.attend(id.clone(), async move { context.work_on(&id, workspace).await });
        }
        while self.at_work.contains(id) && self.next_finishes().await {}
        let Some(halt) = self.halts.remove(id) else { return Ok(()) };
        self.let_all_finish().await;
        Err(halt)
    }

    fn attend(&mut self, id: TaskId, work: impl Future<Output = Result<(), Halt>> + 'a) {
        self.at_work.insert(id.clone());
        self.workers.push(Box::pin(async move { (id, work.await) }));
    }

    async fn next_finishes(&mut self) -> bool {
        let Some((id, ending)) = self.workers.next().await else { return false };
        self.at_work.remove(&id);
        self.halts.extend(ending.err().map(|halt| (id, halt)));
        true
    }

    /// Called before the run stops or waits for a person, so that no paid call is cut off.
    async fn let_all_finish(&mut self) {
        while self.next_finishes().await {}
    }

    /// Takes one step with a task whose owner has finished. Breaks if a person has cancelled the run.
    async fn settle(&mut self, id: &TaskId) -> Result<ControlFlow<()>, Halt> {
        let context = self.context;
        let TaskProgress { planned: task, details, .. } = context.task(id)?;
        let attempt = details.current;
        let (Some(report), Some(changes)) = (&attempt.filing.report, &attempt.changes) else {
            return Err(Error::new(format_args!("task {id} ended without a report")).into());
        };

        if report.status != ReportStatus::Completed {
            context.move_task(&task, TaskState::Blocked, report.summary.clone(), None)?;
            return Ok(ControlFlow::Continue(()));
        }
        match context.read(|state| review::next_step(state, id)) {
            Step::Review(reviewer) => self.review(&task, changes, reviewer).await?,
            Step::Move(to, reason) => context.move_task(&task, to, reason, None)?,
            Step::Passed => return self.approve(&task, changes, attempt.decision).await,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Has `reviewer` review a task's changes on top of the approved work, while other tasks go on.
    async fn review(
        &mut self,
        task: &PlannedTask,
        changes: &Changes,
        reviewer: TaskId,
    ) -> Result<(), Halt> {
        if self.send_back_if_in_conflict(task, changes).await? {
            return Ok(());
        }
        let (context, workspace, id) = (self.context, self.workspace, task.id.clone());
        self.attend(id.clone(), async move { context.review(&id, &reviewer, workspace).await });
        self.finish_work(&task.id).await
    }

    /// Takes one step with work that has passed its reviews.
    async fn approve(
        &mut self,
        task: &PlannedTask,
        changes: &Changes,
        decision: Option<Decision>,
    ) -> Result<ControlFlow<()>, Halt> {
        let context = self.context;
        match decision {
            _ if changes.files.is_empty() => {
                context.move_task(task, TaskState::Completed, String::new(), None)?
            }
            None => self.ask(task, changes).await?,
            Some(decision) if decision.choice == Choice::Approve => {
                self.apply(task, changes).await?
            }
            Some(decision) if decision.choice == Choice::Revise => {
                context.move_task(
                    task,
                    TaskState::Pending,
                    format!("a person asks: {}", decision.feedback),
                    None,
                )?;
            }
            Some(_) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn send_back_if_in_conflict(
        &self,
        task: &PlannedTask,
        changes: &Changes,
    ) -> Result<bool, Halt> {
        let (base, commit) = (changes.base.clone(), changes.commit.clone());
        let conflicts = self.workspace.with(move |workspace| workspace.conflicts(&base, &commit));
        let Some(files) = conflicts.await? else { return Ok(false) };
        self.context.move_task(task, TaskState::Pending, describe::conflict(&files), None)?;
        Ok(true)
    }

    /// Opens the gate for a task's changes, or sends the task back if they conflict.
    async fn ask(&mut self, task: &PlannedTask, changes: &Changes) -> Result<(), Halt> {
        if self.send_back_if_in_conflict(task, changes).await? {
            return Ok(());
        }
        if !self.context.read(|state| state.settings.approve.contains(&GateKind::Changes)) {
            self.let_all_finish().await;
        }
        let shown = self.context.read(|state| describe::changes_to_approve(state, task));
        let question = Question {
            kind: GateKind::Changes,
            task: Some(task.id.clone()),
            shown,
            subject: changes.commit.clone(),
        };
        approval::decide(self.context.run, question).await?;
        Ok(())
    }

    async fn apply(&self, task: &PlannedTask, changes: &Changes) -> Result<(), Halt> {
        let (base, commit) = (changes.base.clone(), changes.commit.clone());
        match self.workspace.with(move |workspace| workspace.apply(&base, &commit)).await? {
            Applied::Commit(commit) => {
                self.context.move_task(task, TaskState::Completed, String::new(), Some(commit))
            }
            Applied::Conflict(files) => {
                self.context.move_task(task, TaskState::Pending, describe::conflict(&files), None)
            }
        }
    }

    fn give_up(&self) -> Result<(Phase, Option<String>), Halt> {
        for id in self.context.read(|state| state.execution.under_way.clone()) {
            let task = self.context.task(&id)?.planned;
            self.context.move_task(
                &task,
                TaskState::Skipped,
                "the run failed first".to_owned(),
                None,
            )?;
        }
        Ok((Phase::Failed, Some("a task is blocked".to_owned())))
    }

    fn skip_the_rest(&self) -> Result<(Phase, Option<String>), Halt> {
        let stranded: Vec<_> = self.context.read(|state| {
            let stranded = state.execution.graph.stranded().into_iter();
            stranded
                .map(|(task, cause)| (task.clone(), format!("it needs task {}", cause.id)))
                .collect()
        });
        for (task, reason) in stranded {
            self.context.move_task(&task, TaskState::Skipped, reason, None)?;
        }
        Ok((Phase::Done, None))
    }
}

/// Whether a running task's changes have yet to be recorded, or to be proposed.
fn needs_work(task: &TaskProgress) -> bool {
    let attempt = &task.details.current;
    task.state == TaskState::Running && (attempt.changes.is_none() || attempt.has_proposal())
}
