//! What a private copy holds that its base does not.

use std::path::PathBuf;

use convene_trace::event::{Changes, FileChange, FileChangeKind, TaskId};

use super::Workspace;
use crate::error::Result;

/// The most of a diff that goes into the trace, in bytes. Its commit has the rest.
const LONGEST_DIFF: usize = 200_000;

impl Workspace {
    /// Whether each of `files`, named from the root, has been touched in a copy. A no may be wrong,
    /// and a yes is far cheaper than [`Self::changed_in`].
    pub(crate) fn has_touched(&self, name: &str, files: &[String]) -> bool {
        self.copy(name).has_touched(files).unwrap_or(false)
    }

    /// The files in which a copy differs from `base` at this moment.
    pub(crate) fn changed_in(&self, name: &str, base: &str) -> Result<Vec<FileChange>> {
        self.files_between(base, &self.copy(name).stage()?)
    }

    /// Keeps a copy as it is now in a commit on no branch, under the ref for `label`.
    pub(crate) fn propose(
        &self,
        name: &str,
        base: &str,
        task: TaskId,
        label: &str,
        message: &str,
    ) -> Result<Changes> {
        let tree = self.copy(name).stage()?;
        if tree == self.tree_of(base)? {
            return Ok(no_changes(task, base));
        }
        let commit = self.store.commit(&tree, Some(base), message)?;
        self.store.git.run(["update-ref", &self.location.proposal_ref(label), &commit])?;
        // The list of files ends in an empty field, and the diff follows it.
        let printed = self.store.git.run(["diff-tree", "-M", "-z", "--raw", "-p", base, &tree])?;
        let (listed, diff) = printed.split_once("\0\0").unwrap_or((&printed, ""));
        let (files, (diff, clipped)) = (read_files(listed), readable(diff));
        let mut changes = Changes::new(task, base.to_owned(), commit, files, diff);
        changes.clipped = clipped;
        Ok(changes)
    }

    fn files_between(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        let list = ["diff-tree", "-r", "-M", "-z", "--raw", "--end-of-options", from, to];
        Ok(read_files(&self.store.git.run(list)?))
    }
}

pub(crate) fn no_changes(task: TaskId, base: &str) -> Changes {
    Changes::new(task, base.to_owned(), base.to_owned(), Vec::new(), String::new())
}

/// Reads `diff-tree --raw -z`, as text, since a trace has no place for a name that is not Unicode.
fn read_files(listed: &str) -> Vec<FileChange> {
    let mut fields = listed.split('\0').filter(|field| !field.is_empty());
    let mut files = Vec::new();
    while let Some(about) = fields.next() {
        let kind = match about.rsplit(' ').next().and_then(|status| status.chars().next()) {
            Some('A') => FileChangeKind::Create,
            Some('D') => FileChangeKind::Delete,
            Some('R') => FileChangeKind::Move,
            _ => FileChangeKind::Edit,
        };
        let from = (kind == FileChangeKind::Move).then(|| fields.next()).flatten();
        let mut file = FileChange::new(fields.next().unwrap_or_default().into(), kind);
        file.from = from.map(PathBuf::from);
        files.push(file);
    }
    files
}

/// A diff without its object ids, whose length differs between clones, and whether it was cut.
/// The longest files are cut first, so that a generated one hides no other.
fn readable(diff: &str) -> (String, bool) {
    let mut files: Vec<String> = Vec::new();
    for line in diff.split('\n').filter(|line| !line.is_empty() && !line.starts_with("index ")) {
        match files.last_mut() {
            Some(file) if !line.starts_with("diff --git ") => file.extend([line, "\n"]),
            _ => files.push(format!("{line}\n")),
        }
    }
    let mut by_length: Vec<_> = files.iter_mut().collect();
    by_length.sort_by_key(|file| std::cmp::Reverse(file.len()));
    let (mut room, mut is_cut) = (LONGEST_DIFF, false);
    while let Some(file) = by_length.pop() {
        let share = room / (by_length.len() + 1);
        if file.len() > share {
            let whole_lines = file[..file.floor_char_boundary(share)].rfind('\n');
            file.truncate(whole_lines.map_or(0, |end| end + 1));
            file.extend((!file.is_empty()).then_some("\\ The rest of this file is left out\n"));
            is_cut = true;
        }
        room = room.saturating_sub(file.len());
    }
    (files.concat(), is_cut)
}
