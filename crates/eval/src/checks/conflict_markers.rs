//! The markers of an unfinished merge. A row of `=` alone is not one: it underlines headings.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{
    finding::{Finding, Level, Report},
    repo::Repo,
    scan::{LineCounter, Source, scan},
};
use crate::error::Result;

pub(super) const RULE: &str = "conflict-marker";

static MARKERS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["<<<<<<<", ">>>>>>>"].map(Finder::new));

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let findings = scan(repo, &repo.files_under_review()?, |source| Ok(search(source)))?;
    Ok(Report::new(format_args!("Searched {} for conflict markers.", repo.scope()), findings))
}

pub(super) fn search(source: &Source) -> Vec<Finding> {
    let text = source.text.as_bytes();
    let is_marker = |&start: &usize| {
        (start == 0 || text[start - 1] == b'\n')
            && text.get(start + 7).is_none_or(u8::is_ascii_whitespace)
    };
    let mut lines = LineCounter::new(source.text);
    let starts = MARKERS.iter().flat_map(|marker| marker.find_iter(text)).filter(is_marker);
    starts
        .map(|start| {
            Finding::new(Level::Error, RULE, source.path, "a conflict marker")
                .line(lines.line_at(start))
                .fix("Finish the merge.")
        })
        .collect()
}
