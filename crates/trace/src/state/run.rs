//! What holds for a run in any mode: its budgets, its gates and its clock.

use jiff::Timestamp;

use super::{Clock, OpenGates, next::Obstacles};
use crate::event::{
    Budgets, Event, Gate, Limit, LimitKind, Outcome, Phase, Seq, Summary, TaskId, TaskState,
};

#[derive(Debug, Default)]
pub struct RunState {
    /// As of the latest resume.
    pub budgets: Budgets,
    /// Messages that agents, and not the runtime, put on the bus.
    pub messages: u64,
    pub open_gates: OpenGates,
    pub clock: Clock,
    /// The limit on the whole run that has been reached. A resume clears it.
    pub spent_limit: Option<Limit>,
    /// The latest limit that was only one agent's, or one phase's.
    latest_limit: Option<Limit>,
    /// Whether the run is in the phase `cancelled`, which is final.
    pub was_cancelled: bool,
    pub(super) obstacles: Obstacles,
    /// The tasks whose edits, if any, are only in a private copy.
    unproposed: Vec<TaskId>,
}

impl RunState {
    pub fn new(budgets: Budgets) -> Self {
        Self { budgets, ..Self::default() }
    }

    /// Returns the gate that the event decides.
    pub fn apply(&mut self, seq: Seq, time: Option<Timestamp>, event: &Event) -> Option<Gate> {
        match event {
            Event::SessionStart(start) => self.budgets = start.budgets.clone(),
            Event::Resumed(resumed) => {
                self.budgets = resumed.budgets.clone();
                self.spent_limit = None;
            }
            Event::Message(message) => self.messages += u64::from(message.stand_in.is_none()),
            Event::Limit(limit) => match limit.limit {
                LimitKind::MaxMessages
                | LimitKind::MaxTokens
                | LimitKind::MaxCost
                | LimitKind::Timeout => self.spent_limit = Some(limit.clone()),
                _ => self.latest_limit = Some(limit.clone()),
            },
            Event::Phase(change) => self.was_cancelled |= change.phase == Phase::Cancelled,
            Event::Task(change) => {
                self.unproposed.retain(|task| *task != change.task);
                self.unproposed
                    .extend((change.state == TaskState::Running).then(|| change.task.clone()));
            }
            Event::Changes(changes) => self.unproposed.retain(|task| *task != changes.task),
            _ => {}
        }
        self.obstacles.apply(event);
        let decided = self.open_gates.apply(seq, event);
        self.clock.apply(time, event, &self.open_gates);
        decided
    }

    /// Whether a run that ended so can do without its worktree and copies. A resume makes them anew.
    pub fn can_be_cleaned(&self, summary: &Summary) -> bool {
        summary.verdict.is_some()
            || (summary.outcome != Outcome::Paused && self.unproposed.is_empty())
    }

    /// The limit to raise for a run that has ended as `budget`.
    pub fn stopping_limit(&self) -> Option<&Limit> {
        self.spent_limit.as_ref().or(self.latest_limit.as_ref())
    }
}
