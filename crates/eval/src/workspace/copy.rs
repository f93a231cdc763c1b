//! Private copies. Each has a `.git` for its agent, which convene writes and never reads.

use std::path::PathBuf;

use convene_trace::event::WorkspaceKind;

use super::{
    Workspace,
    store::{self, Nested},
};
use crate::{error::Result, git::Git};

impl Workspace {
    /// The directory of the copy called `name`.
    pub(crate) fn copy_dir(&self, name: &str) -> PathBuf {
        self.copy_home(name).join("files")
    }

    pub(crate) fn has_copy(&self, name: &str) -> bool {
        self.copy_index(name).exists() && self.copy_dir(name).is_dir()
    }

    /// Makes a copy hold `base`, with the changes of an earlier proposal on top, and returns the
    /// files in which those conflict and were left out. Ignored files, such as build output, stay.
    pub(crate) fn prepare(
        &self,
        name: &str,
        base: &str,
        earlier: Option<&str>,
    ) -> Result<Vec<PathBuf>> {
        let base = self.known(base)?;
        let (contents, conflicts) = match earlier.and_then(|commit| self.store.find(commit)) {
            Some(proposal) => self.carry(&proposal, &base)?,
            None => (base.clone(), Vec::new()),
        };
        // Staging lets git remove the files that `contents` lacks. Where it fails, all of them go.
        if !self.has_copy(name) || self.stage(name).is_err() {
            self.discard(name)?;
            store::make_folder(&self.copy_dir(name))?;
        }
        let git = self.copy_git(name)?;
        git.run(["read-tree", "--reset", "-u", &contents])?;

        let own = self.store.clone_with_alternates(self.copy_dir(name).join(".git"))?;
        own.start_at(&self.stand_in_for(&base)?)?;
        git.run(["read-tree", "--reset", "--index-output=.git/index", &base])?;
        Ok(conflicts)
    }

    /// Removes a copy. What was proposed from it stays.
    pub(crate) fn discard(&self, name: &str) -> Result<()> {
        store::remove(&self.copy_index(name))?;
        store::remove(&self.copy_home(name))
    }

    pub(crate) fn discard_all(&self) -> Result<()> {
        store::remove(&self.copies)
    }

    /// The tree of a copy's files as they are now.
    pub(super) fn stage(&self, name: &str) -> Result<String> {
        store::stage_all(&self.copy_git(name)?, Nested::Flatten)
    }

    /// Gives the copy a `HEAD` with a stable id, since the workspace's commit ids differ between runs.
    fn stand_in_for(&self, base: &str) -> Result<String> {
        let history =
            (self.location.kind == WorkspaceKind::Worktree).then_some(self.origin.as_str());
        if history == Some(base) {
            return Ok(base.to_owned());
        }
        self.store.timeless_commit(&format!("{base}^{{tree}}"), history, "The work so far")
    }

    fn copy_git(&self, name: &str) -> Result<Git> {
        // Only this process uses the index, so a lock on it was left by a kill.
        store::remove(&self.copy_home(name).join("index.lock"))?;
        Ok(self.store.over(&self.copy_dir(name), &self.copy_index(name)))
    }

    fn copy_home(&self, name: &str) -> PathBuf {
        self.copies.join(format!("task-{}", name.replace('/', "+")))
    }

    fn copy_index(&self, name: &str) -> PathBuf {
        self.copy_home(name).join("index")
    }
}
