//! Removes the locks that a killed git left on what only this run writes.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use convene_trace::event::WorkspaceKind;

use super::{
    WorkspaceLocation,
    location::proposal_refs,
    store::{self, Store},
};
use crate::error::Result;

/// A git that is alive holds a ref's lock for far less than this.
const PATIENCE: Duration = Duration::from_millis(500);

/// The caller holds the workspace, so no other run is writing these refs.
pub(super) fn remove_stale(location: &WorkspaceLocation, store: &Store) -> Result<()> {
    let proposals = fs::read_dir(store.dir.join(proposal_refs(location.run.as_str())));
    let mut locks: Vec<_> =
        proposals.into_iter().flatten().flatten().map(|file| file.path()).collect();
    locks.retain(|path| path.extension().is_some_and(|end| end == "lock"));
    locks.push(store.dir.join(location.branch_ref() + ".lock"));
    if location.kind == WorkspaceKind::Folder {
        locks.push(store.dir.join("HEAD.lock"));
    }
    remove_if_they_stay(locks)
}

/// A person's `git commit` holds the index for as long as its editor is open, so it is left alone
/// while any git is at work there.
pub(super) fn remove_stale_in_worktree(worktree: &Path, index: &Path) -> Result<()> {
    let locks = vec![index.with_extension("lock"), index.with_file_name("HEAD.lock")];
    if locks.iter().any(|lock| lock.exists()) && !has_git_at_work(worktree) {
        return remove_if_they_stay(locks);
    }
    Ok(())
}

fn remove_if_they_stay(mut locks: Vec<PathBuf>) -> Result<()> {
    let began = Instant::now();
    loop {
        locks.retain(|lock| lock.exists());
        if locks.is_empty() || began.elapsed() > PATIENCE {
            return locks.iter().try_for_each(|lock| store::remove(lock));
        }
        std::thread::sleep(PATIENCE / 20);
    }
}

/// Always false on a system without `/proc`.
fn has_git_at_work(folder: &Path) -> bool {
    fs::read_dir("/proc").into_iter().flatten().flatten().any(|process| {
        let file = |name| process.path().join(name);
        fs::read(file("comm")).is_ok_and(|name| name == b"git\n")
            && fs::read_link(file("cwd")).is_ok_and(|cwd| cwd.starts_with(folder))
    })
}
