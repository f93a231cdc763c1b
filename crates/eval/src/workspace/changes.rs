//! What a private copy holds that its base does not.

use std::path::PathBuf;

use convene_trace::event::{Changes, FileChange, Report, TaskId};

use super::{Workspace, threads};
use crate::{error::Result, git::changes::ChangedPath};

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
        let (changed, _) =
            self.store.diff(&self.tree_of(base)?, &self.copy(name).stage(&[])?, &["-M"])?;
        Ok(for_trace(&changed))
    }

    /// Keeps a copy as it is now in a commit on no branch, under the ref for `label`. What
    /// `report` lists only makes this faster.
    pub(crate) fn propose(
        &self,
        name: &str,
        base: &str,
        report: &Report,
        label: &str,
        message: &str,
    ) -> Result<Changes> {
        let reported: Vec<_> = report.files_changed.iter().map(PathBuf::from).collect();
        let (tree, base_tree) = (self.copy(name).stage(&reported)?, self.tree_of(base)?);
        let task = report.task.clone();
        if tree == base_tree {
            return Ok(no_changes(task, base));
        }
        let keep = || {
            let commit = self.store.commit(&tree, Some(base), message)?;
            self.store
                .update_ref(&self.location.proposal_ref(label), &commit, None)
                .map(|()| commit)
        };
        let ((changed, patch), commit) =
            threads::join(|| self.store.diff(&base_tree, &tree, &["-M", "-p"]), keep)?;
        let (diff, clipped) = readable(&patch);
        let mut changes = Changes::new(task, base.to_owned(), commit, for_trace(&changed), diff);
        changes.clipped = clipped;
        Ok(changes)
    }
}

pub(crate) fn no_changes(task: TaskId, base: &str) -> Changes {
    Changes::new(task, base.to_owned(), base.to_owned(), Vec::new(), String::new())
}

/// A trace has no place for a name that is not Unicode.
fn for_trace(changed: &[ChangedPath]) -> Vec<FileChange> {
    let as_text = |path: &PathBuf| PathBuf::from(&*path.to_string_lossy());
    let file = |ChangedPath { path, kind, from, .. }: &ChangedPath| {
        let mut file = FileChange::new(as_text(path), *kind);
        file.from = from.as_ref().map(as_text);
        file
    };
    changed.iter().map(file).collect()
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
