//! The words for votes, findings, coverage and checks, which every view of a run shares.
//!
//! This module is public only for the `convene` binary, and may change in any release.

use crate::event::{CodeFinding, Coverage, Repro, ReproRun, Ruling, RulingResult, Vote};

/// Shown in place of the go of a participant that had nothing to judge.
pub const SKIPPED: &str = "skipped";

/// The heading in a reviewer's prompt above all of its diff. The page finds the diff by it.
pub const WHOLE_DIFF_HEADING: &str = "# Your diff";
/// The same, above one part of a larger diff.
pub const PART_HEADING: &str = "# Your part of the diff";

/// `go`, `no-go`, `no vote` or `skipped`.
pub fn vote(vote: &Vote) -> String {
    match vote.verdict {
        _ if vote.is_skipped() => SKIPPED.to_owned(),
        Some(verdict) => verdict.to_string(),
        None => "no vote".to_owned(),
    }
}

/// `file:line`, also for a check's finding that names no file.
pub fn place(finding: &CodeFinding) -> String {
    if finding.file.as_os_str().is_empty() { "(no file)".to_owned() } else { finding.place() }
}

/// A label, and how the runs at the head and at the base ended.
pub fn repro(repro: &Repro) -> (&'static str, String) {
    let ended = |run: &ReproRun, tree: &str| match run.exit_code {
        Some(0) => format!("passes at the {tree}"),
        Some(code) => format!("fails at the {tree} (exit {code})"),
        None => format!("has no result at the {tree}"),
    };
    let mut runs = ended(&repro.head, "head");
    runs.extend(repro.base.iter().map(|run| format!(", {}", ended(run, "base"))));
    (if repro.is_reproduced() { "reproduced" } else { "repro" }, runs)
}

/// Such as `dismissed by verifier`.
pub fn ruling(ruling: &Ruling) -> String {
    match ruling.result {
        RulingResult::Fixed => "fixed".to_owned(),
        RulingResult::Undecided => format!("left open by {}", ruling.agent),
        result => format!("{result} by {}", ruling.agent),
    }
}

/// Says "sent", since coverage cannot show what a model understood.
pub fn coverage(coverage: &Coverage) -> String {
    match (coverage.covered_lines, coverage.changed_lines) {
        (_, 0) => "no changed line needs a reviewer".to_owned(),
        (covered, changed) => {
            // The rest may have been sent to a reviewer who failed.
            let answered = if covered < changed { " who answered" } else { "" };
            format!(
                "{covered} of {} sent to a reviewer{answered}",
                counted(changed, "changed line")
            )
        }
    }
}

/// A check's command, and how it ended.
pub(crate) fn check_run(command: &str, exit_code: Option<i32>) -> String {
    let end = exit_code.map_or("did not finish".into(), |code| format!("exited {code}"));
    format!("`{command}` {end}")
}

/// A limit's amount, without the floating-point noise in a sum of prices.
pub(crate) fn rounded(amount: f64) -> f64 {
    (amount * 1e4).round() / 1e4
}

/// The first `most` items and a count of the rest, with `separator` between them.
pub fn short_list(items: impl IntoIterator<Item = String>, most: usize, separator: &str) -> String {
    let (mut items, more) = crate::shortened(items, most);
    items.extend(more);
    items.join(separator)
}

/// The start of `text`, with `…` in the place of any rest.
pub fn cut(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `1 line` or `2 lines`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
