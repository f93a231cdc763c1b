//! Lists the files that differ from a base, and reads both versions of each.
//!
//! git only says which files differ. Their bytes are read as they are stored, so no attribute or
//! diff setting can hide a line.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use convene_trace::event::FileChangeKind;

use super::{Git, is_repository, paths, tree::IsOutput};
use crate::error::{Context, Error, Result};

/// A larger file is not read.
pub(crate) const MOST_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// A folder that is no repository could be a whole disk.
const MOST_FILES_OUTSIDE_GIT: usize = 50_000;

pub(crate) const LINK: u32 = 0o120_000;
pub(crate) const SUBMODULE: u32 = 0o160_000;

#[derive(Clone)]
pub(crate) struct ChangedPath {
    pub(crate) path: PathBuf,
    pub(crate) kind: FileChangeKind,
    pub(crate) from: Option<PathBuf>,
    pub(crate) old: Version,
    pub(crate) new: Version,
}

/// One side of a changed file.
#[derive(Clone, Default)]
pub(crate) struct Version {
    /// As git writes it. 0 if the file is not there.
    pub(crate) mode: u32,
    /// Absent for a file that only the working tree holds.
    pub(crate) object: Option<String>,
}

pub(crate) enum Contents {
    Whole(Vec<u8>),
    /// Over [`MOST_FILE_BYTES`]. It holds the start of the file, if that is on the disk.
    TooLarge(Vec<u8>),
}

/// The files that differ from `base`, untracked ones included, in the order of their paths. With
/// no base every file is new.
pub(crate) fn list(
    git: &Git,
    base: Option<&str>,
    is_output: IsOutput<'_>,
) -> Result<Vec<ChangedPath>> {
    let (mut changed, untracked) = if is_repository(git.dir()) {
        let empty_tree = || git.run(["hash-object", "-t", "tree", "--no-filters", "/dev/null"]);
        let base = base.map_or_else(empty_tree, |base| Ok(base.to_owned()))?;
        let options = ["--raw", "-z", "--no-abbrev", "-M", "-l1000", "--ignore-submodules=dirty"];
        let raw = git.bytes(["diff"].iter().chain(&options).chain(&[&base, "--"]), None)?;
        let others = git.bytes(["ls-files", "--others", "--exclude-standard", "-z"], None)?;
        (read_raw_diff(&raw).ok_or_else(unreadable_diff)?, paths(&others).collect())
    } else {
        (Vec::new(), files_outside_git(git.dir()).collect::<Vec<_>>())
    };
    changed.extend(untracked.into_iter().filter(|path| !is_output(path)).map(|path| {
        let new = Version { mode: mode_on_disk(&git.dir().join(&path)), object: None };
        ChangedPath { path, kind: FileChangeKind::Create, from: None, old: Version::default(), new }
    }));
    changed.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(changed)
}

/// The files that are tracked, or untracked and not ignored.
pub(crate) fn visible_files(git: &Git) -> BTreeSet<PathBuf> {
    if !is_repository(git.dir()) {
        return files_outside_git(git.dir()).collect();
    }
    let listed = git.bytes(["ls-files", "--cached", "--others", "--exclude-standard", "-z"], None);
    paths(&listed.unwrap_or_default()).collect()
}

/// The subjects of the commits since `base`, the newest first.
pub(crate) fn subjects(git: &Git, base: &str) -> Result<Vec<String>> {
    let log = git.run(["log", "--no-merges", "--format=%s", &format!("{base}..HEAD"), "--"])?;
    Ok(log.lines().map(String::from).collect())
}

pub(super) fn files_outside_git(root: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    // The walk would wait for ever to open a pipe.
    let is_pipe = root
        .join(".gitignore")
        .metadata()
        .is_ok_and(|found| crate::text::is_pipe_or_device(&found));
    walk.standard_filters(false)
        .git_ignore(!is_pipe)
        .require_git(false)
        .sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let files =
        walk.build().flatten().filter(|entry| !entry.path().is_dir() || entry.path_is_symlink());
    files
        .filter_map(move |entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()))
        .take(MOST_FILES_OUTSIDE_GIT)
}

/// Each entry is `:MODE MODE ID ID STATUS`, and then one path or two.
pub(crate) fn read_raw_diff(raw: &[u8]) -> Option<Vec<ChangedPath>> {
    let mut fields = paths(raw);
    let mut changed = Vec::new();
    while let Some(header) = fields.next() {
        let header: Vec<_> = header.to_str()?.strip_prefix(':')?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = header[..] else { return None };
        let version = |mode, id: &str| {
            let object = id.bytes().any(|digit| digit != b'0').then(|| id.to_owned());
            Some(Version { mode: u32::from_str_radix(mode, 8).ok()?, object })
        };
        let (kind, from) = match status.chars().next()? {
            'A' => (FileChangeKind::Create, None),
            'D' => (FileChangeKind::Delete, None),
            'R' => (FileChangeKind::Move, Some(fields.next()?)),
            _ => (FileChangeKind::Edit, None),
        };
        let (old, new) = (version(old_mode, old_id)?, version(new_mode, new_id)?);
        changed.push(ChangedPath { path: fields.next()?, kind, from, old, new });
    }
    Some(changed)
}

pub(crate) fn unreadable_diff() -> Error {
    Error::new("git listed the changed files in an unknown form")
}

pub(crate) fn mode_on_disk(path: &Path) -> u32 {
    match path.symlink_metadata() {
        Ok(found) if found.is_symlink() => LINK,
        // git lists a folder only if it is a repository of its own.
        Ok(found) if found.is_dir() => SUBMODULE,
        Ok(found) if found.mode() & 0o100 != 0 => 0o100_755,
        _ => 0o100_644,
    }
}

/// The old and the new contents of each file, from two git processes.
pub(crate) fn read(git: &Git, changed: &[ChangedPath]) -> Result<Vec<(Contents, Contents)>> {
    let versions = changed.iter().flat_map(|file| [&file.old, &file.new]);
    let blobs = versions.filter(|version| version.mode != SUBMODULE);
    let stored = read_objects(git, blobs.filter_map(|blob| blob.object.as_deref()).collect())?;
    let contents = |file: &ChangedPath, version: &Version| {
        let on_disk = git.dir().join(&file.path);
        match (version.mode, version.object.as_deref()) {
            (0, _) => Ok(Contents::Whole(Vec::new())),
            (SUBMODULE, commit) => {
                let commit = commit.unwrap_or("that is checked out there, and not staged");
                Ok(Contents::Whole(format!("Subproject commit {commit}\n").into()))
            }
            (_, Some(id)) => Ok(match stored.get(id) {
                Some(bytes) => Contents::Whole(bytes.clone()),
                None => Contents::TooLarge(read_start(&on_disk)),
            }),
            (_, None) => read_file(&on_disk),
        }
    };
    changed
        .iter()
        .map(|file| Ok((contents(file, &file.old)?, contents(file, &file.new)?)))
        .collect()
}

/// A link gives its target's name, as in git. A pipe is not opened.
pub(crate) fn read_file(path: &Path) -> Result<Contents> {
    let cannot = || format!("cannot read {}", path.display());
    let found = path.symlink_metadata().context(cannot())?;
    Ok(if found.is_symlink() {
        Contents::Whole(fs::read_link(path).context(cannot())?.as_os_str().as_bytes().to_vec())
    } else if !found.is_file() {
        Contents::Whole(b"(not a regular file)\n".to_vec())
    } else if found.len() > MOST_FILE_BYTES {
        Contents::TooLarge(read_start(path))
    } else {
        Contents::Whole(fs::read(path).context(cannot())?)
    })
}

fn read_start(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        // A start that cannot be read is empty, and the file then counts as text that was not sent.
        let _ = File::open(path).and_then(|file| file.take(64 * 1024).read_to_end(&mut start));
    }
    start
}

/// The objects that are not too large.
fn read_objects<'a>(git: &Git, ids: BTreeSet<&'a str>) -> Result<HashMap<&'a str, Vec<u8>>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let request =
        |ids: &mut dyn Iterator<Item = &str>| ids.flat_map(|id| [id, "\n"]).collect::<String>();
    let asked = request(&mut ids.iter().copied());
    let sizes = git.bytes(["cat-file", "--batch-check=%(objectsize)"], Some(asked.as_bytes()))?;
    let mut wanted = Vec::new();
    for (id, size) in ids.into_iter().zip(String::from_utf8_lossy(&sizes).lines()) {
        let size: usize = size.parse().map_err(|_| {
            Error::new(format_args!("this clone lacks the object {id}, which the change needs"))
                .hint("fetch the base with its files: clone without --filter")
        })?;
        wanted.extend((size as u64 <= MOST_FILE_BYTES).then_some((id, size)));
    }
    let asked = request(&mut wanted.iter().map(|(id, _)| *id));
    // With an empty format, each object stands between two newlines.
    let printed = git.bytes(["cat-file", "--batch="], Some(asked.as_bytes()))?;
    let mut start = 1;
    let cut = |(id, size): (&'a str, usize)| {
        let bytes = printed.get(start..start + size);
        start += size + 2;
        Ok((id, bytes.ok_or_else(|| Error::new("git cut an object short"))?.to_vec()))
    };
    wanted.into_iter().map(cut).collect()
}
