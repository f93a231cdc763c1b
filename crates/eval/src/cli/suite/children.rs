//! Runs each trial as a child of this process, and shows how far the suite has come.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    ffi::OsString,
    iter,
    process::Stdio,
    time::Duration,
};

use convene_trace::{
    event::{Outcome, Summary},
    one_line,
};
use futures_util::future::{FutureExt, LocalBoxFuture, Shared};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rustix::process::{Pid, Signal, kill_process};

use crate::report::suite::labels;
use crate::{
    cli::{
        self, Command, console,
        run::{Continue, listen_for_signals, steer},
    },
    env::Env,
    error::{Context, Error, Result},
    suite::{Process, Runner, Status, Trial},
};

/// How long a run gets to write its summary and end its commands.
const GRACE: Duration = Duration::from_secs(10);

pub(super) struct Children {
    signal: Shared<LocalBoxFuture<'static, ()>>,
    bar: ProgressBar,
    missed: Cell<u32>,
    warned: RefCell<BTreeSet<String>>,
}

impl Children {
    pub(super) fn new(env: &Env) -> Result<Self> {
        let target = match console::is_ci(env) {
            true => ProgressDrawTarget::hidden(),
            false => ProgressDrawTarget::stderr(),
        };
        let bar = ProgressBar::with_draw_target(None, target);
        if let Ok(style) = ProgressStyle::with_template("{bar:30} {pos}/{len}  {elapsed}  {msg}") {
            bar.set_style(style);
        }
        let signal = listen_for_signals()?.map(drop).boxed_local().shared();
        Ok(Self { signal, bar, missed: Cell::new(0), warned: RefCell::default() })
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped().now_or_never().is_some()
    }
}

/// What a run prints under `--format json`.
#[derive(serde::Deserialize)]
struct Printed {
    #[serde(flatten)]
    summary: Summary,
    trace: Option<String>,
}

/// The error of a command that could not begin its run, or could not report its success.
fn refusal_in(stdout: &[u8]) -> Option<String> {
    let Printed { summary, trace } = serde_json::from_slice(stdout).ok()?;
    let is_refusal = trace.is_none() || summary.verdict.is_some();
    (summary.outcome == Outcome::Error && is_refusal).then_some(summary.summary)
}

/// Handles what needs no child: arguments that do not parse, and commands that run no agent.
fn run_in_process(arguments: &[OsString], env: &Env) -> Option<Process> {
    let line: Vec<_> = iter::once("convene".into()).chain(arguments.iter().cloned()).collect();
    let result = match cli::parse(&line) {
        Ok(Command::Continue(Continue::Cancel(args))) => steer::cancel(&args, env),
        Ok(Command::Continue(Continue::Tell(args))) => steer::tell(args, env),
        Ok(_) => return None,
        Err(error) => Err(Error::new(error.to_string().trim_start_matches("error: ").trim())),
    };
    Some(Process {
        is_success: result.is_ok(),
        refusal: result.err().map(|error| error.to_string()),
    })
}

impl Drop for Children {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Runner for Children {
    async fn convene(&self, arguments: &[OsString], env: &Env) -> Result<Option<Process>> {
        if self.is_stopped() {
            return Ok(None);
        }
        if let Some(process) = run_in_process(arguments, env) {
            return Ok(Some(process));
        }
        let program = std::env::current_exe().context("cannot find this program")?;
        let child = tokio::process::Command::new(program)
            .args(arguments)
            .current_dir(&env.cwd)
            .env_clear()
            .envs(&env.variables)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            // Ctrl-C must not reach the run, or the suite would take its end for a result.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .context("cannot start a run")?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let mut ending = std::pin::pin!(child.wait_with_output());
        let output = tokio::select! {
            biased;
            () = self.stopped() => {
                if pid.is_some_and(|pid| kill_process(pid, Signal::TERM).is_ok()) {
                    let _ = tokio::time::timeout(GRACE, ending).await;
                }
                return Ok(None);
            }
            output = &mut ending => output.context("cannot wait for a run")?,
        };
        Ok(Some(Process {
            is_success: output.status.success(),
            refusal: refusal_in(&output.stdout),
        }))
    }

    fn warn(&self, warning: &str) {
        if self.warned.borrow_mut().insert(warning.to_owned()) {
            self.bar.suspend(|| console::warning(warning));
        }
    }

    async fn stopped(&self) {
        self.signal.clone().await;
    }

    fn begin(&self, done: usize, due: usize) {
        if done > 0 {
            console::note(&format!("The output folder has {done} of the {due} runs already."));
        }
        self.bar.set_length(due as u64);
        self.bar.set_position(done as u64);
        self.bar.enable_steady_tick(Duration::from_millis(500));
    }

    fn finished(&self, trial: &Trial) {
        self.missed.set(self.missed.get() + u32::from(trial.status != Status::Pass));
        self.bar.set_message(format!("{} did not pass", self.missed.get()));
        self.bar.inc(1);
        if self.bar.is_hidden() {
            let (at, due) = (self.bar.position(), self.bar.length().unwrap_or_default());
            let (name, status) = (one_line(&trial.scenario, 200), labels::status(trial.status));
            console::note(&format!("[{at}/{due}] {name}, run {}: {status}", trial.number));
        }
    }
}

/// A trial's environment, without the variables of the suite's own repository and CI job: a
/// fixture has no pull request, and a trial's verdict is not the step's.
pub(super) fn for_trials(env: &Env) -> Env {
    const OUTER: &[&str] = &[
        "GITHUB_ACTIONS",
        "GITHUB_BASE_REF",
        "GITHUB_EVENT_PATH",
        "GITHUB_OUTPUT",
        "GITHUB_REF",
        "GITHUB_STEP_SUMMARY",
        "CI_COMMIT_TAG",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_WORK_TREE",
    ];
    let mut env = env.clone();
    env.variables.retain(|name, _| !OUTER.iter().any(|outer| name == outer));
    env
}
