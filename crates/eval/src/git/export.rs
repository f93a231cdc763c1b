//! A temporary copy of the files of the revision that `--config-ref` names.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Git, base};
use crate::error::{Context, Error, Result};

/// Dropping it removes the files.
#[derive(Debug)]
pub(crate) struct Export {
    /// The revision with its ref's full name, unless it was given as a commit.
    pub(crate) name: Option<String>,
    pub(crate) commit: String,
    pub(crate) tree: PathBuf,
    _holder: TempDir,
}

impl Export {
    /// Where the files of an export into `holder` lie.
    pub(crate) fn tree_in(holder: &Path) -> PathBuf {
        holder.join("tree")
    }

    /// Writes the files of the revision `given` into `holder`.
    pub(crate) fn of(given: &str, git: &Git, holder: TempDir) -> Result<Self> {
        let unknown = || base::unknown_revision(git, "--config-ref", given);
        let name = unambiguous(given, git)?.ok_or_else(unknown)?;
        let commit = base::find_commit(git, &name)?.ok_or_else(unknown)?;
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
        let name = (!commit.starts_with(&name)).then_some(name);
        Ok(Self { name, commit, tree, _holder: holder })
    }
}

/// `given` with its ref's full name, or `None` if there is no such ref. git would take the first
/// of several meanings, and a tag comes first, so whoever can push one could choose the gate.
fn unambiguous(given: &str, git: &Git) -> Result<Option<String>> {
    let end = [given.find(['~', '^']), given.find("@{")].into_iter().flatten().min();
    let (stem, suffix) = given.split_at(end.unwrap_or(given.len()));
    let is_hex = stem.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_head = matches!(stem, "" | "@" | "HEAD" | "FETCH_HEAD" | "ORIG_HEAD");
    if is_head || is_hex && matches!(stem.len(), 40 | 64) {
        return Ok(Some(given.into()));
    }
    let is_full = stem.starts_with("refs/");
    let prefixes: &[&str] =
        if is_full { &[""] } else { &["refs/heads/", "refs/remotes/", "refs/tags/", "refs/"] };
    let mut names: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}{stem}")).collect();
    let (local, remote) = (format!("refs/heads/{stem}"), format!("refs/remotes/origin/{stem}"));
    if !is_full {
        names.extend([format!("refs/remotes/{stem}/HEAD"), remote.clone()]);
    }
    let list = ["for-each-ref", "--format=%(refname)"];
    let listed = git.run(list.into_iter().chain(names.iter().map(String::as_str)));
    let listed = listed.context(format_args!("cannot use --config-ref `{given}`"))?;
    names.retain(|name| listed.lines().any(|line| line == name));
    // A CI checkout has most branches only under `origin/`. That is no second meaning.
    if names.contains(&local) {
        names.retain(|name| *name != remote);
    }
    if is_hex && stem.len() >= 4 {
        let objects = git.run(["rev-parse", &format!("--disambiguate={stem}")])?;
        names.extend((!objects.is_empty()).then(|| stem.to_owned()));
    }
    match names.as_slice() {
        [] => Ok(None),
        [name] => Ok(Some(format!("{name}{suffix}"))),
        _ => {
            let names = names.join(" or ");
            Err(Error::new(format_args!("--config-ref `{given}` could mean {names}"))
                .hint("give the full name of the ref, or the whole id of the commit"))
        }
    }
}
