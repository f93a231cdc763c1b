//! The documents of a loop.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, CheckRun, TaskId, is_default};

/// The start of a cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Cycle {
    /// Counted from 1.
    pub number: u32,
    /// Whether the budget allows no cycle after it.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub is_last: bool,
}

/// The Manager's decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Decide {
    /// The Manager.
    pub agent: AgentName,
    /// What happens next.
    pub action: Action,
    /// Why, or the question for the person.
    pub reason: String,
    /// What the Worker is to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub task: Option<Assignment>,
    /// The verdict, on stopping.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub success: Option<bool>,
    /// The plan, if it changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub plan: Option<String>,
    /// The todo list, if it changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub todos: Option<Vec<String>>,
    /// The Manager's note to its next self.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub handoff: Option<String>,
    /// The tool call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// What the Manager can decide.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Give the Worker a new task.
    Assign,
    /// Have the last task mended.
    Fix,
    /// Ask the person.
    AskHuman,
    /// End the run.
    Stop,
}

display_as_serialized!(Action);

/// One task for the Worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Assignment {
    /// Its id, which a fix keeps.
    pub id: TaskId,
    /// What is to be done.
    pub title: String,
    /// When it counts as done.
    pub acceptance: Vec<String>,
    /// More on how.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub detail: String,
}

/// The result of `--verify`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Verification {
    /// Whether the command exited 0.
    pub passed: bool,
    /// What it printed.
    pub output: String,
    /// How it ended.
    pub check: CheckRun,
    /// Whether it ran in a fresh checkout of the branch, to confirm a success.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub is_final: bool,
    /// The commit that it judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub commit: Option<String>,
}

/// The Reviewer's account of a cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Review {
    /// The Reviewer.
    pub agent: AgentName,
    /// The task.
    pub task: TaskId,
    /// Its judgement.
    pub result: ReviewResult,
    /// Why.
    pub summary: String,
    /// What it found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub findings: Vec<Finding>,
    /// The tool call, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
}

/// A Reviewer's judgement.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewResult {
    /// The criteria are met.
    Pass,
    /// They are not.
    Fail,
}

display_as_serialized!(ReviewResult);

/// One thing that a Reviewer found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing.
    pub kind: FindingKind,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub description: String,
    /// What shows it.
    pub evidence: String,
}

/// What sort of thing a finding is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// It does the wrong thing.
    Bug,
    /// It is hard to use.
    Usability,
    /// It may go wrong.
    Risk,
}

display_as_serialized!(FindingKind);

/// How much a finding matters.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// It can wait.
    Low,
    /// It should be mended.
    Medium,
    /// It must be mended.
    High,
    /// It does harm as it stands.
    Critical,
}

display_as_serialized!(Severity);
