//! The tasks as they are carried out, folded from events.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    path::PathBuf,
};

use convene_trace::event::{
    self, AgentName, Changes, ConversationId, Decision, Event, FileChangeKind, GateId, PlannedTask,
    Report, System, TaskChange, TaskId, TaskState, WakeEnd,
};

use crate::tasks::{graph::Graph, report::ReportProgress};

pub(super) const COPY_LOST: &str = "its private copy is gone, so it starts again";

#[derive(Default)]
pub(super) struct Board {
    pub(super) graph: Graph,
    pub(super) workspace: Option<event::Workspace>,
    /// The last commit that approval added.
    pub(super) latest_commit: Option<String>,
    /// Every file that approval has changed, and whether it is still there.
    pub(super) approved_files: BTreeMap<PathBuf, bool>,
    /// The tasks that have started and are not settled, in the order of their start.
    pub(super) under_way: VecDeque<TaskId>,
    pub(super) blocked: HashSet<TaskId>,
    /// Changes of state, but for those to `proposed`, whose order depends on timing.
    pub(super) moves: usize,
    cards: HashMap<TaskId, Card>,
    conversations: HashMap<ConversationId, TaskId>,
    gates: HashMap<GateId, TaskId>,
}

/// What is known of a task that has moved.
#[derive(Clone)]
pub(super) struct Card {
    /// Its latest move.
    pub(super) last: TaskChange,
    pub(super) attempt: Attempt,
    /// Why it is being done again, and what came of it before.
    pub(super) earlier: Option<Earlier>,
}

#[derive(Clone, Default)]
pub(super) struct Attempt {
    pub(super) base: String,
    pub(super) filing: ReportProgress,
    /// Set once the owner has finished, even if nothing changed.
    pub(super) changes: Option<Changes>,
    pub(super) decision: Option<Decision>,
    ran_out_of_turns: bool,
}

#[derive(Clone, Default)]
pub(super) struct Earlier {
    /// Why it was sent back, each time. Feedback holds for later attempts too.
    pub(super) reasons: Vec<String>,
    pub(super) report: Option<Report>,
    pub(super) changes: Option<Changes>,
}

impl Board {
    pub(super) fn new(tasks: &[PlannedTask]) -> Self {
        Self { graph: Graph::new(tasks), ..Self::default() }
    }

    pub(super) fn card(&self, id: &TaskId) -> Option<&Card> {
        self.cards.get(id)
    }

    pub(super) fn owner<'a>(&'a self, task: &'a PlannedTask) -> &'a AgentName {
        self.card(&task.id).map_or(&task.owner, |card| &card.last.owner)
    }

    /// The event that moves a task to `state`.
    pub(super) fn change(
        &self,
        task: &PlannedTask,
        state: TaskState,
        reason: String,
    ) -> TaskChange {
        let attempts = self.card(&task.id).map_or(0, |card| card.last.attempt);
        let attempt = attempts.saturating_add(u32::from(state == TaskState::Running));
        let mut change = TaskChange::new(task.id.clone(), state, self.owner(task).clone(), attempt);
        change.reason = reason;
        change
    }

    pub(super) fn is_complete(&self) -> bool {
        self.graph.tasks().len() > 0
            && self.graph.tasks().all(|(_, state)| state == TaskState::Completed)
    }

    /// Whether every task that is blocked is so for want of turns.
    pub(super) fn lacked_only_turns(&self) -> bool {
        let lacked_turns = |id| self.card(id).is_some_and(|card| card.attempt.ran_out_of_turns);
        !self.blocked.is_empty() && self.blocked.iter().all(lacked_turns)
    }

    pub(super) fn apply(&mut self, event: &Event) {
        let task = match event {
            Event::Workspace(workspace) => return self.workspace = Some(workspace.clone()),
            Event::Task(change) => return self.moved(change),
            Event::Gate(gate) => {
                return self.gates.extend(gate.task.clone().map(|task| (gate.id, task)));
            }
            Event::AgentStart(start) => {
                return self
                    .conversations
                    .extend(start.task.clone().map(|task| (start.conversation.clone(), task)));
            }
            Event::System(System::Init(init)) => self.conversations.get(&init.session_id),
            Event::Assistant(reply) => self.conversations.get(&reply.session_id),
            Event::Result(result) => self.conversations.get(&result.session_id),
            Event::Report(report) => Some(&report.task),
            Event::Changes(changes) => Some(&changes.task),
            Event::Decision(decision) => self.gates.get(&decision.gate),
            _ => None,
        };
        let Some(Card { attempt, .. }) = task.and_then(|task| self.cards.get_mut(task)) else {
            return;
        };
        attempt.filing.apply(event);
        match event {
            Event::Result(result) => {
                attempt.ran_out_of_turns = result.subtype == WakeEnd::ErrorMaxTurns
            }
            Event::Changes(changes) => attempt.changes = Some(changes.clone()),
            Event::Decision(decision) => attempt.decision = Some(decision.clone()),
            _ => {}
        }
    }

    fn moved(&mut self, change: &TaskChange) {
        let id = &change.task;
        let blank = || Card { last: change.clone(), attempt: Attempt::default(), earlier: None };
        let card = self.cards.entry(id.clone()).or_insert_with(blank);
        card.last = change.clone();
        self.graph.set(id, change.state);
        if change.state == TaskState::Proposed {
            return;
        }
        self.moves += 1;
        self.under_way.retain(|other| other != id);
        self.blocked.remove(id);
        match change.state {
            TaskState::Running => {
                card.attempt = Attempt {
                    base: change.commit.clone().unwrap_or_default(),
                    ..Attempt::default()
                };
                self.under_way.push_back(id.clone());
            }
            TaskState::Pending if change.attempt > 0 => {
                let (attempt, earlier) =
                    (std::mem::take(&mut card.attempt), card.earlier.get_or_insert_default());
                earlier.reasons.push(change.reason.clone());
                earlier.report = attempt.filing.report.or(earlier.report.take());
                earlier.changes = attempt.changes.or(earlier.changes.take());
            }
            TaskState::Blocked => drop(self.blocked.insert(id.clone())),
            TaskState::Completed if change.commit.is_some() => {
                self.latest_commit.clone_from(&change.commit);
                for file in card.attempt.changes.iter().flat_map(|changes| &changes.files) {
                    self.approved_files.extend(file.from.clone().map(|from| (from, false)));
                    self.approved_files
                        .insert(file.path.clone(), file.kind != FileChangeKind::Delete);
                }
            }
            _ => {}
        }
    }
}

impl Card {
    /// Whether its changes are yet to be recorded, or yet to be put forward.
    pub(super) fn needs_work(&self) -> bool {
        self.last.state == TaskState::Running
            && (self.attempt.changes.is_none() || self.has_proposal())
    }

    pub(super) fn has_proposal(&self) -> bool {
        let Attempt { filing, changes, .. } = &self.attempt;
        filing.report.as_ref().is_some_and(|report| report.status == event::ReportStatus::Completed)
            && changes.as_ref().is_some_and(|changes| !changes.files.is_empty())
    }
}
