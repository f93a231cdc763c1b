//! Applies an approved proposal to the workspace, without overwriting a person's files.

use std::{collections::BTreeSet, fs, os::unix::ffi::OsStrExt, path::PathBuf};

use convene_trace::{
    event::{FileChangeKind, WorkspaceKind},
    one_line,
};
use ignore::WalkBuilder;

use super::{
    Workspace,
    object::Object,
    store::{self, feed, is_file_at, is_folder, occupant},
    threads,
};
use crate::{
    error::{Context, Error, Result},
    git::{
        Git,
        changes::{ChangedPath, LINK, mode_on_disk},
        paths,
    },
    text,
};

/// In bytes. git hashes a larger one, without holding it in memory.
const LARGEST_HASHED_FILE: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum Applied {
    /// The workspace's head, which holds the proposal.
    Commit(String),
    /// Other work has changed these files since the proposal's base. Nothing was applied.
    Conflict(Vec<PathBuf>),
}

/// A proposal on top of the workspace's head.
struct Merge {
    tree: String,
    /// As git names them: a file that lost its place to a folder has `~` and a commit appended.
    conflicts: Option<Vec<PathBuf>>,
}

impl Workspace {
    /// The files in which a proposal conflicts with the approved work, if it does.
    pub(crate) fn conflicts(&self, base: &str, proposal: &str) -> Result<Option<Vec<PathBuf>>> {
        let head = self.head()?;
        if head == base {
            return Ok(None);
        }
        Ok(self.merge(proposal, &head)?.conflicts.map(|found| named(&found, proposal, &head)))
    }

    /// Adds a proposal to the branch as one commit, and writes its files.
    pub(crate) fn apply(&self, base: &str, proposal: &str) -> Result<Applied> {
        let head = self.head()?;
        let commit = if head == base || head == proposal {
            self.known(proposal)?
        } else if self.was_merged(base, proposal, &head)? {
            head.clone()
        } else {
            let merge = self.merge(proposal, &head)?;
            if let Some(conflicts) = merge.conflicts {
                return Ok(Applied::Conflict(named(&conflicts, proposal, &head)));
            }
            let message = self.store.git.run(["log", "-1", "--format=%B", proposal, "--"])?;
            let message = format!("{}\n\n{}", message.trim_end(), trailer(proposal));
            self.store.commit(&merge.tree, Some(&head), &message)?
        };
        let entries = self.store.entries_between(&self.tree_of(&head)?, &self.tree_of(&commit)?)?;
        if entries.is_empty() {
            return Ok(Applied::Commit(head));
        }
        // Files first: after a kill, those already written are known by their contents.
        if !self.is_rehearsal() {
            self.write_files(&head, &commit, &entries)?;
        }
        self.store.update_ref(&self.location.branch_ref(), &commit, Some(&head))?;
        Ok(Applied::Commit(commit))
    }

    /// `head` with as much of a proposal as does not conflict, and the files that do.
    pub(super) fn carry(&self, proposal: &str, head: &str) -> Result<(String, Vec<PathBuf>)> {
        let Merge { tree, conflicts } = self.merge(proposal, head)?;
        let Some(conflicts) = conflicts else { return Ok((tree, Vec::new())) };
        // Conflict markers are left out, or an owner who missed them would propose them.
        let names = named(&conflicts, proposal, head);
        let mut undone = self.store.entries_between(&tree, head)?;
        undone.retain(|entry| {
            conflicts.iter().chain(&names).any(|path| entry.path.starts_with(path))
        });
        let scratch = self.scratch()?;
        let git = self.store.git.with("GIT_INDEX_FILE", scratch.path().join("index"));
        git.run(["read-tree", &tree])?;
        set_entries(&git, &undone)?;
        Ok((git.run(["write-tree"])?, names))
    }

    fn was_merged(&self, base: &str, proposal: &str, head: &str) -> Result<bool> {
        let (pattern, range) = (format!("--grep={}", trailer(proposal)), format!("{base}..{head}"));
        let search = ["rev-list", "-1", "--fixed-strings", &pattern, "--end-of-options", &range];
        Ok(!self.store.git.run(search)?.is_empty())
    }

    fn merge(&self, proposal: &str, head: &str) -> Result<Merge> {
        let proposal = self.known(proposal)?;
        let merge =
            ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", head, &proposal];
        let output = self.store.git.output(merge, None)?;
        let mut fields = paths(&output.stdout);
        match (output.status.code(), fields.next()) {
            (Some(code @ (0 | 1)), Some(tree)) => Ok(Merge {
                tree: tree.to_string_lossy().into_owned(),
                conflicts: (code == 1).then(|| fields.collect()),
            }),
            _ => {
                let said = one_line(&String::from_utf8_lossy(&output.stderr), 200);
                Err(Error::new(format_args!("git cannot merge a task's changes: {said}"))
                    .hint("this needs git 2.38 or later"))
            }
        }
    }

    fn write_files(&self, head: &str, commit: &str, entries: &[ChangedPath]) -> Result<()> {
        let root = &self.location.dir;
        let scratch = self.scratch()?;
        let probe = self.store.over(root, &scratch.path().join("index"));
        let is_worktree = self.location.kind == WorkspaceKind::Worktree;
        if !(is_worktree && replaces_only_old_files(&probe, entries)) {
            refuse_to_overwrite(&probe, head, commit, entries)?;
        }

        if !is_worktree {
            return check_out_entries(&probe, entries);
        }
        // The files come from an index of their own, so that they need not wait for a large one.
        let update_index = || set_entries(&self.location.worktree(), entries);
        threads::join(update_index, || check_out_entries(&probe, entries)).map(drop)
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        store::make_folder(&self.copies)?;
        tempfile::tempdir_in(&self.copies).context("cannot make a temporary folder")
    }
}

fn check_out_entries(git: &Git, entries: &[ChangedPath]) -> Result<()> {
    let root = git.dir();
    set_entries(git, entries)?;
    let (gone, kept): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.kind == FileChangeKind::Delete);
    for ChangedPath { path, .. } in gone {
        if is_file_at(root, path) {
            store::remove(&root.join(path))?;
            // Only an empty folder can be removed this way.
            let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            let _ = folders.map(|folder| root.join(folder)).try_for_each(fs::remove_dir);
        }
    }
    let kept: Vec<_> = kept.into_iter().map(|entry| entry.path.clone()).collect();
    feed(git, &["checkout-index", "--force"], &kept)
}

/// Whether all that stands in the way is the ordinary files that the entries replace. This is the
/// usual case, and it needs no index, which in a large tree is slow to make.
fn replaces_only_old_files(git: &Git, entries: &[ChangedPath]) -> bool {
    let (mut names, mut expected) = (String::new(), String::new());
    for ChangedPath { path, old, .. } in entries {
        if occupant(git.dir(), path).is_none() {
            continue;
        }
        let Some(object) = &old.object else { return false };
        let is_as_before = old.mode != LINK && old.mode == mode_on_disk(&git.dir().join(path));
        if !(is_as_before && is_file_at(git.dir(), path)) {
            return false;
        }
        let contents = text::read_bytes(&git.dir().join(path), LARGEST_HASHED_FILE);
        if contents.is_ok_and(|contents| Object::blob(&contents).id(object) == *object) {
            continue;
        }
        // It may differ only by its line ends or a filter, which git can tell.
        let Some(name) = path.to_str().filter(|name| !name.contains(['\n', '\r', '"'])) else {
            return false;
        };
        names.extend([name, "\n"]);
        expected.extend([object, "\n"]);
    }
    let hash = || git.bytes(["hash-object", "--stdin-paths"], Some(names.as_bytes()));
    names.is_empty() || hash().is_ok_and(|objects| objects == expected.as_bytes())
}

/// Fails if writing `entries` would replace a file that neither commit holds, even an ignored one.
fn refuse_to_overwrite(
    probe: &Git,
    head: &str,
    commit: &str,
    entries: &[ChangedPath],
) -> Result<()> {
    let root = probe.dir();
    let mut in_the_way = BTreeSet::new();
    for found in entries.iter().filter_map(|entry| occupant(root, &entry.path)) {
        if !is_folder(&root.join(&found)) {
            in_the_way.insert(found);
            continue;
        }
        let walk = WalkBuilder::new(root.join(found)).standard_filters(false).build().flatten();
        let files = walk.filter(|file| !is_folder(file.path()));
        in_the_way
            .extend(files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned())));
    }
    probe.run(["read-tree", head])?;
    // git does not look inside a nested repository, so it would count as unchanged.
    let (mut edited, in_the_way): (Vec<_>, Vec<_>) =
        in_the_way.into_iter().partition(|path| path.iter().any(|part| part == ".git"));
    if !in_the_way.is_empty() {
        feed(probe, &["update-index", "--add", "--replace", "--info-only"], &in_the_way)?;
        let unlike = |commit| {
            let compare = [
                "diff-index",
                "--cached",
                "-z",
                "--name-only",
                "--no-renames",
                "--diff-filter=d",
                commit,
            ];
            probe.bytes(compare, None).map(|listed| paths(&listed).collect::<BTreeSet<_>>())
        };
        let unlike_head = unlike(head)?;
        if !unlike_head.is_empty() {
            edited.extend(unlike_head.intersection(&unlike(commit)?).cloned());
        }
    }
    if edited.is_empty() {
        return Ok(());
    }
    let edited: Vec<_> = edited.iter().map(|path| path.to_string_lossy()).collect();
    let edited = one_line(&edited.join(", "), 200);
    Err(Error::new(format_args!(
        "the approved changes would overwrite what someone else wrote in {}: {edited}",
        root.display()
    ))
    .hint("move those files away or undo their edits, then resume"))
}

fn set_entries(git: &Git, entries: &[ChangedPath]) -> Result<()> {
    let mut list = Vec::new();
    for ChangedPath { path, old, new, .. } in entries {
        // The mode 0 removes a path, and git wants an object's id with it all the same.
        let Some(object) = new.object.as_ref().or(old.object.as_ref()) else { continue };
        let about = format!("{:o} {object}\t", new.mode);
        list.extend([about.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat());
    }
    git.bytes(["update-index", "-z", "--index-info"], Some(&list)).map(drop)
}

fn trailer(proposal: &str) -> String {
    format!("Convene-Proposal: {proposal}")
}

/// The conflicting files, without the suffixes that git adds to their names.
fn named(conflicts: &[PathBuf], proposal: &str, head: &str) -> Vec<PathBuf> {
    let own_name = |path: &PathBuf| {
        let name = path.to_string_lossy();
        let moved = name.rsplit_once('~').filter(|(_, commit)| [proposal, head].contains(commit));
        PathBuf::from(moved.map_or(&*name, |(name, _)| name))
    };
    conflicts.iter().map(own_name).collect::<BTreeSet<_>>().into_iter().collect()
}
