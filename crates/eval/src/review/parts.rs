//! Divides a reviewer's diff into parts that each fit one request.
//!
//! A cut is made where a hash of the nearby path or line is higher than all others around it. So an
//! edit moves only the cuts near it, and the other parts' requests, and their replies, stay valid.

use std::{collections::BTreeSet, ops::Range, path::PathBuf};

use convene_trace::event::{PartId, Span};

use super::{
    Change,
    change::matches,
    diff::{FileDiff, Row, RowKind, stable_hash},
    short_hash,
};
use crate::config::Globs;

/// Lines around each change, as in git.
pub(super) const CONTEXT: usize = 3;
/// A diff that still fits one part gets more, which often saves a call to Read.
const WIDE_CONTEXT: usize = 12;

pub(crate) struct Part {
    pub(crate) id: PartId,
    pub(crate) text: String,
    pub(crate) spans: Vec<Span>,
    pub(crate) files: Vec<PathBuf>,
}

/// Some of a change's files, by their index.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Selection(BTreeSet<u32>);

struct FileRow<'a> {
    index: u32,
    diff: &'a FileDiff,
    row: Row,
}

/// How good a place for a cut is: between files, then between hunks, then between lines.
type Priority = (u8, u64);

impl Change {
    /// The files that `scope` matches, less those that are excluded or `denied`.
    pub(crate) fn select(&self, scope: &Globs, denied: &BTreeSet<PathBuf>) -> Selection {
        let files = (0..).zip(self.files()).filter(|(_, file)| {
            !file.excluded && !denied.contains(&file.path) && matches(scope, file)
        });
        Selection(files.map(|(index, _)| index).collect())
    }

    pub(crate) fn parts(&self, Selection(selected): &Selection, size: usize) -> Vec<Part> {
        let rows = |context| {
            let files = (0..).zip(&self.files).filter(|(index, _)| selected.contains(index));
            let rows = files.flat_map(move |(index, diff)| {
                let rows = diff.rows(context, (size / 4).max(1));
                rows.into_iter().map(move |row| FileRow { index, diff, row })
            });
            rows.collect::<Vec<_>>()
        };
        let fits =
            |rows: &[FileRow<'_>]| rows.iter().map(|at| at.row.text.len()).sum::<usize>() <= size;
        let narrow = rows(CONTEXT);
        if narrow.is_empty() {
            return Vec::new();
        }
        if fits(&narrow) {
            let wide = rows(WIDE_CONTEXT);
            return vec![Part::of(if fits(&wide) { &wide } else { &narrow })];
        }
        cut(&narrow, size).into_iter().map(|range| Part::of(&narrow[range])).collect()
    }
}

impl Part {
    /// The number beside the first line here that holds the start of `quote`. A quote can occur
    /// elsewhere in its file too, where the part's reader cannot see it.
    pub(crate) fn line_of(&self, quote: &str) -> Option<u32> {
        let first = quote.lines().map(str::trim).find(|line| !line.is_empty())?;
        let rows = self.text.lines().filter(|row| row.contains(first));
        let numbered = rows.filter_map(|row| {
            let (number, rest) = row.split_once(' ')?;
            Some((number.parse().ok()?, rest.starts_with('+')))
        });
        numbered.min_by_key(|(_, is_added)| !is_added).map(|(number, _)| number)
    }

    fn of(rows: &[FileRow<'_>]) -> Self {
        let mut text = match rows.first() {
            Some(first) if first.row.kind != RowKind::FileHeader => {
                format!("## {}, continued\n", first.diff.title())
            }
            _ => String::new(),
        };
        let mut spans: Vec<Span> = Vec::new();
        for FileRow { index, row, .. } in rows {
            text += &row.text;
            let RowKind::Line { changed: Some(line), .. } = row.kind else { continue };
            match spans.last_mut() {
                Some(span) if span.file == *index => span.end = line + 1,
                _ => spans.push(Span::new(*index, line, line + 1)),
            }
        }
        let text = text.trim_matches('\n').to_owned();
        let files =
            rows.chunk_by(|a, b| a.index == b.index).map(|rows| rows[0].diff.file.path.clone());
        Self { id: short_hash([&text]).into(), text, spans, files: files.collect() }
    }
}

/// The rows of each part.
fn cut(rows: &[FileRow<'_>], size: usize) -> Vec<Range<usize>> {
    let mut offsets = vec![0];
    offsets.extend(rows.iter().scan(0, |end, at| {
        *end += at.row.text.len();
        Some(*end)
    }));
    let cutter = Cutter { priorities: priorities(rows), offsets, size };
    let mut parts = Vec::new();
    let mut start = 0;
    for end in (1..rows.len()).filter(|row| cutter.is_local_best(*row)).chain([rows.len()]) {
        cutter.split(start..end, &mut parts);
        start = end;
    }
    parts
}

/// The priority of a cut before each row.
fn priorities(rows: &[FileRow<'_>]) -> Vec<Priority> {
    let content = |index: usize| match rows.get(index).map(|at| at.row.kind) {
        Some(RowKind::Line { content, .. }) => Some(content),
        _ => None,
    };
    let priority = |(index, at): (usize, &FileRow<'_>)| {
        match (at.row.kind, content(index.wrapping_sub(1))) {
            (RowKind::FileHeader, _) => (3, stable_hash(&at.diff.file.path.to_string_lossy())),
            (RowKind::HunkHeader, Some(above)) => (2, above),
            (RowKind::Line { content, .. }, Some(above)) => (1, content ^ above.rotate_left(1)),
            // A header stays with the row below it.
            _ => (0, 0),
        }
    };
    rows.iter().enumerate().map(priority).collect()
}

struct Cutter {
    priorities: Vec<Priority>,
    /// The bytes before each row, and last the total.
    offsets: Vec<usize>,
    size: usize,
}

impl Cutter {
    /// The radius gives parts of two thirds of `size` on average. With a wider one, more stretches
    /// would need a second cut, and an edit would then change more parts.
    fn is_local_best(&self, row: usize) -> bool {
        let Self { priorities, offsets, size } = self;
        let (radius, here) = (size * 3 / 8, offsets[row]);
        let is_near = |other: &usize| offsets[*other].abs_diff(here) <= radius;
        let is_lower = |other: usize| priorities[other] < priorities[row];
        here >= radius
            && offsets[priorities.len()] - here >= radius
            && (1..row).rev().take_while(is_near).all(is_lower)
            && (row + 1..priorities.len()).take_while(is_near).all(is_lower)
    }

    /// Cuts a stretch that is too long at the best place that leaves neither side small.
    fn split(&self, rows: Range<usize>, parts: &mut Vec<Range<usize>>) {
        let (start, end) = (self.offsets[rows.start], self.offsets[rows.end]);
        let length = end - start;
        if length <= self.size || rows.len() < 2 {
            return parts.push(rows);
        }
        let least = (length - self.size).min(length / 2 - self.size / 10).max(self.size / 4);
        let balance = |row: usize| (self.offsets[row] - start).min(end - self.offsets[row]);
        let rank = |row: &usize| (balance(*row).min(least), self.priorities[*row]);
        let best = (rows.start + 1..rows.end).max_by_key(rank).unwrap_or(rows.start + 1);
        self.split(rows.start..best, parts);
        self.split(best..rows.end, parts);
    }
}
