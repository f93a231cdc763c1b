//! Identifies the state of a working tree, so that a vote can be tied to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use blake3::Hasher;
use convene_trace::event::{FileHash, Tree};

use super::{Git, Status, paths};
use crate::process::shell::is_pinned_copy;

/// A larger file is known by its size and time, so that a snapshot stays quick.
const MOST_HASHED_BYTES: u64 = 8 * 1024 * 1024;

/// Says which files are the run's own, and so no part of the tree. Paths start at the root.
pub(crate) type IsOutput<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

pub(crate) struct Snapshot {
    pub(crate) tree: Tree,
    pub(crate) untracked: BTreeSet<PathBuf>,
}

impl Snapshot {
    pub(crate) fn take(git: &Git, mut status: Status, is_output: IsOutput<'_>) -> Self {
        let uncommitted = &mut status.uncommitted;
        uncommitted.retain(|path, _| !is_output(path) && !is_pinned_copy(&git.dir().join(path)));
        let files: Vec<_> = uncommitted.keys().map(|path| file_hash(git, path)).collect();
        let mut tree = Tree::new(tree_id(status.commit.as_deref(), &files));
        let untracked = status.untracked().map(|path| in_trace(path)).collect();
        (tree.commit, tree.files) = (status.commit, files);
        Self { tree, untracked }
    }

    /// Records the hashes of the files that differ from the base too, so that a later run can
    /// compare them without having this commit.
    pub(crate) fn add_hashes(&mut self, git: &Git, changed: &[PathBuf]) {
        let files = &mut self.tree.files;
        files.extend(changed.iter().map(|path| file_hash(git, path)));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, earlier| later.path == earlier.path);
    }
}

/// The commit of a tree in which nothing is uncommitted.
pub(crate) fn clean_commit(tree: &Tree) -> Option<&str> {
    tree.commit.as_deref().filter(|commit| tree.id == tree_id(Some(commit), &[]))
}

fn tree_id(commit: Option<&str>, uncommitted: &[FileHash]) -> String {
    let mut id = Hasher::new();
    id.update(commit.unwrap_or_default().as_bytes());
    for FileHash { path, hash, .. } in uncommitted {
        id.update(&[path.as_os_str().as_bytes(), b"\0", hash.as_bytes(), b"\0"].concat());
    }
    short_hex(&id)
}

fn file_hash(git: &Git, path: &Path) -> FileHash {
    FileHash::new(in_trace(path), hash_file(&git.dir().join(path)))
}

fn short_hex(hash: &Hasher) -> String {
    format!("{:.16}", hash.finalize().to_hex().as_str())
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

/// Empty for a file that is not there. A link is not followed, and a pipe is not opened.
fn hash_file(path: &Path) -> String {
    let Ok(found) = path.symlink_metadata() else { return String::new() };
    let mut hash = Hasher::new();
    hash.update(&(found.mode() & 0o170_100).to_le_bytes());
    let read = if found.is_symlink() {
        fs::read_link(path).map(|target| _ = hash.update(target.as_os_str().as_bytes())).is_ok()
    } else if found.is_file() && found.len() <= MOST_HASHED_BYTES {
        File::open(path).and_then(|file| hash.update_reader(file).map(drop)).is_ok()
    } else {
        found.is_dir()
    };
    if !read {
        hash.update(format!("{} {} {}", found.len(), found.mtime(), found.mtime_nsec()).as_bytes());
    }
    short_hex(&hash)
}
