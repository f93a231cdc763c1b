//! The command line: the only layer that reads the environment, prints or picks an exit code.

pub(crate) mod console;
pub(crate) mod dashboard;
pub(crate) mod exit;
pub(crate) mod run;
mod setup;
mod suite;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use convene_trace::event::Mode;

use crate::{
    config::Settings,
    env::Env,
    error::{Context, Result},
};
use exit::Exit;

/// Run a team of AI agents and turn their answer into an exit code that CI can trust.
#[derive(Parser)]
#[command(
    name = "convene",
    version,
    max_term_width = 100,
    after_help = "Examples:
  convene init
  convene facilitate sessions/release-checks --output trace.ndjson
  convene trace why trace.ndjson"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, made once")]
enum Command {
    #[command(flatten)]
    Start(run::Start),
    #[command(flatten)]
    Work(run::planned::Command),
    #[command(flatten)]
    Continue(run::Continue),
    /// Read, search and explain traces, offline
    Trace(trace::TraceArgs),

    #[command(flatten)]
    Suite(suite::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

/// The command line, in which each mode's command has only the flags that apply to it.
fn command() -> clap::Command {
    let modes = [
        Mode::Facilitate,
        Mode::Supervise,
        Mode::Run,
        Mode::Collaborate,
        Mode::Runbook,
        Mode::Loop,
    ];
    Cli::command().mut_subcommands(|command| {
        match modes.iter().find(|mode| mode.to_string() == command.get_name()) {
            Some(mode) => Settings::tailor(command, *mode),
            None => command,
        }
    })
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|command| command == "suite") {
        arguments = suite::without_empty_flags(arguments);
    }
    let matches = command().get_matches_from(arguments);
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let exit = environment().and_then(|env| match command {
        Command::Start(command) => run::start(command, &env),
        Command::Continue(command) => run::go_on(command, &env),
        Command::Trace(args) => trace::run(args, &env),
        Command::Work(command) => run::planned::run(command, &env),
        Command::Suite(command) => suite::run(command, &env),
        Command::Setup(command) => setup::run(command, &env),
    });
    exit.unwrap_or_else(|error| {
        console::error(&error);
        Exit::Failure
    })
    .into()
}

fn environment() -> Result<Env> {
    let cwd = std::env::current_dir().context("cannot find the current directory")?;
    Ok(Env { cwd, variables: std::env::vars_os().collect() })
}
