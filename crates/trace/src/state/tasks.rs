//! The tasks of the latest plan, and the state of each.

use std::collections::HashMap;

use serde::Serialize;

use crate::event::{Event, PlannedTask, Seq, TaskId, TaskState};

/// A task, with whatever the caller keeps about it. It serializes as in `why --format json`.
#[derive(Clone, Debug, Serialize)]
pub struct Task<T> {
    /// As in the plan, but with its current owner.
    #[serde(flatten)]
    pub planned: PlannedTask,
    /// The record that set its state.
    pub seq: Seq,
    pub state: TaskState,
    /// How many times it has been started.
    pub attempt: u32,
    /// Why it is in this state.
    pub reason: String,
    /// Whether a person set the state.
    pub forced: bool,
    #[serde(flatten)]
    pub details: T,
}

#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Tasks<T> {
    tasks: Vec<Task<T>>,
    #[serde(skip)]
    index: HashMap<TaskId, usize>,
}

impl<T: Default> Tasks<T> {
    /// Returns the task whose state the event sets.
    pub fn apply(&mut self, seq: Seq, event: &Event) -> Option<&mut Task<T>> {
        match event {
            Event::Plan(plan) => {
                let pending = |planned: &PlannedTask| Task {
                    planned: planned.clone(),
                    seq,
                    state: TaskState::Pending,
                    attempt: 0,
                    reason: String::new(),
                    forced: false,
                    details: T::default(),
                };
                self.tasks = plan.tasks.iter().map(pending).collect();
                self.reindex();
                None
            }
            Event::Task(change) => {
                let task = self.get_mut(&change.task)?;
                (task.seq, task.state) = (seq, change.state);
                (task.attempt, task.forced) = (change.attempt, change.forced);
                task.reason.clone_from(&change.reason);
                task.planned.owner = change.owner.clone();
                Some(task)
            }
            _ => None,
        }
    }

    pub fn get(&self, id: &TaskId) -> Option<&Task<T>> {
        self.tasks.get(*self.index.get(id)?)
    }

    pub fn get_mut(&mut self, id: &TaskId) -> Option<&mut Task<T>> {
        self.tasks.get_mut(*self.index.get(id)?)
    }

    /// In the plan's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Task<T>> {
        self.tasks.iter()
    }

    pub fn in_state(&self, state: TaskState) -> impl Iterator<Item = &Task<T>> {
        self.iter().filter(move |task| task.state == state)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Task<T>> {
        self.tasks.iter_mut()
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Task<T>) -> bool) {
        self.tasks.retain(keep);
        self.reindex();
    }

    fn reindex(&mut self) {
        self.index = self.tasks.iter().map(|task| task.planned.id.clone()).zip(0..).collect();
    }
}
