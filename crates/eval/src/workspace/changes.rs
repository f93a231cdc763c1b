//! What a private copy holds that its base does not.

use std::path::PathBuf;

use convene_trace::event::{Changes, FileChange, FileChangeKind, TaskId};

use super::Workspace;
use crate::{error::Result, git::paths};

/// The most of a diff that goes into the trace, in bytes. Its commit has the rest.
const LONGEST_DIFF: usize = 200_000;

impl Workspace {
    /// The files in which a copy differs from `base` at this moment.
    pub(crate) fn changed_in(&self, name: &str, base: &str) -> Result<Vec<FileChange>> {
        self.files_between(base, &self.stage(name)?)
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
        let (base, tree) = (&self.known(base)?, self.stage(name)?);
        let files = self.files_between(base, &tree)?;
        if files.is_empty() {
            return Ok(Changes::new(task, base.to_owned(), base.to_owned(), files, String::new()));
        }
        let commit = self.store.commit(&tree, Some(base), message)?;
        self.store.git.run(["update-ref", &self.location.proposal_ref(label), &commit])?;
        let (diff, clipped) =
            readable(&self.store.git.run(["diff-tree", "-p", "-M", base, &tree])?);
        let mut changes = Changes::new(task, base.to_owned(), commit, files, diff);
        changes.clipped = clipped;
        Ok(changes)
    }

    fn files_between(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        let list = ["diff-tree", "-r", "-M", "-z", "--name-status", "--end-of-options", from, to];
        let listed = self.store.git.bytes(list, None)?;
        // A trace is JSON, which has no place for a name that is not Unicode.
        let mut fields = paths(&listed).map(|field| field.to_string_lossy().into_owned());
        let mut files = Vec::new();
        while let Some(status) = fields.next() {
            let kind = match status.chars().next() {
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
        Ok(files)
    }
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
