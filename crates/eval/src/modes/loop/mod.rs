//! `loop`: a Manager, a Worker and a Reviewer take turns in cycles under a fixed directive.

mod prompts;
mod state;
mod steps;
mod tools;
mod verify;

use std::cell::RefCell;

use async_trait::async_trait;
use convene_trace::event::{
    Action, Choice, Cycle, Decider, Decision, Event, GateKind, Limit, LimitKind, Outcome, Record,
    SessionStart, Summary,
};

use self::{state::LoopState, steps::CycleSteps};
use super::{Ending, ModeDriver};
use crate::{
    engine::{
        Halt, Observer, Run, State,
        approval::{self, Question},
    },
    error::{Error, Result},
    workspace::Workspace,
};

pub(super) struct Loop {
    state: RefCell<LoopState>,
}

impl Observer for Loop {
    fn apply(&self, record: &Record, _: &State) {
        self.state.borrow_mut().apply(record);
    }
}

#[async_trait(?Send)]
impl ModeDriver for Loop {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        let [manager, worker, reviewer] = run.start.roster.as_slice() else {
            return Err(Error::new("a loop needs a Manager, a Worker and a Reviewer").into());
        };
        let known = self.state.borrow().known_commits();
        let workspace = Workspace::of_run(run, known).await?;
        let steps = CycleSteps {
            run,
            state: &self.state,
            workspace: &workspace,
            manager,
            worker,
            reviewer,
            unused_checkout: RefCell::default(),
        };
        steps.begin().await?;
        loop {
            if self.state.borrow().cycle.number > 0
                && let Some(ending) = self.finish_cycle(&steps).await?
            {
                // A copy that cannot be removed is no reason to lose the verdict.
                let _ = workspace.with(Workspace::discard_all).await;
                return Ok(ending);
            }
            self.begin_cycle(&steps).await?;
        }
    }

    fn annotate(&self, _: &State, summary: &mut Summary) {
        let state = self.state.borrow();
        let is_cut_short = matches!(summary.outcome, Outcome::Budget | Outcome::Stalled);
        if is_cut_short && let Some(reason) = state.why_no_success() {
            summary.summary += &format!(" As it stands, {reason}.");
        }
        if summary.outcome != Outcome::Paused {
            summary.summary += &state.describe_reports();
        }
        summary.findings = state.reviews.for_result(|_| false);
        if let Some(advice) = state.merge_advice() {
            summary.summary += &format!("\n\n{advice}");
        }
        if summary.success {
            summary.flags.extend(state.caveats());
        }
    }

    fn standing(&self, _: &State) -> Vec<String> {
        let state = self.state.borrow();
        let task = state.cycle.assignment().map(|task| format!("task {}: {}", task.id, task.title));
        let todos = state.todos.iter().map(|todo| format!("todo: {todo}"));
        std::iter::once(format!("cycle {}", state.cycle.number)).chain(task).chain(todos).collect()
    }
}

impl Loop {
    pub(super) fn new(start: &SessionStart) -> Self {
        Self { state: RefCell::new(LoopState::new(start)) }
    }

    async fn begin_cycle(&self, steps: &CycleSteps<'_>) -> Result<(), Halt> {
        let run = steps.run;
        let done = self.state.borrow().cycle.number;
        let allowed = run.state().budgets.max_cycles;
        if let Some(allowed) = allowed.filter(|allowed| done >= *allowed) {
            return Err(run.reach(Limit::new(LimitKind::MaxCycles, allowed.into(), done.into())));
        }
        steps.catch_up().await?;
        let mut cycle = Cycle::new(done.saturating_add(1));
        let was_last = |event: &Event| match event {
            Event::Cycle(recorded) => recorded.number == cycle.number && recorded.is_last,
            _ => false,
        };
        cycle.is_last = match run.replaying() {
            // A resume may have raised the limit, so a replay goes by what the Manager was told.
            Some(recording) => recording.milestones().iter().any(was_last),
            None => allowed == Some(cycle.number),
        };
        Ok(run.record(Event::Cycle(cycle)).map(drop)?)
    }

    /// Takes the steps that the current cycle still lacks. Returns the verdict, if that ends the run.
    async fn finish_cycle(&self, steps: &CycleSteps<'_>) -> Result<Option<Ending>, Halt> {
        let Some(decision) = steps.manage().await? else { return Ok(None) };
        match decision.action {
            // What a person said while the Manager was deciding may change its mind.
            Action::Stop if self.state.borrow().has_unread_instructions() => {}
            Action::Stop if decision.success == Some(true) && !steps.confirm().await? => {}
            // A person may also have said something while the verification ran.
            Action::Stop if self.state.borrow().has_unread_instructions() => {}
            Action::Stop => {
                return Ok(Some(Ending {
                    success: decision.success == Some(true),
                    summary: decision.reason,
                }));
            }
            Action::AskHuman => self.ask_person(steps.run, decision.reason).await?,
            _ => {
                steps.run_task().await?;
                let impasse = prompts::impasse(&self.state.borrow());
                if let Some(impasse) = impasse {
                    self.ask_person(steps.run, impasse).await?;
                }
            }
        }
        Ok(None)
    }

    async fn ask_person(&self, run: &Run, shown: String) -> Result<(), Halt> {
        if self.state.borrow().cycle.was_told_at_gate {
            answer_by_tell(run)?;
        }
        if !self.state.borrow().cycle.has_answer {
            let subject = self.state.borrow().cycle.number.to_string();
            approval::decide(
                run,
                Question { kind: GateKind::AskHuman, task: None, shown, subject },
            )
            .await?;
        }
        Ok(())
    }
}

/// A person who tells a paused run something and resumes it has answered.
fn answer_by_tell(run: &Run) -> Result<()> {
    let Some(gate) = run.state().open_gates.values().next().cloned() else { return Ok(()) };
    run.record(Event::Decision(Decision::new(
        gate.id,
        gate.hash,
        Choice::Approve,
        Decider::Command,
    )))
    .map(drop)
}
