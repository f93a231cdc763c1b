//! Renders results as text, Markdown, JUnit XML, SARIF, Code Quality and GitHub annotations. It
//! prints nothing.

mod code_quality;
pub(crate) mod findings;
pub(crate) mod github;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod next;
mod sarif;
pub(crate) mod style;
pub(crate) mod suite;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod waiving;

use std::{
    borrow::Cow,
    collections::HashSet,
    path::{Path, PathBuf},
};

use convene_trace::event::{
    CodeFinding, FindingStatus, Gate, Member, Mind, Outcome, SessionStart, Summary, Vote,
};
use serde::Serialize;

use findings::{Entry, Extent, Listing, Review};
pub(crate) use text::{show_gate, show_spend};

use crate::{
    config::ReportKind,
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
    #[serde(skip)]
    has_previous: bool,
    /// The trace's path, quoted for a shell.
    #[serde(skip)]
    trace_argument: Option<String>,
    /// `convene waive` and its trace, as they can be run from the current directory.
    #[serde(skip)]
    waive_command: Option<String>,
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
        let mut report = Self { root, ..Self::of_summary(summary, &state.start) };
        if report.summary.outcome == Outcome::Paused {
            report.gates = state.open_gates.values().cloned().collect();
        }
        if let Some(trace) = &trace {
            let argument = shown_path(trace, env);
            report.next =
                state.commands_after(&state.start, Some(report.summary.outcome), &argument);
            report.waive_command = Some(waiving::command(trace, &report.root, env));
            report.trace_argument = Some(argument);
            report.trace = Some(env.nearby(trace).display().to_string());
        }
        report
    }

    /// The report of a stored trace, for readers who have none of this machine's paths.
    pub(crate) fn of_trace(summary: Summary, start: &SessionStart) -> Self {
        Self { trace_argument: Some("TRACE".to_owned()), ..Self::of_summary(summary, start) }
    }

    fn of_summary(summary: Summary, start: &SessionStart) -> Self {
        let name = start.config_ref_name.clone();
        Self {
            roster: start.roster.clone(),
            config_ref: start.config_ref.clone().map(|commit| ConfigRef { commit, name }),
            has_previous: findings::has_previous(start),
            ..Self::new(summary)
        }
    }

    /// The report of a command that failed before its run began.
    pub(crate) fn of_error(error: &Error, env: &Env) -> Self {
        let cause = env.redactor().redact(&error.to_string()).into_owned();
        Self::new(Summary::new(Outcome::Error, false, cause))
    }

    fn new(summary: Summary) -> Self {
        Self {
            summary,
            trace: None,
            gates: Vec::new(),
            next: Vec::new(),
            config_ref: None,
            root: PathBuf::new(),
            roster: Vec::new(),
            has_previous: false,
            trace_argument: None,
            waive_command: None,
        }
    }

    pub(crate) fn render(&self, kind: ReportKind) -> Result<String> {
        match kind {
            ReportKind::Junit => junit::render(self),
            ReportKind::Markdown => Ok(markdown::render(self)),
            ReportKind::Sarif => json_line(&sarif::log(self)),
            ReportKind::CodeQuality => json_line(&code_quality::issues(self)),
        }
    }

    /// Whether the run concluded, with no answer lost to an error or a budget.
    pub(crate) fn is_complete(&self) -> bool {
        let Summary { outcome, cause, .. } = &self.summary;
        matches!(cause.unwrap_or(*outcome), Outcome::Success | Outcome::Failure)
    }

    /// Every open finding, the blockers first.
    fn open_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let open = self.summary.findings.iter().filter(|found| found.status == FindingStatus::Open);
        open.map(|finding| Entry::new(finding, false, Extent::Short))
    }

    pub(crate) fn listing(&self) -> Listing<'_> {
        let Summary { findings, votes, coverage, base, .. } = &self.summary;
        let (coverage, base, has_previous) = (coverage.as_ref(), base.as_ref(), self.has_previous);
        Listing::new(Review { findings, votes, coverage, base, has_previous }, Extent::Short)
    }

    /// Says what a listing leaves out, and where to find it.
    fn omission(&self, listing: &Listing<'_>) -> Option<String> {
        let counts = listing.omission()?;
        Some(match &self.trace_argument {
            Some(trace) => format!("{counts} To see all: `convene trace findings {trace}`"),
            None => format!("{counts} `--format json` gives all."),
        })
    }

    fn is_check(&self, vote: &Vote) -> bool {
        let mut members = self.roster.iter();
        members.any(|member| member.name == vote.agent && matches!(member.mind, Mind::Check(_)))
    }

    fn findings_of(&self, vote: &Vote) -> impl Iterator<Item = &CodeFinding> + Clone {
        let all = self.summary.findings.iter().flat_map(CodeFinding::claims);
        let agent = vote.agent.clone();
        all.filter(move |finding| finding.agent == agent)
    }

    /// What a participant said. A check's list of its findings gives way to a count of them.
    fn words<'a>(&self, vote: &'a Vote) -> Option<Cow<'a, str>> {
        let Some(message) = vote.message.as_deref() else {
            return vote.is_skipped().then_some("Nothing in the change concerns it.".into());
        };
        let own = self.findings_of(vote);
        if !self.is_check(vote) || own.clone().next().is_none() {
            return Some(message.into());
        }
        let listed: HashSet<_> =
            own.clone().filter_map(|finding| finding.description.lines().next()).collect();
        let is_finding = |line: &str| {
            let mut ends = line.match_indices(": ").map(|(at, _)| line[at + 2..].trim_end());
            ends.any(|end| listed.contains(end))
                || (line.starts_with("and ") && line.ends_with(" more"))
        };
        let rest: Vec<_> = message.lines().filter(|line| !is_finding(line)).collect();
        if rest.len() == message.lines().count() {
            return Some(message.into());
        }
        Some(format!("{}.\n{}", findings::tally(own), rest.join("\n")).trim().to_owned().into())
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

/// Whether a file that begins with `head` is a report of convene's.
pub(crate) fn is_report(head: &str) -> bool {
    let is_junit = head.starts_with("<?xml") && head.contains(r#"<testsuites name="convene"#);
    let title = head.strip_prefix("## ").and_then(|title| title.split_once(' '));
    let is_sarif = head.starts_with(r#"{"$schema""#) && head.contains(r#"{"name":"convene""#);
    let is_code_quality = head == "[]\n" || head.starts_with(r#"[{"check_name":"convene/"#);
    is_junit
        || is_sarif
        || is_code_quality
        || title.is_some_and(|(mark, rest)| !mark.is_ascii() && rest.starts_with("convene"))
}

pub(crate) fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).context("cannot write the result as JSON")? + "\n")
}

/// A path as it can be pasted into a command.
pub(crate) fn shown_path(path: &Path, env: &Env) -> String {
    convene_trace::shell_word(env.nearby(path))
}
