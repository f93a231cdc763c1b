//! Chooses where a workspace is, and creates or reopens it there.

use std::{
    ffi::OsStr,
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

use convene_trace::event::{RunId, SessionStart, WorkSettings, WorkspaceKind};

use super::{
    Lock, Workspace, locks,
    store::{self, IGNORED, OWN_FOLDER, Store},
};
use crate::{
    env::Env,
    error::{Context, Error, Result},
    git::Git,
};

/// The place of a workspace that has not been created or opened yet.
#[derive(Clone)]
pub(crate) struct WorkspaceLocation {
    pub(super) kind: WorkspaceKind,
    pub(super) dir: PathBuf,
    pub(super) branch: String,
    pub(super) run: RunId,
    /// git in the run's root.
    pub(super) git: Git,
}

impl WorkspaceLocation {
    pub(crate) fn of_run(start: &SessionStart, root: &Path, env: &Env) -> Result<Self> {
        Self::new(root, &start.run, &start.work.clone().unwrap_or_default(), env)
    }

    pub(super) fn new(
        root: &Path,
        run: &RunId,
        settings: &WorkSettings,
        env: &Env,
    ) -> Result<Self> {
        // It names folders and refs, and a trace may come from anywhere.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if run.as_str().is_empty() || !run.as_str().chars().all(is_plain) {
            return Err(Error::new(format_args!("`{run}` cannot be the id of a run")));
        }
        let (kind, dir) = match &settings.workspace_dir {
            Some(dir) => (WorkspaceKind::Folder, root.join(dir).components().collect()),
            None => (
                WorkspaceKind::Worktree,
                root.join(OWN_FOLDER).join("worktrees").join(run.as_str()),
            ),
        };
        let git = store::plain(&Git::new(root, env).requiring_filters());
        Ok(Self { kind, dir, branch: format!("convene/{run}"), run: run.clone(), git })
    }

    /// Fails if the workspace could not be made, so that a run can say so before it spends.
    pub(crate) fn check(&self) -> Result<()> {
        self.git.run(["version"]).map_err(|error| error.hint("install git"))?;
        match self.kind {
            WorkspaceKind::Folder if self.dir.exists() && !self.dir.is_dir() => Err(Error::new(
                format_args!("the workspace {} is not a folder", self.dir.display()),
            )),
            WorkspaceKind::Folder if self.holds_the_checkout() => {
                Err(Error::new("the workspace would be your checkout, which a run never touches")
                    .hint("use --worktree, or name a folder of its own"))
            }
            WorkspaceKind::Folder => Ok(()),
            _ if self.git.run(["show-ref", "--verify", "refs/heads/convene"]).is_ok() => {
                Err(Error::new(format_args!(
                    "git cannot make {} while a branch is named `convene`",
                    self.branch
                ))
                .hint("rename that branch, or name a folder with --workspace DIR"))
            }
            _ => self.checked_out_commit().map(drop),
        }
    }

    /// What a person is asked to confirm.
    pub(crate) fn describe(&self) -> String {
        let dir = self.shown_dir();
        let dir = dir.display();
        match self.kind {
            WorkspaceKind::Folder => format!(
                "Folder: {dir}\nTasks start from the files that it holds, and approved changes \
                 are written into it."
            ),
            _ => {
                let current = self.git.run(["symbolic-ref", "--quiet", "--short", "HEAD"]);
                let start = current.map(|name| format!("the last commit on {name}"));
                format!(
                    "Worktree: {dir}\nBranch:   {}\nTasks start from {}, without uncommitted \
                     changes. Your checkout is not touched.",
                    self.branch,
                    start.or_else(|_| self.checked_out_commit()).unwrap_or_default()
                )
            }
        }
    }

    /// Makes the workspace, or finds it again, and keeps other runs out of it.
    ///
    /// `known` is the commit that the run began at and the last that it added, if it has begun.
    pub(super) fn open(self, known: Option<(String, String)>) -> Result<Workspace> {
        let (store, lock) = if self.kind == WorkspaceKind::Folder {
            let history = store::make_own_folder(&self.dir, "history")?;
            let lock = self.lock(&history.join("convene.lock"))?;
            (Store::init(&self.git, history)?, lock)
        } else {
            self.checked_out_commit()?;
            store::make_own_folder(self.git.dir(), "worktrees")?;
            (Store::context(&self.git)?, self.lock(&self.dir.with_extension("lock"))?)
        };
        locks::remove_stale(&self, &store)?;
        let tip = self.settle_branch(&store, known.as_ref().map(|(_, last)| last.as_str()))?;
        if self.kind == WorkspaceKind::Folder {
            // Another run has written here during a pause. Tasks must meet its work as a conflict.
            if known.is_some() && store.git.run(["symbolic-ref", "HEAD"])? != self.branch_ref() {
                let now = self.snapshot(&store, Some(&tip))?;
                store.git.run(["update-ref", &self.branch_ref(), &now, &tip])?;
            }
            store.git.run(["symbolic-ref", "HEAD", &self.branch_ref()])?;
        } else {
            self.settle_worktree()?;
        }
        let copies = store::make_own_folder(self.git.dir(), "copies")?.join(self.run.as_str());
        let origin = known.map_or(tip, |(origin, _)| origin);
        Ok(Workspace::new(self, store, origin, copies, Lock::Lock(lock)))
    }

    /// A workspace for a replay, in a new folder under `temporary`. It changes nothing else.
    ///
    /// It starts from what is checked out today. A folder has had the run's work written into it,
    /// so it starts from `recorded_origin` where its history still has that.
    pub(super) fn open_for_replay(
        self,
        temporary: &Path,
        recorded_origin: Option<&str>,
    ) -> Result<Workspace> {
        let home = tempfile::Builder::new().prefix("convene-").tempdir_in(temporary);
        let home = home.context(format_args!("cannot make a folder in {}", temporary.display()))?;
        let dir = home.path().canonicalize().context("cannot find a temporary folder")?;
        let history = self.dir.join(OWN_FOLDER).join("history");
        let (store, origin) = if self.kind != WorkspaceKind::Folder {
            (
                Store::context(&self.git)?.clone_with_alternates(dir.join("history"))?,
                self.checked_out_commit()?,
            )
        } else {
            let lender = if history.join("HEAD").exists() { history } else { dir.join("empty") };
            let store =
                Store::init(&self.git, lender)?.clone_with_alternates(dir.join("history"))?;
            let recorded = recorded_origin.and_then(|origin| store.find(origin));
            let origin = recorded.map_or_else(|| self.snapshot(&store, None), Ok)?;
            (store, origin)
        };
        store.git.run(["update-ref", &self.branch_ref(), &origin])?;
        store.start_at(&origin)?;
        Ok(Workspace::new(self, store, origin, dir.join("copies"), Lock::Rehearsal(home)))
    }

    /// The ref that keeps the proposal named `label`.
    pub(super) fn proposal_ref(&self, label: &str) -> String {
        format!("{}/{}", proposal_refs(self.run.as_str()), label.replace('.', "+"))
    }

    pub(super) fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Relative to the run's root, where it lies under it.
    pub(super) fn shown_dir(&self) -> PathBuf {
        match self.dir.strip_prefix(self.git.dir()) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            relative => relative.unwrap_or(&self.dir).to_owned(),
        }
    }

    /// git in the worktree, with its own index.
    pub(super) fn worktree(&self) -> Git {
        self.git.at(&self.dir)
    }

    fn holds_the_checkout(&self) -> bool {
        let root = self.git.dir();
        root.join(".git").exists() && self.dir.canonicalize().is_ok_and(|dir| root.starts_with(dir))
    }

    fn checked_out_commit(&self) -> Result<String> {
        self.git.run(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).map_err(|_| {
            let root = self.git.dir().display();
            Error::new(format_args!(
                "{root} is not a git repository with a commit, which a worktree needs"
            ))
            .hint("commit something first, or name a folder with --workspace DIR")
        })
    }

    fn lock(&self, path: &Path) -> Result<File> {
        let cannot = format!("cannot lock {}", path.display());
        let file = File::create(path).context(&cannot)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                let dir = self.shown_dir();
                Err(Error::new(format_args!("another run is executing in {}", dir.display()))
                    .hint("when it has ended, go on with `convene resume`"))
            }
            Err(TryLockError::Error(error)) => Err(error).context(cannot),
        }
    }

    /// Makes the branch if it is not there, and returns its tip.
    fn settle_branch(&self, store: &Store, last: Option<&str>) -> Result<String> {
        let branch = &self.branch;
        let last = last.map(|last| {
            store.find(last).ok_or_else(|| {
                Error::new(format_args!(
                    "the run's commit {last} is not in {}",
                    store.dir.display()
                ))
                .hint(format_args!("go on where the run began, or fetch its branch {branch}"))
            })
        });
        let start = match (store.find(&self.branch_ref()), last.transpose()?) {
            (Some(tip), Some(last))
                if store.git.run(["merge-base", "--is-ancestor", &last, &tip]).is_err() =>
            {
                return Err(Error::new(format_args!(
                    "{branch} no longer holds the work that was approved"
                ))
                .hint(format_args!("merge {last} into it, then resume")));
            }
            (Some(tip), _) => return Ok(tip),
            (None, Some(last)) => last,
            (None, None) if self.kind == WorkspaceKind::Folder => self.snapshot(store, None)?,
            (None, None) => self.checked_out_commit()?,
        };
        store.git.run(["update-ref", &self.branch_ref(), &start, ""])?;
        Ok(start)
    }

    /// Commits a folder's files as they are.
    fn snapshot(&self, store: &Store, parent: Option<&str>) -> Result<String> {
        let scratch = tempfile::tempdir_in(&store.dir).context("cannot make a temporary folder")?;
        let git = store.over(&self.dir, &scratch.path().join("index"));
        let tree = if self.dir.is_dir() {
            store::stage_all(&git, &IGNORED)
        } else {
            store.git.run(["mktree"])
        };
        store.commit(&tree?, parent, "The folder as the run found it")
    }

    fn settle_worktree(&self) -> Result<()> {
        let (branch, dir) = (&self.branch, self.dir.display());
        if !self.dir.join(".git").exists() {
            self.refuse_if_checked_out()?;
            // Forced, since git may remember a worktree here that was deleted or never finished.
            let add = ["worktree", "add", "--force", "--force", "--no-checkout"].map(OsStr::new);
            self.git.run(add.into_iter().chain([self.dir.as_os_str(), OsStr::new(branch)]))?;
        }
        let git = self.worktree();
        let found = git.run(["rev-parse", "--symbolic-full-name", "HEAD", "--git-path", "index"]);
        let found = found.map_err(|error| {
            error.hint(format_args!("if the repository has moved, run `git worktree repair {dir}`"))
        })?;
        let (head, index) = found.split_once('\n').unwrap_or_default();
        if head != self.branch_ref() {
            return Err(Error::new(format_args!("the worktree {dir} is no longer on {branch}"))
                .hint(format_args!("run `git switch {branch}` there, then resume")));
        }
        // The index is written last, so without one the files may not all be there.
        let index = self.dir.join(index);
        locks::remove_stale_in_worktree(&self.dir, &index)?;
        if !index.exists() {
            git.run(["read-tree", "--reset", "-u", "HEAD"])?;
        }
        Ok(())
    }

    /// Commits to a branch that is checked out elsewhere would change the user's checkout.
    fn refuse_if_checked_out(&self) -> Result<()> {
        let place =
            self.git.run(["for-each-ref", "--format=%(worktreepath)", &self.branch_ref()])?;
        if place.is_empty() || !Path::new(&place).join(".git").exists() {
            return Ok(());
        }
        Err(Error::new(format_args!("{} is checked out in {place}", self.branch))
            .hint("switch to another branch there, then resume"))
    }
}

/// The folder of the refs that keep a run's proposals.
pub(super) fn proposal_refs(run: &str) -> String {
    format!("refs/convene/{run}")
}
