//! Shows git a repository's data without its configuration.
//!
//! Any key of `.git/config` may name a program, and an agent can add one between a look at that
//! file and git's own. So git reads its configuration from a temporary `GIT_COMMON_DIR`, which has
//! links to the data and a few settings that describe it.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ffi::OsStr,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tempfile::TempDir;

use crate::{
    error::{Context, Error, Result},
    text,
};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// What git finds in the temporary folder. Hooks and `info/grafts` are not among it.
const LINKED: &[&str] =
    &["objects", "refs", "packed-refs", "reftable", "logs", "shallow", "info/exclude"];

/// The settings that say how the data is stored. None of them names a program or a path.
const KEPT: &[&str] = &[
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "core.sharedrepository",
    "core.symlinks",
];

/// Other extensions are kept, so that git refuses a format that it does not know.
const DROPPED_EXTENSIONS: &[&str] = &["extensions.partialclone", "extensions.worktreeconfig"];

pub(super) struct Repository {
    /// Holds `HEAD` and the index.
    pub(super) git_dir: PathBuf,
    /// Holds what all worktrees share.
    pub(super) common_dir: PathBuf,
    pub(super) work_tree: PathBuf,
}

/// A temporary `GIT_COMMON_DIR` that several commands use, since it is slow to make and remove.
#[derive(Clone, Default)]
pub(crate) struct SharedCommonDir(Arc<Mutex<FoldersByRealOne>>);

type FoldersByRealOne = BTreeMap<PathBuf, Arc<TempDir>>;

impl SharedCommonDir {
    pub(super) fn get_or_make(
        &self,
        repository: &Repository,
        make: impl FnOnce() -> Result<TempDir>,
    ) -> Result<Arc<TempDir>> {
        let mut shared = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match shared.entry(repository.common_dir.clone()) {
            Entry::Occupied(made) => Ok(made.get().clone()),
            Entry::Vacant(place) => Ok(place.insert(make()?.into()).clone()),
        }
    }
}

/// What convene takes from a repository's `config`.
#[derive(Clone, Default)]
pub(super) struct LocalConfig {
    /// The kept settings, in git's syntax.
    kept: String,
    /// The keys `filter.NAME.required` that are set.
    pub(super) required_filters: Vec<String>,
    pub(super) is_partial_clone: bool,
}

impl Repository {
    /// `dot_git` is a git directory, or a file that points to one.
    pub(super) fn open(dot_git: &Path, work_tree: PathBuf) -> Result<Self> {
        let git_dir = if dot_git.is_file() { follow(dot_git, "gitdir: ")? } else { real(dot_git)? };
        let pointer = git_dir.join("commondir");
        let common_dir = if pointer.exists() { follow(&pointer, "")? } else { git_dir.clone() };
        if common_dir != git_dir && git_dir.parent() != Some(&common_dir.join("worktrees")) {
            return Err(leads_elsewhere(&pointer, &common_dir));
        }
        if (dot_git.is_file() || dot_git.is_symlink()) && has_other_owner(&git_dir, dot_git) {
            return Err(leads_elsewhere(dot_git, &git_dir));
        }
        // git would wait for ever to open a pipe.
        let files = [".gitignore", ".gitattributes"].map(|name| work_tree.join(name));
        for file in files.into_iter().chain(["HEAD", "index"].map(|name| git_dir.join(name))) {
            if file.symlink_metadata().is_ok_and(|found| text::is_pipe_or_device(&found)) {
                return Err(text::not_a_file(&file));
            }
        }
        Ok(Self { git_dir, common_dir, work_tree })
    }

    /// `list` turns the file's bytes into the output of `git config --list -z`. It is called once
    /// for the same bytes, since it starts a process.
    pub(super) fn config(
        &self,
        list: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<LocalConfig> {
        static PARSED: Mutex<BTreeMap<Vec<u8>, LocalConfig>> = Mutex::new(BTreeMap::new());
        let file = self.common_dir.join("config");
        if !file.exists() {
            return Ok(LocalConfig::default());
        }
        let bytes = text::read_bytes(&file, MAX_FILE_BYTES)?;
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = parsed.get(&bytes) {
            return Ok(config.clone());
        }
        let listed = list(&bytes).context(format_args!("cannot read {}", file.display()))?;
        let config = LocalConfig::of(&String::from_utf8_lossy(&listed));
        Ok(parsed.entry(bytes).or_insert(config).clone())
    }

    /// Makes the folder for `GIT_COMMON_DIR` under `temp`.
    pub(super) fn with_config(&self, config: &LocalConfig, temp: &Path) -> Result<TempDir> {
        // In the work tree git would list the folder, and a writer could change it.
        let temp = if temp.starts_with(&self.work_tree) { Path::new("/tmp") } else { temp };
        // Under `ident`, git would overlook whatever a change puts between `$Id:` and `$`.
        let own = self.common_dir.join("info/attributes");
        let own = own.is_file().then(|| text::read_bytes(&own, MAX_FILE_BYTES)).transpose()?;
        let attributes = [&own.unwrap_or_default(), &b"\n* -ident\n"[..]].concat();
        let make = || -> io::Result<TempDir> {
            let folder = TempDir::with_prefix_in("convene-git-", temp)?;
            fs::write(folder.path().join("config"), &config.kept)?;
            fs::create_dir(folder.path().join("info"))?;
            fs::write(folder.path().join("info/attributes"), &attributes)?;
            for name in LINKED {
                let target = self.common_dir.join(name);
                if target.is_dir() || target.is_file() {
                    symlink(target, folder.path().join(name))?;
                }
            }
            Ok(folder)
        };
        make().context(format_args!("cannot create a temporary folder in {}", temp.display()))
    }
}

impl LocalConfig {
    fn of(listed: &str) -> Self {
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let mut config = Self::default();
        for entry in listed.split_terminator('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            let (section, name) = key.split_once('.').unwrap_or_default();
            let is_on = !["false", "no", "off", "0", ""].contains(&&*value.to_lowercase());
            let is_kept = KEPT.contains(&key)
                || section == "extensions" && !DROPPED_EXTENSIONS.contains(&key);
            if is_kept && is_word(name) && is_word(value) {
                config.kept += &format!("[{section}]\n{name} = {value}\n");
            } else if section == "filter" && name.ends_with(".required") && is_on {
                config.required_filters.push(key.to_owned());
            }
            config.is_partial_clone |= key.ends_with(".promisor") && is_on;
        }
        config
    }
}

fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().context(format_args!("cannot find {}", path.display()))
}

/// The path that `file` holds after `prefix`.
fn follow(file: &Path, prefix: &str) -> Result<PathBuf> {
    let bytes = text::read_bytes(file, MAX_FILE_BYTES)?;
    let target = bytes.trim_ascii_end().strip_prefix(prefix.as_bytes()).ok_or_else(|| {
        Error::new(format_args!("{} does not point to a git directory", file.display()))
    })?;
    real(&file.with_file_name(OsStr::from_bytes(target)))
}

/// Whether `git_dir`, which `dot_git` points to, is that of another checkout or worktree.
fn has_other_owner(git_dir: &Path, dot_git: &Path) -> bool {
    let owner = if git_dir.ends_with(".git") {
        Some(git_dir.to_owned())
    } else {
        follow(&git_dir.join("gitdir"), "").ok()
    };
    let folder = |path: &Path| path.parent().and_then(|folder| folder.canonicalize().ok());
    owner.is_some_and(|owner| folder(&owner) != folder(dot_git))
}

fn leads_elsewhere(pointer: &Path, target: &Path) -> Error {
    let (pointer, target) = (pointer.display(), target.display());
    Error::new(format_args!("{pointer} leads to {target}, which belongs to another checkout"))
        .hint("restore that file; for a worktree that you copied, run `git worktree repair` in it")
}
