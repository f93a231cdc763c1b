//! The forge's diff, and the lines in it that a finding's comment can be put on.

use std::path::Path;

use convene_trace::event::CodeFinding;

pub(super) struct FileDiff {
    path: String,
    old_path: String,
    hunks: Vec<Vec<Line>>,
}

struct Line {
    numbers: LineNumbers,
    text: String,
}

/// An added line has no `old` number, and a deleted one no `new`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LineNumbers {
    pub(super) old: Option<u32>,
    pub(super) new: Option<u32>,
}

/// Lines of one hunk, which are either all deleted or all at the head.
#[derive(Debug)]
pub(super) struct Anchor {
    pub(super) path: String,
    pub(super) old_path: String,
    pub(super) first: LineNumbers,
    pub(super) last: LineNumbers,
    /// Whether they are at the head, and are the finding's code, no more and no less.
    pub(super) is_replaceable: bool,
}

impl FileDiff {
    /// `patch` is the hunks of a unified diff. It is empty for a binary or very large file.
    pub(super) fn new(path: String, old_path: String, patch: &str) -> Self {
        let mut hunks: Vec<Vec<Line>> = Vec::new();
        let (mut old, mut new) = (0_u32, 0_u32);
        for row in patch.lines() {
            if let Some(starts) = hunk_starts(row) {
                (old, new) = starts;
                hunks.push(Vec::new());
            } else if let (Some(hunk), Some((sign @ (" " | "+" | "-"), text))) =
                (hunks.last_mut(), row.split_at_checked(1))
            {
                let numbers = LineNumbers {
                    old: (sign != "+").then_some(old),
                    new: (sign != "-").then_some(new),
                };
                old = old.saturating_add(numbers.old.is_some().into());
                new = new.saturating_add(numbers.new.is_some().into());
                hunk.push(Line { numbers, text: text.to_owned() });
            }
        }
        Self { path, old_path, hunks }
    }
}

/// The first old and new line of a hunk that begins `@@ -1,2 +3,4 @@`.
fn hunk_starts(row: &str) -> Option<(u32, u32)> {
    let (old, new) = row.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    start(old).zip(start(new))
}

/// Where the diff shows a finding. Its line numbers are the forge's only if the head itself was
/// reviewed, and not a merge or a changed working tree. Otherwise its code is looked for.
pub(super) fn anchor(diff: &[FileDiff], finding: &CodeFinding, is_of_head: bool) -> Option<Anchor> {
    let first = finding.line?;
    let range = first..=finding.end_line.unwrap_or(first);
    let file = diff.iter().find(|file| Path::new(&file.path) == finding.file).or_else(|| {
        diff.iter().find(|file| finding.deleted && Path::new(&file.old_path) == finding.file)
    })?;
    let number = |line: &Line| if finding.deleted { line.numbers.old } else { line.numbers.new };
    let sides: Vec<Vec<&Line>> = (file.hunks.iter())
        .map(|hunk| hunk.iter().filter(|line| number(line).is_some()).collect())
        .collect();
    let code: Vec<_> = finding.code.lines().map(str::trim_end).collect();
    let is_code =
        |lines: &[&Line]| lines.iter().map(|line| line.text.trim_end()).eq(code.iter().copied());

    let mut lines: Vec<&Line> = if is_of_head && !finding.deleted {
        let is_named = |line: &&Line| number(line).is_some_and(|number| range.contains(&number));
        let mut named =
            sides.iter().map(|side| Vec::from_iter(side.iter().copied().filter(is_named)));
        named.find(|lines| !lines.is_empty())?
    } else {
        let runs = sides.iter().flat_map(|side| side.windows(code.len().max(1)));
        let distance = |run: &&[&Line]| Some(number(run.first()?)?.abs_diff(first));
        runs.filter(|run| is_code(run)).min_by_key(distance)?.to_vec()
    };
    // GitHub takes the base's numbers only for lines that were deleted.
    lines.retain(|line| !finding.deleted || line.numbers.new.is_none());
    Some(Anchor {
        path: file.path.clone(),
        old_path: file.old_path.clone(),
        first: lines.first()?.numbers,
        last: lines.last()?.numbers,
        is_replaceable: !finding.deleted && is_code(&lines),
    })
}

#[cfg(test)]
mod tests {
    use convene_trace::event::Severity;

    use super::*;

    const PATCH: &str = "@@ -1,3 +1,3 @@ fn a +9\n a\r\n-b\r\n+B\r\n c\r\n@@ -20 +20,2 @@\n-z\n\\ No newline at end of file\n+a\n+é\n";

    fn placed(code: &str, line: u32, deleted: bool, is_of_head: bool) -> String {
        let diff = [FileDiff::new("new.rs".into(), "old.rs".into(), PATCH)];
        let file = if deleted { "old.rs" } else { "new.rs" };
        let mut finding =
            CodeFinding::new("1".into(), "a".into(), file.into(), Severity::High, "".into());
        (finding.code, finding.deleted) = (code.into(), deleted);
        (finding.line, finding.end_line) =
            (Some(line), Some(line + code.matches('\n').count() as u32));
        let show = |LineNumbers { old, new }| format!("{}/{}", old.unwrap_or(0), new.unwrap_or(0));
        anchor(&diff, &finding, is_of_head).map_or("outside".into(), |at| {
            format!("{} {} {}", show(at.first), show(at.last), at.is_replaceable)
        })
    }

    #[test]
    fn the_heads_numbers_are_cut_to_one_hunk() {
        assert_eq!(placed("a\nB", 1, false, true), "1/1 0/2 true");
        assert_eq!(placed("c\nd", 3, false, true), "3/3 3/3 false");
        assert_eq!(placed("é", 21, false, true), "0/21 0/21 true");
        assert_eq!(placed("[REDACTED:key]", 2, false, true), "0/2 0/2 false");
        assert_eq!(placed("a", 10, false, true), "outside");
    }

    #[test]
    fn other_numbers_only_choose_among_equal_code() {
        assert_eq!(placed("a", 25, false, false), "0/20 0/20 true");
        assert_eq!(placed("a", 4, false, false), "1/1 1/1 true");
        assert_eq!(placed("q", 2, false, false), "outside");
        assert_eq!(placed("", 2, false, false), "outside");
        assert_eq!(placed("a\nb", 7, true, true), "2/0 2/0 false");
    }
}
