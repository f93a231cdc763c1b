//! How a run was set up. Paths are relative to its root wherever they lie under it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentName, FindingFormat, GateKind, Instruction, McpServer, OnBlocked, ReviewSettings, Route,
    RunId, Skill, Tree, Waiver, WorkspaceKind, is_default,
};

event_types! {
    /// All of a run's settings, so that the run can be resumed from its trace alone.
    pub struct SessionStart {
        /// The version of the trace format.
        #[new(value = "super::FORMAT")]
        pub format: u32,
        /// The version of convene that began the run.
        pub version: String,
        /// The run's id.
        pub run: RunId,
        /// The kind of run, which decides who acts next and how the run ends.
        pub mode: Mode,
        /// The task, as the agents get it.
        pub task: String,
        /// The absolute path of the repository, or of the working directory outside a repository.
        pub root: PathBuf,
        /// The agents, the lead first.
        pub roster: Vec<Member>,
        /// The run's limits.
        pub budgets: Budgets,
        /// How many model calls may be in flight.
        pub concurrency?: Option<u32>,
        /// How strictly commands are confined.
        pub sandbox: SandboxMode = default,
        /// The commit that was checked out.
        pub revision?: Option<Revision>,
        /// What is under review.
        pub base?: Option<Base>,
        /// The commit that the session and profiles were read from.
        pub config_ref?: Option<String>,
        /// The full name of the branch or tag that led to that commit.
        pub config_ref_name?: Option<String>,
        /// The session file and the profiles, where they lie under the root.
        pub sources?: Vec<Source>,
        /// The settings of `collaborate`, `runbook` and `loop`.
        pub work?: Option<WorkSettings>,
        /// The working tree when the run began, in `facilitate`, `supervise` and `run`.
        pub tree?: Option<Tree>,
        /// The run's own output files under the root, which are no part of the tree.
        pub outputs?: Vec<PathBuf>,
        /// The settings of a review. Absent if the session uses none of them.
        pub review?: Option<ReviewSettings>,
        /// The findings that a person has accepted.
        pub waivers?: Vec<Waiver>,
        /// How each private copy is set up.
        pub prepare?: Option<PrepareSettings>,
        /// The project's instruction files, under `--instructions auto`.
        pub instructions?: Vec<Instruction>,
    }

    /// The kind of run, named after the command that starts it.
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

    /// One agent of the roster.
    pub struct Member {
        /// The agent's name on the bus.
        pub name: AgentName,
        /// The agent's part in the mode.
        pub role: Role,
        /// The name of the agent's profile.
        pub profile: String,
        /// The agent's working directory.
        pub cwd: PathBuf,
        /// What produces the agent's answers: a model, a command or fixed rules.
        pub mind: Mind,
        /// The profile's file; absent for a built-in one.
        pub profile_path?: Option<PathBuf>,
        /// The profile's description.
        pub description?: String,
        /// The area that the agent is responsible for in planning.
        pub lane?: Option<String>,
        /// The agent's colour in views.
        pub color?: Option<String>,
        /// Whether success needs a go from this agent.
        pub required?: bool,
        /// The agent's own limit on turns, in place of the run's.
        pub max_turns?: Option<u32>,
        /// The tools, paths and variables that the agent may use.
        pub grants: Grants = default,
        /// Globs of the changed files that it must be sent. Any makes it a reviewer.
        pub reviews?: Vec<String>,
        /// Globs of which a changed path must match one, or it is not applicable.
        pub when?: Vec<String>,
    }

    /// An agent's part in a mode.
    pub enum Role {
        /// Leads a facilitated session.
        Facilitator,
        /// Judges the agent's work.
        Supervisor,
        /// Answers, plans or owns tasks.
        Participant,
        /// Does the work in `run` and `supervise`.
        Agent,
        /// Chooses each cycle's task in a loop.
        Manager,
        /// Does the work in a loop.
        Worker,
        /// Reviews each cycle's work in a loop.
        Reviewer,
        /// Confirms or dismisses blockers in a facilitated session. It has no seat on the bus.
        Verifier,
    }

    /// A model and its system prompt.
    pub struct Persona {
        /// The model, as `provider:name` with aliases resolved.
        pub model: String,
        /// The profile's body, which opens the system prompt.
        pub prompt: String,
        /// How hard the model is asked to think.
        pub effort?: Option<String>,
        /// The models that take over, in this order, after an outage or a refusal.
        pub fallback_models?: Vec<String>,
        /// The skills whose text follows the profile's in `prompt`.
        pub skills?: Vec<String>,
        /// The command of the outside agent that takes this seat. `model` is then only a label.
        pub acp?: Option<String>,
    }

    /// A command that answers in place of a model.
    pub struct Check {
        /// The shell command.
        pub command: String,
        /// How long the command may run.
        pub timeout_ms: u64,
        /// How it prints findings, if it does.
        pub findings?: Option<FindingFormat>,
        /// The exit code by which it says that it has nothing to judge.
        pub not_applicable?: Option<i32>,
    }

    /// How much of the machine an agent's commands may read.
    #[derive(Default)]
    pub enum Confinement {
        /// All but the well-known stores of credentials.
        #[default]
        Default,
        /// Only the system, the toolchains, the repository and the agent's grants.
        Strict,
    }

    /// How strictly commands are confined.
    #[derive(Default)]
    pub enum SandboxMode {
        /// Confine what the system can, and warn of the rest.
        #[default]
        Auto,
        /// Refuse to run unless everything can be confined.
        Require,
        /// Confine nothing.
        Off,
    }

    /// A file that a run was set up from.
    pub struct Source {
        /// The file's path, relative to the root.
        pub path: PathBuf,
        /// The SHA-256 of the file's text, as UTF-8 with `\n` line endings.
        pub sha256: String,
    }

    /// The state of a repository.
    pub struct Revision {
        /// The commit at `HEAD`.
        pub commit: String,
        /// Whether tracked files differed from that commit.
        pub dirty: bool,
    }

    /// What is under review.
    pub struct Base {
        /// The value of `--base`.
        pub requested: String,
        /// The git ref that `--base` resolved to; absent when the whole tree is under review.
        pub name?: Option<String>,
        /// The commit that changes are counted from.
        pub commit?: Option<String>,
        /// The paths that differ from that commit.
        pub changed: Vec<PathBuf> = default,
    }

    /// The command that sets up each private copy.
    pub struct PrepareSettings {
        /// The shell command.
        pub command: String,
        /// How long the command may run.
        pub timeout_ms: u64,
        /// Globs of the files on whose change it runs again, beside the usual manifests and lock files.
        pub inputs?: Vec<String>,
    }

    /// A new process resumed the run.
    pub struct Resumed {
        /// The version of convene that resumed the run.
        pub version: String,
        /// The limits from here on.
        pub budgets: Budgets,
        /// The commit that is checked out now.
        pub revision?: Option<Revision>,
        /// The command that verifies from here on, if a person has changed it.
        pub verify?: Option<Check>,
        /// How copies are set up from here on, if a person has changed it.
        pub prepare?: Option<PrepareSettings>,
        /// The findings that a person has accepted since the run began.
        pub waivers?: Vec<Waiver>,
    }

    /// Something a person should know, which does not stop the run.
    pub struct Warning {
        /// The warning's text.
        pub text: String,
    }
}

/// What produces an agent's answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mind {
    /// A model.
    Model(Persona),
    /// A shell command.
    Check(Check),
    /// The chair: a lead that follows fixed rules and calls no model.
    Rules,
}

impl Persona {
    /// Its own model, and then the fallbacks. An outside agent has none that convene calls.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.acp
            .is_none()
            .then_some(&self.model)
            .into_iter()
            .chain(&self.fallback_models)
            .map(String::as_str)
    }
}

/// What an agent may do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Grants {
    /// Tool names, or rules such as `Bash(git diff:*)`.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Tool names and rules that are denied even if `tools` allows them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    /// Paths outside the working directory that the agent may read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<PathBuf>,
    /// Paths that commands may write to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    /// Whether commands may use TCP.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: bool,
    /// Secret-looking variables that commands may see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// How much of the machine commands may read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub confinement: Confinement,
    /// The MCP servers whose tools `tools` grants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    /// The skills that the agent may read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Skill>,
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

/// The settings of `collaborate`, `runbook` and `loop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WorkSettings {
    /// The most rounds of planning.
    #[serde(default)]
    pub rounds: u32,
    /// The most messages in planning.
    #[serde(default)]
    pub planning_messages: u32,
    /// The time limit for planning.
    #[serde(default)]
    pub planning_timeout_ms: u64,
    /// How many tasks may run at once.
    #[serde(default)]
    pub jobs: u32,
    /// The kinds of gate that `--approve` approved in advance.
    #[serde(default)]
    pub approve: Vec<GateKind>,
    /// What happens to the tasks that depend on a blocked task.
    #[serde(default)]
    pub on_blocked: OnBlocked,
    /// Where approved work goes.
    #[serde(default)]
    pub workspace: WorkspaceKind,
    /// The workspace's path, when the workspace is a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace_dir: Option<PathBuf>,
    /// Rules that choose a model for a task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
    /// The command that verifies each cycle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Check>,
    /// How often a failed review sends a task back before it goes to a person. Absent means twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_revisions: Option<u32>,
    /// The version of the runtime's briefings and tool schemas, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt_version: u32,
}

impl Member {
    /// The command of the outside agent in this seat, if there is one.
    pub fn acp(&self) -> Option<&str> {
        self.persona()?.acp.as_deref()
    }

    /// The agent's model and prompt, unless the agent is a check or the chair.
    pub fn persona(&self) -> Option<&Persona> {
        match &self.mind {
            Mind::Model(persona) => Some(persona),
            Mind::Check(_) | Mind::Rules => None,
        }
    }
}
