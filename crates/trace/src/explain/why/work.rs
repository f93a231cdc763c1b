//! Phases, plan versions, gates, the task graph and the cycles of a loop.

use std::collections::HashMap;

use serde::Serialize;

use super::{
    At,
    activity::{Activity, Evidence},
    recent::Recent,
};
use crate::event::{
    AgentName, Decide, Decision, Event, FileChange, Gate, PhaseChange, Plan, PlanVote, PlannedTask,
    Report, Review, Seq, TaskChange, TaskId, TaskState, Tell, Verification, Workspace,
};

#[derive(Debug, Default, Serialize)]
pub(super) struct Work {
    pub(super) phases: Recent<At<PhaseChange>, 20>,
    pub(super) plans: Recent<PlanVersion, 10>,
    /// The gates that wait for a decision.
    pub(super) open_gates: Vec<At<Gate>>,
    pub(super) decisions: Recent<Decided, 20>,
    pub(super) tells: Recent<At<Tell>, 10>,
    pub(super) workspace: Option<Workspace>,
    /// Those of the latest plan, in its order.
    pub(super) tasks: Vec<Task>,
    pub(super) cycles: Recent<Cycle, 5>,
    #[serde(skip)]
    places: HashMap<TaskId, usize>,
}

#[derive(Debug, Serialize)]
pub(super) struct PlanVersion {
    pub(super) seq: Seq,
    pub(super) version: u32,
    pub(super) author: Option<AgentName>,
    pub(super) text: String,
    pub(super) tasks: usize,
    pub(super) votes: Vec<At<PlanVote>>,
}

#[derive(Debug, Serialize)]
pub(super) struct Decided {
    #[serde(flatten)]
    pub(super) decision: At<Decision>,
    /// Such as `the plan`.
    pub(super) subject: String,
}

#[derive(Debug, Serialize)]
pub(super) struct Task {
    #[serde(flatten)]
    pub(super) planned: PlannedTask,
    /// The record that set its state.
    pub(super) seq: Seq,
    pub(super) state: TaskState,
    pub(super) attempt: u32,
    pub(super) reason: String,
    pub(super) forced: bool,
    /// Its dependencies that are not completed.
    pub(super) waits_for: Vec<TaskId>,
    #[serde(flatten)]
    pub(super) delivered: Delivered,
}

/// What an agent said it did on a task, and what it did.
#[derive(Debug, Default, Serialize)]
pub(super) struct Delivered {
    pub(super) report: Option<Backed<Report>>,
    pub(super) files: Vec<FileChange>,
    pub(super) disagreements: Vec<String>,
}

/// A document, and the calls that it rested on.
#[derive(Debug, Serialize)]
pub(super) struct Backed<T> {
    pub(super) seq: Seq,
    #[serde(flatten)]
    pub(super) it: T,
    pub(super) evidence: Evidence,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Cycle {
    pub(super) seq: Seq,
    pub(super) number: u32,
    pub(super) decisions: Recent<At<Decide>, 5>,
    #[serde(flatten)]
    pub(super) delivered: Delivered,
    pub(super) verification: Option<At<Verification>>,
    pub(super) review: Option<Backed<Review>>,
}

impl Work {
    pub(super) fn add(&mut self, seq: Seq, event: &Event, activity: &mut Activity) {
        match event {
            Event::Phase(change) => self.phases.push(At::new(seq, change)),
            Event::Plan(plan) => self.plan(seq, plan),
            Event::PlanVote(vote) => {
                if let Some(plan) = self.plans.iter_mut().find(|it| it.version == vote.version) {
                    plan.votes.retain(|earlier| earlier.it.agent != vote.agent);
                    plan.votes.push(At::new(seq, vote));
                }
            }
            Event::Gate(gate) => {
                self.open_gates.retain(|it| (it.it.kind, &it.it.task) != (gate.kind, &gate.task));
                self.open_gates.push(At::new(seq, gate));
            }
            Event::Decision(decision) => {
                let gate = self.open_gates.extract_if(.., |it| it.it.id == decision.gate).last();
                let subject =
                    gate.map_or_else(|| format!("gate {}", decision.gate), |it| subject(&it.it));
                self.decisions.push(Decided { decision: At::new(seq, decision), subject });
            }
            Event::Tell(tell) => self.tells.push(At::new(seq, tell)),
            Event::Workspace(workspace) => self.workspace = Some(workspace.clone()),
            Event::Task(change) => self.change(seq, change),
            Event::Report(report) => {
                let evidence = activity.take_evidence(&report.agent, Some(&report.task));
                if let Some(delivered) = self.delivered(&report.task) {
                    delivered.report = Some(Backed { seq, it: report.clone(), evidence });
                }
            }
            Event::Changes(changes) => {
                if let Some(delivered) = self.delivered(&changes.task) {
                    delivered.files.clone_from(&changes.files);
                    delivered.disagreements.clone_from(&changes.disagreements);
                }
            }
            Event::Cycle(it) => {
                self.cycles.push(Cycle { seq, number: it.number, ..Cycle::default() })
            }
            event => self.hop(seq, event, activity),
        }
    }

    fn hop(&mut self, seq: Seq, event: &Event, activity: &mut Activity) {
        let Some(cycle) = self.cycles.last_mut() else { return };
        match event {
            Event::Decide(decide) => {
                activity.take_evidence(&decide.agent, None);
                cycle.decisions.push(At::new(seq, decide));
            }
            Event::Verification(result) => cycle.verification = Some(At::new(seq, result)),
            Event::Review(review) => {
                let evidence = activity.take_evidence(&review.agent, Some(&review.task));
                cycle.review = Some(Backed { seq, it: review.clone(), evidence });
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self) {
        let states: Vec<_> = self.tasks.iter().map(|task| task.state).collect();
        let is_done =
            |id| self.places.get(id).is_some_and(|at| states[*at] == TaskState::Completed);
        let waits: Vec<Vec<_>> = (self.tasks.iter())
            .map(|task| {
                task.planned.depends_on.iter().filter(|id| !is_done(*id)).cloned().collect()
            })
            .collect();
        for (task, waits_for) in self.tasks.iter_mut().zip(waits) {
            task.waits_for = waits_for;
        }
    }

    pub(super) fn narrow(&mut self, agent: &AgentName) {
        self.tasks.retain(|task| task.planned.owner == *agent);
        for plan in self.plans.iter_mut() {
            plan.votes.retain(|vote| vote.it.agent == *agent);
        }
        for cycle in self.cycles.iter_mut() {
            cycle.decisions.retain(|decide| decide.it.agent == *agent);
            cycle.review.take_if(|review| review.it.agent != *agent);
            cycle.delivered.report.take_if(|report| report.it.agent != *agent);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.phases.is_empty()
            && self.plans.is_empty()
            && self.cycles.is_empty()
            && self.tells.is_empty()
    }

    pub(super) fn in_state(&self, state: TaskState) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(move |task| task.state == state)
    }

    fn plan(&mut self, seq: Seq, plan: &Plan) {
        self.plans.push(PlanVersion {
            seq,
            version: plan.version,
            author: plan.author.clone(),
            text: plan.text.clone(),
            tasks: plan.tasks.len(),
            votes: Vec::new(),
        });
        self.places =
            plan.tasks.iter().enumerate().map(|(at, task)| (task.id.clone(), at)).collect();
        let pending = |planned: &PlannedTask| Task {
            planned: planned.clone(),
            seq,
            state: TaskState::Pending,
            attempt: 0,
            reason: String::new(),
            forced: false,
            waits_for: Vec::new(),
            delivered: Delivered::default(),
        };
        self.tasks = plan.tasks.iter().map(pending).collect();
    }

    fn change(&mut self, seq: Seq, change: &TaskChange) {
        let Some(&at) = self.places.get(&change.task) else { return };
        if change.state != TaskState::Proposed {
            self.open_gates.retain(|gate| gate.it.task.as_ref() != Some(&change.task));
        }
        let task = &mut self.tasks[at];
        if change.state == TaskState::Running {
            task.delivered = Delivered::default();
        }
        task.seq = seq;
        task.state = change.state;
        task.attempt = change.attempt;
        task.forced = change.forced;
        task.reason.clone_from(&change.reason);
        task.planned.owner = change.owner.clone();
    }

    /// A task is one of the plan, or else the one that this cycle is for.
    fn delivered(&mut self, task: &TaskId) -> Option<&mut Delivered> {
        match self.places.get(task) {
            Some(&at) => Some(&mut self.tasks[at].delivered),
            None => self.cycles.last_mut().map(|cycle| &mut cycle.delivered),
        }
    }
}

/// What a gate is about, as the object of a sentence.
pub(super) fn subject(gate: &Gate) -> String {
    use crate::event::GateKind::{AskHuman, Changes, Plan, Workspace};
    match (gate.kind, &gate.task) {
        (Plan, _) => "the plan".into(),
        (Workspace, _) => "the workspace".into(),
        (Changes, Some(task)) => format!("the changes of task {task}"),
        (Changes, None) => "the changes".into(),
        (AskHuman, _) => "the manager's question".into(),
    }
}
