//! Finds the diff in a reviewer's prompt, which is the only place where a trace holds it.

use crate::explain::wording::{PART_HEADING, WHOLE_DIFF_HEADING};

/// A prompt, cut around its diff.
pub(super) struct SentDiff<'a> {
    pub(super) before: &'a str,
    /// Each file's title, and its numbered lines.
    pub(super) files: Vec<(&'a str, &'a str)>,
    pub(super) after: &'a str,
}

const NEXT_FILE: &str = "\n\n## ";

impl<'a> SentDiff<'a> {
    /// The last heading counts. The task comes before it, and no line of a diff or of a message
    /// can look like one, since each has a prefix.
    pub(super) fn find(prompt: &'a str) -> Option<Self> {
        let last = |heading: &str| {
            let mut places = prompt.rmatch_indices(heading).map(|(at, _)| at);
            places.find(|at| *at == 0 || prompt[..*at].ends_with('\n'))
        };
        let heading = last(PART_HEADING).max(last(WHOLE_DIFF_HEADING))?;
        let (before, rest) = prompt.split_at(heading + prompt[heading..].find(NEXT_FILE)?);
        // A diff has an empty line only between two files.
        let mut empty_lines = rest.match_indices("\n\n").map(|(at, _)| at);
        let end = empty_lines.find(|at| !rest[*at..].starts_with(NEXT_FILE));
        let (diff, after) = rest.split_at(end.unwrap_or(rest.len()));
        let files = diff.split(NEXT_FILE).skip(1);
        let files = files.map(|file| file.split_once('\n').unwrap_or((file, ""))).collect();
        Some(Self { before, files, after: after.trim_start() })
    }
}
