//! Where a run with a plan stands, folded from its events.

use std::{rc::Rc, time::Duration};

use convene_trace::event::{
    Block, Decider, Decision, Event, GateId, Mode, Phase, Plan, Recap, Record, SessionStart,
    StopReason, WorkSettings,
};

use super::{execution_state::ExecutionState, planning_state::PlanningState};
use crate::{
    error::{Error, Result},
    tasks::{graph::Graph, phase, review::ReviewState, runbook},
};

pub(crate) struct PlanState {
    pub(super) start: Rc<SessionStart>,
    pub(super) settings: WorkSettings,
    pub(super) phase: Option<Phase>,
    /// Every version, the current one last.
    pub(super) plans: Vec<Plan>,
    /// The latest planning phase. A revision begins another.
    pub(super) planning: PlanningState,
    /// What a model has said when asked for this review's recap.
    pub(super) offered_recap: Option<String>,
    pub(super) recap: Option<Recap>,
    /// The decision at this phase's gate.
    pub(super) decision: Option<Decision>,
    pub(super) execution: ExecutionState,
    pub(super) reviews: ReviewState,
    /// Whether this is a replay: a recording decides its gates, and its work is not kept.
    pub(super) is_replay: bool,
    gate: Option<GateId>,
    /// An illegal change of phase, which means that convene did not write this trace.
    illegal_phase: Option<Error>,
}

impl PlanState {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self {
            settings: start.work.clone().unwrap_or_default(),
            planning: PlanningState::new(&start, 0, None, Duration::ZERO),
            reviews: ReviewState::new(&start),
            start,
            phase: None,
            plans: Vec::new(),
            offered_recap: None,
            recap: None,
            decision: None,
            execution: ExecutionState::default(),
            is_replay: false,
            gate: None,
            illegal_phase: None,
        }
    }

    /// Folds a whole trace, for `convene plan` and `convene task`.
    pub(crate) fn of(start: Rc<SessionStart>, records: &[Record]) -> Result<Self> {
        if !matches!(start.mode, Mode::Collaborate | Mode::Runbook) {
            return Err(Error::new(format_args!(
                "a run of `{}` has no plan with tasks",
                start.mode
            ))
            .hint("only `collaborate` and `runbook` have one"));
        }
        let mut state = Self::new(start);
        records.iter().for_each(|record| state.apply(record, Duration::ZERO));
        Ok(state)
    }

    pub(super) fn apply(&mut self, record: &Record, running_time: Duration) {
        match &record.event {
            Event::Phase(change) => {
                if let Err(illegal_phase) = phase::enter(self.phase, change.phase, None) {
                    self.illegal_phase.get_or_insert(illegal_phase);
                }
                self.phase = Some(change.phase);
                (self.gate, self.decision) = (None, None);
                if change.phase == Phase::Planning {
                    let number = self.planning.number.saturating_add(1);
                    let sent_back = change.reason.clone().zip(self.plans.last().cloned());
                    let planning = PlanningState::new(&self.start, number, sent_back, running_time);
                    self.planning.asks_made =
                        std::mem::replace(&mut self.planning, planning).asks_made;
                    (self.offered_recap, self.recap) = (None, None);
                }
            }
            Event::Plan(plan) => {
                self.plans.push(plan.clone());
                self.execution = ExecutionState::of_plan(record, &plan.tasks);
            }
            Event::Assistant(reply) if self.phase == Some(Phase::Review) => {
                let texts = reply.message.content.iter().filter_map(|block| match block {
                    Block::Text { text } if reply.message.stop_reason == StopReason::EndTurn => {
                        Some(text.as_str())
                    }
                    _ => None,
                });
                self.offered_recap = Some(texts.collect::<String>().trim().to_owned());
            }
            Event::Recap(recap) => self.recap = Some(recap.clone()),
            Event::Gate(gate) if gate.task.is_none() => {
                (self.gate, self.decision) = (Some(gate.id), None)
            }
            Event::Decision(decision) if self.gate == Some(decision.gate) => {
                self.is_replay = decision.by == Decider::Recording;
                self.decision = Some(decision.clone());
            }
            _ => {}
        }
        self.reviews.apply(&record.event);
        match self.phase {
            Some(Phase::Planning) => self.planning.apply(record),
            Some(Phase::Executing) => self.execution.apply(record),
            _ => {}
        }
    }

    pub(super) fn checked_phase(&self) -> Result<Option<Phase>> {
        self.illegal_phase.clone().map_or(Ok(self.phase), Err)
    }

    /// A version of the plan as a runbook, which a person can edit and run.
    pub(crate) fn as_runbook(&self, version: Option<u32>) -> Result<String> {
        let plan = self.version(version)?;
        let goal = (self.start.mode == Mode::Collaborate).then_some(self.start.task.trim());
        let prose: Vec<_> = goal.into_iter().chain([plan.text.trim()]).collect();
        runbook::export(prose.join("\n\n").trim(), &plan.tasks)
    }

    /// A version of the plan as a Mermaid graph. The current one shows where each task stands.
    pub(crate) fn as_mermaid(&self, version: Option<u32>) -> Result<String> {
        let plan = self.version(version)?;
        let is_current = Some(plan) == self.plans.last();
        Ok(if is_current {
            self.execution.graph.mermaid()
        } else {
            Graph::new(&plan.tasks).mermaid()
        })
    }

    pub(super) fn version(&self, wanted: Option<u32>) -> Result<&Plan> {
        let latest = self.plans.last().ok_or_else(|| Error::new("the run has no plan yet"))?;
        let wanted = wanted.unwrap_or(latest.version);
        self.plans.iter().rfind(|plan| plan.version == wanted).ok_or_else(|| {
            Error::new(format_args!(
                "the plan has no version {wanted}; its latest is {}",
                latest.version
            ))
        })
    }
}
