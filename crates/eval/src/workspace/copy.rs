//! Private copies. Each has a `.git` for its agent, which convene writes and never reads.
//!
//! A copy is used again and again, since a checkout costs far more than finding what has changed.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{MutexGuard, PoisonError},
};

use convene_trace::event::WorkspaceKind;

use super::{
    Workspace,
    index::{self, SharedStatCache},
    stat_cache::Tracked,
    store::{self, Store},
};
use crate::error::{Context, Result};

/// The files that lie beside a copy's own, out of its agent's reach.
pub(super) mod beside {
    /// The index by which its changes are found.
    pub(in crate::workspace) const INDEX: &str = "index";
    /// The tree that the index holds.
    pub(in crate::workspace) const TREE: &str = "tree";
    /// What `--prepare` has made, in gitignore's syntax.
    pub(in crate::workspace) const MADE: &str = "made";
    /// A tree with the inputs on which `--prepare` last passed, and on the next line the command.
    pub(in crate::workspace) const PREPARED: &str = "prepared";
    /// There while `--prepare` runs. It lists what was untracked before.
    pub(in crate::workspace) const PREPARING: &str = "preparing";
    /// The attempt at a task that the copy was last checked out for.
    pub(in crate::workspace) const HOLDER: &str = "holder";
}

/// Which untracked files stay when a copy is used again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// Ignored files, such as build output, and what `--prepare` made.
    Ignored,
    /// Only what `--prepare` made, and only for the same tree, since it may have built that tree.
    Prepared,
    /// As in a fresh clone.
    Nothing,
}

#[derive(Clone)]
pub(crate) struct PrivateCopy {
    pub(super) store: Store,
    pub(super) home: PathBuf,
    pub(super) stat_cache: SharedStatCache,
}

impl PrivateCopy {
    pub(super) fn new(store: Store, home: PathBuf) -> Self {
        Self { store, home, stat_cache: SharedStatCache::default() }
    }

    pub(crate) fn dir(&self) -> PathBuf {
        self.home.join("files")
    }

    pub(crate) fn exists(&self) -> bool {
        self.home.join(beside::INDEX).exists() && self.dir().is_dir()
    }

    /// Removes the copy. What was proposed from it stays.
    pub(crate) fn discard(&self) -> Result<()> {
        self.drop_stat_cache();
        store::remove(&self.home.join(beside::INDEX))?;
        store::remove(&self.home)
    }

    /// Notes whose work the copy holds, until it is next checked out.
    pub(crate) fn lend_to(&self, holder: &str) -> Result<()> {
        self.write(beside::HOLDER, holder)
    }

    pub(crate) fn is_lent_to(&self, holder: &str) -> bool {
        self.exists() && self.read(beside::HOLDER).as_deref() == Some(holder)
    }

    /// Makes the copy hold `tree`. `is_untouched` means that nothing has run in it since it was staged.
    pub(super) fn reset(&self, tree: &str, keep: Keep, is_untouched: bool) -> Result<()> {
        if self.exists() && self.update(tree, keep, is_untouched).is_ok() {
            return Ok(());
        }
        self.discard()?;
        store::make_folder(&self.dir())?;
        self.git()?.run(["read-tree", "--reset", "-u", tree])?;
        self.write(beside::TREE, tree)
    }

    fn update(&self, tree: &str, keep: Keep, is_untouched: bool) -> Result<()> {
        self.end_preparing()?;
        self.forget(beside::HOLDER)?;
        let is_same_tree = self.read(beside::TREE).as_deref() == Some(tree);
        let keep = if keep == Keep::Prepared && !is_same_tree { Keep::Nothing } else { keep };
        self.read_tree(tree, is_untouched)?;
        if keep == Keep::Nothing {
            self.forget(beside::PREPARED)?;
            self.forget(beside::MADE)?;
            self.empty_submodules()?;
        }
        // Under another tree's .gitignore, a file that was ignored may no longer be.
        if is_same_tree && is_untouched && keep == Keep::Ignored {
            return Ok(());
        }
        self.remove_untracked(keep)
    }

    fn remove_untracked(&self, keep: Keep) -> Result<()> {
        let exclusions = self.exclusions(keep);
        loop {
            let untracked = self.untracked(&exclusions)?;
            // A folder that has lost its last tracked file goes whole.
            if untracked.iter().any(|path| exclusions.is_made_below(path)) {
                self.forget_preparation()?;
            }
            untracked.iter().try_for_each(|path| store::remove(&self.dir().join(path)))?;
            if !untracked.iter().any(|path| path.ends_with(".gitignore")) {
                return Ok(());
            }
        }
    }

    /// git lists nothing that lies in a submodule's folder.
    fn empty_submodules(&self) -> Result<()> {
        if !self.dir().join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, tracked) in index::tracked(&self.git()?, &[])? {
            if matches!(tracked, Tracked::Submodule)
                && store::occupant(&self.dir(), &path).as_ref() == Some(&path)
            {
                store::remove(&self.dir().join(&path))?;
                store::make_folder(&self.dir().join(&path))?;
            }
        }
        Ok(())
    }

    pub(super) fn read(&self, name: &str) -> Option<String> {
        fs::read(self.home.join(name))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A kill leaves the old contents or the new.
    pub(super) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.home.join(name);
        store::write(&path.with_extension("new"), contents)?;
        fs::rename(path.with_extension("new"), &path)
            .context(format_args!("cannot write {}", path.display()))
    }

    pub(super) fn forget(&self, name: &str) -> Result<()> {
        store::remove(&self.home.join(name))
    }
}

impl Workspace {
    pub(crate) fn copy(&self, name: &str) -> PrivateCopy {
        let home = self.copies.join(format!("task-{}", name.replace('/', "+")));
        let mut caches = self.stat_caches.lock().unwrap_or_else(PoisonError::into_inner);
        let stat_cache = caches.entry(home.clone()).or_default().clone();
        PrivateCopy { store: self.store.clone(), home, stat_cache }
    }

    /// The same workspace, with its copies in another folder.
    pub(crate) fn with_copies_in(&self, folder: &Path) -> Self {
        Self { copies: folder.to_owned(), ..self.clone() }
    }

    /// Makes a copy hold `base`, with the changes of an earlier proposal on top, and returns the
    /// files in which those conflict and were left out.
    pub(crate) fn check_out(
        &self,
        name: &str,
        base: &str,
        earlier: Option<&str>,
        keep: Keep,
    ) -> Result<Vec<PathBuf>> {
        let (copy, base_tree) = (self.copy(name), self.tree_of(base)?);
        let (tree, conflicts) = match earlier.and_then(|commit| self.store.find(commit)) {
            Some(proposal) => self.carry(&proposal, base)?,
            None => (base_tree.clone(), Vec::new()),
        };
        let is_untouched = self.idle_copies().remove(name);
        copy.reset(&tree, keep, is_untouched)?;

        let own = self.store.clone_with_alternates(copy.dir().join(".git"))?;
        own.start_at(&self.stand_in_for(base, &base_tree)?)?;
        copy.hide_made_from_agent()?;
        if tree == base_tree {
            copy_with_time(&copy.home.join(beside::INDEX), &own.dir.join("index"))?;
        } else {
            copy.git()?.run(["read-tree", "--reset", "--index-output=.git/index", &base_tree])?;
        }
        Ok(conflicts)
    }

    /// Notes that nothing will run in a copy whose changes were just proposed, so that its next
    /// checkout need not look for more.
    pub(crate) fn set_aside(&self, name: &str) {
        self.idle_copies().insert(name.to_owned());
    }

    pub(crate) fn discard_all(&self) -> Result<()> {
        store::remove(&self.copies)
    }

    fn idle_copies(&self) -> MutexGuard<'_, std::collections::HashSet<String>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the copy a `HEAD` with a stable id, since the workspace's commit ids differ between runs.
    fn stand_in_for(&self, base: &str, tree: &str) -> Result<String> {
        let has_history = self.location.kind == WorkspaceKind::Worktree;
        let history = has_history.then(|| self.known(&self.origin)).transpose()?;
        if history.as_deref() == Some(base) {
            return Ok(base.to_owned());
        }
        self.store.timeless_commit(tree, history.as_deref(), "The work so far")
    }
}

/// git compares an index's time with its files', to find edits made in the same second.
fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        fs::copy(from, to)?;
        fs::File::options().write(true).open(to)?.set_modified(from.metadata()?.modified()?)
    };
    copy().context(format_args!("cannot write {}", to.display()))
}
