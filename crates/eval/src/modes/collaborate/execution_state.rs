//! The tasks as they are carried out, folded from events.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    path::PathBuf,
};

use convene_trace::{
    event::{
        self, Changes, ConversationId, Decision, Event, FileChangeKind, GateId, PlannedTask,
        Record, Report, Review, ReviewResult, System, TaskChange, TaskId, TaskState, WakeEnd,
    },
    state::{Task, Tasks},
};

use crate::tasks::{graph::Graph, report::ReportProgress};

#[derive(Default)]
pub(super) struct ExecutionState {
    pub(super) tasks: Tasks<Attempts>,
    /// Which tasks can start.
    pub(super) graph: Graph,
    pub(super) workspace: Option<event::Workspace>,
    /// The last commit that approval added.
    pub(super) latest_commit: Option<String>,
    /// Every file that approval has changed, and whether it is still there.
    pub(super) approved_files: BTreeMap<PathBuf, bool>,
    /// The tasks that have started and are not settled, in the order of their start.
    pub(super) under_way: VecDeque<TaskId>,
    pub(super) blocked: HashSet<TaskId>,
    /// How many times a task has changed state. Changes to `proposed` are not counted, because their
    /// order depends on timing.
    pub(super) moves: usize,
    /// For each task that is reviewed, the tasks that review it.
    reviewers: HashMap<TaskId, Vec<TaskId>>,
    conversations: HashMap<ConversationId, TaskId>,
    gates: HashMap<GateId, TaskId>,
}

pub(super) type TaskProgress = Task<Attempts>;

#[derive(Clone, Default)]
pub(super) struct Attempts {
    pub(super) current: Attempt,
    /// Set if the task is being done again.
    pub(super) earlier: Option<Earlier>,
    /// How often a review has sent it back since a person last steered it.
    pub(super) revisions: u32,
}

#[derive(Clone, Default)]
pub(super) struct Attempt {
    /// The commit that it started from.
    pub(super) base: String,
    /// The number of the private copy that it has while it is under way.
    pub(super) slot: usize,
    pub(super) filing: ReportProgress,
    /// Set once the owner has finished, even if nothing changed.
    pub(super) changes: Option<Changes>,
    /// At most one for each task that reviews this one.
    pub(super) reviews: Vec<Review>,
    pub(super) decision: Option<Decision>,
    ran_out_of_turns: bool,
}

#[derive(Clone, Default)]
pub(super) struct Earlier {
    /// Why it was sent back, each time. Feedback holds for later attempts too.
    pub(super) reasons: Vec<String>,
    pub(super) report: Option<Report>,
    pub(super) changes: Option<Changes>,
    /// The latest reviews, and the diff that they were of.
    pub(super) reviews: Vec<Review>,
    pub(super) reviewed_diff: Option<String>,
}

impl ExecutionState {
    pub(super) fn of_plan(record: &Record, tasks: &[PlannedTask]) -> Self {
        let mut state = Self { graph: Graph::new(tasks), ..Self::default() };
        state.tasks.apply(record.seq, &record.event);
        for task in tasks {
            for reviewed in &task.reviews {
                state.reviewers.entry(reviewed.clone()).or_default().push(task.id.clone());
            }
        }
        state
    }

    /// The tasks that review `id`, less those that a person has skipped or completed.
    pub(super) fn reviewers_of(&self, id: &TaskId) -> impl Iterator<Item = &TaskProgress> {
        let reviewers = self.reviewers.get(id).into_iter().flatten();
        reviewers
            .filter_map(|id| self.tasks.get(id))
            .filter(|task| task.state == TaskState::Pending)
    }

    /// The lowest number of a copy that no task under way has. It follows from the order of the
    /// events, so a resumed run finds each task's copy again.
    fn free_slot(&self) -> usize {
        let taken = self.under_way.iter().filter_map(|id| self.tasks.get(id));
        let taken: HashSet<_> = taken.map(|task| task.details.current.slot).collect();
        (1..=taken.len()).find(|slot| !taken.contains(slot)).unwrap_or(taken.len() + 1)
    }

    /// The event that moves a task to `state`.
    pub(super) fn change(
        &self,
        task: &PlannedTask,
        state: TaskState,
        reason: String,
    ) -> TaskChange {
        let current = self.tasks.get(&task.id);
        let (owner, attempts) =
            current.map_or((&task.owner, 0), |now| (&now.planned.owner, now.attempt));
        let attempt = attempts.saturating_add(u32::from(state == TaskState::Running));
        let mut change = TaskChange::new(task.id.clone(), state, owner.clone(), attempt);
        change.reason = reason;
        change
    }

    pub(super) fn is_complete(&self) -> bool {
        self.tasks.iter().len() > 0
            && self.tasks.iter().all(|task| task.state == TaskState::Completed)
    }

    /// Whether some tasks are blocked, and all of those only because they ran out of turns.
    pub(super) fn lacked_only_turns(&self) -> bool {
        let lacked_turns =
            |id| self.tasks.get(id).is_some_and(|task| task.details.current.ran_out_of_turns);
        !self.blocked.is_empty() && self.blocked.iter().all(lacked_turns)
    }

    pub(super) fn apply(&mut self, record: &Record) {
        let event = &record.event;
        let task = match event {
            Event::Workspace(workspace) => return self.workspace = Some(workspace.clone()),
            Event::Task(change) => return self.change_state(record, change),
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
            Event::Review(review) => Some(&review.task),
            Event::Decision(decision) => self.gates.get(&decision.gate),
            _ => None,
        };
        let Some(task) = task.and_then(|task| self.tasks.get_mut(task)) else { return };
        let attempt = &mut task.details.current;
        attempt.filing.apply(event);
        match event {
            Event::Result(result) => {
                attempt.ran_out_of_turns = result.subtype == WakeEnd::ErrorMaxTurns
            }
            Event::Changes(changes) => attempt.changes = Some(changes.clone()),
            Event::Review(review) => {
                attempt.reviews.retain(|other| other.review_task != review.review_task);
                attempt.reviews.push(review.clone());
            }
            Event::Decision(decision) => attempt.decision = Some(decision.clone()),
            _ => {}
        }
    }

    fn change_state(&mut self, record: &Record, change: &TaskChange) {
        let slot = self.free_slot();
        let Some(task) = self.tasks.apply(record.seq, &record.event) else { return };
        let (id, attempts) = (&change.task, &mut task.details);
        self.graph.set(id, change.state);
        if change.state == TaskState::Proposed {
            return;
        }
        self.moves += 1;
        self.under_way.retain(|other| other != id);
        self.blocked.remove(id);
        match change.state {
            TaskState::Running => {
                attempts.current = Attempt {
                    base: change.commit.clone().unwrap_or_default(),
                    slot,
                    ..Attempt::default()
                };
                self.under_way.push_back(id.clone());
            }
            TaskState::Pending if change.attempt > 0 => {
                let (attempt, earlier) = (
                    std::mem::take(&mut attempts.current),
                    attempts.earlier.get_or_insert_default(),
                );
                let has_failed =
                    attempt.reviews.iter().any(|review| review.result != ReviewResult::Pass);
                attempts.revisions =
                    if change.forced { 0 } else { attempts.revisions + u32::from(has_failed) };
                if attempt.reviews.iter().any(|review| review.call.is_some()) {
                    earlier.reviewed_diff =
                        attempt.changes.as_ref().map(|changes| changes.diff.clone());
                    earlier.reviews = attempt.reviews;
                }
                earlier.reasons.push(change.reason.clone());
                earlier.report = attempt.filing.report.or(earlier.report.take());
                earlier.changes = attempt.changes.or(earlier.changes.take());
            }
            TaskState::Blocked => _ = self.blocked.insert(id.clone()),
            TaskState::Completed if change.commit.is_some() => {
                self.latest_commit.clone_from(&change.commit);
                for file in attempts.current.changes.iter().flat_map(|changes| &changes.files) {
                    self.approved_files.extend(file.from.clone().map(|from| (from, false)));
                    self.approved_files
                        .insert(file.path.clone(), file.kind != FileChangeKind::Delete);
                }
            }
            _ => {}
        }
    }
}

impl Attempt {
    pub(super) fn review_by(&self, review_task: &TaskId) -> Option<&Review> {
        self.reviews.iter().find(|review| review.review_task.as_ref() == Some(review_task))
    }

    /// Whether the owner reported success and changed a file.
    pub(super) fn has_proposal(&self) -> bool {
        let Attempt { filing, changes, .. } = self;
        filing.report.as_ref().is_some_and(|report| report.status == event::ReportStatus::Completed)
            && changes.as_ref().is_some_and(|changes| !changes.files.is_empty())
    }
}
