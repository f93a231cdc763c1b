//! Where a run with plans, tasks or cycles stands. Its documents stay in their rows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::row::RowId;
use crate::event::{
    Decide, Event, GateId, GateKind, Phase, Plan, PlannedTask, TaskChange, TaskId, TaskState,
    TellKind,
};

#[derive(Default, Serialize)]
pub(super) struct Work {
    phases: Vec<EnteredPhase>,
    plans: Vec<PlanVersion>,
    gates: Vec<GateState>,
    workspace: Option<RowId>,
    /// The latest plan's.
    tasks: Vec<Task>,
    #[serde(skip)]
    task_places: BTreeMap<TaskId, usize>,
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
}

#[derive(Serialize)]
struct Task {
    #[serde(flatten)]
    planned: PlannedTask,
    state: TaskState,
    forced: bool,
    /// Its reports and changes, and what sent it back or blocked it.
    rows: Vec<RowId>,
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
    pub(super) fn add(&mut self, row: RowId, event: &Event) {
        match event {
            Event::Phase(change) => {
                self.phases.push(EnteredPhase { phase: change.phase, row });
                self.close_gates(|_| change.phase == Phase::Cancelled);
            }
            Event::Plan(plan) => self.add_plan(row, plan),
            Event::PlanVote(vote) => {
                self.plan(vote.version).into_iter().for_each(|plan| plan.votes.push(row));
            }
            Event::Recap(recap) => {
                self.plan(recap.version).into_iter().for_each(|plan| plan.recap = Some(row));
            }
            Event::Gate(gate) => {
                self.close_gates(|older| older.kind == gate.kind && older.task == gate.task);
                let (id, kind, task, hash) = (gate.id, gate.kind, gate.task.clone(), &gate.hash);
                let hash = hash.clone();
                self.gates.push(GateState {
                    id,
                    kind,
                    task,
                    hash,
                    row,
                    decision: None,
                    open: true,
                });
            }
            Event::Decision(decision) => {
                if let Some(gate) = self.gates.iter_mut().rfind(|gate| gate.id == decision.gate) {
                    (gate.decision, gate.open) = (Some(row), false);
                }
            }
            Event::Workspace(_) => self.workspace = Some(row),
            Event::Task(change) => self.move_task(row, change),
            Event::Report(report) => self.file(row, Some(&report.task)),
            Event::Changes(changes) => self.file(row, Some(&changes.task)),
            Event::Verification(_) | Event::Review(_) => self.file(row, None),
            Event::Cycle(cycle) => {
                let number = cycle.number;
                self.cycles.push(Cycle { number, title: String::new(), rows: Vec::new() });
            }
            Event::Decide(decide) => self.add_decide(row, decide),
            Event::Tell(tell) if tell.kind == TellKind::Directive => self.directives.push(row),
            _ => {}
        }
    }

    pub(super) fn is_at_gate(&self) -> bool {
        self.gates.iter().any(|gate| gate.open)
    }

    pub(super) fn cycle(&self) -> Option<u32> {
        self.cycles.last().map(|cycle| cycle.number)
    }

    fn plan(&mut self, version: u32) -> Option<&mut PlanVersion> {
        self.plans.iter_mut().rfind(|plan| plan.version == version)
    }

    fn task(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.tasks.get_mut(*self.task_places.get(id)?)
    }

    fn close_gates(&mut self, is_over: impl Fn(&GateState) -> bool) {
        self.gates.iter_mut().for_each(|gate| gate.open = gate.open && !is_over(gate));
    }

    fn add_plan(&mut self, row: RowId, plan: &Plan) {
        self.plans.push(PlanVersion { version: plan.version, row, votes: Vec::new(), recap: None });
        let pending =
            |planned| Task { planned, state: TaskState::Pending, forced: false, rows: Vec::new() };
        self.tasks = plan.tasks.iter().cloned().map(pending).collect();
        self.task_places = plan.tasks.iter().map(|task| task.id.clone()).zip(0..).collect();
    }

    fn move_task(&mut self, row: RowId, change: &TaskChange) {
        if change.state != TaskState::Proposed {
            self.close_gates(|gate| gate.task.as_ref() == Some(&change.task));
        }
        let Some(task) = self.task(&change.task) else { return };
        (task.state, task.forced) = (change.state, change.forced);
        task.planned.owner = change.owner.clone();
        if !change.reason.is_empty() {
            task.rows.push(row);
        }
    }

    /// Files a document under the cycle that is under way, or else under its task.
    fn file(&mut self, row: RowId, task: Option<&TaskId>) {
        if let Some(cycle) = self.cycles.last_mut() {
            cycle.rows.push(row);
        } else if let Some(task) = task.and_then(|id| self.task(id)) {
            task.rows.push(row);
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
