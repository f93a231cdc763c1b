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

use super::{
    Stage, account,
    board::{COPY_LOST, Card},
    precedent,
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
    stage: Stage<'a>,
    workspace: &'a Workspace,
    crew: FuturesUnordered<LocalBoxFuture<'a, (TaskId, Result<(), Halt>)>>,
    at_work: HashSet<TaskId>,
    /// What stopped a task's work. It stops the run when that task's turn comes.
    halts: HashMap<TaskId, Halt>,
}

impl Stage<'_> {
    /// Runs the tasks until the phase ends.
    pub(super) async fn execute(&self) -> Result<(), Halt> {
        let known = self.look(|course| {
            let origin = course.board.workspace.as_ref()?.base.clone();
            Some((origin.clone(), course.board.latest_commit.clone().unwrap_or(origin)))
        });
        let workspace = &Workspace::of_run(self.run, known).await?;
        let scheduler = Scheduler {
            stage: *self,
            workspace,
            crew: FuturesUnordered::new(),
            at_work: HashSet::new(),
            halts: HashMap::new(),
        };
        let (phase, reason) = scheduler.run().await?;
        participant::interrupt_all(self.run)?;
        // Build tools leave folders that cannot be removed, which is no reason to fail.
        let _ = workspace.with(Workspace::discard_all).await;
        self.enter(phase, reason)
    }

    pub(super) fn task(&self, id: &TaskId) -> Result<(PlannedTask, Card)> {
        let found = self.look(|course| {
            Some((course.board.graph.get(id)?.0.clone(), course.board.card(id)?.clone()))
        });
        found.ok_or_else(|| Error::new(format_args!("the plan has no task `{id}`")))
    }

    pub(super) fn move_task(
        &self,
        task: &PlannedTask,
        state: TaskState,
        reason: String,
        commit: Option<String>,
    ) -> Result<(), Halt> {
        let mut change = self.look(|course| course.board.change(task, state, reason));
        change.commit = commit;
        self.record(Event::Task(change))
    }
}

impl Scheduler<'_> {
    /// Each pass moves at most one task. Returns the phase that follows, and why.
    async fn run(mut self) -> Result<(Phase, Option<String>), Halt> {
        let stage = self.stage;
        let (jobs, on_blocked) =
            stage.look(|course| (course.settings.jobs.max(1) as usize, course.settings.on_blocked));
        let interventions = stage.run.replaying().map(precedent::interventions).unwrap_or_default();
        loop {
            let (moves, oldest, startable, has_blocked) = stage.look(|course| {
                let board = &course.board;
                let startable = board.graph.next_ready().filter(|_| board.under_way.len() < jobs);
                (
                    board.moves,
                    board.under_way.front().cloned(),
                    startable.cloned(),
                    !board.blocked.is_empty(),
                )
            });
            if let Some(intervention) = interventions.iter().find(|it| it.place == moves) {
                if intervention.follows_work {
                    self.finish_work(&intervention.change.task).await?;
                }
                stage.record(Event::Task(intervention.change.clone()))?;
            } else if has_blocked && on_blocked == OnBlocked::Fail {
                return self.give_up();
            } else if let Some(task) = self.task_without_its_copy() {
                stage.move_task(&task, TaskState::Pending, COPY_LOST.to_owned(), None)?;
            } else if let Some(task) = startable {
                let head = self.workspace.with(Workspace::head).await?;
                stage.move_task(&task, TaskState::Running, String::new(), Some(head))?;
            } else if let Some(id) = oldest {
                self.finish_work(&id).await?;
                if self.settle(&id).await?.is_break() {
                    return Ok((Phase::Cancelled, None));
                }
            } else if has_blocked && on_blocked == OnBlocked::Stop {
                return Err(Halt::Paused(stage.look(account::blockage)));
            } else {
                return self.skip_the_rest();
            }
        }
    }

    /// The tasks that are under way, and that nobody here is working on although they need it.
    fn untended(&self) -> Vec<TaskId> {
        self.stage.look(|course| {
            let is_unfinished = |id: &&TaskId| course.board.card(id).is_some_and(Card::needs_work);
            let is_untended =
                |id: &&TaskId| !self.at_work.contains(*id) && !self.halts.contains_key(*id);
            course
                .board
                .under_way
                .iter()
                .filter(is_untended)
                .filter(is_unfinished)
                .cloned()
                .collect()
        })
    }

    /// Its owner would go on from edits that are no longer there.
    fn task_without_its_copy(&self) -> Option<PlannedTask> {
        self.untended().iter().find_map(|id| {
            let (task, Card { attempt, .. }) = self.stage.task(id).ok()?;
            let needs_copy = attempt.changes.is_none()
                && (attempt.filing.has_begun || attempt.filing.report.is_some());
            (needs_copy && !self.workspace.has_copy(id.as_str())).then_some(task)
        })
    }

    /// Keeps all tasks going until this one's owner has finished.
    async fn finish_work(&mut self, id: &TaskId) -> Result<(), Halt> {
        for id in self.untended() {
            let (stage, workspace) = (self.stage, self.workspace);
            self.at_work.insert(id.clone());
            self.crew.push(Box::pin(async move {
                let ending = stage.work_on(&id, workspace).await;
                (id, ending)
            }));
        }
        while self.at_work.contains(id) && self.next_finishes().await {}
        let Some(halt) = self.halts.remove(id) else { return Ok(()) };
        self.let_all_finish().await;
        Err(halt)
    }

    async fn next_finishes(&mut self) -> bool {
        let Some((id, ending)) = self.crew.next().await else { return false };
        self.at_work.remove(&id);
        self.halts.extend(ending.err().map(|halt| (id, halt)));
        true
    }

    /// Before the run stops or waits for a person, so that no paid call is cut off.
    async fn let_all_finish(&mut self) {
        while self.next_finishes().await {}
    }

    /// Takes one step with a task whose owner has finished. Breaks if a person has cancelled the run.
    async fn settle(&mut self, id: &TaskId) -> Result<ControlFlow<()>, Halt> {
        let stage = self.stage;
        let (task, Card { attempt, .. }) = stage.task(id)?;
        let (Some(report), Some(changes)) = (&attempt.filing.report, &attempt.changes) else {
            return Err(Error::new(format_args!("task {id} ended without a report")).into());
        };

        match attempt.decision {
            _ if report.status != ReportStatus::Completed => {
                stage.move_task(&task, TaskState::Blocked, report.summary.clone(), None)?
            }
            _ if changes.files.is_empty() => {
                stage.move_task(&task, TaskState::Completed, String::new(), None)?
            }
            None => self.ask(&task, changes).await?,
            Some(decision) if decision.choice == Choice::Approve => {
                self.apply(&task, changes).await?
            }
            Some(decision) if decision.choice == Choice::Revise => {
                stage.move_task(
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

    /// Nobody is asked about changes that cannot go in.
    async fn ask(&mut self, task: &PlannedTask, changes: &Changes) -> Result<(), Halt> {
        let (base, commit) = (changes.base.clone(), changes.commit.clone());
        if let Some(files) =
            self.workspace.with(move |workspace| workspace.conflicts(&base, &commit)).await?
        {
            return self.stage.move_task(task, TaskState::Pending, account::conflict(&files), None);
        }
        if !self.stage.look(|course| course.settings.approve.contains(&GateKind::Changes)) {
            self.let_all_finish().await;
        }
        let shown = self.stage.look(|course| account::changes_to_approve(course, task));
        let question = Question {
            kind: GateKind::Changes,
            task: Some(task.id.clone()),
            shown,
            subject: changes.commit.clone(),
        };
        approval::decide(self.stage.run, question).await.map(drop)
    }

    async fn apply(&self, task: &PlannedTask, changes: &Changes) -> Result<(), Halt> {
        let (base, commit) = (changes.base.clone(), changes.commit.clone());
        match self.workspace.with(move |workspace| workspace.apply(&base, &commit)).await? {
            Applied::Commit(commit) => {
                self.stage.move_task(task, TaskState::Completed, String::new(), Some(commit))
            }
            Applied::Conflict(files) => {
                self.stage.move_task(task, TaskState::Pending, account::conflict(&files), None)
            }
        }
    }

    fn give_up(&self) -> Result<(Phase, Option<String>), Halt> {
        for id in self.stage.look(|course| course.board.under_way.clone()) {
            let (task, _) = self.stage.task(&id)?;
            self.stage.move_task(
                &task,
                TaskState::Skipped,
                "the run failed first".to_owned(),
                None,
            )?;
        }
        Ok((Phase::Failed, Some("a task is blocked".to_owned())))
    }

    fn skip_the_rest(&self) -> Result<(Phase, Option<String>), Halt> {
        let stranded: Vec<_> = self.stage.look(|course| {
            let stranded = course.board.graph.stranded().into_iter();
            stranded
                .map(|(task, cause)| (task.clone(), format!("it needs task {}", cause.id)))
                .collect()
        });
        for (task, reason) in stranded {
            self.stage.move_task(&task, TaskState::Skipped, reason, None)?;
        }
        Ok((Phase::Done, None))
    }
}
