//! A git directory of which convene uses objects and refs, and never the index or `HEAD`.

use std::{
    collections::HashMap,
    fs,
    io::{ErrorKind, Write},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use jiff::Timestamp;

use super::{object::Object, tree_diff::TreeDiff};
use crate::{
    error::{Context, Error, Result},
    git::{Git, paths},
    text,
    tools::remove_folder,
};

/// The folder that convene keeps its own files in. Nothing under this name is ever proposed.
pub(in crate::workspace) const OWN_FOLDER: &str = ".convene";

/// The options of `ls-files` that leave out ignored files.
pub(super) const IGNORED: [&str; 3] = ["--exclude-standard", "-x", OWN_FOLDER];

const LEAST_CONFIG: &str = "[core]\nrepositoryformatversion = 0\n";

const YEAR_2000: Timestamp = Timestamp::constant(946_684_800, 0);

/// The folders of a minimal git directory.
const GIT_FOLDERS: [&str; 3] = ["info", "objects/info", "refs/heads"];

/// What is checked out in a copy.
const OWN_BRANCH: &str = "refs/heads/convene-copy";

/// Overrides a user's settings that would hide files or changes.
const PLAIN: &[(&str, &str)] = &[
    // A larger file counts as binary, so that no diff outgrows the memory.
    ("core.bigFileThreshold", "8m"),
    ("core.checkStat", "default"),
    ("core.ignoreStat", "false"),
    ("core.safecrlf", "false"),
    ("core.sparseCheckout", "false"),
    ("core.splitIndex", "false"),
    ("core.trustctime", "true"),
    ("core.untrackedCache", "false"),
    ("index.sparse", "false"),
    ("merge.directoryRenames", "false"),
];

#[derive(Clone)]
pub(in crate::workspace) struct Store {
    pub(in crate::workspace) git: Git,
    pub(super) dir: PathBuf,
    /// Its settings, in git's syntax, for a store that borrows from it.
    config: String,
    /// The trees of the commits that have been made or looked up, since each look-up starts git.
    trees: Arc<Mutex<HashMap<String, String>>>,
    /// Kept for the same reason: a proposal is compared with its base again when it is applied.
    pub(super) last_diff: Arc<Mutex<TreeDiff>>,
}

impl Store {
    /// The store of the repository that `git` is in.
    pub(in crate::workspace) fn context(git: &Git) -> Result<Self> {
        let mut config = match git.run(["rev-parse", "--show-object-format"])?.as_str() {
            "sha1" => LEAST_CONFIG.to_owned(),
            other => format!(
                "[extensions]\nobjectformat = {other}\n[core]\nrepositoryformatversion = 1\n"
            ),
        };
        // Without these, git in a copy would take untouched files for changed ones.
        let keys = r"^core\.(autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$";
        for line in git.run(["config", "--get-regexp", keys]).unwrap_or_default().lines() {
            config
                .extend(line.strip_prefix("core.").map(|line| line.replacen(' ', " = ", 1) + "\n"));
        }
        Ok(Self::at(git, git.common_dir()?, config))
    }

    /// The store in `dir`, which is made if it is not there.
    pub(in crate::workspace) fn init(git: &Git, dir: PathBuf) -> Result<Self> {
        lay_out(&dir, LEAST_CONFIG)?;
        Ok(Self::at(git, dir, LEAST_CONFIG.to_owned()))
    }

    /// Makes `dir` anew as a git directory that reads this store's objects and writes its own.
    pub(in crate::workspace) fn clone_with_alternates(&self, dir: PathBuf) -> Result<Self> {
        clear(&dir, Path::new(""))?;
        lay_out(&dir, &self.config)?;
        let objects = self.dir.join("objects");
        write(
            &dir.join("objects/info/alternates"),
            [objects.as_os_str().as_bytes(), b"\n"].concat(),
        )?;
        for name in ["shallow", "info/exclude"] {
            if let Ok(contents) = text::read_bytes(&self.dir.join(name), u64::MAX) {
                write(&dir.join(name), contents)?;
            }
        }
        Ok(Self::at(&self.git, dir, self.config.clone()))
    }

    fn at(git: &Git, dir: PathBuf, config: String) -> Self {
        let git = plain(git).at(&dir).with("GIT_DIR", &dir);
        Self { git, dir, config, trees: Arc::default(), last_diff: Arc::default() }
    }

    /// git for the files in `tree`, whatever `.git` they may have.
    pub(in crate::workspace) fn over(&self, tree: &Path, index: &Path) -> Git {
        self.git.at(tree).with("GIT_WORK_TREE", tree).with("GIT_INDEX_FILE", index)
    }

    /// The commit that `name` comes to, if there is one.
    pub(in crate::workspace) fn find(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        self.git.run(["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).ok()
    }

    /// `tree` and `parent` are the full ids of objects in the store.
    pub(super) fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        self.commit_at(Timestamp::now(), tree, parent, message)
    }

    fn commit_at(
        &self,
        time: Timestamp,
        tree: &str,
        parent: Option<&str>,
        message: &str,
    ) -> Result<String> {
        let objects = self.dir.join("objects");
        let id = Object::commit(tree, parent, time, message).write(&objects, tree);
        let id = id.context(format_args!("cannot write a commit in {}", objects.display()))?;
        self.trees
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(id.clone(), tree.to_owned());
        Ok(id)
    }

    /// The tree of the commit with this id, if there is one. The id could hold any text.
    pub(super) fn tree_of(&self, commit: &str) -> Option<String> {
        let mut trees = self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if !trees.contains_key(commit) && is_object_id(commit) {
            let tree = format!("{commit}^{{commit}}^{{tree}}");
            let tree = self.git.run(["rev-parse", "--verify", "--quiet", &tree]).ok()?;
            trees.insert(commit.to_owned(), tree);
        }
        trees.get(commit).cloned()
    }

    /// A commit whose id depends on its contents alone, since an agent may be shown it.
    pub(in crate::workspace) fn timeless_commit(
        &self,
        tree: &str,
        parent: Option<&str>,
        message: &str,
    ) -> Result<String> {
        self.commit_at(YEAR_2000, tree, parent, message)
    }

    /// Points the `HEAD` of a store that convene made at `commit`.
    pub(in crate::workspace) fn start_at(&self, commit: &str) -> Result<()> {
        write(&self.dir.join(OWN_BRANCH), format!("{commit}\n"))
    }
}

pub(super) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn plain(git: &Git) -> Git {
    plain_with(git, &[])
}

/// git for an index that `write-tree` is about to write again, so that its checksum would be wasted.
pub(super) fn skipping_checksum(git: &Git) -> Git {
    plain_with(git, &[("index.skipHash", "true")])
}

fn plain_with(git: &Git, more: &[(&str, &str)]) -> Git {
    let counted = git.with("GIT_CONFIG_COUNT", (PLAIN.len() + more.len()).to_string());
    PLAIN.iter().chain(more).enumerate().fold(counted, |git, (number, (key, value))| {
        git.with(&format!("GIT_CONFIG_KEY_{number}"), key)
            .with(&format!("GIT_CONFIG_VALUE_{number}"), value)
    })
}

/// Empties a git directory but for the folders that it needs again, which are slow to remove.
fn clear(dir: &Path, inner: &Path) -> Result<()> {
    // Without a slash at its end, which would make a link be followed.
    let path: PathBuf = dir.join(inner).components().collect();
    let is_usable = |found: fs::Metadata| found.is_dir() && found.mode() & 0o700 == 0o700;
    let is_needed = GIT_FOLDERS.iter().any(|needed| Path::new(needed).starts_with(inner));
    if !(is_needed && path.symlink_metadata().is_ok_and(is_usable)) {
        return remove(&path);
    }
    let cannot = || format!("cannot list {}", path.display());
    let mut entries = fs::read_dir(&path).context(cannot())?;
    entries.try_for_each(|entry| clear(dir, &inner.join(entry.context(cannot())?.file_name())))
}

/// Writes a minimal git directory. `git init` would bring the user's template hooks.
fn lay_out(dir: &Path, config: &str) -> Result<()> {
    if dir.join("HEAD").metadata().is_ok_and(|head| head.len() > 0) {
        return Ok(());
    }
    for folder in GIT_FOLDERS {
        make_folder(&dir.join(folder))?;
    }
    write(&dir.join("config"), config)?;
    write(&dir.join("HEAD"), format!("ref: {OWN_BRANCH}\n"))
}

/// Fills a new index with the files that `ls-files` lists under `options`, and returns their tree.
pub(super) fn stage_all(git: &Git, options: &[&str]) -> Result<String> {
    let listed = git.bytes(["ls-files", "-z", "--others"].iter().chain(options), None)?;
    update_index(git, paths(&listed).filter(|path| !is_nested_repository(path)))?;
    git.run(["write-tree"])
}

/// `ls-files --others` lists a repository in place of its files, with a slash at the end.
pub(super) fn is_nested_repository(listed: &Path) -> bool {
    listed.as_os_str().as_bytes().ends_with(b"/")
}

/// Stages `files` as they are. Returns those that are there, and those that are gone.
///
/// `git add` would run git inside a nested repository, under settings that an agent wrote.
pub(super) fn update_index(
    git: &Git,
    files: impl IntoIterator<Item = PathBuf>,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    // git refuses a file that has become a folder or lies behind a link, so it is told it is gone.
    let (present, gone): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|path| is_file_at(git.dir(), path));
    feed(git, &["update-index", "--force-remove"], &gone)?;
    feed(git, &["update-index", "--add", "--remove", "--replace"], &present)?;
    Ok((present, gone))
}

/// Runs a command on a list of paths, which may be too long for its command line.
pub(super) fn feed(git: &Git, command: &[&str], paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let list: Vec<u8> = paths
        .iter()
        .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"])
        .flatten()
        .copied()
        .collect();
    git.bytes(command.iter().chain(&["-z", "--stdin"]), Some(&list)).map(drop)
}

/// What stands at `path` under `root`: itself, or a file or link in place of one of its folders.
pub(super) fn occupant(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut reached = PathBuf::new();
    for part in path.components() {
        reached.push(part);
        if !root.join(&reached).symlink_metadata().ok()?.is_dir() {
            break;
        }
    }
    Some(reached)
}

/// Whether a file or a link is at `path` under `root`, with no link on the way there.
pub(in crate::workspace) fn is_file_at(root: &Path, path: &Path) -> bool {
    occupant(root, path).as_deref() == Some(path)
        && root
            .join(path)
            .symlink_metadata()
            .is_ok_and(|found| found.is_file() || found.is_symlink())
}

pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

pub(in crate::workspace) fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).context(format_args!("cannot make {}", path.display()))
}

/// Makes one of convene's folders under `anchor`, which keeps itself out of `git status`.
pub(crate) fn make_own_folder(anchor: &Path, name: &str) -> Result<PathBuf> {
    let folder = anchor.join(OWN_FOLDER).join(name);
    // The change under review could have put anything here, so nothing is followed or replaced.
    if let Some(link) = folder.ancestors().take(2).find(|path| path.is_symlink()) {
        let found = format_args!("{} is a link, where convene keeps its own files", link.display());
        return Err(Error::new(found).hint("remove the link"));
    }
    make_folder(&folder)?;
    let ignore = folder.join(".gitignore");
    match fs::File::create_new(&ignore).and_then(|mut file| file.write_all(b"*\n")) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        written => written.context(format_args!("cannot write {}", ignore.display()))?,
    }
    Ok(folder)
}

pub(in crate::workspace) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)?;
    fs::write(path, contents).context(format_args!("cannot write {}", path.display()))
}

/// Removes a file, a link or a folder, if it is there, and never what a link points to.
pub(super) fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_folder(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    };
    removed.context(format_args!("cannot remove {}", path.display()))
}
