//! Plans, gates, tasks and the documents of the modes that change files.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, CallId, CheckRun, GateId, TaskId, is_default};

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
