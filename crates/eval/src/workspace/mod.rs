//! Where approved work goes, and the private copies that it is made in.
//!
//! Every step can be taken again with the same result, since a run may be killed between a step
//! and the event that records it. Every step blocks; call it through [`Workspace::with`].

mod apply;
mod changes;
pub(crate) mod clean;
mod copy;
mod index;
mod location;
mod locks;
mod object;
mod prepare;
mod refs;
mod repro;
mod review_copy;
mod scratch;
mod stat_cache;
pub(super) mod store;
mod supervised;
#[cfg(test)]
pub(super) mod tests;
mod threads;
mod tree_diff;
mod untracked;

pub(crate) use self::{
    changes::no_changes,
    copy::{Keep, PrivateCopy},
    prepare::{command_error, has_been_prepared, require_passed},
    repro::run_repro,
    review_copy::{Revision, review_copy},
    scratch::scratch_copy,
    store::make_own_folder,
    threads::off_thread,
};
pub(crate) use supervised::SupervisedCopy;

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use convene_trace::event::{self, Event, WorkspaceKind};

pub(crate) use apply::Applied;
pub(crate) use location::WorkspaceLocation;
use store::Store;

use crate::{
    engine::Run,
    error::{Error, Result},
    git::SharedCommonDir,
};

/// A workspace that this process holds, until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Workspace {
    location: WorkspaceLocation,
    store: Store,
    /// The commit that the run's work starts from.
    origin: String,
    /// Holds each private copy, beside the index by which its changes are found.
    copies: PathBuf,
    /// The copies in which nothing has run since their changes were proposed.
    idle: Arc<Mutex<HashSet<String>>>,
    /// By the folder of each copy.
    stat_caches: Arc<Mutex<HashMap<PathBuf, index::SharedStatCache>>>,
    hold: Arc<Lock>,
}

enum Lock {
    /// Keeps other runs out.
    Lock(File),
    /// In a replay, commits go to a throwaway repository and no file is written.
    Rehearsal(#[expect(dead_code, reason = "held until dropped")] tempfile::TempDir),
}

impl Drop for Lock {
    /// Unlocks explicitly, since a child process that is starting may still share the open file.
    fn drop(&mut self) {
        if let Self::Lock(file) = self {
            let _ = file.unlock();
        }
    }
}

impl Workspace {
    fn new(
        location: WorkspaceLocation,
        store: Store,
        origin: String,
        copies: PathBuf,
        hold: Lock,
    ) -> Self {
        let (idle, stat_caches, hold) = (Arc::default(), Arc::default(), Arc::new(hold));
        Self { location, store, origin, copies, idle, stat_caches, hold }
    }

    /// Makes the run's workspace and records it, or takes up the one that it has recorded.
    ///
    /// `known` is then the commit that the run began at, and the last that it added.
    pub(crate) async fn of_run(run: &Run, known: Option<(String, String)>) -> Result<Self> {
        let location = WorkspaceLocation::of_run(&run.start, &run.context.root, &run.context.env)?;
        let is_new = known.is_none();
        let workspace = match run.replaying() {
            None => off_thread(move || location.open(known)).await?,
            Some(recording) => {
                let origin = recording.milestones().iter().find_map(|event| match event {
                    Event::Workspace(recorded) => Some(recorded.base.clone()),
                    _ => None,
                });
                let temporary = run.context.env.temp_dir();
                off_thread(move || location.open_for_replay(&temporary, origin.as_deref())).await?
            }
        };
        if is_new {
            run.record(Event::Workspace(workspace.event()))?;
        }
        Ok(workspace)
    }

    /// A workspace in a temporary folder, to try the user's commands in before the real one is made.
    pub(crate) async fn on_trial(run: &Run) -> Result<Self> {
        let location = WorkspaceLocation::of_run(&run.start, &run.context.root, &run.context.env)?;
        let temporary = run.context.env.temp_dir();
        off_thread(move || location.open_for_replay(&temporary, None)).await
    }

    /// Takes a step on another thread, so that timers, signals and other agents go on.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        step: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut workspace = self.clone();
        off_thread(move || {
            let common_dir = SharedCommonDir::default();
            for git in [&mut workspace.store.git, &mut workspace.location.git] {
                *git = git.sharing(&common_dir);
            }
            step(&workspace)
        })
        .await
    }

    /// The commit that holds all approved work.
    pub(crate) fn head(&self) -> Result<String> {
        self.store.tip(&self.location.branch_ref())
    }

    /// Checks a commit id from a trace, which could hold any text.
    fn known(&self, commit: &str) -> Result<String> {
        self.tree_of(commit).map(|_| commit.to_owned())
    }

    fn tree_of(&self, commit: &str) -> Result<String> {
        self.store.tree_of(commit).ok_or_else(|| {
            Error::new(format_args!("the commit {commit} is not in {}", self.store.dir.display()))
                .hint("go on where the run began, or have its task done again with `convene task`")
        })
    }

    fn event(&self) -> event::Workspace {
        let WorkspaceLocation { kind, branch, .. } = &self.location;
        let mut event =
            event::Workspace::new(*kind, self.location.shown_dir(), self.origin.clone());
        event.branch =
            (*kind == WorkspaceKind::Worktree && !self.is_rehearsal()).then(|| branch.clone());
        event
    }

    fn is_rehearsal(&self) -> bool {
        matches!(*self.hold, Lock::Rehearsal(_))
    }
}
