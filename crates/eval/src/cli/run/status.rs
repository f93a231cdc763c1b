//! `convene status`.

use std::path::PathBuf;

use convene_trace::{
    TraceWriter,
    event::{Gate, Mode, Outcome, Spend},
    explain::Ending,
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
    let (state, summary) = (&run.state, run.summary());
    let outcome = summary.map(|summary| summary.outcome);
    let trace = report::shown_path(&run.path, env);
    let status = Status {
        mode: state.start.mode,
        outcome: match outcome {
            None if alive => "running".to_owned(),
            outcome => Ending::from(outcome).to_string(),
        },
        alive,
        summary: summary.map(|summary| summary.summary.as_str()),
        standing: if run.verdict().is_some() { Vec::new() } else { run.driver.standing(state) },
        gates: match outcome {
            None | Some(Outcome::Paused) => state.open_gates.values().collect(),
            Some(_) => Vec::new(),
        },
        totals: state.spend,
        next: if alive {
            state.commands_while_alive(&trace)
        } else {
            state.commands_after(&state.start, outcome, &trace)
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
        let texts = self.summary.into_iter().chain(self.standing.iter().map(String::as_str));
        for line in texts.flat_map(str::lines) {
            text += &format!("  {}\n", printable(line));
        }
        text.extend(self.gates.iter().map(|gate| format!("\n{}", report::show_gate(gate))));
        text + &format!("\n{}\n", report::show_spend(&self.totals)) + &next::show(&self.next)
    }
}
