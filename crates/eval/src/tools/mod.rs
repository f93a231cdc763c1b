//! The tools that agents work with, and the grants and sandbox that hold them.
//!
//! A run has one [`ToolRuntime`]. It hands each waking agent a [`Toolbox`], and runs the checks. A call
//! passes the agent's `policy`, runs in `files` or `shell`, and its text goes through `clean` and
//! then `clip`. Commands run under `process`, a model's inside the `sandbox`.

mod call;
mod check;
mod clean;
mod clip;
mod files;
mod policy;
mod process;
mod sandbox;
mod shell;
mod spec;
mod temp;
#[cfg(test)]
mod tests;
mod toolbox;
mod withhold;

use std::{path::PathBuf, sync::Arc};

use convene_trace::{
    Redactor,
    event::{ConversationId, Grants, Member, SandboxMode},
};

pub(crate) use self::{check::CheckCall, policy::unenforceable, toolbox::Toolbox};
use self::{
    clean::OutputSanitizer, policy::Permissions, process::Processes, sandbox::Sandbox, spec::Tool,
    temp::TempRoot,
};
use crate::{
    env::Env,
    error::{Context, Error, Result},
};

pub(crate) struct ToolSetup {
    pub(crate) env: Env,
    /// Absolute.
    pub(crate) root: PathBuf,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) sandbox: SandboxMode,
    /// Whether any model has Bash. If none has, what the sandbox lacks is of no account.
    pub(crate) has_bash: bool,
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
    cleaner: OutputSanitizer,
    // In this order, so that nothing still writes to a folder while it is removed.
    processes: Processes,
    temp: TempRoot,
}

impl ToolRuntime {
    pub(crate) fn new(setup: ToolSetup) -> Result<Self> {
        let sandbox = (setup.sandbox != SandboxMode::Off).then(Sandbox::probe);
        let is_required = setup.sandbox == SandboxMode::Require && setup.has_bash;
        if let Some(weak) =
            sandbox.as_ref().filter(|sandbox| is_required && !sandbox.keeps_grants())
        {
            let gaps = weak.gaps().join("; ");
            return Err(Error::new(format_args!("--sandbox require cannot be met: {gaps}")).hint(
                "use Linux 6.2 or later with Landlock on, grant no Bash, or accept this with \
                 --sandbox auto",
            ));
        }
        let random = || getrandom::u64().context("cannot get random numbers");
        let temp = TempRoot::new(&setup.env, random()?);
        let processes = Processes::new(&setup.env, temp.path(), random()?);
        let names = [(clean::ROOT, setup.root.as_path())];
        let cleaner = OutputSanitizer::new(setup.redactor.clone(), temp.path(), &names);
        Ok(Self { setup, sandbox, cleaner, processes, temp })
    }

    /// What this run needs of the sandbox, and this system cannot enforce.
    pub(crate) fn gaps(&self) -> Vec<String> {
        self.sandbox.as_ref().filter(|_| self.setup.has_bash).map(Sandbox::gaps).unwrap_or_default()
    }

    /// `text` without secrets, and with stable names for the root and the temporary folders.
    pub(crate) fn clean(&self, text: &str) -> String {
        self.cleaner.clean(text)
    }

    pub(crate) fn toolbox(&self, place: WorkDir, grants: &Grants) -> Toolbox<'_> {
        Toolbox::new(self, place, grants)
    }

    /// The cleaner for what is seen from `place`, where a private copy is the root.
    fn cleaner_at(&self, place: &WorkDir) -> OutputSanitizer {
        let mut names = vec![(clean::ROOT, place.root.as_path())];
        if place.root != self.setup.root {
            names.push((clean::CHECKOUT, &self.setup.root));
        }
        if !place.cwd.starts_with(&place.root) {
            names.push((clean::CWD, &place.cwd));
        }
        OutputSanitizer::new(self.setup.redactor.clone(), self.temp.path(), &names)
    }
}

/// Whether running a call twice could differ from running it once.
pub(crate) fn has_side_effects(tool: &str) -> bool {
    matches!(Tool::named(tool), Some(Tool::Bash | Tool::Edit | Tool::Write))
}

/// Whether `grants` let an agent change its working directory.
pub(crate) fn can_write(grants: &Grants) -> bool {
    let policy = Permissions::new(grants);
    policy.offers(Tool::Edit) || policy.offers(Tool::Write)
}

/// Whether `member` is a model that may run commands.
pub(crate) fn has_bash(member: &Member) -> bool {
    member.persona().is_some() && Permissions::new(&member.grants).offers(Tool::Bash)
}
