//! Phases, and the versions of a plan.

use super::{AgentName, CallId, TaskId};

event_types! {
    /// The start of a phase.
    pub struct PhaseChange {
        /// The phase.
        pub phase: Phase,
        /// Why the previous phase ended.
        pub reason?: Option<String>,
    }

    /// Where a run with a plan stands.
    pub enum Phase {
        /// The planners discuss the plan.
        Planning,
        /// The plan waits for a person's approval.
        Review,
        /// The plan is approved, and the workspace waits for approval.
        Approved,
        /// Tasks run.
        Executing,
        /// Every task has ended.
        Done,
        /// A person stopped the run.
        Cancelled,
        /// The run could not finish.
        Failed,
    }

    /// One version of the shared plan.
    pub struct Plan {
        /// The version's number, from 1.
        pub version: u32,
        /// The plan in words.
        pub text: String,
        /// The plan's tasks, each with an owner.
        pub tasks: Vec<PlannedTask>,
        /// The planner that proposed this version; absent when a runbook or the runtime supplied it.
        pub author?: Option<AgentName>,
        /// The id of the Propose call.
        pub call?: Option<CallId>,
    }

    /// A task of a plan.
    pub struct PlannedTask {
        /// The task's id.
        pub id: TaskId,
        /// What is to be done.
        pub title: String,
        /// The agent that does the task.
        pub owner: AgentName,
        /// Further instructions.
        pub detail?: String,
        /// The tasks that must be done first.
        pub depends_on?: Vec<TaskId>,
        /// The tasks whose work this one reviews. It depends on them too.
        pub reviews?: Vec<TaskId>,
    }

    /// A planner's vote on one version.
    pub struct PlanVote {
        /// The planner.
        pub agent: AgentName,
        /// The version of the plan that the vote is on.
        pub version: u32,
        /// Whether the planner agrees with that version.
        pub agree: bool,
        /// The planner's reason.
        pub reason?: String,
        /// The id of the Vote call.
        pub call?: Option<CallId>,
    }

    /// What a person reads before deciding on a plan.
    pub struct Recap {
        /// The plan's version.
        pub version: u32,
        /// The recap's text.
        pub text: String,
        /// The planner that wrote the recap; absent when the runtime did.
        pub author?: Option<AgentName>,
    }
}
