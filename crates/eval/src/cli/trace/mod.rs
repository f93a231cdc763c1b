//! `convene trace`.

mod assert;
mod compare;
mod export;
mod findings;
mod input;
mod list;
mod overview;
mod printer;
mod split;
mod stats;
mod view;
mod why;

use super::exit::Exit;
use crate::{env::Env, error::Result, report::table};

pub(super) use findings::Found;
use input::{Files, Traces};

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
    /// Explain how a run ended: who blocked, in what words, and on what evidence
    #[command(after_help = "Example:\n  convene trace why trace.ndjson")]
    #[command(mut_arg("format", |format| format.help("How to print the explanation")))]
    Why(Traces),
    /// List every finding with its evidence, and the coverage
    #[command(after_help = "Example:\n  convene trace findings trace.ndjson")]
    #[command(mut_arg("format", |format| format.help("How to print the findings")))]
    Findings(Traces),
    #[command(flatten)]
    Stats(stats::Command),
    #[command(flatten)]
    List(list::Command),
    /// Write each agent's events to a file of its own
    Split(split::Split),
    /// Exit 0 if every condition holds of every trace, and 1 otherwise
    Assert(Box<assert::Args>),
    /// Add traces to a SQLite database, or write a run's findings as SARIF or Code Quality
    Export(export::Args),
    /// Show a trace as a web page: one file that works offline, or a live dashboard
    View(view::ViewArgs),
}

pub(super) fn run(args: TraceArgs, env: &Env) -> Result<Exit> {
    match args.verb {
        Verb::Stats(command) => stats::run(command),
        Verb::List(command) => list::run(command),
        Verb::Split(split) => split::run(split),
        Verb::Why(args) => why::run(args),
        Verb::Findings(args) => findings::run(args),
        Verb::Assert(args) => assert::run(*args),
        Verb::Export(args) => export::run(args),
        Verb::View(args) => view::run(args, env),
    }
}
