//! Where tasks are carried out, and what comes of each.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, CheckRun, TaskId, is_default};

/// Where approved work goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Workspace {
    /// What it is.
    pub kind: WorkspaceKind,
    /// Its directory.
    pub path: PathBuf,
    /// The commit that work starts from.
    pub base: String,
    /// Its branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub branch: Option<String>,
}

/// What a workspace is.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkspaceKind {
    /// A git worktree on a branch of its own.
    #[default]
    Worktree,
    /// A folder that the person named.
    Folder,
}

display_as_serialized!(WorkspaceKind);

/// What becomes of a blocked task's dependants.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnBlocked {
    /// They wait for a person.
    #[default]
    Stop,
    /// They are skipped.
    Skip,
    /// The run fails.
    Fail,
}

display_as_serialized!(OnBlocked);

/// A rule that chooses a task's model. Every condition that it has must hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Route {
    /// Its name in the trace.
    pub name: String,
    /// `provider:name`.
    pub model: String,
    /// The task mentions one of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub keywords: Vec<String>,
    /// The prompt is at least this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub min_prompt_chars: Option<u64>,
    /// The prompt is at most this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub max_prompt_chars: Option<u64>,
    /// The task names an image file, or does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub image: Option<bool>,
}

/// A task's new state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct TaskChange {
    /// The task.
    pub task: TaskId,
    /// The state.
    pub state: TaskState,
    /// Its owner from here on.
    pub owner: AgentName,
    /// How many times it has been started.
    pub attempt: u32,
    /// Why.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub reason: String,
    /// The commit that it starts from when running, or that holds it when completed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub commit: Option<String>,
    /// Whether a person set the state.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub forced: bool,
}

/// Where a task stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskState {
    /// It waits for its dependencies or its turn.
    Pending,
    /// Its owner is at work.
    Running,
    /// Its changes wait for approval.
    Proposed,
    /// It is done, and its changes are in.
    Completed,
    /// It could not be done.
    Blocked,
    /// It will not be done.
    Skipped,
}

display_as_serialized!(TaskState);

/// An agent's account of its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Report {
    /// Who reports.
    pub agent: AgentName,
    /// On which task.
    pub task: TaskId,
    /// How it went.
    pub status: ReportStatus,
    /// What was done.
    pub summary: String,
    /// The files that it claims to have changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub files_changed: Vec<String>,
    /// What it ran.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub tests: String,
    /// What it leaves open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub known_issues: Vec<String>,
    /// The tool call, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub call: Option<CallId>,
    /// The command, for a task that a check owns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub check: Option<CheckRun>,
}

/// How a task went.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReportStatus {
    /// It is done.
    Completed,
    /// It could not be done.
    Blocked,
}

display_as_serialized!(ReportStatus);

/// What a task really changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Changes {
    /// The task.
    pub task: TaskId,
    /// The commit that it started from.
    pub base: String,
    /// The commit that holds the result.
    pub commit: String,
    /// The files that differ.
    pub files: Vec<FileChange>,
    /// The diff, for reading.
    pub diff: String,
    /// Whether part of the diff was left out.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub clipped: bool,
    /// Where the report says otherwise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub disagreements: Vec<String>,
}

/// One changed file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct FileChange {
    /// Its path in the workspace.
    pub path: PathBuf,
    /// What happened to it.
    pub kind: FileChangeKind,
    /// Its path before a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub from: Option<PathBuf>,
}

/// What happened to a file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileChangeKind {
    /// It is new.
    Create,
    /// Its contents or its mode changed.
    Edit,
    /// It is gone.
    Delete,
    /// It has a new path.
    Move,
}

display_as_serialized!(FileChangeKind);
