//! Phases, and the versions of a plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, TaskId, is_default};

/// The entry to a phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PhaseChange {
    /// The phase.
    pub phase: Phase,
    /// What ended the one before.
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
    /// The planners talk.
    Planning,
    /// A person looks at the plan.
    Review,
    /// The plan stands, and the workspace is to be confirmed.
    Approved,
    /// Tasks run.
    Executing,
    /// Every task has ended.
    Done,
    /// A person stopped it.
    Cancelled,
    /// It could not finish.
    Failed,
}

display_as_serialized!(Phase);

/// One version of the shared plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Plan {
    /// Counted from 1.
    pub version: u32,
    /// The plan in words.
    pub text: String,
    /// Its tasks, each with an owner.
    pub tasks: Vec<PlannedTask>,
    /// Who proposed it; absent for a runbook's or the runtime's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub author: Option<AgentName>,
    /// The tool call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// A task of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PlannedTask {
    /// Its label.
    pub id: TaskId,
    /// What is to be done.
    pub title: String,
    /// Who does it.
    pub owner: AgentName,
    /// More on how.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub detail: String,
    /// What must be done first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub depends_on: Vec<TaskId>,
}

/// A planner's vote on one version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct PlanVote {
    /// The planner.
    pub agent: AgentName,
    /// The version.
    pub version: u32,
    /// The vote.
    pub agree: bool,
    /// Why.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub reason: String,
    /// The tool call.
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
    /// The recap.
    pub text: String,
    /// Who wrote it; absent when the runtime did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub author: Option<AgentName>,
}
