//! `convene trace`.

mod compare;
mod explain;
mod figures;
mod input;
mod list;
mod printer;
mod split;
mod sum;
mod table;
mod view;

use super::exit::Exit;
use crate::{config::Env, error::Result};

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
#[command(after_help = "Examples:\n  convene trace why trace.ndjson\n  \
    convene trace timeline trace.ndjson\n  convene trace turn trace.ndjson 28")]
pub(super) struct TraceArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(flatten)]
    Sum(sum::Command),
    #[command(flatten)]
    List(list::Command),
    /// Write each agent's events to a file of its own
    Split(split::Split),
    #[command(flatten)]
    Explain(explain::Command),
    #[command(flatten)]
    View(view::Command),
}

pub(super) fn run(args: TraceArgs, env: &Env) -> Result<Exit> {
    match args.verb {
        Verb::Sum(command) => sum::run(command),
        Verb::List(command) => list::run(command),
        Verb::Split(split) => split::run(split),
        Verb::Explain(command) => explain::run(command, env),
        Verb::View(command) => view::run(command, env),
    }
}
