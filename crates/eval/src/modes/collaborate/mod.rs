//! `collaborate` and `runbook`: two ways to a plan, and one way to carry it out.
//!
//! [`Course`] is the fold, with a `table` for planning and a `board` for the tasks. Each phase
//! takes one step at a time from what that says.

mod account;
mod board;
mod course;
mod execution;
mod planning;
mod precedent;
mod prompts;
mod proposal;
mod recap;
mod steer;
mod table;
mod task;
mod tools;

use std::{cell::RefCell, path::Path, rc::Rc};

use async_trait::async_trait;
use convene_trace::event::{
    Choice, Decision, Event, GateKind, Mode, Outcome, Phase, Record, SessionStart, Summary, Warning,
};

pub(crate) use course::Course;
pub(crate) use steer::Steering;

use super::{Ending, ModeDriver};
use crate::{
    engine::{
        Halt, Observer, Run, State,
        approval::{self, Question},
    },
    error::{Error, Result},
    tasks::{graph::Team, phase, runbook::Runbook},
    workspace::WorkspaceLocation,
};

const CALLED_OFF: &str = "A person cancelled the run.";

pub(super) struct Planned {
    course: RefCell<Course>,
}

impl Planned {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self { course: RefCell::new(Course::new(start)) }
    }
}

impl Observer for Planned {
    fn apply(&self, record: &Record, state: &State) {
        self.course.borrow_mut().apply(record, state.running_time(Default::default()));
    }
}

#[async_trait(?Send)]
impl ModeDriver for Planned {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        let stage = Stage { run, course: &self.course };
        loop {
            match stage.look(Course::checked_phase)? {
                None => stage.begin()?,
                Some(Phase::Planning) => stage.plan().await?,
                Some(Phase::Review) if stage.look(|course| course.recap.is_none()) => {
                    stage.recap().await?
                }
                Some(Phase::Review) => {
                    stage
                        .pass(GateKind::Plan, stage.look(account::plan_to_approve), Phase::Approved)
                        .await?
                }
                Some(Phase::Approved) => {
                    let site =
                        WorkspaceLocation::of_run(&run.start, &run.context.root, &run.context.env)?;
                    stage.pass(GateKind::Workspace, site.describe(), Phase::Executing).await?;
                }
                Some(Phase::Executing) => stage.execute().await?,
                Some(Phase::Cancelled) => return Err(Halt::Cancelled(CALLED_OFF.to_owned())),
                Some(_) => return Ok(stage.look(account::ending)),
            }
        }
    }

    fn annotate(&self, _: &State, summary: &mut Summary) {
        let course = self.course.borrow();
        account::annotate(&course, summary);
        if summary.outcome == Outcome::Failure && course.board.lacked_only_turns() {
            summary.cause = Some(Outcome::Budget);
        }
    }

    fn on_cancel(&self) -> Vec<Event> {
        let change = phase::enter(self.course.borrow().phase, Phase::Cancelled, None);
        change.into_iter().map(Event::Phase).collect()
    }

    fn standing(&self, _: &State) -> Vec<String> {
        account::standing(&self.course.borrow())
    }
}

/// A run and its fold: all that a step needs.
#[derive(Clone, Copy)]
struct Stage<'a> {
    run: &'a Run,
    course: &'a RefCell<Course>,
}

impl Stage<'_> {
    /// The only way to the fold, so that it is never held while an event is recorded.
    fn look<T>(&self, look: impl FnOnce(&Course) -> T) -> T {
        look(&self.course.borrow())
    }

    fn record(&self, event: Event) -> Result<(), Halt> {
        Ok(self.run.record(event).map(drop)?)
    }

    fn enter(&self, to: Phase, reason: Option<String>) -> Result<(), Halt> {
        self.record(Event::Phase(phase::enter(self.look(|course| course.phase), to, reason)?))
    }

    fn begin(&self) -> Result<(), Halt> {
        let start = &self.run.start;
        if start.mode == Mode::Collaborate {
            return self.enter(Phase::Planning, None);
        }
        if self.look(|course| course.plans.is_empty()) {
            let runbook = Runbook::parse(&start.task, Path::new("the runbook"))?;
            self.record(Event::Plan(runbook.plan(&Team::of(&start.roster))?))?;
        }
        self.enter(Phase::Review, None)
    }

    /// Takes one step through the gate that lies between this phase and the `next`.
    async fn pass(&self, kind: GateKind, shown: String, next: Phase) -> Result<(), Halt> {
        let subject =
            self.look(|course| serde_json::to_string(&course.plans.last())).map_err(Error::new)?;
        let question = Question { kind, task: None, shown, subject };
        // The plan is in the trace, but another branch may be checked out by now.
        let is_stale = |it: &Decision| {
            kind == GateKind::Workspace
                && it.choice == Choice::Approve
                && it.hash != question.hash(self.run)
        };
        let decision = self.look(|course| course.decision.clone()).filter(|it| !is_stale(it));
        match decision.map(|it| (it.choice, it.feedback)) {
            Some((Choice::Approve, _)) => return self.enter(next, None),
            Some((Choice::Revise, feedback)) if self.look(|course| course.table.has_planners()) => {
                return self.enter(Phase::Planning, Some(feedback));
            }
            Some((Choice::Revise, _)) => {
                let text =
                    "no model is on the team to revise the plan; edit the runbook and start again";
                self.record(Event::Warning(Warning::new(text.to_owned())))?;
            }
            Some(_) => return self.enter(Phase::Cancelled, None),
            None => {}
        }
        approval::decide(self.run, question).await.map(drop)
    }
}
