//! How a run was set up. Paths are relative to its root wherever they lie under it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, GateKind, OnBlocked, Route, RunId, WorkspaceKind, is_default};

/// Everything a run needs to go on, so that a trace stands alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct SessionStart {
    /// The trace format.
    #[new(value = "super::FORMAT")]
    pub format: u32,
    /// The version of convene that began the run.
    pub version: String,
    /// The run's id.
    pub run: RunId,
    /// Who acts next, and how the run ends.
    pub mode: Mode,
    /// The task, as the agents get it.
    pub task: String,
    /// The absolute path of the repository, or of the directory outside one.
    pub root: PathBuf,
    /// The agents, the lead first.
    pub roster: Vec<Member>,
    /// The limits.
    pub budgets: Budgets,
    /// How many model calls may be in flight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub concurrency: Option<u32>,
    /// How strictly commands are confined.
    #[serde(default)]
    #[new(default)]
    pub sandbox: SandboxMode,
    /// What was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub revision: Option<Revision>,
    /// What is under review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub base: Option<Base>,
    /// The commit that the session and profiles were read from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub config_ref: Option<String>,
    /// The session and the profiles, where they lie under the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[new(default)]
    pub sources: Vec<Source>,
    /// The settings of the modes with tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub work: Option<WorkSettings>,
}

/// A policy for who acts next.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// A lead and participants reach a verdict.
    Facilitate,
    /// A supervisor judges one agent's work.
    Supervise,
    /// One agent does one task.
    Run,
    /// Participants plan, then carry the plan out.
    Collaborate,
    /// A person's plan is carried out.
    Runbook,
    /// A Manager, a Worker and a Reviewer work in cycles.
    Loop,
}

display_as_serialized!(Mode);

/// One agent of the roster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Member {
    /// Its name on the bus.
    pub name: AgentName,
    /// Its part in the mode.
    pub role: Role,
    /// Its profile's name.
    pub profile: String,
    /// Its working directory.
    pub cwd: PathBuf,
    /// What answers for it.
    pub mind: Mind,
    /// The profile's file; absent for a built-in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub profile_path: Option<PathBuf>,
    /// What its profile says it is for.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub description: String,
    /// What it owns in planning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub lane: Option<String>,
    /// Its colour in views.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub color: Option<String>,
    /// Whether success needs its go.
    #[serde(default, skip_serializing_if = "is_default")]
    #[new(default)]
    pub required: bool,
    /// Its own allowance of turns, in place of the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub max_turns: Option<u32>,
    /// What it may do.
    #[serde(default)]
    #[new(default)]
    pub grants: Grants,
}

/// An agent's part in a mode.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Leads a facilitated session.
    Facilitator,
    /// Judges the agent's work.
    Supervisor,
    /// Answers, plans or owns tasks.
    Participant,
    /// Does the work in `run` and `supervise`.
    Agent,
    /// Decides in a loop.
    Manager,
    /// Does the work in a loop.
    Worker,
    /// Reviews in a loop.
    Reviewer,
}

display_as_serialized!(Role);

/// What answers for an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mind {
    /// A model.
    Model(Persona),
    /// A shell command.
    Check(Check),
    /// The chair, which follows fixed rules.
    Rules,
}

/// A model and what it is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Persona {
    /// `provider:name`, with aliases resolved.
    pub model: String,
    /// The profile's body, which opens the system prompt.
    pub prompt: String,
    /// How hard the model is asked to think.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub effort: Option<String>,
}

/// A command that answers in place of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Check {
    /// The shell command.
    pub command: String,
    /// How long it may run.
    pub timeout_ms: u64,
}

/// What an agent may do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Grants {
    /// Tool names, or rules such as `Bash(git diff:*)`.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Names and rules that win over `tools`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    /// What file tools may read beyond the working directory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<PathBuf>,
    /// Where commands may write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    /// Whether commands may use TCP.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: bool,
    /// Secret-looking variables that commands may see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
}

/// A run's limits. One that is absent does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Budgets {
    /// Model calls for each conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
    /// Messages that agents put on the bus.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_messages: Option<u64>,
    /// Tokens in and out, cached ones included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// Cost in US dollars.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
    /// Running time, less any wait for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Cycles of a loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_cycles: Option<u32>,
}

/// How strictly commands are confined.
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
pub enum SandboxMode {
    /// Confine what the system can, and warn of the rest.
    #[default]
    Auto,
    /// Refuse to run unless everything can be confined.
    Require,
    /// Confine nothing.
    Off,
}

display_as_serialized!(SandboxMode);

/// A file that a run was set up from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Source {
    /// Its path.
    pub path: PathBuf,
    /// The SHA-256 of its text, as UTF-8 with `\n` line endings.
    pub sha256: String,
}

/// The state of a repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Revision {
    /// The commit at `HEAD`.
    pub commit: String,
    /// Whether tracked files differed from it.
    pub dirty: bool,
}

/// What is under review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Base {
    /// The value of `--base`.
    pub requested: String,
    /// The ref that it came to; absent when the whole tree is under review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub name: Option<String>,
    /// The commit that changes are counted from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub commit: Option<String>,
    /// The paths that differ from that commit.
    #[serde(default)]
    #[new(default)]
    pub changed: Vec<PathBuf>,
}

/// The settings of `collaborate`, `runbook` and `loop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WorkSettings {
    /// Rounds of planning.
    #[serde(default)]
    pub rounds: u32,
    /// Messages in planning.
    #[serde(default)]
    pub planning_messages: u32,
    /// Time for planning.
    #[serde(default)]
    pub planning_timeout_ms: u64,
    /// Tasks that may run at once.
    #[serde(default)]
    pub jobs: u32,
    /// Gates that were decided ahead.
    #[serde(default)]
    pub approve: Vec<GateKind>,
    /// What becomes of a blocked task's dependants.
    #[serde(default)]
    pub on_blocked: OnBlocked,
    /// Where approved work goes.
    #[serde(default)]
    pub workspace: WorkspaceKind,
    /// The folder, for a workspace that is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace_dir: Option<PathBuf>,
    /// Rules that choose a model for a task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
    /// The command that verifies each cycle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Check>,
}

/// Another process took the run up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Resumed {
    /// Its version of convene.
    pub version: String,
    /// The limits from here on.
    pub budgets: Budgets,
    /// What is checked out now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub revision: Option<Revision>,
}

/// Something a person should know, which does not stop the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Warning {
    /// What it is.
    pub text: String,
}

impl Member {
    /// Its model and prompt, unless it is a check or the chair.
    pub fn persona(&self) -> Option<&Persona> {
        match &self.mind {
            Mind::Model(persona) => Some(persona),
            Mind::Check(_) | Mind::Rules => None,
        }
    }
}
