//! The scheduler. Tasks run side by side, but are settled in the order of their start, and a new
//! one starts only when one is settled. So what a task starts from never depends on timing.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
};

use convene_trace::event::{
    Changes, Choice, Event, GateKind, OnBlocked, Phase, PlannedTask, ReportStatus, TaskId,
    TaskState,
};
use futures_util::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};

use super::{PlanContext, describe, execution_state::TaskProgress, replay};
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

impl Scheduler<'_> {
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
            let TaskProgress { planned: task, details, .. } = self.context.task(id).ok()?;
            let attempt = details.current;
            let needs_copy = attempt.changes.is_none()
                && (attempt.filing.has_begun || attempt.filing.report.is_some());
            (needs_copy && !self.workspace.has_copy(id.as_str())).then_some(task)
        })
    }

    /// Keeps all tasks going until this one's owner has finished.
    async fn finish_work(&mut self, id: &TaskId) -> Result<(), Halt> {
        for id in self.unattended() {
            let (context, workspace) = (self.context, self.workspace);
            self.at_work.insert(id.clone());
            self.workers.push(Box::pin(async move {
                let ending = context.work_on(&id, workspace).await;
                (id, ending)
            }));
        }
        while self.at_work.contains(id) && self.next_finishes().await {}
        let Some(halt) = self.halts.remove(id) else { return Ok(()) };
        self.let_all_finish().await;
        Err(halt)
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

        match attempt.decision {
            _ if report.status != ReportStatus::Completed => {
                context.move_task(&task, TaskState::Blocked, report.summary.clone(), None)?
            }
            _ if changes.files.is_empty() => {
                context.move_task(&task, TaskState::Completed, String::new(), None)?
            }
            None => self.ask(&task, changes).await?,
            Some(decision) if decision.choice == Choice::Approve => {
                self.apply(&task, changes).await?
            }
            Some(decision) if decision.choice == Choice::Revise => {
                context.move_task(
                    &task,
                    TaskState::Pending,
                    format!("a person asks: {}", decision.feedback),
                    None,
                )?;
            }
            Some(_) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Opens the gate for a task's changes, or sends the task back if they conflict.
    async fn ask(&mut self, task: &PlannedTask, changes: &Changes) -> Result<(), Halt> {
        let (base, commit) = (changes.base.clone(), changes.commit.clone());
        if let Some(files) =
            self.workspace.with(move |workspace| workspace.conflicts(&base, &commit)).await?
        {
            return self.context.move_task(
                task,
                TaskState::Pending,
                describe::conflict(&files),
                None,
            );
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
