//! Bash: a model's command, checked against its rules and run inside the sandbox.

mod files_shown;
mod hints;

use std::{fs, io, path::Path, process::Command, time::Duration};

use convene_trace::{Redactor, event::Grants};

use super::{
    ToolRuntime,
    call::{Arguments, Outcome, Refusal},
    check, clip,
    environment::Variables,
    files::PathAccess,
    temp::create_private,
};
use crate::process::{ExitReason, Job, sandbox::SandboxRules, shell};

const DEFAULT_LIMIT: Duration = Duration::from_secs(120);
const LONGEST_LIMIT: Duration = Duration::from_secs(600);
const OUTPUT_BYTES: usize = 30_000;
const MAX_OUTPUT: u64 = 128 * 1024 * 1024;
/// Linux refuses an argument of 128 KiB.
const LONGEST_COMMAND: usize = 120_000;

pub(super) struct Bash<'a> {
    pub(super) runtime: &'a ToolRuntime,
    pub(super) grants: &'a Grants,
    pub(super) access: &'a PathAccess,
}

impl Bash<'_> {
    pub(super) async fn run(
        &self,
        arguments: &Arguments,
        variables: &Variables,
    ) -> Result<Outcome, Refusal> {
        let script = arguments.text("command")?;
        let limit = arguments.number("timeout")?.filter(|ms| *ms > 0);
        let limit =
            limit.map_or(DEFAULT_LIMIT, |ms| Duration::from_millis(ms as u64)).min(LONGEST_LIMIT);
        if script.len() > LONGEST_COMMAND {
            return Err(Refusal::error(format_args!(
                "A command may have {LONGEST_COMMAND} bytes at most."
            )));
        }
        let parts = shell::parts(script);
        self.access.permissions.check_script(&parts).map_err(Refusal::denied)?;

        self.runtime.make_base_dir_for(script).await?;

        let PathAccess { cwd, root, temp, sanitizer, .. } = self.access;
        let mut shell = self.runtime.shell(script, cwd, temp, sanitizer);
        shell
            .envs(self.runtime.search_paths_in_copy(root, Path::exists))
            .envs(variables.iter().cloned());
        let withheld = self.withhold_secrets(&mut shell);
        let cannot_start =
            |error: io::Error| Refusal::error(format_args!("The command could not start: {error}"));
        let sandbox = match &self.runtime.sandbox {
            Some(sandbox) => Some((sandbox, self.sandbox_rules().map_err(cannot_start)?)),
            None => None,
        };
        let confinement = sandbox.as_ref().map(|(sandbox, rules)| sandbox.confine(rules));
        let confinement = confinement.transpose().map_err(cannot_start)?;
        let job = Job { shell, stdin: None, limit, max_output: MAX_OUTPUT, confinement };
        let (exit_reason, output) = self.runtime.processes.run(job).await.map_err(cannot_start)?;

        let rest =
            "narrow the command, or send its output to a file in $TMPDIR and read that in parts";
        let (mut text, clipped) = clip::command_output(output, sanitizer, OUTPUT_BYTES, rest);
        let failed = exit_reason != ExitReason::Exited(0);
        let mut looked_at = files_shown::in_diff(self.access, script, &text);
        if !failed && !clipped && !text.is_empty() {
            looked_at
                .extend(files_shown::by_name(self.access, parts.as_deref().unwrap_or_default()));
        }
        let hints = hints::FinishedCommand {
            script,
            output: &text,
            failed,
            withheld: &withheld,
            access: self.access,
            sandbox: sandbox.as_ref().map(|(sandbox, rules)| (*sandbox, rules)),
        }
        .hints();
        if let Some(exit_reason) = describe(exit_reason, limit, &text) {
            clip::note(&mut text, exit_reason);
        }
        hints.iter().for_each(|hint| clip::note(&mut text, hint));
        let denial = hints.last().map(|hint| format!("[{hint}]"));
        let exit_code = check::exit_code(exit_reason, limit).ok();
        Ok(Outcome { text, failed, clipped, denial, looked_at, image: None, exit_code })
    }

    /// Returns the names of the variables that the command will not see.
    pub(super) fn withhold_secrets(&self, shell: &mut Command) -> Vec<String> {
        // The script that `BASH_ENV` names could set the secrets again.
        shell.env_remove("BASH_ENV");
        self.runtime.withhold(shell, Redactor::looks_secret, &self.grants.env)
    }

    pub(super) fn sandbox_rules(&self) -> io::Result<SandboxRules> {
        let PathAccess { cwd, root, temp, readable, writable, permissions, .. } = self.access;
        // A Landlock rule needs an existing path, and the command could not create the folder
        // itself.
        for missing in writable.iter().filter(|path| !path.exists()) {
            let _ = fs::create_dir_all(missing);
        }
        let mut writable = writable.clone();
        writable.extend(permissions.lets_commands_write().then(|| cwd.clone()));
        let metadata = !writable.is_empty();
        writable.push(temp.clone());
        let (readable, substitutes) =
            self.runtime.command_reads(readable, [root, cwd], &writable, self.grants.confinement);
        let has_real_one = writable.iter().any(|path| Path::new("/dev/shm").starts_with(path));
        let shared_memory = (!has_real_one).then(|| create_private(temp.with_extension("shm")));
        Ok(SandboxRules {
            writable,
            readable,
            substitutes,
            shared_memory: shared_memory.transpose()?,
            network: self.grants.network,
            metadata,
            ..SandboxRules::default()
        })
    }
}

fn describe(exit_reason: ExitReason, limit: Duration, output: &str) -> Option<String> {
    Some(match exit_reason {
        ExitReason::Exited(0) if !output.trim().is_empty() => return None,
        ExitReason::Exited(0) => "no output".into(),
        ExitReason::Exited(code) => format!("exit code {code}"),
        ExitReason::Signalled(signal) => format!("killed by signal {signal}"),
        ExitReason::TimedOut => format!(
            "timed out after {}; `timeout` allows up to {} ms",
            humantime::format_duration(limit),
            LONGEST_LIMIT.as_millis()
        ),
        ExitReason::OutputLimit => format!("stopped after {} MiB of output", MAX_OUTPUT >> 20),
    })
}
