//! `collaborate` and `runbook`: two ways to a plan, and one way to carry it out.
//!
//! [`PlanState`] is folded from the events, with one part for planning and one for executing tasks.
//! Each phase takes one step at a time from that state.

mod describe;
mod execution;
mod execution_state;
mod planning;
mod planning_state;
mod prompts;
mod proposal;
mod recap;
mod replay;
mod review;
mod state;
mod steer;
mod task;
mod tools;
mod trial;

use std::{cell::RefCell, path::Path, rc::Rc};

use async_trait::async_trait;
use convene_trace::event::{
    Choice, Decision, Event, GateKind, Mode, Outcome, Phase, Record, SessionStart, Summary, Warning,
};

pub(crate) use state::PlanState;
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

const CANCELLED: &str = "A person cancelled the run.";

pub(super) struct PlanDriver {
    state: RefCell<PlanState>,
}

impl PlanDriver {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self { state: RefCell::new(PlanState::new(start)) }
    }
}

impl Observer for PlanDriver {
    fn apply(&self, record: &Record, run: &State) {
        self.state.borrow_mut().apply(record, run.running_time(Default::default()));
    }
}

#[async_trait(?Send)]
impl ModeDriver for PlanDriver {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        let context = PlanContext { run, state: &self.state };
        loop {
            match context.read(PlanState::checked_phase)? {
                None => context.begin().await?,
                Some(Phase::Planning) => context.plan().await?,
                Some(Phase::Review) if context.read(|state| state.recap.is_none()) => {
                    context.recap().await?
                }
                Some(Phase::Review) => {
                    context
                        .pass_gate(
                            GateKind::Plan,
                            context.read(describe::plan_to_approve),
                            Phase::Approved,
                        )
                        .await?
                }
                Some(Phase::Approved) => {
                    let location =
                        WorkspaceLocation::of_run(&run.start, &run.context.root, &run.context.env)?;
                    context
                        .pass_gate(GateKind::Workspace, location.describe(), Phase::Executing)
                        .await?;
                }
                Some(Phase::Executing) => context.execute().await?,
                Some(Phase::Cancelled) => return Err(Halt::Cancelled(CANCELLED.to_owned())),
                Some(_) => return Ok(context.read(describe::ending)),
            }
        }
    }

    fn annotate(&self, _: &State, summary: &mut Summary) {
        let state = self.state.borrow();
        describe::annotate(&state, summary);
        if summary.outcome == Outcome::Failure && state.execution.lacked_only_turns() {
            summary.cause = Some(Outcome::Budget);
        }
    }

    fn on_cancel(&self) -> Vec<Event> {
        let change = phase::enter(self.state.borrow().phase, Phase::Cancelled, None);
        change.into_iter().map(Event::Phase).collect()
    }

    fn standing(&self, _: &State) -> Vec<String> {
        describe::standing(&self.state.borrow())
    }
}

/// A run and its state, which is all that a step needs.
#[derive(Clone, Copy)]
struct PlanContext<'a> {
    run: &'a Run,
    state: &'a RefCell<PlanState>,
}

impl PlanContext<'_> {
    /// The only access to the state, so that it is never borrowed while an event is recorded.
    fn read<T>(&self, read: impl FnOnce(&PlanState) -> T) -> T {
        read(&self.state.borrow())
    }

    fn record(&self, event: Event) -> Result<(), Halt> {
        self.run.record(event)?;
        Ok(())
    }

    fn enter(&self, to: Phase, reason: Option<String>) -> Result<(), Halt> {
        self.record(Event::Phase(phase::enter(self.read(|state| state.phase), to, reason)?))
    }

    async fn begin(&self) -> Result<(), Halt> {
        let start = &self.run.start;
        if start.mode == Mode::Collaborate {
            self.try_commands_ahead().await?;
            return self.enter(Phase::Planning, None);
        }
        if self.read(|state| state.plans.is_empty()) {
            let runbook = Runbook::parse(&start.task, Path::new("the runbook"))?;
            self.record(Event::Plan(runbook.plan(&Team::of(&start.roster))?))?;
        }
        self.enter(Phase::Review, None)
    }

    /// Takes one step through the gate that lies between this phase and the `next`.
    async fn pass_gate(&self, kind: GateKind, shown: String, next: Phase) -> Result<(), Halt> {
        let subject =
            self.read(|state| serde_json::to_string(&state.plans.last())).map_err(Error::new)?;
        let question = Question { kind, task: None, shown, subject };
        // An approval of the workspace lapses if another branch has been checked out since.
        let is_stale = |decision: &Decision| {
            kind == GateKind::Workspace
                && decision.choice == Choice::Approve
                && decision.hash != question.hash(self.run)
        };
        let decision =
            self.read(|state| state.decision.clone()).filter(|decision| !is_stale(decision));
        match decision.map(|decision| (decision.choice, decision.feedback)) {
            Some((Choice::Approve, _)) => return self.enter(next, None),
            Some((Choice::Revise, feedback))
                if self.read(|state| state.planning.has_planners()) =>
            {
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
        approval::decide(self.run, question).await?;
        Ok(())
    }
}
