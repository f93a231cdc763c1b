//! A temporary copy of the files of the revision that `--config-ref` names.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Git, base};
use crate::error::{Context, Result};

/// Dropping it removes the files.
#[derive(Debug)]
pub(crate) struct Export {
    pub(crate) commit: String,
    pub(crate) tree: PathBuf,
    _holder: TempDir,
}

impl Export {
    /// Where the files of an export into `holder` lie.
    pub(crate) fn tree_in(holder: &Path) -> PathBuf {
        holder.join("tree")
    }

    /// Writes the files of the revision `name` into `holder`.
    pub(crate) fn of(name: &str, git: &Git, holder: TempDir) -> Result<Self> {
        let commit = base::find_commit(git, name)?
            .ok_or_else(|| base::unknown_revision(git, "--config-ref", name))?;
        let tree = Self::tree_in(holder.path());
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
        Ok(Self { commit, tree, _holder: holder })
    }
}
