//! How two trees differ, path by path.

use std::{
    path::PathBuf,
    sync::{MutexGuard, PoisonError},
};

use convene_trace::event::{FileChange, FileChangeKind};

use super::store::Store;
use crate::{error::Result, git::paths};

/// One path whose entry differs.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) path: PathBuf,
    /// `None` where the tree does not have the path.
    pub(super) old: Option<Version>,
    pub(super) new: Option<Version>,
}

#[derive(Clone)]
pub(super) struct Version {
    pub(super) mode: String,
    pub(super) object: String,
}

#[derive(Clone, Default)]
pub(super) struct TreeDiff {
    /// The ids of the two trees.
    trees: [String; 2],
    /// A file that has moved has two: one that is gone, and one that is new.
    entries: Vec<Entry>,
    pub(super) files: Vec<FileChange>,
}

impl Store {
    /// The entries that are gone come first, since a new one may need their place.
    pub(super) fn entries_between(&self, from: &str, to: &str) -> Result<Vec<Entry>> {
        let known = Some(self.last_diff()).filter(|last| last.trees == [from, to]);
        let mut entries = match known.map(|last| last.entries.clone()) {
            Some(entries) => entries,
            None if from == to => Vec::new(),
            None => self.diff(from, to, &["--no-renames"])?.0.entries,
        };
        entries.sort_by_key(|entry| entry.new.is_some());
        Ok(entries)
    }

    /// Compares two trees. The text is the patch, if `options` ask for one.
    pub(super) fn diff(
        &self,
        from: &str,
        to: &str,
        options: &[&str],
    ) -> Result<(TreeDiff, String)> {
        let args = [&["diff-tree", "-r", "-z", "--raw"], options, &["--end-of-options", from, to]];
        let printed = self.git.bytes(args.concat(), None)?;
        // The list of files ends in an empty field, and the patch follows it.
        let end = memchr::memmem::find(&printed, b"\0\0").unwrap_or(printed.len());
        let patch = String::from_utf8_lossy(printed.get(end + 2..).unwrap_or_default());
        let mut diff = TreeDiff { trees: [from, to].map(str::to_owned), ..TreeDiff::default() };
        let mut fields = paths(&printed[..end]);
        while diff.read_file(&mut fields).is_some() {}
        self.last_diff().clone_from(&diff);
        Ok((diff, patch.into_owned()))
    }

    fn last_diff(&self) -> MutexGuard<'_, TreeDiff> {
        self.last_diff.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TreeDiff {
    /// Reads one record of `diff-tree --raw -z`, if there is another.
    fn read_file(&mut self, fields: &mut impl Iterator<Item = PathBuf>) -> Option<()> {
        let about = fields.next()?;
        let about: Vec<_> = about.to_str()?.trim_start_matches(':').split(' ').collect();
        let [old_mode, mode, old_object, object, status] = about[..] else { return None };
        let version = |mode: &str, object: &str| {
            (mode != "000000").then(|| Version { mode: mode.to_owned(), object: object.to_owned() })
        };
        let (mut old, new) = (version(old_mode, old_object), version(mode, object));
        let kind = match status.chars().next() {
            Some('A') => FileChangeKind::Create,
            Some('D') => FileChangeKind::Delete,
            Some('R') => FileChangeKind::Move,
            _ => FileChangeKind::Edit,
        };
        let from = if kind == FileChangeKind::Move { Some(fields.next()?) } else { None };
        let path = fields.next()?;

        // A trace has no place for a name that is not Unicode.
        let as_text = |path: &PathBuf| PathBuf::from(&*path.to_string_lossy());
        let mut file = FileChange::new(as_text(&path), kind);
        file.from = from.as_ref().map(as_text);
        self.files.push(file);
        self.entries.extend(from.map(|path| Entry { path, old: old.take(), new: None }));
        self.entries.push(Entry { path, old, new });
        Some(())
    }
}
