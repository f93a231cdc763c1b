//! Renders results as text, Markdown, JUnit XML and GitHub annotations. It prints nothing.

pub(crate) mod github;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod next;
pub(crate) mod style;
pub(crate) mod suite;
pub(crate) mod table;
pub(crate) mod text;

use std::path::{Path, PathBuf};

use convene_trace::event::{Gate, Member, Outcome, Summary};
use serde::Serialize;

pub(crate) use text::{show_gate, show_spend};

use crate::{
    env::Env,
    error::{Context, Error, Result},
    lifecycle::Finished,
};

/// A run's result. As JSON it has the summary's fields, `trace`, `gates` and `next`.
#[derive(Serialize)]
pub(crate) struct Report {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    trace: Option<String>,
    /// The gates that wait for a decision.
    gates: Vec<Gate>,
    /// The commands that continue the run.
    next: Vec<String>,
    /// What `--config-ref` came to.
    #[serde(skip_serializing_if = "Option::is_none")]
    config_ref: Option<ConfigRef>,
    /// The repository and the agents, to resolve the paths that a vote names.
    #[serde(skip)]
    root: PathBuf,
    #[serde(skip)]
    roster: Vec<Member>,
}

/// The revision that the session and the profiles were read from.
#[derive(Serialize)]
struct ConfigRef {
    commit: String,
    name: Option<String>,
}

impl std::fmt::Display for ConfigRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:.12}", self.name.as_deref().unwrap_or("commit"), self.commit)
    }
}

impl Report {
    pub(crate) fn of_run(Finished { summary, state, trace, root }: Finished, env: &Env) -> Self {
        let mut report = Self { root, roster: state.start.roster.clone(), ..Self::new(summary) };
        let name = state.start.config_ref_name.clone();
        report.config_ref = state.start.config_ref.clone().map(|commit| ConfigRef { commit, name });
        if report.summary.outcome == Outcome::Paused {
            report.gates = state.open_gates.values().cloned().collect();
        }
        if let Some(trace) = &trace {
            report.next = state.commands_after(
                &state.start,
                Some(report.summary.outcome),
                &shown_path(trace, env),
            );
            report.trace = Some(env.nearby(trace).display().to_string());
        }
        report
    }

    /// The report of a command that failed before its run began.
    pub(crate) fn of_error(error: &Error, env: &Env) -> Self {
        let cause = env.redactor().redact(&error.to_string()).into_owned();
        Self::new(Summary::new(Outcome::Error, false, cause))
    }

    fn new(summary: Summary) -> Self {
        let (trace, gates, next, config_ref, root, roster) = Default::default();
        Self { summary, trace, gates, next, config_ref, root, roster }
    }

    /// Turns a success that could not be reported into an error. Other outcomes stay as they are.
    pub(crate) fn mark_unreported(&mut self) {
        let summary = &mut self.summary;
        if summary.success {
            (summary.outcome, summary.success) = (Outcome::Error, false);
            summary
                .summary
                .insert_str(0, "A report could not be written. The run itself succeeded: ");
        }
    }
}

/// Whether a file that begins with `head` is a JUnit or Markdown report of convene's.
pub(crate) fn is_report(head: &str) -> bool {
    let is_junit = head.starts_with("<?xml") && head.contains(r#"<testsuites name="convene"#);
    let title = head.strip_prefix("## ").and_then(|title| title.split_once(' '));
    is_junit || title.is_some_and(|(mark, rest)| !mark.is_ascii() && rest.starts_with("convene"))
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).context("cannot write the result as JSON")? + "\n")
}

/// A path as it can be pasted into a command.
pub(crate) fn shown_path(path: &Path, env: &Env) -> String {
    let path = env.nearby(path).display().to_string();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+=:@".contains(c));
    if is_plain { path } else { crate::text::shell_quote(&path) }
}
