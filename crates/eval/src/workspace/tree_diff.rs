//! How two trees differ, path by path.

use std::sync::{MutexGuard, PoisonError};

use convene_trace::event::FileChangeKind;

use super::store::Store;
use crate::{
    error::Result,
    git::changes::{ChangedPath, Version, read_raw_diff, unreadable_diff},
};

#[derive(Default)]
pub(super) struct TreeDiff {
    /// The ids of the two trees.
    trees: [String; 2],
    changed: Vec<ChangedPath>,
}

impl Store {
    /// The paths that differ, with a move as a deletion and a creation. Deletions come first,
    /// since a new file may need their place.
    pub(super) fn entries_between(&self, from: &str, to: &str) -> Result<Vec<ChangedPath>> {
        let known = Some(self.last_diff()).filter(|last| last.trees == [from, to]);
        let changed = match known.map(|last| last.changed.clone()) {
            Some(changed) => changed,
            None if from == to => Vec::new(),
            None => self.diff(from, to, &["--no-renames"])?.0,
        };
        let mut entries: Vec<_> = changed.into_iter().flat_map(without_move).collect();
        entries.sort_by_key(|entry| entry.kind != FileChangeKind::Delete);
        Ok(entries)
    }

    /// Compares two trees. The text is the patch, if `options` ask for one.
    pub(super) fn diff(
        &self,
        from: &str,
        to: &str,
        options: &[&str],
    ) -> Result<(Vec<ChangedPath>, String)> {
        let args = [&["diff-tree", "-r", "-z", "--raw"], options, &["--end-of-options", from, to]];
        let printed = self.git.bytes(args.concat(), None)?;
        // The list of files ends in an empty field, and the patch follows it.
        let end = memchr::memmem::find(&printed, b"\0\0").unwrap_or(printed.len());
        let patch = String::from_utf8_lossy(printed.get(end + 2..).unwrap_or_default());
        let changed = read_raw_diff(&printed[..end]).ok_or_else(unreadable_diff)?;
        *self.last_diff() =
            TreeDiff { trees: [from, to].map(str::to_owned), changed: changed.clone() };
        Ok((changed, patch.into_owned()))
    }

    fn last_diff(&self) -> MutexGuard<'_, TreeDiff> {
        self.last_diff.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn without_move(file: ChangedPath) -> Vec<ChangedPath> {
    let ChangedPath { path, from: Some(from), old, new, .. } = file else { return vec![file] };
    let entry = |path, kind, old, new| ChangedPath { path, kind, from: None, old, new };
    vec![
        entry(from, FileChangeKind::Delete, old, Version::default()),
        entry(path, FileChangeKind::Create, Version::default(), new),
    ]
}
