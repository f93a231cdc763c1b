//! A run's result, for people and for CI.

mod github;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod next;
pub(crate) mod suite;
pub(crate) mod table;
mod text;

use std::{fs, path::Path};

use convene_trace::event::{Gate, Outcome, Summary};
use serde::Serialize;

pub(crate) use text::{show_gate, show_spend};

use crate::cli::{console, exit::Exit};
use crate::{
    config::{Format, RunOptions},
    engine::State,
    env::Env,
    error::{Context, Error, Result},
};

/// As JSON, the summary's fields and these.
#[derive(Serialize)]
pub(crate) struct Report {
    #[serde(flatten)]
    summary: Summary,
    trace: Option<String>,
    /// What waits for a decision.
    gates: Vec<Gate>,
    /// The commands that go on from here.
    next: Vec<String>,
}

impl Report {
    pub(crate) fn new(summary: Summary, trace: Option<&Path>, state: &State, env: &Env) -> Self {
        let is_paused = summary.outcome == Outcome::Paused;
        Self {
            gates: state.open_gates.values().filter(|_| is_paused).cloned().collect(),
            next: trace
                .map(|trace| {
                    state.commands_after(
                        &state.start,
                        Some(summary.outcome),
                        &shown_path(trace, env),
                    )
                })
                .unwrap_or_default(),
            trace: trace.map(|trace| env.nearby(trace).display().to_string()),
            summary,
        }
    }

    /// Writes every report that was asked for, and prints the result.
    pub(crate) fn publish(mut self, options: &RunOptions, env: &Env) -> Result<Exit> {
        if let Err(error) = self.write_files(options) {
            self.fail(&error);
            // Those that could be written must not stay green.
            let _ = self.write_files(options);
        }
        if let Err(error) = github::publish(&self, env) {
            self.fail(&error);
        }
        if let Err(error) = self.print(options) {
            self.fail(&error);
        }
        Ok(self.exit(options))
    }

    /// A success that could not be reported is none. Any other outcome says more than this error.
    fn fail(&mut self, error: &Error) {
        console::error(error);
        if self.summary.success {
            self.summary.outcome = Outcome::Error;
            self.summary.success = false;
            self.summary.summary = format!(
                "A report could not be written. The run itself succeeded: {}",
                self.summary.summary
            );
        }
    }

    fn print(&self, options: &RunOptions) -> Result<()> {
        let shown = match options.format {
            Format::Text => text::render(self),
            Format::Json => json_line(self)?,
        };
        // Standard output may be taken by the trace.
        if options.output.as_deref() == Some(Path::new("-")) {
            console::note(shown.trim_end());
            return Ok(());
        }
        console::print(&shown)
    }

    fn exit(&self, options: &RunOptions) -> Exit {
        Exit::for_outcome(
            self.summary.cause.unwrap_or(self.summary.outcome),
            options.detailed_exit_codes,
        )
    }

    /// Tries each, whatever became of the others.
    fn write_files(&self, options: &RunOptions) -> Result<()> {
        let junit =
            options.junit.as_deref().map_or(Ok(()), |path| write(path, &junit::render(self)?));
        let markdown = options
            .summary_file
            .as_deref()
            .map_or(Ok(()), |path| write(path, &markdown::render(self)));
        junit.and(markdown)
    }
}

/// Reports an error that came before there was a run.
pub(crate) fn never_started(error: &Error, options: &RunOptions, env: &Env) -> Result<Exit> {
    console::error(error);
    let cause = env.redactor().redact(&error.to_string()).into_owned();
    let report = Report {
        summary: Summary::new(Outcome::Error, false, cause),
        trace: None,
        gates: Vec::new(),
        next: Vec::new(),
    };
    if options.format == Format::Json {
        console::print(&json_line(&report)?)?;
    }
    let written = report.write_files(options).and(github::publish(&report, env));
    written.unwrap_or_else(|error| console::error(&error));
    Ok(report.exit(options))
}

/// Removes an earlier run's reports, which would speak for this run if it were killed.
pub(crate) fn withdraw(options: &RunOptions) {
    let reports = options.junit.iter().chain(&options.summary_file);
    for path in reports.filter(|path| path.is_file() && !is_device(path)) {
        // One that cannot be removed may still be writable, and is an error later if it is not.
        let _ = fs::remove_file(path);
    }
}

/// Such as `/dev/stdout`, which is a link that must be followed.
fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}

pub(crate) fn write(path: &Path, contents: &str) -> Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The change under review could aim a link here at any file.
        if path.is_symlink() && !is_device(path) {
            fs::remove_file(path)?;
        }
        fs::write(path, contents)
    };
    write().context(format_args!("cannot write {}", path.display()))
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).context("cannot write the result as JSON")? + "\n")
}

/// A path as it can be pasted into a command.
pub(crate) fn shown_path(path: &Path, env: &Env) -> String {
    let path = env.nearby(path).display().to_string();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+=:@".contains(c));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
