//! Regular expressions, for the files that are programs or prose and have no parser.

use regex::Regex;

use super::scan::LineCounter;

/// A `&'static Regex` that is compiled when it is first used. Its classes, such as `\w`, are ASCII,
/// which compiles many times faster.
macro_rules! pattern {
    ($pattern:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::checks::pattern::compile($pattern));
        &*PATTERN
    }};
}
pub(super) use pattern;

#[allow(clippy::expect_used, reason = "every pattern is a literal, and a test uses it")]
pub(super) fn compile(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&ascii).expect("a valid pattern")
}

/// The groups of each match, and the line of its last group.
pub(super) fn captures<'a, const GROUPS: usize>(
    pattern: &'static Regex,
    text: &'a str,
) -> impl Iterator<Item = ([&'a str; GROUPS], usize)> {
    let mut lines = LineCounter::new(text);
    pattern.captures_iter(text).map(move |found| {
        let groups = std::array::from_fn(|index| found.get(index + 1).map_or("", |it| it.as_str()));
        (groups, lines.line_at(found.get(GROUPS).map_or(0, |last| last.start())))
    })
}
