//! The tools that agents work with, and the checks.
//!
//! A run has one [`ToolRuntime`], which runs the checks and gives each agent a [`Toolbox`]. The
//! toolbox hands a call to the [`ToolSource`](toolbox::ToolSource) that provides the tool. The
//! built-in source checks the agent's permissions and runs the call in `files` or `shell`. All
//! text goes through `sanitize`, and then `clip`.

mod base_dir;
mod builtin;
mod call;
mod check;
mod checkout;
mod clip;
mod environment;
mod files;
mod mcp;
mod outside;
mod reach;
mod sanitize;
mod shell;
mod skill;
mod spec;
mod temp;
#[cfg(test)]
mod tests;
mod toolbox;

use std::{path::PathBuf, sync::Arc};

use convene_trace::{
    Redactor,
    event::{ConversationId, Grants, Member, SandboxMode},
};

use self::{base_dir::BaseDir, sanitize::OutputSanitizer, temp::TempRoot};
pub(crate) use self::{
    check::CheckCall,
    checkout::{CopyOf, PYTHON_TOOLS, Unusable},
    files::real_path,
    outside::{AgentProcess, Containment, Wish},
    reach::credentials_in,
    temp::remove_folder,
    toolbox::Toolbox,
};
pub(crate) use crate::config::{can_write, unenforceable};
use crate::{
    config::{Permissions, Tool},
    env::Env,
    error::{Context, Error, Result},
    process::{Processes, sandbox::Sandbox},
};

pub(crate) struct ToolSetup {
    pub(crate) env: Env,
    /// Absolute.
    pub(crate) root: PathBuf,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) sandbox: SandboxMode,
    /// Whether any model has Bash. If none has, gaps in the sandbox do not matter.
    pub(crate) has_bash: bool,
    /// The run's models, whose cloud's credentials no check is given.
    pub(crate) models: Vec<String>,
    /// The commit under review, for `CONVENE_BASE`.
    pub(crate) base: Option<String>,
    /// The run's own outputs, as absolute paths. Any `.convene/runs` is hidden too.
    pub(crate) hidden: Vec<PathBuf>,
}

/// Where an agent or a check works.
#[derive(Clone, Debug)]
pub(crate) struct WorkDir {
    /// Absolute.
    pub(crate) cwd: PathBuf,
    /// The run's root, or the private copy that stands in for it. Relative grants and
    /// `looked_at` start here.
    pub(crate) root: PathBuf,
    /// Whose private temporary folder is used.
    pub(crate) owner: ConversationId,
}

impl WorkDir {
    /// Whether a directory that was named inside the root is a link out of it. The change under
    /// review, or another agent, could have put one there.
    fn cwd_escapes_root(&self) -> bool {
        let Self { cwd, root, .. } = self;
        let is_below_root = cwd.starts_with(root) && !cwd.iter().any(|part| part == "..");
        is_below_root && !files::real_path(cwd).starts_with(files::real_path(root))
    }
}

/// What the tools of one run share. Dropping it ends every process that it started and removes
/// its temporary folders.
pub(crate) struct ToolRuntime {
    setup: ToolSetup,
    sandbox: Option<Sandbox>,
    sanitizer: OutputSanitizer,
    git_files: reach::GitFiles,
    // In this order, so that nothing still writes to a folder while it is removed.
    mcp_servers: mcp::Servers,
    processes: Processes,
    base_dir: BaseDir,
    temp: TempRoot,
}

impl ToolRuntime {
    pub(crate) fn new(setup: ToolSetup) -> Result<Self> {
        let sandbox = (setup.sandbox != SandboxMode::Off).then(Sandbox::probe);
        let is_required = setup.sandbox == SandboxMode::Require && setup.has_bash;
        if let Some(weak) =
            sandbox.as_ref().filter(|sandbox| is_required && !sandbox.enforces_grants())
        {
            let gaps = weak.gaps().join("; ");
            return Err(Error::new(format_args!("--sandbox require cannot be met: {gaps}")).hint(
                "use Linux 6.2 or later with Landlock on, grant no Bash, or accept this with \
                 --sandbox auto",
            ));
        }
        let random = || {
            getrandom::u64().map_err(|error| error.to_string()).context("cannot get random numbers")
        };
        let temp = TempRoot::new(&setup.env, random()?);
        let processes = Processes::new(&setup.env, temp.path(), random()?);
        let base_dir = BaseDir::new(temp.path());
        let names = [(sanitize::ROOT, setup.root.as_path()), (sanitize::BASE_DIR, &base_dir.path)];
        let sanitizer = OutputSanitizer::new(setup.redactor.clone(), temp.path(), &names);
        Ok(Self {
            setup,
            sandbox,
            sanitizer,
            git_files: reach::GitFiles::default(),
            mcp_servers: mcp::Servers::default(),
            processes,
            base_dir,
            temp,
        })
    }

    /// What this run needs of the sandbox, and this system cannot enforce.
    pub(crate) fn gaps(&self) -> Vec<String> {
        match &self.sandbox {
            Some(sandbox) if self.setup.has_bash => {
                let mut gaps = sandbox.gaps();
                if !sandbox.supervises() && self.git_config_has_credentials() {
                    gaps.push("Bash can read a credential in git's configuration".into());
                }
                gaps
            }
            _ => Vec::new(),
        }
    }

    /// The files that this process writes or reuses, as absolute paths.
    pub(crate) fn own_files(&self) -> &[PathBuf] {
        &self.setup.hidden
    }

    /// `text` without secrets, and with stable names for the root and the temporary folders.
    pub(crate) fn clean(&self, text: &str) -> String {
        self.sanitizer.clean(text)
    }

    pub(crate) fn toolbox(&self, work_dir: WorkDir, grants: &Grants) -> Toolbox<'_> {
        Toolbox::new(self, work_dir, grants)
    }

    /// Lets the MCP servers end by themselves, which dropping this does not.
    pub(crate) async fn stop_servers(&self) {
        self.mcp_servers.stop().await;
    }

    /// What a program wrote to its standard error, to follow the reason for its failure.
    pub(crate) fn last_words(&self, errors: &str) -> String {
        match clip::tail(self.clean(errors).trim(), 1_000) {
            "" => String::new(),
            words => format!(". It wrote: {}", convene_trace::one_line(words, usize::MAX)),
        }
    }

    /// The sanitizer for an agent in `work_dir`, to whom a private copy is the root.
    fn sanitizer_at(&self, work_dir: &WorkDir) -> OutputSanitizer {
        let mut names = vec![
            (sanitize::ROOT, work_dir.root.as_path()),
            (sanitize::BASE_DIR, &self.base_dir.path),
        ];
        if work_dir.root != self.setup.root {
            names.push((sanitize::CHECKOUT, &self.setup.root));
        }
        if !work_dir.cwd.starts_with(&work_dir.root) {
            names.push((sanitize::CWD, &work_dir.cwd));
        }
        OutputSanitizer::new(self.setup.redactor.clone(), self.temp.path(), &names)
    }
}

/// Whether `tool` is a built-in one that changes files or runs commands.
pub(crate) fn makes_changes(tool: &str) -> bool {
    Tool::named(tool).is_some_and(Tool::has_side_effects)
}

/// Whether this system can keep Bash from writing outside its grants.
pub(crate) fn can_confine_writes() -> bool {
    Sandbox::probe().confines_writes()
}

/// Whether `member` is a model that may run commands, or a program that can.
pub(crate) fn has_bash(member: &Member) -> bool {
    member.acp().is_some()
        || member.persona().is_some() && Permissions::new(&member.grants).offers(Tool::Bash)
}
