//! The one type that a command line and a session's front matter both fill.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use clap::{Arg, Command, ValueHint};
use convene_trace::event::{
    Mode::{self, Collaborate, Facilitate, Loop, Run, Runbook, Supervise},
    Route, SandboxMode,
};

use super::{
    flag::{ALL, Flag, List, Slot, aliases, flags},
    instructions::Instructions,
    options::{BudgetFlags, ReportFlags},
    review::ReviewFlags,
    work::WorkFlags,
};

#[derive(clap::Args, Clone, Debug, Default)]
#[group(skip)]
pub(crate) struct Settings {
    /// A folder with a task.md, or such a file. Its front matter may hold any of the flags
    #[arg(default_value = "", hide_default_value = true, value_hint = ValueHint::AnyPath)]
    pub(super) session: Flag<PathBuf>,
    #[command(flatten)]
    pub(super) task: TaskFlags,
    #[command(flatten)]
    pub(super) team: TeamFlags,
    #[command(flatten)]
    pub(super) extensions: ExtensionFlags,
    #[command(flatten)]
    pub(super) models: ModelFlags,
    #[command(flatten)]
    pub(super) work: WorkFlags,
    #[command(flatten)]
    pub(super) review: ReviewFlags,
    #[command(flatten)]
    pub(super) budgets: BudgetFlags,
    #[command(flatten)]
    pub(super) trust: TrustFlags,
    #[command(flatten)]
    pub(super) trace: TraceFlags,
    #[command(flatten)]
    pub(crate) report: ReportFlags,
    #[arg(skip)]
    pub(super) routes: Vec<Route>,
    /// Where a runbook first names each of its owners.
    #[arg(skip)]
    pub(super) owner_locations: BTreeMap<String, super::front_matter::Location>,
}

const TASKED: &[Mode] = &[Facilitate, Supervise, Run, Collaborate, Loop];

flags! {
    #[heading = "Task"]
    pub(super) struct TaskFlags {
        /// Read the task, and any front matter, from this file; `-` is standard input
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        task_file: PathBuf, in TASKED;
        /// The task itself
        #[arg(value_name = "TEXT", allow_hyphen_values = true)]
        task_text: String, in TASKED;
        /// Take the task from the payload of a GitHub Actions event, or add that to the task
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        task_event: PathBuf, in TASKED;
        /// Text to add to the end of the task
        #[arg(value_name = "TEXT", allow_hyphen_values = true)]
        task_amend: String, in TASKED;
        /// Review the changes since this revision. `auto` is the pull request's base, else the
        /// previous release, else the whole tree; `none` is the whole tree
        #[arg(value_name = "REF")]
        base: String, in ALL;
    }
}

flags! {
    #[heading = "Agents"]
    pub(super) struct TeamFlags {
        /// The lead's profile, by name or path [default: a built-in one]
        #[arg(value_name = "PROFILE")]
        lead_profile: String, in &[Facilitate, Supervise, Loop];
        /// The participants' profiles, by name or path, with commas between them
        #[arg(value_name = "PROFILES")]
        agent_profiles: List, in &[Facilitate, Collaborate, Runbook];
        /// The profile of the agent that does the work [default: a built-in one]
        #[arg(value_name = "PROFILE")]
        agent_profile: String, in &[Supervise, Run, Loop];
        /// The Reviewer's profile [default: a built-in one]
        #[arg(value_name = "PROFILE")]
        reviewer_profile: String, in &[Loop];
        /// Look for profiles here, in place of .claude/agents/ and agents/
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        profiles_dir: PathBuf, in ALL;
        /// Everyone's working directory [default: the current one]
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        cwd: PathBuf, in ALL;
        /// The lead's working directory
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        lead_cwd: PathBuf, in &[Facilitate, Supervise];
        /// The working directory of every agent but the lead, unless its profile has a `cwd`
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        agent_cwd: PathBuf, in ALL;
        /// The lead's tools, in place of its profile's
        #[arg(value_name = "TOOLS")]
        lead_allowed_tools: String, in &[Facilitate, Supervise];
        /// The tools of the agents that do the work, in place of their profiles', such as
        /// `Read,Grep,Bash(git diff:*)`
        #[arg(value_name = "TOOLS")]
        allowed_tools: String, in ALL;
    }
}

flags! {
    #[heading = "Instructions and tools"]
    pub(super) struct ExtensionFlags {
        /// `auto` gives agents the project's AGENTS.md, CLAUDE.md, path rules and skills [default:
        /// none]
        #[arg(value_name = "auto|none")]
        instructions: Instructions, in ALL;
        /// Let agents use the MCP servers that their profiles name or define, with the definitions
        /// in these files. `auto` is .mcp.json, if there is one
        #[arg(value_name = "FILES", value_hint = ValueHint::FilePath)]
        mcp_config: List, in ALL;
        /// Grant all tools of these MCP servers to the agents that do the work
        #[arg(value_name = "NAMES")]
        mcp_server: List, in ALL;
    }
}

flags! {
    #[heading = "Models"]
    pub(super) struct ModelFlags {
        /// Everyone's model, as [provider:]name [default: the profile's, else $CONVENE_MODEL, else
        /// sonnet]
        #[arg(value_name = "MODEL")]
        model: String, in ALL;
        /// The lead's model
        #[arg(value_name = "MODEL")]
        lead_model: String, in &[Facilitate, Supervise, Loop];
        /// The model of the agents that do the work
        #[arg(value_name = "MODEL")]
        agent_model: String, in ALL;
        /// The Reviewer's model
        #[arg(value_name = "MODEL")]
        reviewer_model: String, in &[Loop];
        /// Models that take over, in this order, when an agent's own is down or refuses a request
        #[arg(value_name = "MODELS")]
        fallback_model: List, in ALL;
        /// Model calls in flight at once [default: 8]
        #[arg(value_name = "N")]
        concurrency: NonZeroU32, in &[Facilitate, Collaborate, Runbook];
    }
}

flags! {
    #[heading = "Safeguards"]
    pub(super) struct TrustFlags {
        /// Participants whose go success needs: `all`, `none`, or names with commas between them
        #[arg(value_name = "NAMES")]
        require: List, in &[Facilitate];
        /// Confine commands where the system can (`auto`), always (`require`) or never (`off`)
        /// [default: auto]
        #[arg(value_name = "WHEN")]
        sandbox: SandboxMode, in ALL;
        /// Read the session, the profiles and their scripts from this revision. `auto` is the pull
        /// request's target, else the working tree
        #[arg(value_name = "REF")]
        config_ref: String, in ALL;
    }
}

flags! {
    #[heading = "Trace"]
    pub(super) struct TraceFlags {
        /// Write the trace here; `-` is standard output [default: a new file in .convene/runs/]
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        output: PathBuf, in ALL;
        /// Take replies from these traces, or folders of them, wherever a request is the same
        #[arg(value_name = "PATHS", value_hint = ValueHint::AnyPath)]
        reuse: List, in ALL;
    }
}

impl Settings {
    /// Holds set-up to the timeout, as far as that is known yet.
    pub(super) fn start_deadline(&self, mode: Mode, env: &crate::env::Env) {
        env.deadline.allow(self.budgets.over_defaults(mode).timeout_ms, std::time::Duration::ZERO);
    }

    pub(crate) fn has_config_ref(&self) -> bool {
        self.trust.config_ref.get().is_some()
    }

    /// The same settings, for the session or runbook at `path`.
    pub(crate) fn with_session(self, path: &Path) -> Self {
        Self { session: Flag::of(path.into()), ..self }
    }

    /// The same settings with the whole tree under review, which needs no history.
    pub(crate) fn without_base(mut self) -> Self {
        self.task.base = Flag::of("none".into());
        self
    }

    pub(crate) fn sandbox(&self) -> convene_trace::event::SandboxMode {
        self.trust.sandbox.copied().unwrap_or_default()
    }

    /// Fits a command that holds these flags to `mode`: it shows and takes only those that apply.
    pub(crate) fn tailor(command: Command, mode: Mode) -> Command {
        let mut settings = Self::default();
        let slots = settings.slots();
        command.mut_args(|arg| match slots.iter().find(|slot| arg.get_id() == slot.field) {
            Some(slot) if slot.modes.contains(&mode) => named_for(arg, slot.field, mode),
            Some(slot) => arg.hide(true).value_parser(slot.flag.refusal(mode)),
            None if arg.get_id() == "session" && mode == Runbook => {
                arg.value_name("FILE").help("The runbook").default_value(None).required(true)
            }
            None => arg,
        })
    }

    pub(super) fn slots(&mut self) -> Vec<Slot<'_>> {
        let groups = [
            self.task.slots(),
            self.team.slots(),
            self.extensions.slots(),
            self.models.slots(),
            self.work.slots(),
            self.review.slots(),
            self.budgets.slots(),
            self.trust.slots(),
            self.trace.slots(),
            self.report.slots(),
        ];
        groups.into_iter().flatten().collect()
    }
}

/// Shows a flag under the name that its role has in `mode`. The other spellings still work.
fn named_for(arg: Arg, field: &str, mode: Mode) -> Arg {
    let roles: &[&str] = match mode {
        Facilitate => &["facilitator"],
        Supervise => &["supervisor"],
        Loop => &["manager", "worker"],
        _ => &[],
    };
    let (mut own, others): (Vec<String>, Vec<String>) = aliases(field)
        .into_iter()
        .partition(|alias| roles.iter().any(|role| alias.starts_with(role)));
    match own.pop() {
        Some(name) => arg.long(name).alias(None).aliases(others).alias(field.replace('_', "-")),
        None => arg,
    }
}
