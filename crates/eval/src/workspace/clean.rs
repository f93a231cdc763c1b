//! Removes what finished runs have left in a repository, and nothing that holds work.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use convene_trace::event::SessionStart;

use super::{
    WorkspaceLocation,
    location::proposal_refs,
    store::{self, OWN_FOLDER},
};
use crate::{env::Env, error::Result, git::Git};

/// What one run has left.
pub(crate) struct Leftovers {
    pub(crate) run: String,
    git: Git,
}

/// What became, or would become, of one thing that a run left.
pub(crate) enum Cleaned {
    Removed(String),
    Kept { what: String, why: &'static str },
}

/// Notes whether a run has finished. Its trace may be anywhere, or gone, by the time of a clean.
pub(crate) fn mark(start: &SessionStart, root: &Path, is_finished: bool, env: &Env) {
    // The id names a file, and a trace may come from anywhere.
    if WorkspaceLocation::of_run(start, root, env).is_err() {
        return;
    }
    let left = Leftovers { run: start.run.to_string(), git: Git::new(root, env) };
    if !is_finished {
        let _ = fs::remove_file(left.mark());
    } else if left.folder("worktrees").exists() || left.folder("copies").exists() {
        // Without the mark the run's files are only kept longer.
        let marked = store::make_own_folder(root, "worktrees");
        let _ = marked.map(|_| File::create_new(left.mark()));
    }
}

impl Leftovers {
    /// Of each run that has a worktree or a copy under `root`, the oldest first.
    pub(crate) fn list(root: &Path, env: &Env) -> Vec<Self> {
        let own = root.join(OWN_FOLDER);
        let folders = ["worktrees", "copies", "scratch"].map(|name| own.join(name));
        // A link could lead to files that are not convene's.
        let folders =
            folders.iter().filter(|folder| store::is_folder(&own) && store::is_folder(folder));
        let entries =
            folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
        let runs: BTreeSet<_> = entries
            .filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned()))
            .collect();
        let runs = runs.into_iter().filter(|run| !run.starts_with('.'));
        runs.map(|run| Self { run, git: store::plain(&Git::new(root, env)) }).collect()
    }

    pub(crate) fn is_marked_finished(&self) -> bool {
        self.mark().exists()
    }

    /// Where the run's trace is, unless `--output` named another place.
    pub(crate) fn default_trace(&self) -> PathBuf {
        self.folder("runs").with_extension("ndjson")
    }

    /// For a run that has finished. With `is_dry_run`, nothing is changed.
    pub(crate) fn clean(&self, is_dry_run: bool) -> Result<Vec<Cleaned>> {
        let (worktree, copies) = (self.folder("worktrees"), self.folder("copies"));
        let lock = File::open(worktree.with_extension("lock"));
        if lock.as_ref().is_ok_and(|lock| lock.try_lock().is_err()) {
            return Ok(vec![self.kept(&worktree, "a process is using it")]);
        }
        let remove = |path: &Path| if is_dry_run { Ok(()) } else { store::remove(path) };
        let mut cleaned = Vec::new();
        if self.has_folder(&copies) {
            remove(&copies)?;
            cleaned.push(Cleaned::Removed(self.shown(&copies)));
        }
        if self.has_folder(&self.folder("scratch")) {
            cleaned.push(self.kept(&self.folder("scratch"), "it holds the agent's work"));
        }
        if self.has_folder(&worktree) {
            if let Some(why) = self.work_in(&worktree) {
                cleaned.push(self.kept(&worktree, why));
                return Ok(cleaned);
            }
            let administration = self.git.at(&worktree).run(["rev-parse", "--absolute-git-dir"])?;
            remove(&worktree)?;
            // git's own `worktree remove` would run under the repository's configuration.
            if Path::new(&administration).parent()
                == Some(&self.git.common_dir()?.join("worktrees"))
            {
                remove(Path::new(&administration))?;
            }
            cleaned.push(Cleaned::Removed(self.shown(&worktree)));
        }
        cleaned.extend(self.clean_proposals(is_dry_run)?);
        remove(&worktree.with_extension("lock"))?;
        remove(&self.mark())?;
        Ok(cleaned)
    }

    /// Why a worktree may hold something that its branch does not.
    fn work_in(&self, worktree: &Path) -> Option<&'static str> {
        let git = self.git.at(worktree);
        let status = ["status", "--porcelain", "--untracked-files=normal", "--ignored=no"];
        if !worktree.join(".git").is_file() {
            Some("it is no longer a worktree")
        } else if git.run(["symbolic-ref", "--quiet", "HEAD"]).is_err() {
            Some("it is on no branch")
        } else if !git.run(status).is_ok_and(|changes| changes.is_empty()) {
            Some("it has uncommitted changes")
        } else {
            None
        }
    }

    /// Deletes the refs of the proposals that are on a branch, as they are or merged with other work.
    fn clean_proposals(&self, is_dry_run: bool) -> Result<Option<Cleaned>> {
        let prefix = proposal_refs(&self.run);
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", &prefix];
        let listed = self.git.run(list).unwrap_or_default();
        let proposals: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        if proposals.is_empty() {
            return Ok(None);
        }
        let apart =
            self.git.run(["rev-list", &format!("--glob={prefix}"), "--not", "--branches"])?;
        let merged =
            self.git.run(["log", "--branches", "--format=%B", "--grep=^Convene-Proposal: "])?;
        let (unmerged, merged): (Vec<_>, Vec<_>) = proposals
            .into_iter()
            .partition(|(commit, _)| apart.contains(commit) && !merged.contains(commit));
        if !is_dry_run {
            let common_dir = self.git.common_dir()?;
            // A ref that git has packed takes no room, and is left.
            merged.iter().try_for_each(|(_, name)| store::remove(&common_dir.join(name)))?;
            let _ = fs::remove_dir(common_dir.join(&prefix));
        }
        let names: Vec<_> = unmerged.into_iter().map(|(_, name)| name).collect();
        Ok((!names.is_empty())
            .then(|| Cleaned::Kept { what: names.join(", "), why: "that work is on no branch" }))
    }

    fn folder(&self, kind: &str) -> PathBuf {
        self.git.dir().join(OWN_FOLDER).join(kind).join(&self.run)
    }

    fn has_folder(&self, folder: &Path) -> bool {
        folder.ancestors().take(2).all(store::is_folder)
    }

    fn mark(&self) -> PathBuf {
        self.folder("worktrees").with_extension("finished")
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(self.git.dir()).unwrap_or(path).display().to_string()
    }

    fn kept(&self, path: &Path, why: &'static str) -> Cleaned {
        Cleaned::Kept { what: self.shown(path), why }
    }
}
