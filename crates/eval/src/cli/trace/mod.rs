//! `convene trace`.

mod explain;
mod input;
mod view;

use super::exit::Exit;
use crate::{config::Env, error::Result};

#[allow(unused_imports)]
use input::{Files, warn_skipped};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// For scripts
    Json,
}

#[derive(clap::Args)]
pub(super) struct TraceArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(flatten)]
    Explain(explain::Command),
    #[command(flatten)]
    View(view::Command),
}

pub(super) fn run(args: TraceArgs, env: &Env) -> Result<Exit> {
    match args.verb {
        Verb::Explain(command) => explain::run(command, env),
        Verb::View(command) => view::run(command, env),
    }
}
