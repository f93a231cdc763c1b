//! Runs a check: the user's own command, unconfined, without the providers' keys.

use std::{
    ffi::OsStr,
    io,
    time::{Duration, Instant},
};

use convene_trace::event::{Check, CheckRun};

use super::{ToolRuntime, WorkDir, clip};
use crate::process::{ExitReason, Job};

/// A check's answer is sent with each of the lead's later requests, so its limit is below a tool
/// result's.
const ANSWER_BYTES: usize = 16_000;

pub(crate) struct CheckCall<'a> {
    pub(crate) check: &'a Check,
    pub(crate) place: &'a WorkDir,
    pub(crate) stdin: &'a str,
    /// The provider keys that the check may see.
    pub(crate) env: &'a [String],
    pub(crate) extra_env: &'a [(&'a str, &'a OsStr)],
}

/// A step that fails must not be hidden by a later one. It shares the first line so that the
/// shell's messages keep their line numbers. `pipefail` would make `! find … | grep -q …` pass
/// whenever `grep` stops reading at a match.
const STRICT: &str = "set -e; ";

impl ToolRuntime {
    /// How the check ended, and its clean, clipped output. Without an exit code, its first line
    /// says why.
    pub(crate) async fn run_check(&self, call: CheckCall<'_>) -> (CheckRun, String) {
        let started = Instant::now();
        let sanitizer = self.sanitizer_at(call.place);
        let limit = Duration::from_millis(call.check.timeout_ms);
        let finished = async {
            if call.place.cwd_escapes_root() {
                return Err(io::Error::other("its `cwd` is a link that leads out of the root"));
            }
            let base_dir = self.make_base_dir_for(&call.check.command).await;
            base_dir.map_err(|refusal| io::Error::other(refusal.reason))?;
            let temp = self.temp.create(&call.place.owner)?;
            let script = format!("{STRICT}{}", call.check.command);
            let mut shell = self.shell(&script, &call.place.cwd, &temp, &sanitizer);
            self.withhold(&mut shell, |name, value| self.is_provider_key(name, value), call.env);
            shell.env("CONVENE_BIN", std::env::current_exe()?);
            shell.envs(call.extra_env.iter().copied());
            let job = Job {
                shell,
                stdin: Some(call.stdin),
                limit,
                max_output: u64::MAX,
                confinement: None,
            };
            self.processes.run(job).await
        };
        let (code, (mut answer, clipped)) = match finished.await {
            Ok((exit_reason, output)) => {
                let rest = "run the check's command to see them";
                (
                    exit_code(exit_reason, limit),
                    clip::command_output(output, &sanitizer, ANSWER_BYTES, rest),
                )
            }
            Err(error) => (Err(format!("could not start: {error}")), Default::default()),
        };
        if let Err(why) = &code {
            answer = format!("the check {}\n{answer}", sanitizer.clean(why)).trim_end().to_owned();
        }
        let duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        let mut run = CheckRun::new(call.check.command.clone(), code.ok(), duration_ms);
        run.clipped = clipped;
        (run, answer)
    }
}

/// A command's own exit code, or why it gave none.
pub(super) fn exit_code(exit_reason: ExitReason, limit: Duration) -> Result<i32, String> {
    match exit_reason {
        ExitReason::Exited(126) => Err("could not start: a command is not executable".into()),
        ExitReason::Exited(127) => Err("could not start: a command was not found".into()),
        ExitReason::Exited(code) => Ok(code),
        ExitReason::Signalled(signal) => Err(format!("was killed by signal {signal}")),
        ExitReason::TimedOut => Err(format!(
            "timed out after {}; `timeout` in its profile gives it longer",
            humantime::format_duration(limit)
        )),
        ExitReason::OutputLimit => Err("was stopped for its endless output".into()),
    }
}
