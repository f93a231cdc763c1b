//! A plan's tasks, and which of them can start.

mod draft;
mod mermaid;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, VecDeque};

use convene_trace::{
    event::{PlannedTask, TaskId, TaskState},
    one_line,
};

use draft::label;
pub(crate) use draft::{Draft, Flaw, Team, validate};

use crate::error::{Error, Result};

/// A change of state costs only as much as the task has dependants.
#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    places: HashMap<TaskId, usize>,
    /// Pending tasks whose dependencies are all completed.
    ready: BTreeSet<usize>,
}

struct Node {
    task: PlannedTask,
    state: TaskState,
    dependants: Vec<usize>,
    /// How many of its dependencies are not completed.
    unmet: usize,
}

impl Graph {
    /// A task whose dependency is not among `tasks` never becomes ready.
    pub(crate) fn new(tasks: &[PlannedTask]) -> Self {
        let node = |task: &PlannedTask| Node {
            task: task.clone(),
            state: TaskState::Pending,
            dependants: Vec::new(),
            unmet: task.depends_on.len(),
        };
        let mut graph = Self {
            nodes: tasks.iter().map(node).collect(),
            places: tasks
                .iter()
                .enumerate()
                .map(|(place, task)| (task.id.clone(), place))
                .collect(),
            ready: BTreeSet::new(),
        };
        for (place, task) in tasks.iter().enumerate() {
            for dependency in task.depends_on.iter().filter_map(|id| graph.places.get(id)) {
                graph.nodes[*dependency].dependants.push(place);
            }
            graph.review(place);
        }
        graph
    }

    /// Every task, in the plan's order.
    pub(crate) fn tasks(&self) -> impl ExactSizeIterator<Item = (&PlannedTask, TaskState)> {
        self.nodes.iter().map(|node| (&node.task, node.state))
    }

    /// The task that a person means by `written`, such as `task-3` for `3`.
    pub(crate) fn find(&self, written: &str) -> Result<(&PlannedTask, TaskState)> {
        let wanted = label(written);
        self.tasks().find(|(task, _)| label(task.id.as_str()) == wanted).ok_or_else(|| {
            let ids: Vec<_> = self.tasks().map(|(task, _)| task.id.as_str()).collect();
            Error::new(format_args!("the plan has no task `{written}`"))
                .hint(format_args!("its tasks are {}", one_line(&ids.join(", "), 200)))
        })
    }

    /// The first task of the plan that can start.
    pub(crate) fn next_ready(&self) -> Option<&PlannedTask> {
        self.ready.first().map(|place| &self.nodes[*place].task)
    }

    pub(crate) fn set(&mut self, id: &TaskId, state: TaskState) {
        let Some(&place) = self.places.get(id) else { return };
        let before = std::mem::replace(&mut self.nodes[place].state, state);
        self.review(place);
        let is_completed = state == TaskState::Completed;
        if is_completed == (before == TaskState::Completed) {
            return;
        }
        for dependant in self.nodes[place].dependants.clone() {
            let unmet = &mut self.nodes[dependant].unmet;
            *unmet = if is_completed { unmet.saturating_sub(1) } else { *unmet + 1 };
            self.review(dependant);
        }
    }

    /// Each pending task that can never start, with the blocked or skipped task that it depends on.
    pub(crate) fn stranded(&self) -> Vec<(&PlannedTask, &PlannedTask)> {
        let is_dead_end =
            |node: &Node| matches!(node.state, TaskState::Blocked | TaskState::Skipped);
        let dead_ends = (0..self.nodes.len()).filter(|place| is_dead_end(&self.nodes[*place]));
        let mut queue: VecDeque<_> = dead_ends.map(|place| (place, place)).collect();
        let mut causes = vec![None; self.nodes.len()];
        while let Some((place, cause)) = queue.pop_front() {
            for &dependant in &self.nodes[place].dependants {
                if self.nodes[dependant].state == TaskState::Pending && causes[dependant].is_none()
                {
                    causes[dependant] = Some(cause);
                    queue.push_back((dependant, cause));
                }
            }
        }
        let with_causes = self.nodes.iter().zip(causes);
        with_causes
            .filter_map(|(node, cause)| Some((&node.task, &self.nodes[cause?].task)))
            .collect()
    }

    fn review(&mut self, place: usize) {
        let node = &self.nodes[place];
        if node.state == TaskState::Pending && node.unmet == 0 {
            self.ready.insert(place);
        } else {
            self.ready.remove(&place);
        }
    }

    /// The indexes of tasks that form a dependency cycle, each waiting for the next.
    fn into_cycle(mut self) -> Option<Vec<usize>> {
        while let Some(id) = self.next_ready().map(|task| task.id.clone()) {
            self.set(&id, TaskState::Completed);
        }
        // Each remaining task waits for another remaining one, so following them must find a cycle.
        let is_left = |place: &usize| self.nodes[*place].state == TaskState::Pending;
        let mut place = (0..self.nodes.len()).find(is_left)?;
        let mut walk = Vec::new();
        let mut steps = HashMap::new();
        while !steps.contains_key(&place) {
            steps.insert(place, walk.len());
            walk.push(place);
            let dependencies = self.nodes[place].task.depends_on.iter();
            place = dependencies.filter_map(|id| self.places.get(id).copied()).find(is_left)?;
        }
        Some(walk.split_off(*steps.get(&place)?))
    }
}
