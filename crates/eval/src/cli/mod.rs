//! The command line: the only layer that reads the environment, prints or picks an exit code.

mod builtin_check;
mod console;
mod dashboard;
mod exit;
mod files;
mod finished;
mod mcp_bridge;
mod publish;
mod run;
mod setup;
mod suite;
mod trace;
mod waive;

use std::{ffi::OsString, process::ExitCode};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, parser::ValueSource};
use convene_trace::event::Mode;

use crate::{
    config::Settings,
    env::Env,
    error::{Context, Result},
};
use exit::Exit;

/// The commands that start a run.
const MODES: [Mode; 6] =
    [Mode::Facilitate, Mode::Supervise, Mode::Run, Mode::Collaborate, Mode::Runbook, Mode::Loop];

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
    Planned(run::planned::Command),
    #[command(flatten)]
    Continue(run::Continue),
    /// Accept findings of a run, so that they block no later one
    Waive(waive::Args),
    #[command(flatten)]
    Forge(publish::Command),
    /// Read, search and explain traces, offline
    Trace(trace::TraceArgs),

    #[command(flatten)]
    Suite(suite::Command),
    #[command(flatten)]
    Setup(setup::Command),
    /// Run a built-in check on the current directory, as the shipped check profiles do
    #[command(hide = true)]
    BuiltinCheck { name: crate::checks::Name },
    /// Pass MCP messages between an outside agent and the run that started it
    #[command(hide = true)]
    McpBridge { socket: std::path::PathBuf },
}

/// The command line, in which each mode's command has only the flags that apply to it.
fn command() -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        match MODES.iter().find(|mode| mode.to_string() == command.get_name()) {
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
    let env = environment();
    let parsed = parse(&arguments);
    let is_help = parsed.as_ref().is_err_and(|error| !error.use_stderr());
    if let (Ok(env), false) = (&env, is_help) {
        files::remove_reports_named_in(&arguments, env);
    }
    let command = parsed.unwrap_or_else(|error| error.exit());
    let exit = env.and_then(|env| match command {
        Command::Start(command) => Ok(run::start(command, &env)),
        Command::Continue(command) => run::continue_run(command, &env),
        Command::Waive(args) => waive::run(args, &env),
        Command::Forge(command) => publish::run(command, &env),
        Command::Trace(args) => trace::run(args, &env),
        Command::Planned(command) => run::planned::run(command, &env),
        Command::Suite(command) => suite::run(command, &env),
        Command::Setup(command) => setup::run(command, &env),
        Command::BuiltinCheck { name } => Ok(builtin_check::run(name, &env)),
        Command::McpBridge { socket } => mcp_bridge::run(&socket),
    });
    exit.unwrap_or_else(|error| {
        console::error(&error);
        Exit::Failure
    })
    .into()
}

fn parse(arguments: &[OsString]) -> Result<Command, clap::Error> {
    let matches = command().try_get_matches_from(arguments)?;
    if matches.subcommand().is_some_and(|(_, flags)| has_empty_config_ref(flags)) {
        console::warning("--config-ref is empty, so the gate is read from the working tree");
    }
    Ok(Cli::from_arg_matches(&matches)?.command)
}

/// An empty value counts as not given, and here an unset variable would drop a safeguard.
fn has_empty_config_ref(flags: &ArgMatches) -> bool {
    matches!(flags.try_contains_id("config_ref"), Ok(true))
        && flags.value_source("config_ref") == Some(ValueSource::CommandLine)
        && Settings::from_arg_matches(flags).is_ok_and(|settings| !settings.has_config_ref())
}

fn environment() -> Result<Env> {
    let cwd = std::env::current_dir().context("cannot find the current directory")?;
    Ok(Env { cwd, variables: std::env::vars_os().collect(), ..Env::default() })
}
