//! Gates, at which a run waits for a person, and the decisions made there.

use super::{GateId, TaskId};

event_types! {
    /// A wait for a person's decision.
    pub struct Gate {
        /// The gate's id.
        pub id: GateId,
        /// What is to be decided.
        pub kind: GateKind,
        /// What the person is shown.
        pub shown: String,
        /// A hash of what is being decided, so that a decision cannot apply to anything else.
        pub hash: String,
        /// The task that the gate is about.
        pub task?: Option<TaskId>,
    }

    /// What a gate decides.
    pub enum GateKind {
        /// Whether to accept the plan.
        Plan,
        /// Whether tasks may run in the proposed workspace.
        Workspace,
        /// Whether to accept a task's changes.
        Changes,
        /// The answer to a question from the Manager.
        AskHuman,
    }

    /// The decision at a gate.
    pub struct Decision {
        /// The gate's id.
        pub gate: GateId,
        /// The `hash` of that gate.
        pub hash: String,
        /// The decision.
        pub choice: Choice,
        /// Where the decision was made.
        pub by: Decider,
        /// What the person said.
        pub feedback?: String,
    }

    /// What can be decided at a gate.
    pub enum Choice {
        /// Accept, and continue the run.
        Approve,
        /// Send the work back, with feedback.
        Revise,
        /// End the run.
        Cancel,
    }

    /// Where a decision was made.
    pub enum Decider {
        /// At the run's prompt in a terminal.
        Terminal,
        /// By `approve`, `revise` or `cancel`.
        Command,
        /// On the dashboard.
        Dashboard,
        /// Ahead of time, by `--approve`.
        Flag,
        /// By a replay, as in the recorded run.
        Recording,
    }
}
