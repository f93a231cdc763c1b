//! Phases, and the versions of a plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, TaskId, is_default};

/// The start of a phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PhaseChange {
    /// The phase.
    pub phase: Phase,
    /// Why the previous phase ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub reason: Option<String>,
}

/// Where a run with a plan stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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

display_as_serialized!(Phase);

/// One version of the shared plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Plan {
    /// The version's number, from 1.
    pub version: u32,
    /// The plan in words.
    pub text: String,
    /// The plan's tasks, each with an owner.
    pub tasks: Vec<PlannedTask>,
    /// The planner that proposed this version; absent when a runbook or the runtime supplied it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub author: Option<AgentName>,
    /// The id of the Propose call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// A task of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PlannedTask {
    /// The task's id.
    pub id: TaskId,
    /// What is to be done.
    pub title: String,
    /// The agent that does the task.
    pub owner: AgentName,
    /// Further instructions.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub detail: String,
    /// The tasks that must be done first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub depends_on: Vec<TaskId>,
    /// The tasks whose work this one reviews. It depends on them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub reviews: Vec<TaskId>,
}

/// A planner's vote on one version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PlanVote {
    /// The planner.
    pub agent: AgentName,
    /// The version of the plan that the vote is on.
    pub version: u32,
    /// Whether the planner agrees with that version.
    pub agree: bool,
    /// The planner's reason.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub reason: String,
    /// The id of the Vote call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// What a person reads before deciding on a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Recap {
    /// The plan's version.
    pub version: u32,
    /// The recap's text.
    pub text: String,
    /// The planner that wrote the recap; absent when the runtime did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub author: Option<AgentName>,
}
