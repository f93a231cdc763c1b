//! Finds the code that a finding quotes, and gives the finding its id.

use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use convene_trace::{
    Redactor,
    event::{CodeFinding, FindingId, Location},
};
use regex::Regex;

use super::{
    Change,
    diff::{Text, as_text, lines, visible},
    short_hash,
};
use crate::git::{
    Git,
    changes::{self, Contents},
};

/// Of longer code, such as a minified line, a finding keeps only this much of its quote.
const MOST_CODE_BYTES: usize = 2_000;
const MOST_MATCHES: usize = 1_000;

/// The line number and the sign that a diff or Read puts before a line, which models copy.
static MARGIN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t]*(\d+(\t|: | [ +])|[+-])").ok());

/// The files that a finding may point at: tracked ones, and untracked ones that are not ignored.
pub(crate) struct CodeIndex {
    git: Git,
    redactor: Arc<Redactor>,
    /// Absent in a session that does not review a change.
    pub(crate) change: Option<Change>,
    visible: OnceCell<BTreeSet<PathBuf>>,
}

/// Lines that were found.
pub(crate) struct Code {
    pub(crate) line: u32,
    pub(crate) end_line: u32,
    pub(crate) is_deleted: bool,
    /// Without secrets. A key's line could not be recognised later, apart from its header.
    pub(crate) text: String,
    /// As it is in the file, so that another secret in the same place has another id.
    raw: String,
}

/// An id that does not depend on line numbers, spacing or wording.
pub(crate) fn finding_id(file: &Path, code: &str, rule: Option<&str>) -> FindingId {
    short_hash([&*file.to_string_lossy(), &squeeze(code), rule.unwrap_or_default()]).into()
}

impl Code {
    /// The lines `range`, counted from 0.
    fn of(raw: &[&str], shown: &[&str], range: Range<usize>) -> Option<Self> {
        let join = |lines: &[&str]| Some(cut(lines.get(range.clone())?.concat().trim_end()));
        let (line, end_line) = (range.start as u32 + 1, range.end as u32);
        let code = Self { line, end_line, is_deleted: false, text: join(shown)?, raw: join(raw)? };
        (!range.is_empty()).then_some(code)
    }

    pub(crate) fn id(&self, file: &Path, rule: Option<&str>) -> FindingId {
        finding_id(file, &self.raw, rule)
    }

    /// Puts this place into a finding.
    pub(crate) fn apply_to(self, finding: &mut CodeFinding) {
        finding.id = self.id(&finding.file, finding.rule.as_deref());
        (finding.line, finding.end_line) = (Some(self.line), Some(self.end_line));
        (finding.deleted, finding.code) = (self.is_deleted, self.text);
    }
}

impl CodeIndex {
    pub(crate) fn new(git: Git, redactor: Arc<Redactor>, change: Option<Change>) -> Self {
        Self { git, redactor, change, visible: OnceCell::new() }
    }

    pub(crate) fn has_file(&self, path: &Path) -> bool {
        self.change.as_ref().is_some_and(|change| change.diff_of(path).is_some())
            || self.visible.get_or_init(|| changes::visible_files(&self.git)).contains(path)
    }

    /// Where `quote` is, at the head or among the deleted lines. If it occurs more than once, the
    /// line that its author named wins, and then a changed line.
    pub(crate) fn find(&self, path: &Path, quote: &str, near: Option<u32>) -> Option<Code> {
        let bare = MARGIN.as_ref().map(|margin| margin.replace_all(quote, ""));
        let mut found = self.occurrences(path, quote);
        if let (true, Some(bare)) = (found.is_empty(), bare) {
            found = self.occurrences(path, &bare);
        }
        let rank = |(code, is_changed): &(Code, bool)| {
            let is_named = near.is_some_and(|near| (code.line..=code.end_line).contains(&near));
            let distance = code.line.abs_diff(near.unwrap_or_default());
            Reverse((
                is_named && !code.is_deleted,
                *is_changed,
                !code.is_deleted,
                Reverse(distance),
            ))
        };
        found.into_iter().min_by_key(rank).map(|(code, _)| code)
    }

    /// The lines that a check names by number, counted from 1.
    pub(crate) fn lines_at(&self, path: &Path, ranges: &[(u32, u32)]) -> Vec<Option<Code>> {
        self.with_head(path, |head| {
            let (raw, shown) = (lines(&head.raw), lines(head.shown()));
            let code_at = |&(line, end_line): &(u32, u32)| {
                let end = (end_line.max(line) as usize).min(raw.len());
                Code::of(&raw, &shown, (line as usize).checked_sub(1)?..end)
            };
            ranges.iter().map(code_at).collect()
        })
    }

    /// Whether the change still has a finding's file, or has its code in another file.
    pub(crate) fn is_in_change(&self, finding: &CodeFinding) -> bool {
        self.change.iter().flat_map(|change| &change.files).any(|diff| {
            let is_same_file =
                diff.file.from.iter().chain([&diff.file.path]).any(|name| *name == finding.file);
            (is_same_file && !diff.new.raw.is_empty())
                || !search(&diff.new, &finding.code).is_empty()
        })
    }

    /// The changed lines of the head at which a finding's code stands. They all have its id.
    pub(crate) fn changed_lines_with(&self, finding: &CodeFinding) -> impl Iterator<Item = u32> {
        let found = self.occurrences(&finding.file, &finding.code).into_iter();
        found.filter_map(|(code, is_changed)| {
            (is_changed && !code.is_deleted && code.id(&finding.file, None) == finding.id)
                .then_some(code.line)
        })
    }

    /// Numbered lines around a line of the head, as a model may see them.
    pub(crate) fn excerpt(&self, path: &Path, line: u32, radius: usize) -> String {
        self.with_head(path, |head| {
            let numbered = (1..).zip(lines(head.shown()));
            let near =
                numbered.skip((line as usize).saturating_sub(radius + 1)).take(2 * radius + 1);
            near.map(|(number, line)| format!("{number}  {}\n", cut(&visible(line)))).collect()
        })
    }

    pub(crate) fn file_hash(&self, path: &Path) -> String {
        self.with_head(path, |head| short_hash([&head.raw]))
    }

    /// Where an earlier finding's code is now, if it is still there unchanged.
    pub(crate) fn relocate(&self, finding: &CodeFinding) -> Location {
        let CodeFinding { id, file, code, rule, .. } = finding;
        if let Some(hash) = &finding.file_hash {
            return Location::new(id.clone(), *hash != self.file_hash(file));
        }
        let is_same = |found: &Code| {
            found.is_deleted == finding.deleted && found.id(file, rule.as_deref()) == *id
        };
        let found =
            self.occurrences(file, code).into_iter().map(|(found, _)| found).filter(is_same);
        let found = found.min_by_key(|found| found.line.abs_diff(finding.line.unwrap_or_default()));
        let mut location = Location::new(id.clone(), found.is_none());
        (location.line, location.end_line) = found.map(|code| (code.line, code.end_line)).unzip();
        location
    }

    /// Each with whether the change touches it.
    fn occurrences(&self, path: &Path, quote: &str) -> Vec<(Code, bool)> {
        let diff = self.change.as_ref().and_then(|change| change.diff_of(path));
        let (removed, added): (Vec<_>, Vec<_>) =
            diff.iter().flat_map(|diff| diff.changes()).unzip();
        let on_side = |text: &Text, changed: &[Range<usize>], is_deleted| {
            let (raw, shown) = (lines(&text.raw), lines(text.shown()));
            let found = search(text, quote).into_iter().filter_map(|range| {
                let is_changed = changed
                    .iter()
                    .any(|lines| lines.start.max(range.start) < lines.end.min(range.end));
                let is_long = raw.get(range.clone())?.iter().map(|line| line.len()).sum::<usize>()
                    > MOST_CODE_BYTES;
                let mut code = Code { is_deleted, ..Code::of(&raw, &shown, range)? };
                if is_long {
                    (code.text, code.raw) = (cut(quote), cut(quote));
                }
                Some((code, is_changed))
            });
            found.filter(|(_, is_changed)| *is_changed || !is_deleted).collect::<Vec<_>>()
        };
        let mut found = self.with_head(path, |head| on_side(head, &added, false));
        found.extend(diff.into_iter().flat_map(|diff| on_side(&diff.old, &removed, true)));
        found
    }

    /// The text is empty for a file that cannot be quoted.
    fn with_head<T>(&self, path: &Path, read: impl FnOnce(&Text) -> T) -> T {
        let diff = self.change.as_ref().and_then(|change| change.diff_of(path));
        if let Some(diff) = diff.filter(|diff| !diff.new.raw.is_empty()) {
            return read(&diff.new);
        }
        let on_disk = self.git.dir().join(path);
        let is_behind_link = on_disk
            .parent()
            .is_none_or(|folder| folder.canonicalize().ok().as_deref() != Some(folder));
        let text =
            match (self.has_file(path) && !is_behind_link).then(|| changes::read_file(&on_disk)) {
                Some(Ok(Contents::Whole(bytes))) => as_text(path, &bytes),
                _ => None,
            };
        read(&Text::new(text.unwrap_or_default(), &self.redactor))
    }
}

/// The lines of each occurrence, counted from 0. Spacing is ignored, and the quote may be of the
/// text as it is or as it was shown.
fn search(text: &Text, quote: &str) -> Vec<Range<usize>> {
    let needle = squeeze(quote);
    let search_in = |text: &str| {
        let (mut haystack, mut ends) = (String::new(), Vec::new());
        for line in lines(text) {
            haystack += &squeeze(line);
            ends.push(haystack.len());
        }
        let line_of = |offset: usize| ends.partition_point(|end| *end <= offset);
        let starts = haystack.match_indices(&needle).take(MOST_MATCHES);
        starts
            .map(|(start, _)| line_of(start)..line_of(start + needle.len() - 1) + 1)
            .collect::<Vec<_>>()
    };
    if needle.is_empty() {
        return Vec::new();
    }
    let shown = search_in(text.shown());
    if shown.is_empty() && text.shown() != text.raw { search_in(&text.raw) } else { shown }
}

/// The text as it is shown, without any white space.
fn squeeze(text: &str) -> String {
    text.lines().map(|line| visible(line).split_whitespace().collect::<String>()).collect()
}

/// Cut at a space, since half of a secret would not be redacted.
fn cut(code: &str) -> String {
    if code.len() <= MOST_CODE_BYTES {
        return code.to_owned();
    }
    let head = &code[..code.floor_char_boundary(MOST_CODE_BYTES)];
    head.rsplit_once([' ', '\n', ';', ',', '"']).map_or(head, |(whole, _)| whole).to_owned()
}
