//! The verbs that print totals and counts.

use std::{collections::BTreeMap, path::Path};

use convene_trace::{
    event::AgentName,
    query::{Breakdown, Overview},
    read::Reader,
};
use serde::Serialize;
use serde_json::json;

use super::{
    compare,
    input::{Traces, warn_if_unknown_agent, warn_skipped},
    overview,
    printer::{Printer, Shown},
    table::{Table, grouped},
};
use crate::{
    cli::{console, exit::Exit},
    error::{Error, Result},
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show how a run ended, who took part and what it cost
    #[command(after_help = "Example:\n  convene trace overview trace.ndjson")]
    Overview(Traces),
    /// Show turns, tokens and cost, by agent or by tool
    #[command(after_help = "Example:\n  convene trace stats trace.ndjson --by-tool")]
    Stats {
        #[command(flatten)]
        traces: Traces,
        /// Split each turn's tokens among the tools that it called
        #[arg(long)]
        by_tool: bool,
        /// Show the totals only
        #[arg(long)]
        summary: bool,
    },
    /// Show what each agent cost
    #[command(
        after_help = "Example:\n  convene trace cost trace.ndjson --markdown >> \"$GITHUB_STEP_SUMMARY\""
    )]
    Cost {
        #[command(flatten)]
        traces: Traces,
        /// Write a Markdown table
        #[arg(long, conflicts_with = "format")]
        markdown: bool,
    },
    /// Count the calls to each tool
    #[command(after_help = "Example:\n  convene trace tools trace.ndjson")]
    Tools(Traces),
    /// Count the reads and writes of each file
    #[command(after_help = "Example:\n  convene trace paths trace.ndjson --prefix src/")]
    Paths {
        #[command(flatten)]
        traces: Traces,
        /// Only the paths that start with this
        #[arg(long, default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// Count the events
    #[command(after_help = "Example:\n  convene trace count trace.ndjson")]
    Count(Traces),
    /// Set two runs side by side
    #[command(
        override_usage = "convene trace compare [OPTIONS] <FILE> <FILE>",
        after_help = "Example:\n  convene trace compare green.ndjson red.ndjson"
    )]
    Compare(Traces),
}

pub(super) fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Overview(traces) => traces.print(Traces::overview, |run| {
            (overview::overview_text(run), vec![overview::overview_json(run)])
        }),
        Command::Stats { traces, by_tool: true, .. } => traces.print(Traces::breakdown, by_tool),
        Command::Stats { traces, summary, .. } => traces.print(Traces::overview, |run| {
            (overview::spend_text(run, true, !summary), vec![overview::stats_json(run, !summary)])
        }),
        Command::Cost { traces, markdown } => traces.print(Traces::overview, |run| {
            (overview::cost_text(run, markdown), vec![overview::cost_json(run)])
        }),
        Command::Tools(traces) => traces.print(Traces::overview, |run| {
            listed(&run.tools(), &["tool", ">calls", "by"], |row| {
                vec![row.tool.clone(), grouped(row.count), callers(&row.agents)]
            })
        }),
        Command::Paths { traces, prefix } => traces.print(Traces::breakdown, |run| {
            let mut paths = run.paths();
            paths.retain(|row| row.path.starts_with(&prefix));
            listed(&paths, &["path", ">calls", ">writes", "by"], |row| {
                let [calls, writes] = [row.count, row.writes].map(grouped);
                vec![row.path.clone(), calls, writes, callers(&row.agents)]
            })
        }),
        Command::Count(traces) => traces.print(Traces::overview, |run| {
            let json = json!({"count": run.events(), "skipped_lines": run.skipped().count()});
            (format!("{}\n", run.events()), vec![json])
        }),
        Command::Compare(traces) => {
            let [a, b] = &traces.files.paths()?[..] else {
                return Err(Error::new("compare takes two traces"));
            };
            let shown = compare::compare((a, &traces.breakdown(a)?), (b, &traces.breakdown(b)?));
            let mut printer = Printer::new(traces.format, false);
            printer.show(shown);
            printer.finish().map(|()| Exit::Success)
        }
    }
}

impl Traces {
    fn print<T>(
        &self,
        read: fn(&Self, &Path) -> Result<T>,
        present: impl Fn(&T) -> Shown,
    ) -> Result<Exit> {
        let printer = Printer::new(self.format, false);
        printer.show_each(&self.files.paths()?, |path| Ok(present(&read(self, path)?)))
    }

    fn overview(&self, path: &Path) -> Result<Overview> {
        let mut reader = Reader::open(path)?;
        let mut overview = Overview::read(&mut reader)?;
        if let Some(agent) = self.narrow.agent() {
            overview.narrow(&agent);
        }
        self.warn(&reader, &overview);
        Ok(overview)
    }

    fn breakdown(&self, path: &Path) -> Result<Breakdown> {
        let mut reader = Reader::open(path)?;
        let breakdown = Breakdown::read(&mut reader, self.narrow.agent().as_ref())?;
        self.warn(&reader, breakdown.overview());
        Ok(breakdown)
    }

    fn warn(&self, reader: &Reader, overview: &Overview) {
        warn_skipped(reader.name(), reader.skipped());
        if let Some(joined) = overview.joined_runs() {
            console::warning(&format!("{}: {joined}", reader.name().display()));
        }
        if overview.agents().is_empty() {
            warn_if_unknown_agent(reader.name(), self.narrow.agent().as_ref());
        }
    }
}

fn listed<T: Serialize>(items: &[T], headings: &[&str], cells: fn(&T) -> Vec<String>) -> Shown {
    let mut table = Table::new(headings);
    items.iter().for_each(|item| table.row(cells(item)));
    (table.text(), items.iter().map(|item| json!(item)).collect())
}

fn by_tool(run: &Breakdown) -> Shown {
    let headings = ["tool", ">calls", ">errors", ">result bytes", ">tokens", ">share"];
    listed(&run.tools(), &headings, |row| {
        let mut cells = vec![row.tool.clone().unwrap_or_else(|| "(none)".into())];
        cells.extend([row.calls, row.errors, row.result_bytes, row.tokens].map(grouped));
        cells.push(format!("{:.1}%", row.share * 100.0));
        cells
    })
}

fn callers(agents: &BTreeMap<AgentName, u64>) -> String {
    let caller = |(name, &count): (&AgentName, &u64)| format!("{name} {}", grouped(count));
    agents.iter().map(caller).collect::<Vec<_>>().join(", ")
}
