//! What is checked out, and which files differ from it. Finding that out walks the whole tree.

use std::{collections::BTreeMap, path::PathBuf};

use convene_trace::event::Revision;

use super::{Git, changes::files_outside_git, is_repository, paths};
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Status {
    /// Absent before the first commit, and outside a repository.
    pub(super) commit: Option<String>,
    pub(super) uncommitted: BTreeMap<PathBuf, Tracking>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tracking {
    Tracked,
    Untracked,
}

impl Status {
    /// A checkout that git refuses, as when its `.git` leads elsewhere, is read like a plain folder.
    pub(crate) fn read(git: &Git) -> Self {
        let of_git = is_repository(git.dir()).then(|| Self::ask(git).ok()).flatten();
        of_git.unwrap_or_else(|| {
            let files = files_outside_git(git.dir()).map(|path| (path, Tracking::Untracked));
            Self { commit: None, uncommitted: files.collect() }
        })
    }

    fn ask(git: &Git) -> Result<Self> {
        let options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
        let args = ["status", "--untracked-files=all"].into_iter().chain(options);
        let mut status = Self { commit: None, uncommitted: BTreeMap::new() };
        for entry in git.bytes(args, None)?.split(|byte| *byte == 0) {
            if let Some(id) = entry.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)")
            {
                status.commit = Some(String::from_utf8_lossy(id).into_owned());
            }
            let (fields_before_path, tracking) = match entry.first() {
                Some(b'?') => (1, Tracking::Untracked),
                Some(b'1') => (8, Tracking::Tracked),
                Some(b'u') => (10, Tracking::Tracked),
                _ => continue,
            };
            let path = entry.splitn(fields_before_path + 1, |byte| *byte == b' ').last();
            status
                .uncommitted
                .extend(path.into_iter().flat_map(paths).map(|path| (path, tracking)));
        }
        Ok(status)
    }

    pub(crate) fn revision(&self) -> Option<Revision> {
        let is_dirty = self.uncommitted.values().any(|tracking| *tracking == Tracking::Tracked);
        self.commit.clone().map(|commit| Revision::new(commit, is_dirty))
    }

    pub(super) fn untracked(&self) -> impl Iterator<Item = &PathBuf> {
        let files = self.uncommitted.iter();
        files.filter(|(_, tracking)| **tracking == Tracking::Untracked).map(|(path, _)| path)
    }
}
