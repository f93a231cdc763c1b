//! The commands that start a run, and those that continue one.

mod approver;
mod clean;
mod frontend;
pub(super) mod planned;
mod progress;
mod publish;
mod resume;
mod status;
pub(super) mod steer;
mod watchdog;

use convene_trace::event::Mode;

pub(super) use frontend::listen_for_signals;

use super::{console, exit::Exit};
use crate::{
    config::{LoadedSettings, RunOptions, Settings, Setup},
    env::Env,
    error::Result,
    lifecycle,
    tasks::runbook,
};

#[derive(clap::Subcommand)]
pub(super) enum Start {
    /// Run a facilitator and its participants to a verdict
    #[command(after_help = "Examples:
  convene facilitate sessions/release-checks
  convene facilitate sessions/release-review --base main --max-cost 2")]
    Facilitate(Settings),
    /// Have a supervisor judge one agent's work
    #[command(after_help = "Example:
  convene supervise --task-text 'Make the failing test pass' --supervisor-profile reviewer")]
    Supervise(Settings),
    /// Run one agent on one task
    #[command(after_help = "Example:
  convene run --task-text 'Fix the typos in README.md' --max-turns 10")]
    Run(Settings),
    /// Run a Manager, a Worker and a Reviewer in cycles under a fixed directive
    #[command(after_help = "Example:
  convene loop --task-file directive.md --verify 'cargo test' --dashboard")]
    Loop(Settings),
}

#[derive(clap::Subcommand)]
pub(super) enum Continue {
    /// Say where a run stands, and the command that moves it on
    #[command(after_help = "Example:\n  convene status trace.ndjson")]
    Status(status::Args),
    /// Go on with a run that was killed, cancelled, cut off or out of budget
    #[command(after_help = "Example:\n  convene resume trace.ndjson --max-cost 5")]
    Resume(resume::ResumeArgs),
    /// Run a session again on today's tree, with its recorded replies and no key
    #[command(after_help = "Example:\n  convene replay trace.ndjson")]
    Replay(resume::ReplayArgs),
    /// Approve what is waiting, and run on until something else needs approval
    #[command(after_help = "Example:\n  convene approve trace.ndjson")]
    Approve(steer::ApproveArgs),
    /// Send what is waiting back, with feedback
    #[command(after_help = "Example:\n  convene revise trace.ndjson 'Split the migration in two'")]
    Revise(steer::ReviseArgs),
    /// Stop a run, live or paused. Approved work is kept
    #[command(after_help = "Example:\n  convene cancel trace.ndjson")]
    Cancel(steer::Target),
    /// Give the Manager or the lead a thought, a task or a new directive
    #[command(after_help = "Examples:
  convene tell trace.ndjson 'The flaky test is known; leave it'
  convene tell trace.ndjson --directive directive.md")]
    Tell(steer::TellArgs),
    /// Remove the worktrees and copies of finished runs. Branches and traces stay
    #[command(after_help = "Example:\n  convene clean --dry-run")]
    Clean(clean::Args),
}

pub(super) fn start(command: Start, env: &Env) -> Exit {
    let (mode, flags) = match command {
        Start::Facilitate(flags) => (Mode::Facilitate, flags),
        Start::Supervise(flags) => (Mode::Supervise, flags),
        Start::Run(flags) => (Mode::Run, flags),
        Start::Loop(flags) => (Mode::Loop, flags),
    };
    start_mode(mode, flags, env)
}

/// Turns flags and files into a run's setup. `reports` is filled even on failure.
pub(super) fn prepare(
    mode: Mode,
    flags: Settings,
    reports: &mut RunOptions,
    env: &Env,
) -> Result<Setup> {
    match mode {
        Mode::Runbook => runbook::prepare(flags, reports, env),
        _ => LoadedSettings::read(mode, flags, reports, env)?.prepare(env),
    }
}

fn start_mode(mode: Mode, flags: Settings, env: &Env) -> Exit {
    let mut reports = flags.report.clone().options(env);
    let watchdog = watchdog::Watchdog::start(&reports, env);
    let setup = prepare(mode, flags, &mut reports, env);
    drop(watchdog);
    let terminal =
        frontend::Terminal::new(setup.as_ref().map_or(&reports, |setup| &setup.options), env);
    let result = setup.and_then(|setup| lifecycle::start(setup, &terminal, env));
    publish::publish(result, &terminal, env)
}

/// Runs a session with its own settings. It writes no report and prints no result.
pub(super) fn facilitate(session: &str, env: &Env) -> Result<lifecycle::Finished> {
    let flags = Settings::default().with_session(session.as_ref());
    let setup = prepare(Mode::Facilitate, flags, &mut RunOptions::default(), env)?;
    let terminal = frontend::Terminal::new(&setup.options, env);
    lifecycle::start(setup, &terminal, env)
}

pub(super) fn continue_run(command: Continue, env: &Env) -> Result<Exit> {
    let print = |reply: String| console::print(&reply).map(|()| Exit::Success);
    match command {
        Continue::Status(args) => status::run(&args, env),
        Continue::Resume(args) => Ok(resume::resume(args, env)),
        Continue::Replay(args) => Ok(resume::replay(args, env)),
        Continue::Approve(args) => Ok(steer::decide(args, None, env)),
        Continue::Revise(args) => Ok(steer::decide(args.gate, Some(&args.feedback), env)),
        Continue::Clean(args) => clean::run(&args, env),
        Continue::Cancel(args) => print(steer::cancel(&args, env)?),
        Continue::Tell(args) => print(steer::tell(args, env)?),
    }
}
