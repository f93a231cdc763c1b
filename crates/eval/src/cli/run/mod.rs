//! The commands that start a run, and those that take one up again.

pub(crate) mod approver;
pub(super) mod planned;
pub(crate) mod progress;
mod status;

use convene_trace::event::Mode;

pub(super) use crate::lifecycle::{launch::listen_for_signals, preflight};
use crate::lifecycle::{
    replay,
    resume::{self, Reopened, ResumeFlags},
    start::start_with,
    steer,
};

use super::exit::Exit;
use crate::{config::Settings, env::Env, error::Result};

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
    Resume(resume::Args),
    /// Run a session again on today's tree, with its recorded replies and no key
    #[command(after_help = "Example:\n  convene replay trace.ndjson")]
    Replay(replay::Args),
    /// Approve what is waiting, and run on to the next gate
    #[command(after_help = "Example:\n  convene approve trace.ndjson")]
    Approve(steer::ApproveArgs),
    /// Send what is waiting back, with feedback
    #[command(after_help = "Example:\n  convene revise trace.ndjson 'Split the migration in two'")]
    Revise(steer::ReviseArgs),
    /// Stop a run, live or paused. Approved work is kept
    #[command(after_help = "Example:\n  convene cancel trace.ndjson")]
    Cancel(steer::CancelArgs),
    /// Give the Manager or the lead a thought, a task or a new directive
    #[command(after_help = "Examples:
  convene tell trace.ndjson 'The flaky test is known; leave it'
  convene tell trace.ndjson --directive directive.md")]
    Tell(steer::TellArgs),
}

pub(super) fn start(command: Start, env: &Env) -> Result<Exit> {
    let (mode, flags) = match command {
        Start::Facilitate(flags) => (Mode::Facilitate, flags),
        Start::Supervise(flags) => (Mode::Supervise, flags),
        Start::Run(flags) => (Mode::Run, flags),
        Start::Loop(flags) => (Mode::Loop, flags),
    };
    start_with(flags, env, |flags| crate::config::prepare(mode, flags, env))
}

pub(super) fn go_on(command: Continue, env: &Env) -> Result<Exit> {
    match command {
        Continue::Status(args) => status::run(&args, env),
        Continue::Resume(args) => resume::run(args, env),
        Continue::Replay(args) => replay::run(args, env),
        Continue::Approve(args) => steer::approve(args, env),
        Continue::Revise(args) => steer::revise(args, env),
        Continue::Cancel(args) => steer::cancel(&args, env),
        Continue::Tell(args) => steer::tell(args, env),
    }
}
