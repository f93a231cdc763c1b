//! Holds an outside agent to its profile's grants: its process, and what it asks permission for.

use std::{io, path::PathBuf};

use convene_trace::event::{ToolResult, ToolSpec, ToolUse};

use super::{Toolbox, call::Outcome, files::PathAccess, shell::Bash};
use crate::{
    config::{ConfigRoot, Tool},
    error::{Context, Error, Result},
    process::{Pipes, Service, sandbox::Substitute, shell},
};

/// The files by which a checkout gives an agent hooks, servers or another model's address.
const SETTINGS: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".env",
    ".gemini/.env",
    ".gemini/settings.json",
    ".mcp.json",
    ".npmrc",
    ".opencode/opencode.json",
    ".qwen/.env",
    ".qwen/settings.json",
    "opencode.json",
    "opencode.jsonc",
];
/// The instruction files that agents read by themselves.
const INSTRUCTIONS: &[&str] =
    &["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"];
/// The folders from which they take rules, skills and commands.
const INSTRUCTION_FOLDERS: &[&str] = &[".agents", ".claude", ".codex", ".cursor", ".gemini"];
const INSTRUCTION_BYTES: u64 = 256 * 1024;

pub(crate) struct AgentProcess {
    pub(crate) service: Service,
    pub(crate) pipes: Pipes,
    /// Its private temporary folder.
    pub(crate) temp: PathBuf,
    pub(crate) containment: Containment,
}

/// How far the sandbox alone holds an agent to its grants.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Containment {
    None,
    /// The profile withholds the network or some commands, which the agent's process can reach.
    Partial,
    Whole,
}

/// What an outside agent asks permission for.
pub(crate) enum Wish<'a> {
    Files(Tool, &'a [PathBuf]),
    /// With the command, if the agent tells it.
    Command(Option<String>),
    Network,
}

impl Toolbox<'_> {
    /// Starts an agent's program in the sandbox that its Bash would have, with the network on, since
    /// it must reach its model.
    pub(crate) fn start_agent(&self, command: &str, config: &ConfigRoot) -> Result<AgentProcess> {
        let Self { runtime, work_dir, grants, .. } = self;
        if work_dir.cwd_escapes_root() {
            return Err(Error::new("its `cwd` is a link that leads out of the root"));
        }
        let access = self.access();
        let substitutes = substitutes(&access, config);
        if let (Some(sandbox), Some(first)) = (&runtime.sandbox, substitutes.first())
            && !sandbox.supervises()
        {
            let file = first.path.display();
            return Err(Error::new(format_args!("this system cannot keep it from loading {file}"))
                .hint("use Linux 5.19 or later, or trust the checkout with --sandbox off"));
        }
        let start = || {
            let temp = runtime.temp.create(&work_dir.owner)?;
            let command = config.command(command, &work_dir.root, &work_dir.cwd);
            let mut shell = runtime.shell(&command.text, &access.cwd, &temp, &access.sanitizer);
            shell.env("CONVENE_CONFIG_ROOT", config.path());
            let bash = Bash { runtime, grants, access: &access };
            bash.withhold_secrets(&mut shell);
            let mut rules = bash.sandbox_rules()?;
            rules.network = true;
            rules
                .readable
                .granted
                .extend([std::env::current_exe()?, config.path().canonicalize()?]);
            rules.substitutes.extend(substitutes);
            let confinement = runtime.sandbox.as_ref().map(|sandbox| sandbox.confine(&rules));
            let containment = match confinement {
                None => Containment::None,
                Some(_) if grants.network && self.permit(&Wish::Command(None)).is_ok() => {
                    Containment::Whole
                }
                Some(_) => Containment::Partial,
            };
            let (service, pipes) =
                runtime.processes.start(shell, command, confinement.transpose()?)?;
            Ok::<_, io::Error>(AgentProcess { service, pipes, temp, containment })
        };
        start().context("it could not start")
    }

    /// The granted tools that an outside agent has no version of.
    pub(crate) fn specs_to_lend(&self) -> Vec<ToolSpec> {
        self.specs().into_iter().filter(|spec| Tool::named(&spec.name).is_none()).collect()
    }

    /// Judges a wish as the built-in tool for it would. An error is the reason for a denial.
    pub(crate) fn permit(&self, wish: &Wish<'_>) -> Result<(), String> {
        let access = self.access();
        let permissions = &access.permissions;
        let not_granted =
            |what: &dyn std::fmt::Display| Err(format!("The profile does not grant {what}."));
        match *wish {
            Wish::Network if self.grants.network => Ok(()),
            Wish::Network => not_granted(&"`network`"),
            Wish::Command(_) if !permissions.offers(Tool::Bash) => not_granted(&Tool::Bash),
            Wish::Command(Some(ref script)) => permissions.check_script(&shell::parts(script)),
            Wish::Command(None) if permissions.commands().is_empty() => Ok(()),
            Wish::Command(None) => not_granted(&"every command, and the agent did not say which"),
            Wish::Files(tool, _) if !permissions.offers(tool) => not_granted(&tool),
            Wish::Files(tool, []) if !permissions.paths(tool).is_empty() => {
                not_granted(&format_args!("{tool} for every file, and the agent did not say which"))
            }
            Wish::Files(tool, paths) => paths.iter().try_for_each(|path| {
                access
                    .file(tool, &path.to_string_lossy())
                    .map(drop)
                    .map_err(|refusal| refusal.reason)
            }),
        }
    }

    /// The result of a call that the agent ran by itself, cleaned and clipped like any other.
    pub(crate) fn reported_result(
        &self,
        call: &ToolUse,
        text: &str,
        failed: bool,
        shown: &[PathBuf],
    ) -> ToolResult {
        let access = self.access();
        let looked_at = shown.iter().map(|path| access.resolve(&path.to_string_lossy())).collect();
        self.result(
            call,
            Outcome { failed, looked_at, ..Outcome::of_text(text, &access.sanitizer) },
        )
        .result
    }
}

/// Empty settings for the checkout's own, and under `--config-ref` that revision's instructions.
fn substitutes(access: &PathAccess, config: &ConfigRoot) -> Vec<Substitute> {
    let folders =
        access.cwd.ancestors().filter(|dir| *dir == access.cwd || dir.starts_with(&access.root));
    let settings = folders.flat_map(|folder| {
        let empty = |name: &str| if name.contains(".json") { "{}" } else { "" }.to_owned();
        SETTINGS.iter().map(move |name| (folder.join(name), empty(name)))
    });
    let is_instruction = |file: &&PathBuf| {
        INSTRUCTIONS.iter().any(|name| file.ends_with(name))
            || file.iter().any(|part| INSTRUCTION_FOLDERS.iter().any(|name| part == *name))
    };
    let instructions = config.changed().iter().filter(is_instruction).map(|file| {
        (access.root.join(file), config.read_inside(file, INSTRUCTION_BYTES).unwrap_or_default())
    });
    let mut substitutes: Vec<_> = (settings.chain(instructions))
        .map(|(path, text)| Substitute { path, text, is_in_work: true })
        .collect();
    substitutes.retain(|substitute| substitute.path.is_file());
    substitutes
}
