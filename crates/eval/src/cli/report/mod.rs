//! A run's result, for people and for CI.

mod github;
mod junit;
mod markdown;
pub(super) mod next;
mod text;

use std::path::Path;

use convene_trace::{
    Redactor,
    event::{Gate, Outcome, Summary},
};
use serde::Serialize;

pub(super) use text::{show_gate, show_spend};

use super::{console, exit::Exit};
use crate::{
    agent::State,
    config::{Env, Format, RunOptions},
    error::{Context, Error, Result},
};

/// As JSON, the summary's fields and these.
#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    summary: Summary,
    trace: Option<String>,
    /// What waits for a decision.
    gates: Vec<Gate>,
    /// The commands that go on from here.
    next: Vec<String>,
}

impl Report {
    pub(super) fn new(summary: Summary, trace: Option<&Path>, state: &State, env: &Env) -> Self {
        let is_paused = summary.outcome == Outcome::Paused;
        Self {
            gates: state.open_gates.values().filter(|_| is_paused).cloned().collect(),
            next: trace
                .map(|trace| next::after(Some(&summary), &shown_path(trace, env), state))
                .unwrap_or_default(),
            trace: trace
                .map(|trace| trace.strip_prefix(&env.cwd).unwrap_or(trace).display().to_string()),
            summary,
        }
    }

    /// Prints the result and writes every report that was asked for.
    pub(super) fn publish(&self, options: &RunOptions, env: &Env) -> Result<Exit> {
        let shown = match options.format {
            Format::Text => text::render(self),
            Format::Json => json_line(self)?,
        };
        // Standard output may be taken by the trace.
        let printed = match &options.output {
            Some(output) if output.as_os_str() == "-" => {
                console::note(shown.trim_end());
                Ok(())
            }
            _ => console::print(&shown),
        };
        let exit = self.exit(options);
        match self.write_files(options, env).and(printed) {
            Ok(()) => Ok(exit),
            Err(error) => {
                console::error(&error);
                Ok(if exit == Exit::Success {
                    Exit::for_outcome(Outcome::Error, options.detailed_exit_codes)
                } else {
                    exit
                })
            }
        }
    }

    fn exit(&self, options: &RunOptions) -> Exit {
        Exit::for_outcome(
            self.summary.cause.unwrap_or(self.summary.outcome),
            options.detailed_exit_codes,
        )
    }

    /// Tries each, whatever became of the others.
    fn write_files(&self, options: &RunOptions, env: &Env) -> Result<()> {
        let junit =
            options.junit.as_deref().map_or(Ok(()), |path| write(path, &junit::render(self)?));
        let markdown = options
            .summary_file
            .as_deref()
            .map_or(Ok(()), |path| write(path, &markdown::render(self)));
        github::publish(self, env).and(junit).and(markdown)
    }
}

/// Reports an error that came before there was a run.
pub(super) fn never_started(error: &Error, options: &RunOptions, env: &Env) -> Result<Exit> {
    console::error(error);
    let cause = Redactor::new(env.text_variables()).redact(&error.to_string()).into_owned();
    let report = Report {
        summary: Summary::new(Outcome::Error, false, cause),
        trace: None,
        gates: Vec::new(),
        next: Vec::new(),
    };
    if options.format == Format::Json {
        console::print(&json_line(&report)?)?;
    }
    report.write_files(options, env).unwrap_or_else(|error| console::error(&error));
    Ok(report.exit(options))
}

fn write(path: &Path, contents: &str) -> Result<()> {
    let written = path
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, contents));
    written.context(format_args!("cannot write {}", path.display()))
}

pub(super) fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).context("cannot write the result as JSON")? + "\n")
}

/// A path as it can be pasted into a command.
pub(super) fn shown_path(path: &Path, env: &Env) -> String {
    let path = path.strip_prefix(&env.cwd).unwrap_or(path).display().to_string();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+=:@".contains(c));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
