//! The flags that also apply to a resumed run: budgets and reports.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use clap::ValueHint;
use convene_trace::event::{Budgets, Mode};

use super::flag::{ALL, Dollars, Flag, Millis, Sourced, Value, choose, flags};
use crate::env::{Env, absolute};

flags! {
    #[heading = "Budgets"]
    pub(crate) struct BudgetFlags {
        /// Model calls for each agent, or for each task where there are tasks; 0 for no limit
        /// [default: 20]
        #[arg(value_name = "N")]
        max_turns: u32, in ALL;
        /// Messages on the bus, for the whole run
        #[arg(value_name = "N")]
        max_messages: u64, in ALL;
        /// Tokens in and out, for the whole run
        #[arg(value_name = "N")]
        max_tokens: u64, in ALL;
        /// US dollars, for the whole run
        #[arg(value_name = "USD")]
        max_cost: Dollars, in ALL;
        /// Running time, such as 90s or 2h; 0 for no limit [default: 30m; 8h for a loop]
        #[arg(value_name = "TIME")]
        timeout: Millis, in ALL;
        /// Cycles of a loop; 0 for no limit [default: 20]
        #[arg(value_name = "N")]
        max_cycles: u32, in &[Mode::Loop];
    }
}

impl BudgetFlags {
    /// `budgets`, with each limit that is given here in place of its own.
    pub(crate) fn over(&self, mut budgets: Budgets) -> Budgets {
        if let Some(turns) = self.max_turns.copied() {
            budgets.max_turns = (turns > 0).then_some(turns);
        }
        if let Some(cycles) = self.max_cycles.copied() {
            budgets.max_cycles = (cycles > 0).then_some(cycles);
        }
        if let Some(Millis(timeout)) = self.timeout.copied() {
            budgets.timeout_ms = (timeout > 0).then_some(timeout);
        }
        budgets.max_messages = self.max_messages.copied().or(budgets.max_messages);
        budgets.max_tokens = self.max_tokens.copied().or(budgets.max_tokens);
        budgets.max_cost_usd = self.max_cost.get().map(|cost| cost.0).or(budgets.max_cost_usd);
        budgets
    }

    pub(super) fn over_defaults(&self, mode: Mode) -> Budgets {
        let looping = mode == Mode::Loop;
        let mut defaults = Budgets::default();
        defaults.max_turns = Some(20);
        defaults.max_cycles = looping.then_some(20);
        defaults.timeout_ms = Some(Millis::minutes(if looping { 8 * 60 } else { 30 }).0);
        self.over(defaults)
    }
}

flags! {
    #[heading = "Result"]
    pub(crate) struct ReportFlags {
        /// Print the result as `text` or `json` [default: text]
        #[arg(value_name = "FORMAT")]
        format: Format, in ALL;
        /// Also write the result as JUnit XML
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        junit: PathBuf, in ALL;
        /// Also write the result as Markdown
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        summary_file: PathBuf, in ALL;
        /// Also write the open findings as SARIF, for code scanning
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        sarif: PathBuf, in ALL;
        /// Also write the open findings as a Code Quality report, for GitLab
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        code_quality: PathBuf, in ALL;
        /// Exit 1 only for a concluded failure, 4 for a spent budget and 5 for the rest
        #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true")]
        detailed_exit_codes: bool, in ALL;
        /// Count cost with this price table
        #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
        prices: PathBuf, in ALL;
        /// Serve a live page of the run, on this machine only
        #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true")]
        dashboard: bool, in ALL;
    }
}

impl ReportFlags {
    /// What these flags ask for, when a command line gave them.
    pub(crate) fn options(self, env: &Env) -> RunOptions {
        self.options_with(|given| absolute(&given.value, &env.cwd, env))
    }

    pub(super) fn options_with(
        &self,
        resolve: impl Fn(&Sourced<PathBuf>) -> PathBuf,
    ) -> RunOptions {
        let path = |flag: &Flag<PathBuf>| flag.given().map(&resolve);
        let reports = [
            (ReportKind::Junit, &self.junit),
            (ReportKind::Markdown, &self.summary_file),
            (ReportKind::Sarif, &self.sarif),
            (ReportKind::CodeQuality, &self.code_quality),
        ];
        RunOptions {
            format: self.format.copied().unwrap_or_default(),
            reports: reports
                .into_iter()
                .filter_map(|(kind, flag)| Some((kind, path(flag)?)))
                .collect(),
            detailed_exit_codes: self.detailed_exit_codes.copied().unwrap_or_default(),
            prices: path(&self.prices),
            dashboard: self.dashboard.copied().unwrap_or_default(),
            ..RunOptions::default()
        }
    }
}

/// The format of a report file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReportKind {
    Junit,
    Markdown,
    Sarif,
    CodeQuality,
}

/// What this process does around a run; no part of its trace. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunOptions {
    /// `-` is standard output.
    pub(crate) output: Option<PathBuf>,
    pub(crate) format: Format,
    pub(crate) reports: Vec<(ReportKind, PathBuf)>,
    pub(crate) detailed_exit_codes: bool,
    pub(crate) prices: Option<PathBuf>,
    pub(crate) reuse: Vec<PathBuf>,
    /// It is among `reuse` too.
    pub(crate) previous: Option<PathBuf>,
    pub(crate) dashboard: bool,
}

impl RunOptions {
    /// Whether a file is one that the run writes or a trace that it reuses, and so not under review.
    pub(crate) fn is_own_file(&self, path: &Path) -> bool {
        let is_trace = path.extension().is_some_and(|end| end == "ndjson");
        self.output_files().any(|output| output == path)
            || self
                .reuse
                .iter()
                .any(|reused| reused == path || (is_trace && path.starts_with(reused)))
    }

    /// Whether the trace goes to standard output.
    pub(crate) fn streams_trace(&self) -> bool {
        self.output.as_deref() == Some(Path::new("-"))
    }

    pub(crate) fn trace_file(&self) -> Option<&Path> {
        if self.streams_trace() { None } else { self.output.as_deref() }
    }

    pub(crate) fn report_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.reports.iter().map(|(_, path)| path)
    }

    /// Every file that the run writes: its trace and its reports.
    pub(crate) fn output_files(&self) -> impl Iterator<Item = &PathBuf> {
        let trace = if self.streams_trace() { None } else { self.output.as_ref() };
        trace.into_iter().chain(self.report_files())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Json => "json",
        })
    }
}

impl Value for Format {
    fn parse(text: &str) -> Result<Self, String> {
        choose(text, &[Self::Text, Self::Json])
    }
}
