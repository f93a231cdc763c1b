//! Bash: a model's command, checked against its rules and run inside the sandbox.

mod hints;
mod looked;
mod parse;
mod rules;
#[cfg(test)]
mod tests;
mod word;

use std::{fs, io, process::Command, time::Duration};

use convene_trace::{Redactor, event::Grants};

pub(super) use self::rules::CommandRule;
use super::{
    ToolRuntime,
    call::{Arguments, Outcome, Refusal},
    clip,
    files::PathAccess,
    process::{Ending, Job},
    sandbox::SandboxRules,
};

const DEFAULT_LIMIT: Duration = Duration::from_secs(120);
const LONGEST_LIMIT: Duration = Duration::from_secs(600);
const OUTPUT_BYTES: usize = 30_000;
const MOST_OUTPUT: u64 = 128 * 1024 * 1024;
/// Linux refuses an argument of 128 KiB.
const LONGEST_COMMAND: usize = 120_000;

pub(super) struct Bash<'a> {
    pub(super) host: &'a ToolRuntime,
    pub(super) grants: &'a Grants,
    pub(super) reach: &'a PathAccess,
}

impl Bash<'_> {
    pub(super) async fn run(&self, arguments: &Arguments) -> Result<Outcome, Refusal> {
        let script = arguments.text("command")?;
        let limit = arguments.number("timeout")?.filter(|ms| *ms > 0);
        let limit =
            limit.map_or(DEFAULT_LIMIT, |ms| Duration::from_millis(ms as u64)).min(LONGEST_LIMIT);
        if script.len() > LONGEST_COMMAND {
            return Err(Refusal::error(format_args!(
                "A command may have {LONGEST_COMMAND} bytes at most."
            )));
        }
        let parts = parse::parts(script);
        rules::check(&self.reach.policy.commands(), &parts).map_err(Refusal::denied)?;

        let PathAccess { cwd, temp, cleaner, .. } = self.reach;
        let mut shell = self.host.shell(script, cwd, temp, cleaner);
        let withheld = self.withhold_secrets(&mut shell);
        let sandbox = self.host.sandbox.as_ref().map(|sandbox| (sandbox, self.allowance()));
        let cannot_start =
            |error: io::Error| Refusal::error(format_args!("The command could not start: {error}"));
        let fence = sandbox.as_ref().map(|(sandbox, allowance)| sandbox.fence(allowance));
        let fence = fence.transpose().map_err(cannot_start)?;
        let job = Job { shell, stdin: None, limit, most_output: MOST_OUTPUT, fence };
        let (ending, output) = self.host.processes.run(job).await.map_err(cannot_start)?;

        let rest =
            "narrow the command, or send its output to a file in $TMPDIR and read that in parts";
        let (mut text, clipped) = output.show(cleaner, OUTPUT_BYTES, rest);
        let failed = ending != Ending::Exited(0);
        let mut looked_at = looked::in_diff(self.reach, script, &text);
        if !failed && !clipped && !text.is_empty() {
            looked_at.extend(looked::by_name(self.reach, parts.as_deref().unwrap_or_default()));
        }
        let allowance = sandbox.as_ref().map(|(_, allowance)| allowance);
        let hints =
            hints::Run { script, output: &text, failed, withheld: &withheld, allowance }.hints();
        if let Some(ending) = describe(ending, limit, &text) {
            clip::note(&mut text, ending);
        }
        hints.iter().for_each(|hint| clip::note(&mut text, hint));
        Ok(Outcome { text, failed, clipped, denied: !hints.is_empty(), looked_at, image: None })
    }

    /// Returns the names of the variables that the command will not see.
    fn withhold_secrets(&self, shell: &mut Command) -> Vec<String> {
        // The file that this names could set them all again.
        shell.env_remove("BASH_ENV");
        self.host.withhold(shell, Redactor::looks_secret, &self.grants.env)
    }

    fn allowance(&self) -> SandboxRules {
        let PathAccess { cwd, temp, writable, policy, .. } = self.reach;
        // A rule needs something to hold on to, and the command could not make the folder itself.
        for missing in writable.iter().filter(|path| !path.exists()) {
            let _ = fs::create_dir_all(missing);
        }
        let mut writable = writable.clone();
        writable.extend(policy.lets_commands_write().then(|| cwd.clone()));
        let metadata = !writable.is_empty();
        writable.push(temp.clone());
        SandboxRules { writable, network: self.grants.network, metadata }
    }
}

fn describe(ending: Ending, limit: Duration, output: &str) -> Option<String> {
    Some(match ending {
        Ending::Exited(0) if !output.trim().is_empty() => return None,
        Ending::Exited(0) => "no output".into(),
        Ending::Exited(code) => format!("exit code {code}"),
        Ending::Signalled(signal) => format!("killed by signal {signal}"),
        Ending::TimedOut => format!(
            "timed out after {}; `timeout` allows up to {} ms",
            humantime::format_duration(limit),
            LONGEST_LIMIT.as_millis()
        ),
        Ending::Flooded => format!("stopped after {} MiB of output", MOST_OUTPUT >> 20),
    })
}
