//! Searches the text of the files under review, and keeps what is found on changed lines.

use std::{borrow::Cow, ops::Range, time::Duration};

use similar::{DiffTag, TextDiff};

use super::{
    finding::{Finding, Level},
    repo::{File, MAX_FILE_BYTES, Repo},
};
use crate::{error::Result, git::Object};

/// A file, as a search gets it.
pub(super) struct Source<'a> {
    /// From the root.
    pub(super) path: &'a str,
    /// Its text. A binary file is included, since anyone can make a file look binary.
    pub(super) text: &'a str,
    pub(super) size: u64,
}

/// Calls `search` on each file. With a base, a finding that has a line is kept only if that line is
/// new or changed.
pub(super) fn scan(
    repo: &Repo,
    files: &[File],
    mut search: impl FnMut(&Source) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for file in files {
        let Some(object) = repo.read(file)? else { continue };
        let (path, text) = (file.path.to_string_lossy(), decode(&object.bytes));
        let mut found = search(&Source { path: &path, text: &text, size: object.size })?;
        if let (false, Some(blob)) = (found.is_empty(), &file.base_blob) {
            let changed = changed_lines(&decode(&repo.blob(blob)?.bytes), &text);
            let is_changed = |line| changed.iter().any(|lines| lines.contains(&line));
            found.retain(|finding| finding.line.is_none_or(is_changed));
        }
        found.extend(too_large(&path, &object));
        findings.append(&mut found);
    }
    Ok(findings)
}

/// A warning, if the file was not read to its end.
pub(super) fn too_large(path: &str, object: &Object) -> Option<Finding> {
    (object.size > MAX_FILE_BYTES).then(|| {
        let message = format!("only the first {} MiB were searched", MAX_FILE_BYTES >> 20);
        Finding::new(Level::Warning, "too-large", path, message)
    })
}

/// Bytes as text, whether they are UTF-8, marked UTF-16 or binary.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The numbers, from 1, of the lines of `new` that `old` lacks.
pub(super) fn changed_lines(old: &str, new: &str) -> Vec<Range<usize>> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    // After the timeout the diff is coarser: more lines count as changed, never fewer.
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_slices(&old, &new);
    let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.map(|op| op.new_range().start + 1..op.new_range().end + 1).collect()
}

/// Turns rising byte offsets into line numbers, in one pass over the text.
pub(super) struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub(super) fn line_at(&mut self, offset: usize) -> usize {
        if offset < self.offset {
            *self = Self::new(self.text);
        }
        let passed = self.text.as_bytes().get(self.offset..offset).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', passed).count();
        self.offset = offset;
        self.line
    }
}
