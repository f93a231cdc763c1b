//! Where a run with plans, tasks or cycles stands. It points at the rows that hold the text.

use serde::Serialize;

use super::row::RowId;
use crate::{
    event::{Decide, Event, Gate, GateId, GateKind, Phase, TaskId, TellKind},
    read::Line,
    state::{OpenGates, Tasks},
};

#[derive(Default, Serialize)]
pub(super) struct Work {
    phases: Vec<EnteredPhase>,
    plans: Vec<PlanVersion>,
    gates: Vec<GateState>,
    workspace: Option<RowId>,
    tasks: Tasks<TaskRows>,
    /// The versions of a loop's directive after its first, which is the task.
    directives: Vec<RowId>,
    agenda: Agenda,
    cycles: Vec<Cycle>,
}

#[derive(Serialize)]
struct EnteredPhase {
    phase: Phase,
    row: RowId,
}

#[derive(Serialize)]
struct PlanVersion {
    version: u32,
    row: RowId,
    votes: Vec<RowId>,
    recap: Option<RowId>,
}

#[derive(Serialize)]
struct GateState {
    #[serde(skip)]
    id: GateId,
    kind: GateKind,
    task: Option<TaskId>,
    hash: String,
    row: RowId,
    decision: Option<RowId>,
    /// A gate also closes without a decision, when the run or its task moves on.
    open: bool,
    /// Set if the gate shows only some of the diff: how to see the rest.
    clipped: Option<String>,
}

#[derive(Default, Serialize)]
struct TaskRows {
    /// Its reports and changes, and what sent it back or blocked it.
    rows: Vec<RowId>,
    /// Whether the diff of its latest changes was cut.
    #[serde(skip)]
    is_clipped: bool,
}

/// What a loop's Manager keeps from one cycle to the next.
#[derive(Default, Serialize)]
struct Agenda {
    plan: String,
    todos: Vec<String>,
    handoff: String,
}

#[derive(Serialize)]
struct Cycle {
    number: u32,
    title: String,
    rows: Vec<RowId>,
}

impl Work {
    /// `open_gates` must have seen the line already.
    pub(super) fn add(&mut self, row: RowId, line: &Line, open_gates: &OpenGates) {
        if let Some(task) = self.tasks.apply(line.seq, &line.event)
            && !task.reason.is_empty()
        {
            task.details.rows.push(row);
        }
        for gate in self.gates.iter_mut().filter(|gate| gate.open) {
            gate.open = open_gates.get(&gate.id).is_some();
        }
        match &line.event {
            Event::Phase(change) => self.phases.push(EnteredPhase { phase: change.phase, row }),
            Event::Plan(plan) => {
                let version = plan.version;
                self.plans.push(PlanVersion { version, row, votes: Vec::new(), recap: None });
            }
            Event::PlanVote(vote) => {
                self.plan(vote.version).into_iter().for_each(|plan| plan.votes.push(row));
            }
            Event::Recap(recap) => {
                self.plan(recap.version).into_iter().for_each(|plan| plan.recap = Some(row));
            }
            Event::Gate(gate) => self.gates.push(GateState {
                clipped: note_on_clipping(gate, &self.tasks),
                id: gate.id,
                kind: gate.kind,
                task: gate.task.clone(),
                hash: gate.hash.clone(),
                row,
                decision: None,
                open: true,
            }),
            Event::Decision(decision) => {
                if let Some(gate) = self.gates.iter_mut().rfind(|gate| gate.id == decision.gate) {
                    gate.decision = Some(row);
                }
            }
            Event::Workspace(_) => self.workspace = Some(row),
            Event::Report(report) => self.attach(row, Some(&report.task)),
            Event::Changes(changes) => {
                if let Some(task) = self.tasks.get_mut(&changes.task) {
                    task.details.is_clipped = changes.clipped;
                }
                self.attach(row, Some(&changes.task));
            }
            Event::Review(review) if review.review_task.is_some() => {
                self.attach(row, Some(&review.task))
            }
            Event::Verification(_) | Event::Review(_) => self.attach(row, None),
            Event::Cycle(cycle) => {
                let number = cycle.number;
                self.cycles.push(Cycle { number, title: String::new(), rows: Vec::new() });
            }
            Event::Decide(decide) => self.add_decide(row, decide),
            Event::Tell(tell) if tell.kind == TellKind::Directive => self.directives.push(row),
            _ => {}
        }
    }

    pub(super) fn cycle(&self) -> Option<u32> {
        self.cycles.last().map(|cycle| cycle.number)
    }

    fn plan(&mut self, version: u32) -> Option<&mut PlanVersion> {
        self.plans.iter_mut().rfind(|plan| plan.version == version)
    }

    /// Lists a row under the current cycle, or else under its task.
    fn attach(&mut self, row: RowId, task: Option<&TaskId>) {
        if let Some(cycle) = self.cycles.last_mut() {
            cycle.rows.push(row);
        } else if let Some(task) = task.and_then(|id| self.tasks.get_mut(id)) {
            task.details.rows.push(row);
        }
    }

    fn add_decide(&mut self, row: RowId, decide: &Decide) {
        let agenda = &mut self.agenda;
        decide.plan.iter().for_each(|plan| agenda.plan.clone_from(plan));
        decide.todos.iter().for_each(|todos| agenda.todos.clone_from(todos));
        decide.handoff.iter().for_each(|handoff| agenda.handoff.clone_from(handoff));
        if let Some(cycle) = self.cycles.last_mut() {
            let subject = decide.task.as_ref().map_or(&decide.reason, |task| &task.title);
            cycle.title = crate::one_line(&format!("{}: {subject}", decide.action), 120);
            cycle.rows.push(row);
        }
    }
}

/// A gate with a clipped diff ends in the command that shows all of it.
fn note_on_clipping(gate: &Gate, tasks: &Tasks<TaskRows>) -> Option<String> {
    let task = tasks.get(gate.task.as_ref()?)?;
    let is_clipped = gate.kind == GateKind::Changes && task.details.is_clipped;
    gate.shown.lines().next_back().filter(|_| is_clipped).map(Into::into)
}
