//! Where the session, the profiles and their scripts are read from.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use convene_trace::event::{Check, Member};
use tempfile::TempDir;

use super::{scripts::Scripts, shipped};
use crate::{
    env::Env,
    error::{Context, Error, Result},
    git::Git,
};

/// Stands in a trace for the folder of the built-in files, which is another in each process.
const BUILT_IN: &str = "<built-in>";

/// The run's root, or a temporary export of the revision that `--config-ref` names.
#[derive(Debug)]
pub(crate) struct ConfigRoot {
    root: PathBuf,
    temp: PathBuf,
    export: Option<Export>,
    shipped: OnceLock<Result<TempDir>>,
}

#[derive(Debug)]
struct Export {
    commit: String,
    tree: PathBuf,
    scripts: Scripts,
    _holder: TempDir,
}

impl ConfigRoot {
    pub(crate) fn open(root: &Path, config_ref: Option<&str>, env: &Env) -> Result<Self> {
        let temp = env.cwd.join(env.get("TMPDIR").unwrap_or("/tmp"));
        let export = config_ref.map(|name| Export::of(name, &Git::new(root, env), &temp));
        Ok(Self { root: root.into(), export: export.transpose()?, temp, shipped: OnceLock::new() })
    }

    pub(crate) fn path(&self) -> &Path {
        self.export.as_ref().map_or(&self.root, |export| &export.tree)
    }

    /// Where a file that a trace names is read from.
    pub(crate) fn locate(&self, recorded: &Path) -> PathBuf {
        self.built_in(recorded).unwrap_or_else(|| self.path().join(recorded))
    }

    /// The built-in file that a trace names, if it names one.
    pub(super) fn built_in(&self, recorded: &Path) -> Option<PathBuf> {
        let rest = recorded.strip_prefix(BUILT_IN).ok()?;
        Some(self.shipped().ok()?.join(rest))
    }

    /// The name in a trace of a file that [`Self::shipped`] has written.
    pub(super) fn built_in_name(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.shipped.get()?.as_ref().ok()?;
        Some(Path::new(BUILT_IN).join(path.strip_prefix(folder).ok()?))
    }

    /// The folder of a member's profile, which a check gets as `CONVENE_PROFILE_DIR`.
    pub(crate) fn profile_dir(&self, member: &Member) -> PathBuf {
        let file = match &member.profile_path {
            Some(path) => Some(self.locate(path)),
            None => shipped::profile(&member.profile)
                .and_then(|file| Some(self.shipped().ok()?.join(file.path))),
        };
        // No script can be under /dev/null, so a check that has lost its folder fails.
        file.as_deref().and_then(Path::parent).unwrap_or(Path::new("/dev/null")).into()
    }

    /// A check's command, running the revision's version of each script that it names by path.
    pub(crate) fn command(&self, member: &Member, check: &Check) -> String {
        match &self.export {
            Some(export) => export.scripts.pin(&check.command, &self.root.join(&member.cwd)),
            None => check.command.clone(),
        }
    }

    pub(super) fn working_tree(&self) -> &Path {
        &self.root
    }

    pub(super) fn commit(&self) -> Option<&str> {
        self.export.as_ref().map(|export| export.commit.as_str())
    }

    /// A folder that holds the built-in `agents/` and `sessions/`, written on first use.
    pub(super) fn shipped(&self) -> Result<&Path> {
        let unpack = || {
            let holder = temporary(&self.temp)?;
            for file in shipped::files() {
                fs::create_dir_all(holder.path().join(file.folder()))
                    .and_then(|()| fs::write(holder.path().join(&file.path), file.contents))
                    .context("cannot unpack the built-in profiles")?;
            }
            Ok(holder)
        };
        self.shipped.get_or_init(unpack).as_ref().map(TempDir::path).map_err(Error::clone)
    }
}

impl Export {
    fn of(name: &str, git: &Git, temp: &Path) -> Result<Self> {
        let commit = crate::git::base::find_commit(git, name)?
            .ok_or_else(|| crate::git::base::unknown_revision(git, "--config-ref", name))?;
        let holder = temporary(temp)?;
        let tree = holder.path().join("tree");
        fs::create_dir(&tree).context(format_args!("cannot create {}", tree.display()))?;
        // With a tree and an index of its own, git sees none of the checkout's attributes.
        git.with("GIT_WORK_TREE", &tree)
            .with("GIT_INDEX_FILE", holder.path().join("index"))
            .with("GIT_LFS_SKIP_SMUDGE", "1")
            .run([
                "read-tree",
                "--reset",
                "-u",
                "--no-sparse-checkout",
                "--no-recurse-submodules",
                &commit,
            ])?;
        Ok(Self { commit, scripts: Scripts::new(git.dir(), &tree), tree, _holder: holder })
    }
}

fn temporary(parent: &Path) -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("convene-config-")
        .tempdir_in(parent)
        .context(format_args!("cannot create a temporary folder in {}", parent.display()))
}
