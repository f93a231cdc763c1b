//! What a check reports.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// Surely wrong: it blocks the release.
    Error,
    Warning,
}

impl Level {
    pub(super) fn error_if(is_surely_wrong: bool) -> Self {
        if is_surely_wrong { Self::Error } else { Self::Warning }
    }
}

/// A finding's id, and so a waiver of it, hashes its file, its rule, and the first that it has of
/// identity, snippet, line and message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Finding {
    pub(super) level: Level,
    /// From the repository's root.
    pub(super) file: String,
    pub(super) line: Option<usize>,
    pub(super) rule: &'static str,
    pub(super) message: String,
    /// What tells this finding from a later one on the same line.
    pub(super) identity: Option<String>,
    /// What is shown in place of the line.
    pub(super) snippet: Option<String>,
    pub(super) fix: Option<String>,
}

impl Finding {
    pub(super) fn new(level: Level, rule: &'static str, file: &str, message: impl Display) -> Self {
        let (file, message) = (file.to_owned(), message.to_string());
        Self { level, file, line: None, rule, message, identity: None, snippet: None, fix: None }
    }

    pub(super) fn line(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }

    pub(super) fn identity(self, identity: impl Display) -> Self {
        Self { identity: Some(identity.to_string()), ..self }
    }

    pub(super) fn snippet(self, snippet: impl Display) -> Self {
        Self { snippet: Some(snippet.to_string()), ..self }
    }

    pub(super) fn fix(self, fix: impl Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }
}

#[derive(Debug)]
pub(crate) struct Report {
    /// One line on what was judged, or on why nothing was.
    pub(crate) summary: String,
    pub(crate) is_applicable: bool,
    pub(super) findings: Vec<Finding>,
}

impl Report {
    pub(super) fn new(summary: impl Display, mut findings: Vec<Finding>) -> Self {
        findings.sort();
        findings.dedup();
        Self { summary: summary.to_string(), is_applicable: true, findings }
    }

    pub(super) fn not_applicable(reason: impl Display) -> Self {
        Self { is_applicable: false, ..Self::new(reason, Vec::new()) }
    }

    pub(crate) fn has_blocker(&self) -> bool {
        self.findings.iter().any(|finding| finding.level == Level::Error)
    }
}

/// The first few of `items`, for a summary.
pub(super) fn listed(items: Vec<String>) -> String {
    convene_trace::explain::wording::short_list(items, 5, ", ")
}
