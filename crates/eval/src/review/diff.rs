//! One file's diff, as the numbered lines that a reviewer reads.

use std::{borrow::Cow, ops::Range, path::Path, sync::LazyLock};

use convene_trace::{
    Redactor,
    event::{ChangedFile, FileChangeKind},
    one_line, printable,
};
use ignore::types::{Types, TypesBuilder};
use similar::{Algorithm, DiffOp, DiffTag};

use super::short_hash;
use crate::{
    git::changes::{Contents, LINK, MOST_FILE_BYTES, SUBMODULE},
    text,
};

/// How far above a hunk its enclosing definition is looked for.
const LINES_TO_DEFINITION: usize = 1_000;

pub(super) struct FileDiff {
    pub(super) file: ChangedFile,
    pub(super) hash: String,
    pub(super) old: Text,
    pub(super) new: Text,
    /// It is text, but was not read. It counts as one changed line, which nobody is sent.
    pub(super) is_too_large: bool,
    modes: (u32, u32),
    ops: Vec<DiffOp>,
}

/// One version of a file.
#[derive(Default)]
pub(super) struct Text {
    pub(super) raw: String,
    /// Present if it differs. It has the same lines, since redaction keeps line breaks.
    redacted: Option<String>,
}

/// One line of the diff as it is shown.
pub(super) struct Row {
    pub(super) kind: RowKind,
    /// With its newline.
    pub(super) text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowKind {
    FileHeader,
    HunkHeader,
    /// `content` hashes the line without its number. `changed` counts the file's changed lines.
    Line {
        content: u64,
        changed: Option<u32>,
    },
}

impl Text {
    pub(super) fn new(raw: String, redactor: &Redactor) -> Self {
        let redacted = match redactor.redact(&raw) {
            Cow::Owned(redacted) => Some(redacted),
            Cow::Borrowed(_) => None,
        };
        Self { raw, redacted }
    }

    /// The text that a model may see.
    pub(super) fn shown(&self) -> &str {
        self.redacted.as_deref().unwrap_or(&self.raw)
    }
}

/// Only `\n` ends a line, as in git.
pub(super) fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// A line without its ending, in which no character can hide text or start another line.
pub(super) fn visible(line: &str) -> Cow<'_, str> {
    let line = line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line));
    match printable(line) {
        line if line.is_ascii() => line,
        line => line.replace('\u{2028}', "\\u{2028}").replace('\u{2029}', "\\u{2029}").into(),
    }
}

/// A file's text, or `None` for a binary file. NUL bytes in a comment must not keep code from
/// review, so a file is binary only if its name is not that of code and much of it is not text.
pub(super) fn as_text(path: &Path, bytes: &[u8]) -> Option<String> {
    // A file can pose as UTF-16, in which its code would read as other letters.
    let mut plain_runs = bytes.split(|byte| !matches!(byte, b' '..=b'~'));
    let plain = plain_runs.find(|run| run.len() >= 12).map(String::from_utf8_lossy);
    if let Some((text, _)) = text::decode(bytes)
        && plain.is_none_or(|plain| text.contains(&*plain))
    {
        return Some(text.into_owned());
    }
    let text = String::from_utf8_lossy(bytes);
    let is_odd =
        |letter: &char| *letter == '\u{fffd}' || (letter.is_control() && !letter.is_whitespace());
    let is_mostly_text = || text.chars().filter(is_odd).count() * 20 <= text.len();
    (opens_like_a_script(&text) || has_name_of_code(path) || is_mostly_text())
        .then(|| text.into_owned())
}

/// A script can have any name, but a shell or a parser must get past its first line.
fn opens_like_a_script(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default();
    let is_words = first.contains([' ', '=', '(']) && printable(first) == first && first.is_ascii();
    first.starts_with('#') || first.starts_with("//") || first.starts_with("/*") || is_words
}

/// By ripgrep's table of file types, less those that are not text.
fn has_name_of_code(path: &Path) -> bool {
    const BINARY: &[&str] = &["brotli", "bzip2", "gzip", "lz4", "lzma", "pdf", "xz", "z", "zstd"];
    static CODE: LazyLock<Option<Types>> = LazyLock::new(|| {
        let mut types = TypesBuilder::new();
        types.add_defaults();
        BINARY.iter().for_each(|name| _ = types.clear(name));
        types.select("all").build().ok()
    });
    let names = [path.to_owned(), path.as_os_str().to_ascii_lowercase().into()];
    CODE.iter().any(|code| names.iter().any(|name| code.matched(name, false).is_whitelist()))
}

impl FileDiff {
    pub(super) fn without_lines(file: ChangedFile) -> Self {
        let hash = short_hash([file.path.as_os_str().as_encoded_bytes()]);
        let (old, new, modes, ops) = Default::default();
        Self { file, hash, old, new, is_too_large: false, modes, ops }
    }

    /// `None` if nothing differs, as when only a file's time has changed.
    pub(super) fn new(
        file: ChangedFile,
        modes: (u32, u32),
        old: &Contents,
        new: &Contents,
        redactor: &Redactor,
    ) -> Option<Self> {
        let (Contents::Whole(old_bytes) | Contents::TooLarge(old_bytes)) = old;
        let (Contents::Whole(new_bytes) | Contents::TooLarge(new_bytes)) = new;
        let is_whole = matches!((old, new), (Contents::Whole(_), Contents::Whole(_)));
        if is_whole && old_bytes == new_bytes && modes.0 == modes.1 && file.from.is_none() {
            return None;
        }
        let mut diff = Self { modes, ..Self::without_lines(file) };
        let header = format!("{} {modes:?} {:?}", diff.hash, diff.file.from);
        diff.hash = short_hash([header.as_bytes(), old_bytes, new_bytes]);
        let (old_text, new_text) =
            match (as_text(&diff.file.path, old_bytes), as_text(&diff.file.path, new_bytes)) {
                (Some(old), Some(new)) => (old, new),
                // A file that was text stays text, whatever has been put into it.
                (Some(old), None) if !old.is_empty() => {
                    (old, String::from_utf8_lossy(new_bytes).into_owned())
                }
                (None, Some(new)) if !new.is_empty() => (String::new(), new),
                _ => {
                    diff.file.binary = true;
                    return Some(diff);
                }
            };
        if !is_whole {
            diff.is_too_large = diff.file.kind != FileChangeKind::Delete;
            diff.file.added = diff.is_too_large.into();
            return Some(diff);
        }
        diff.ops =
            similar::capture_diff_slices(Algorithm::Myers, &lines(&old_text), &lines(&new_text));
        diff.file.removed = diff.changes().map(|(old, _)| old.len() as u32).sum();
        diff.file.added = diff.changes().map(|(_, new)| new.len() as u32).sum();
        (diff.old, diff.new) = (Text::new(old_text, redactor), Text::new(new_text, redactor));
        Some(diff)
    }

    /// The old and the new lines of each change, counted from 0.
    pub(super) fn changes(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let changes = self.ops.iter().filter(|op| op.tag() != DiffTag::Equal);
        changes.map(|op| (op.old_range(), op.new_range()))
    }

    /// The path and what happened to the file, as in `src/a.rs (modified)`.
    pub(super) fn title(&self) -> String {
        let ChangedFile { path, kind, from, binary, .. } = &self.file;
        let name = |path: &Path| one_line(&path.to_string_lossy(), 1_000);
        let mut facts = vec![match (kind, from) {
            (_, Some(from)) => format!("renamed from {}", name(from)),
            (FileChangeKind::Create, _) => "added".to_owned(),
            (FileChangeKind::Delete, _) => "deleted".to_owned(),
            _ => "modified".to_owned(),
        }];
        facts.extend(match self.modes {
            (old, new) if old != new && old != 0 && new != 0 => {
                Some(format!("mode {old:o} to {new:o}"))
            }
            (_, LINK) | (LINK, _) => Some("a symbolic link".to_owned()),
            (_, SUBMODULE) | (SUBMODULE, _) => Some("a submodule".to_owned()),
            (0, 0o100_755) => Some("executable".to_owned()),
            _ => None,
        });
        facts.extend(binary.then(|| "binary, not shown".to_owned()));
        facts.extend(
            self.is_too_large.then(|| format!("over {} MiB, not shown", MOST_FILE_BYTES >> 20)),
        );
        let [had_crlf, has_crlf] = [&self.old, &self.new].map(|text| text.raw.contains("\r\n"));
        if had_crlf != has_crlf && self.modes.0 != 0 && self.modes.1 != 0 {
            facts.push(format!("CRLF line endings {}", if has_crlf { "added" } else { "removed" }));
        }
        format!("{} ({})", name(path), facts.join(", "))
    }

    /// The header and every hunk, with `context` lines around each change. A line of more than
    /// `longest` bytes becomes several rows.
    pub(super) fn rows(&self, context: usize, longest: usize) -> Vec<Row> {
        let (old, new) = (lines(self.old.shown()), lines(self.new.shown()));
        let header = Row { kind: RowKind::FileHeader, text: format!("\n## {}\n", self.title()) };
        let mut rows = vec![header];
        let mut changed = 0..;
        for hunk in similar::group_diff_ops(self.ops.clone(), context) {
            let first_change = hunk.iter().find(|op| op.tag() != DiffTag::Equal);
            let within = hunk.first().zip(first_change).and_then(|(top, change)| {
                definition_above(&new, top.new_range().start, change.new_range().start)
            });
            let text = format!("@@ {}", within.unwrap_or_default()).trim_end().to_owned() + "\n";
            rows.push(Row { kind: RowKind::HunkHeader, text });
            for op in hunk {
                let is_change = op.tag() != DiffTag::Equal;
                let margin = " ".repeat((op.new_range().start + 1).ilog10() as usize + 2);
                if is_change {
                    for line in old.get(op.old_range()).unwrap_or_default() {
                        push_line(&mut rows, &format!("{margin}-"), line, changed.next(), longest);
                    }
                }
                let numbers = op.new_range().start + 1..;
                for (line, number) in
                    new.get(op.new_range()).unwrap_or_default().iter().zip(numbers)
                {
                    let (sign, index) = if is_change { ('+', changed.next()) } else { (' ', None) };
                    push_line(&mut rows, &format!("{number} {sign}"), line, index, longest);
                }
            }
        }
        rows
    }
}

fn push_line(rows: &mut Vec<Row>, prefix: &str, line: &str, changed: Option<u32>, longest: usize) {
    let shown = visible(line);
    let mut start = 0;
    loop {
        let end = shown.ceil_char_boundary(start + longest);
        let piece = &shown[start..end];
        let mut text = match start {
            0 => [prefix, piece, "\n"].concat(),
            _ => format!("{prefix}[continued at byte {start}] {piece}\n"),
        };
        if end == shown.len() && changed.is_some() && !line.ends_with('\n') {
            text += "\\ No newline at end of file\n";
        }
        rows.push(Row { kind: RowKind::Line { content: stable_hash(piece), changed }, text });
        if end == shown.len() {
            return;
        }
        start = end;
    }
}

/// The same in every version of convene, since stored replies are found by the parts it chooses.
pub(super) fn stable_hash(text: &str) -> u64 {
    u64::from_le_bytes(
        blake3::hash(text.as_bytes()).as_bytes().first_chunk().copied().unwrap_or_default(),
    )
}

/// The function or class around the line `changed`, if it starts above the line `top`.
fn definition_above(lines: &[&str], top: usize, changed: usize) -> Option<String> {
    const KEYWORDS: &[&str] = &["class", "def", "fn", "func", "function", "impl", "sub"];
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut depth = indent(lines.get(changed..)?.iter().find(|line| !line.trim().is_empty())?);
    for (index, line) in lines[..changed].iter().enumerate().rev().take(LINES_TO_DEFINITION) {
        if indent(line) >= depth || !line.trim_start().starts_with(char::is_alphabetic) {
            continue;
        }
        depth = indent(line);
        if depth == 0 || line.split_whitespace().take(3).any(|word| KEYWORDS.contains(&word)) {
            return (index < top).then(|| format!("in {}", one_line(line, 100)));
        }
    }
    None
}
