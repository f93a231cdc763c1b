//! `convene status`.

use std::path::PathBuf;

use convene_trace::{
    TraceWriter,
    event::{Gate, Mode, Outcome, Spend},
    printable,
};
use serde::Serialize;

use crate::{
    cli::{
        console::{self, BOLD},
        exit::Exit,
    },
    config::Format,
    env::Env,
    error::Result,
    lifecycle::RecordedRun,
    report::{self, next},
};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The run's trace
    trace: PathBuf,
    /// Text for people, or one JSON object
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Status<'a> {
    mode: Mode,
    /// `running`, `incomplete`, or the summary's outcome.
    outcome: String,
    alive: bool,
    summary: Option<&'a str>,
    standing: Vec<String>,
    gates: Vec<&'a Gate>,
    totals: Spend,
    next: Vec<String>,
}

pub(super) fn run(args: &Args, env: &Env) -> Result<Exit> {
    let alive = TraceWriter::is_live(&args.trace);
    let run = RecordedRun::load(&args.trace, env)?;
    let summary = run.summary();
    let trace = report::shown_path(&run.path, env);
    let status = Status {
        mode: run.state.start.mode,
        outcome: summary.map_or_else(
            || if alive { "running" } else { "incomplete" }.to_owned(),
            |summary| summary.outcome.to_string(),
        ),
        alive,
        summary: summary.map(|summary| summary.summary.as_str()),
        standing: if run.verdict().is_some() {
            Vec::new()
        } else {
            run.driver.standing(&run.state)
        },
        gates: if summary.is_none_or(|summary| summary.outcome == Outcome::Paused) {
            run.state.open_gates.values().collect()
        } else {
            Vec::new()
        },
        totals: run.state.spend,
        next: if alive {
            run.state.commands_while_alive(&trace)
        } else {
            run.state.commands_after(
                &run.state.start,
                summary.map(|summary| summary.outcome),
                &trace,
            )
        },
    };
    console::print(&match args.format {
        Format::Json => report::json_line(&status)?,
        Format::Text => status.to_text(),
    })?;
    Ok(Exit::Success)
}

impl Status<'_> {
    fn to_text(&self) -> String {
        let process = match (self.alive, self.summary) {
            (true, _) => "a process is writing it",
            (false, Some(_)) => "no process is writing it",
            (false, None) => "its process is gone and left no summary",
        };
        let mut text = format!("{BOLD}{}{BOLD:#} ({}; {process})\n", self.outcome, self.mode);
        for line in self
            .summary
            .into_iter()
            .chain(self.standing.iter().map(String::as_str))
            .flat_map(str::lines)
        {
            text += &format!("  {}\n", printable(line));
        }
        text.extend(self.gates.iter().map(|gate| format!("\n{}", report::show_gate(gate))));
        text + &format!("\n{}\n", report::show_spend(&self.totals)) + &next::show(&self.next)
    }
}
