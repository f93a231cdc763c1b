//! Phases, plan versions, gates, the task graph and the cycles of a loop.

use std::collections::HashSet;

use serde::Serialize;

use super::{
    At,
    activity::{Activity, Evidence},
    recent::Recent,
};
use crate::{
    event::{
        AgentName, Decide, Decision, Event, FileChange, Gate, PhaseChange, PlanVote, Report,
        Review, Seq, TaskId, TaskState, Tell, Verification, Workspace,
    },
    state::{self, OpenGates, Tasks},
};

pub(super) type Task = state::Task<TaskDetails>;

#[derive(Debug, Default, Serialize)]
pub(super) struct Work {
    pub(super) phases: Recent<At<PhaseChange>, 20>,
    pub(super) plans: Recent<PlanVersion, 10>,
    /// The gates that wait for a decision.
    pub(super) open_gates: Vec<At<Gate>>,
    pub(super) decisions: Recent<Decided, 20>,
    pub(super) tells: Recent<At<Tell>, 10>,
    pub(super) workspace: Option<Workspace>,
    pub(super) tasks: Tasks<TaskDetails>,
    pub(super) cycles: Recent<Cycle, 5>,
    #[serde(skip)]
    gates: OpenGates,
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

#[derive(Debug, Default, Serialize)]
pub(super) struct TaskDetails {
    /// Its dependencies that are not completed.
    pub(super) waits_for: Vec<TaskId>,
    #[serde(flatten)]
    pub(super) delivered: Delivered,
}

/// What an agent said it did on a task, and what it did.
#[derive(Debug, Default, Serialize)]
pub(super) struct Delivered {
    pub(super) report: Option<WithEvidence<Report>>,
    pub(super) files: Vec<FileChange>,
    pub(super) disagreements: Vec<String>,
}

/// A report, review or conclusion, and the tool calls that came before it.
#[derive(Debug, Serialize)]
pub(super) struct WithEvidence<T> {
    pub(super) seq: Seq,
    #[serde(flatten)]
    pub(super) event: T,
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
    pub(super) review: Option<WithEvidence<Review>>,
}

impl Work {
    pub(super) fn add(&mut self, seq: Seq, event: &Event, activity: &mut Activity) {
        let decided_gate = self.gates.apply(seq, event);
        if let Some(task) = self.tasks.apply(seq, event)
            && task.state == TaskState::Running
        {
            task.details = TaskDetails::default();
        }
        match event {
            Event::Phase(change) => self.phases.push(At::new(seq, change)),
            Event::Plan(plan) => self.plans.push(PlanVersion {
                seq,
                version: plan.version,
                author: plan.author.clone(),
                text: plan.text.clone(),
                tasks: plan.tasks.len(),
                votes: Vec::new(),
            }),
            Event::PlanVote(vote) => {
                if let Some(plan) = self.plans.iter_mut().find(|plan| plan.version == vote.version)
                {
                    plan.votes.retain(|earlier| earlier.event.agent != vote.agent);
                    plan.votes.push(At::new(seq, vote));
                }
            }
            Event::Decision(decision) => {
                let subject = decided_gate
                    .as_ref()
                    .map_or_else(|| format!("gate {}", decision.gate), subject);
                self.decisions.push(Decided { decision: At::new(seq, decision), subject });
            }
            Event::Tell(tell) => self.tells.push(At::new(seq, tell)),
            Event::Workspace(workspace) => self.workspace = Some(workspace.clone()),
            Event::Report(report) => {
                let evidence = activity.take_evidence(&report.agent, Some(&report.task));
                if let Some(delivered) = self.delivered(&report.task) {
                    delivered.report = Some(WithEvidence { seq, event: report.clone(), evidence });
                }
            }
            Event::Changes(changes) => {
                if let Some(delivered) = self.delivered(&changes.task) {
                    delivered.files.clone_from(&changes.files);
                    delivered.disagreements.clone_from(&changes.disagreements);
                }
            }
            Event::Cycle(cycle) => {
                self.cycles.push(Cycle { seq, number: cycle.number, ..Cycle::default() })
            }
            event => self.add_to_cycle(seq, event, activity),
        }
    }

    fn add_to_cycle(&mut self, seq: Seq, event: &Event, activity: &mut Activity) {
        let Some(cycle) = self.cycles.last_mut() else { return };
        match event {
            Event::Decide(decide) => {
                activity.take_evidence(&decide.agent, None);
                cycle.decisions.push(At::new(seq, decide));
            }
            Event::Verification(result) => cycle.verification = Some(At::new(seq, result)),
            Event::Review(review) => {
                let evidence = activity.take_evidence(&review.agent, Some(&review.task));
                cycle.review = Some(WithEvidence { seq, event: review.clone(), evidence });
            }
            _ => {}
        }
    }

    pub(super) fn finish(&mut self) {
        self.open_gates = self.gates.iter().map(|(seq, gate)| At::new(seq, gate)).collect();
        let completed: HashSet<_> =
            self.tasks.in_state(TaskState::Completed).map(|task| task.planned.id.clone()).collect();
        for task in self.tasks.iter_mut() {
            let unmet = task.planned.depends_on.iter().filter(|id| !completed.contains(*id));
            task.details.waits_for = unmet.cloned().collect();
        }
    }

    pub(super) fn narrow(&mut self, agent: &AgentName) {
        self.tasks.retain(|task| task.planned.owner == *agent);
        for plan in self.plans.iter_mut() {
            plan.votes.retain(|vote| vote.event.agent == *agent);
        }
        for cycle in self.cycles.iter_mut() {
            cycle.decisions.retain(|decide| decide.event.agent == *agent);
            cycle.review.take_if(|review| review.event.agent != *agent);
            cycle.delivered.report.take_if(|report| report.event.agent != *agent);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.phases.is_empty()
            && self.plans.is_empty()
            && self.cycles.is_empty()
            && self.tells.is_empty()
    }

    /// A task that is not in the plan is the task of a loop's current cycle.
    fn delivered(&mut self, task: &TaskId) -> Option<&mut Delivered> {
        match self.tasks.get_mut(task) {
            Some(task) => Some(&mut task.details.delivered),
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
