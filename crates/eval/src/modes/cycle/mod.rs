//! `loop`: a Manager, a Worker and a Reviewer pass documents round under a fixed directive.

mod documents;
mod form;
mod hops;
mod ledger;
mod prompts;
mod verify;

use std::cell::RefCell;

use async_trait::async_trait;
use convene_trace::event::{
    Action, Choice, Cycle, Decider, Decision, Event, GateKind, Limit, LimitKind, Outcome, Record,
    SessionStart, Summary,
};

use self::{hops::Hops, ledger::Ledger};
use super::{Ending, Policy};
use crate::{
    agent::{Fold, Halt, Run, State},
    error::{Error, Result},
    work::{
        gate::{self, Question},
        workspace::Workspace,
    },
};

pub(super) struct Loop {
    ledger: RefCell<Ledger>,
}

impl Fold for Loop {
    fn apply(&self, record: &Record, _: &State) {
        self.ledger.borrow_mut().apply(record);
    }
}

#[async_trait(?Send)]
impl Policy for Loop {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        let [manager, worker, reviewer] = run.start.roster.as_slice() else {
            return Err(Error::new("a loop needs a Manager, a Worker and a Reviewer").into());
        };
        let known = self.ledger.borrow().known_commits();
        let workspace = Workspace::of_run(run, known).await?;
        let hops =
            Hops { run, ledger: &self.ledger, workspace: &workspace, manager, worker, reviewer };
        hops.get_ready().await?;
        loop {
            if self.ledger.borrow().cycle.number > 0
                && let Some(ending) = self.finish_cycle(&hops).await?
            {
                // A copy that cannot be removed is no reason to lose the verdict.
                let _ = workspace.with(Workspace::discard_all).await;
                return Ok(ending);
            }
            self.begin_cycle(&hops).await?;
        }
    }

    fn annotate(&self, _: &State, summary: &mut Summary) {
        let ledger = self.ledger.borrow();
        let is_cut_short = matches!(summary.outcome, Outcome::Budget | Outcome::Stalled);
        if let Some(obstacle) = ledger.obstacle().filter(|_| is_cut_short) {
            summary.summary += &format!(" As it stands, {obstacle}.");
        }
        if let Some(whereabouts) = ledger.whereabouts() {
            summary.summary += &format!("\n\n{whereabouts}");
        }
        if summary.success {
            summary.flags.extend(ledger.weaknesses());
        }
    }

    fn standing(&self, _: &State) -> Vec<String> {
        let ledger = self.ledger.borrow();
        let task =
            ledger.cycle.assignment().map(|task| format!("task {}: {}", task.id, task.title));
        let todos = ledger.todos.iter().map(|todo| format!("todo: {todo}"));
        std::iter::once(format!("cycle {}", ledger.cycle.number)).chain(task).chain(todos).collect()
    }
}

impl Loop {
    pub(super) fn new(start: &SessionStart) -> Self {
        Self { ledger: RefCell::new(Ledger::new(start)) }
    }

    async fn begin_cycle(&self, hops: &Hops<'_>) -> Result<(), Halt> {
        let run = hops.run;
        let done = self.ledger.borrow().cycle.number;
        let allowed = run.state().budgets.max_cycles;
        if let Some(allowed) = allowed.filter(|allowed| done >= *allowed) {
            return Err(run.reach(Limit::new(LimitKind::MaxCycles, allowed.into(), done.into())));
        }
        hops.catch_up().await?;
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

    /// Takes the hops that the current cycle still lacks. Returns the verdict, if that ends the run.
    async fn finish_cycle(&self, hops: &Hops<'_>) -> Result<Option<Ending>, Halt> {
        let Some(decision) = hops.manage().await? else { return Ok(None) };
        match decision.action {
            // What a person said while the Manager was deciding may change its mind.
            Action::Stop if self.ledger.borrow().has_unread_words() => {}
            Action::Stop if decision.success == Some(true) && !hops.confirm().await? => {}
            // The verification takes time too.
            Action::Stop if self.ledger.borrow().has_unread_words() => {}
            Action::Stop => {
                return Ok(Some(Ending {
                    success: decision.success == Some(true),
                    summary: decision.reason,
                }));
            }
            Action::AskHuman => self.consult(hops.run, decision.reason).await?,
            _ => {
                hops.carry_out().await?;
                let impasse = prompts::impasse(&self.ledger.borrow());
                if let Some(impasse) = impasse {
                    self.consult(hops.run, impasse).await?;
                }
            }
        }
        Ok(None)
    }

    async fn consult(&self, run: &Run, shown: String) -> Result<(), Halt> {
        if self.ledger.borrow().cycle.was_told_at_gate {
            answer_by_tell(run)?;
        }
        if !self.ledger.borrow().cycle.has_answer {
            let subject = self.ledger.borrow().cycle.number.to_string();
            gate::decide(run, Question { kind: GateKind::AskHuman, task: None, shown, subject })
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
