//! How much of each text a listing holds.

use convene_trace::{explain::wording::cut, printable, shortened};

// The limits of a short listing.
const PROSE_LINES: usize = 25;
const PROSE_CHARS: usize = 4_000;
const CODE_LINES: usize = 8;
const CODE_WIDTH: usize = 200;

/// How much a listing holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// Little enough for a log, whatever was found.
    Short,
    Whole,
}

impl Extent {
    pub(super) fn most(self, when_short: usize) -> usize {
        if self == Self::Short { when_short } else { usize::MAX }
    }

    pub(crate) fn prose(self, text: &str) -> String {
        let text = cut(&printable(text.trim()), self.most(PROSE_CHARS));
        first_lines(text.lines().map(str::to_owned), self.most(PROSE_LINES))
    }

    /// One line of code or of a command's output.
    pub(super) fn line(self, line: &str) -> String {
        cut(line, self.most(CODE_WIDTH))
    }

    /// Without the indentation that all its lines share, and numbered from `first`.
    pub(super) fn code(self, code: &str, first: Option<u32>) -> String {
        let code = printable(code.trim_end());
        let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let filled = code.lines().filter(|line| !line.trim().is_empty());
        let indent = filled.map(indent_of).min().unwrap_or_default();
        let number = |at: usize| first.map(|first| format!("{} ", u64::from(first) + at as u64));
        let width = number(code.lines().count().saturating_sub(1)).map_or(0, |last| last.len());
        let lines = code.lines().enumerate().map(|(at, line)| {
            let line = self.line(line.get(indent..).unwrap_or_default());
            format!("{:>width$}│ {line}", number(at).unwrap_or_default()).trim_end().to_owned()
        });
        first_lines(lines, self.most(CODE_LINES))
    }
}

fn first_lines(lines: impl Iterator<Item = String>, most: usize) -> String {
    let (mut lines, more) = shortened(lines, most);
    lines.extend(more.map(|more| format!("… {more}")));
    lines.join("\n")
}
