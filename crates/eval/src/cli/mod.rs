//! The command line: the only layer that reads the environment, prints or picks an exit code.

mod console;
mod dashboard;
mod exit;
mod setup;
mod suite;
mod trace;
mod work;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{
    config::Env,
    error::{Context, Result},
};
use exit::Exit;

/// Run a team of AI agents and turn their answer into an exit code that CI can trust.
#[derive(Parser)]
#[command(name = "convene", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Read, search and explain traces, offline
    Trace(trace::TraceArgs),
    #[command(flatten)]
    Work(work::Command),
    #[command(flatten)]
    Suite(suite::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let exit = environment().and_then(|env| match command {
        Command::Trace(args) => trace::run(args, &env),
        Command::Work(command) => work::run(command, &env),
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
