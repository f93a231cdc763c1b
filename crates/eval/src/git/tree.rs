//! Identifies the state of a working tree, so that a vote can be tied to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use convene_trace::event::{FileHash, Tree};
use sha2::{Digest, Sha256};

use super::{Git, changes::files_outside_git, is_repository, paths};
use crate::{error::Result, process::shell::is_pinned_copy};

/// A larger file is known by its size and time, so that a snapshot stays quick.
const MOST_HASHED_BYTES: u64 = 8 * 1024 * 1024;

/// Says which files are the run's own, and so no part of the tree. Paths start at the root.
pub(crate) type IsOutput<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

pub(crate) struct Snapshot {
    pub(crate) tree: Tree,
    pub(crate) untracked: BTreeSet<PathBuf>,
}

impl Snapshot {
    /// `changed` are the files that differ from the base. Their hashes are recorded too, so that a
    /// later run can compare them without having this commit.
    pub(crate) fn take(git: &Git, changed: &[PathBuf], is_output: IsOutput<'_>) -> Self {
        // A checkout that git refuses, as when its `.git` leads elsewhere, is read like a plain folder.
        let status = if is_repository(git.dir()) { status(git).ok() } else { None };
        let (commit, mut uncommitted) = status.unwrap_or_else(|| {
            (None, files_outside_git(git.dir()).map(|path| (path, true)).collect())
        });
        uncommitted.retain(|path, _| !is_output(path) && !is_pinned_copy(&git.dir().join(path)));
        let all: BTreeSet<&PathBuf> = uncommitted.keys().chain(changed).collect();
        let mut id = Sha256::new().chain_update(commit.as_deref().unwrap_or_default());
        let mut files = Vec::new();
        for path in all {
            let hash = hash_file(&git.dir().join(path));
            if uncommitted.contains_key(path) {
                id.update([path.as_os_str().as_bytes(), b"\0", hash.as_bytes(), b"\0"].concat());
            }
            files.push(FileHash::new(in_trace(path), hash));
        }
        let mut tree = Tree::new(format!("{:.16x}", id.finalize()));
        (tree.commit, tree.files) = (commit, files);
        let untracked = uncommitted.iter().filter(|(_, is_untracked)| **is_untracked);
        Self { tree, untracked: untracked.map(|(path, _)| in_trace(path)).collect() }
    }
}

/// The files in which two trees differ. If this clone lacks one's commit, only the files whose
/// hashes were recorded can be compared.
pub(crate) fn differences(git: &Git, before: &Tree, now: &Tree) -> Vec<PathBuf> {
    fn hashes(tree: &Tree) -> BTreeMap<&PathBuf, &str> {
        tree.files.iter().map(|file| (&file.path, file.hash.as_str())).collect()
    }
    let (old, new) = (hashes(before), hashes(now));
    let is_id = |commit: &str| commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let committed: Vec<PathBuf> = match (&before.commit, &now.commit) {
        (Some(old), Some(new)) if old != new && is_id(old) && is_id(new) => {
            let listed = git.bytes(["diff", "--name-only", "--no-renames", "-z", old, new], None);
            paths(&listed.unwrap_or_default()).map(|path| in_trace(&path)).collect()
        }
        _ => Vec::new(),
    };
    let all: BTreeSet<&PathBuf> = old.keys().chain(new.keys()).copied().chain(&committed).collect();
    let differs = |path: &&PathBuf| match (old.get(path), new.get(path)) {
        (Some(old), Some(new)) => old != new,
        (Some(old), None) if path.is_relative() => *old != hash_file(&git.dir().join(path)),
        _ => true,
    };
    all.into_iter().filter(differs).cloned().collect()
}

/// A trace is JSON, which has no way to hold a name that is not Unicode.
pub(crate) fn in_trace(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

/// The commit at `HEAD`, and each path that differs from it, with whether it is untracked.
fn status(git: &Git) -> Result<(Option<String>, BTreeMap<PathBuf, bool>)> {
    let options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    let scope = ["--untracked-files=all", "--ignore-submodules=dirty"];
    let printed = git.bytes(["status"].iter().chain(&options).chain(&scope), None)?;
    let (mut commit, mut uncommitted) = (None, BTreeMap::new());
    for entry in printed.split(|byte| *byte == 0) {
        if let Some(id) = entry.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)") {
            commit = Some(String::from_utf8_lossy(id).into_owned());
        }
        let fields_before_path = match entry.first() {
            Some(b'?') => 1,
            Some(b'1') => 8,
            Some(b'u') => 10,
            _ => continue,
        };
        let path = entry.splitn(fields_before_path + 1, |byte| *byte == b' ').last();
        uncommitted.extend(path.into_iter().flat_map(paths).map(|path| (path, entry[0] == b'?')));
    }
    Ok((commit, uncommitted))
}

/// Empty for a file that is not there. A link is not followed, and a pipe is not opened.
fn hash_file(path: &Path) -> String {
    let Ok(found) = path.symlink_metadata() else { return String::new() };
    let mut hash = Sha256::new().chain_update((found.mode() & 0o170_100).to_le_bytes());
    let read = if found.is_symlink() {
        fs::read_link(path).map(|target| hash.update(target.as_os_str().as_bytes())).is_ok()
    } else if found.is_file() && found.len() <= MOST_HASHED_BYTES {
        File::open(path).and_then(|mut file| io::copy(&mut file, &mut hash)).is_ok()
    } else {
        found.is_dir()
    };
    if !read {
        hash.update(format!("{} {} {}", found.len(), found.mtime(), found.mtime_nsec()));
    }
    format!("{:.16x}", hash.finalize())
}
