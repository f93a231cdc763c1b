//! What waits for a person, and what was decided.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GateId, TaskId, is_default};

/// A wait for a person's decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Gate {
    /// Its id.
    pub id: GateId,
    /// What is to be decided.
    pub kind: GateKind,
    /// What the person is shown.
    pub shown: String,
    /// The hash that a decision is bound to.
    pub hash: String,
    /// The task that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub task: Option<TaskId>,
}

/// What a gate decides.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GateKind {
    /// Whether the plan stands.
    Plan,
    /// Whether tasks may work there.
    Workspace,
    /// Whether a task's changes go in.
    Changes,
    /// A question of the Manager's.
    AskHuman,
}

display_as_serialized!(GateKind);

/// The decision at a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Decision {
    /// The gate.
    pub gate: GateId,
    /// The hash of what was decided on.
    pub hash: String,
    /// The decision.
    pub choice: Choice,
    /// How it was made.
    pub by: Decider,
    /// What the person said.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub feedback: String,
}

/// What can be decided at a gate.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// Go on.
    Approve,
    /// Go back, with feedback.
    Revise,
    /// End the run.
    Cancel,
}

display_as_serialized!(Choice);

/// How a decision was made.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decider {
    /// At the run's prompt.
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

display_as_serialized!(Decider);
