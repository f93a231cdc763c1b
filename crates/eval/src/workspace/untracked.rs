//! Lists a copy's untracked files, less those that are ignored or that `--prepare` made.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Keep, PrivateCopy, copy::beside, index::pathspec, stat_cache::StatCache, store};
use crate::{
    error::{Context, Result},
    git::{Git, paths},
};

/// The untracked files that a listing leaves out.
pub(super) struct Exclusions {
    /// For `ls-files`.
    options: Vec<OsString>,
    /// The patterns of what `--prepare` made. git is given them too, but a `!` line in a
    /// `.gitignore` overrides them there.
    made: HashSet<Vec<u8>>,
}

impl Exclusions {
    fn is_made(&self, path: &Path) -> bool {
        path.components().as_path().ancestors().any(|path| self.made.contains(&pattern(path)))
    }

    pub(super) fn is_made_below(&self, folder: &Path) -> bool {
        let mut start = pattern(folder);
        start.pop();
        start.push(b'/');
        self.made.iter().any(|line| line.starts_with(&start))
    }

    /// git never lists a `.git` that lies beside tracked files.
    fn git_dirs(&self, places: &[PathBuf]) -> Vec<PathBuf> {
        places
            .iter()
            .filter(|path| path.ends_with(".git") && !self.is_made(path))
            .cloned()
            .collect()
    }

    /// The arguments of `ls-files` that look at `places`, unless nothing there could be listed.
    fn arguments(&self, mut places: Vec<PathBuf>) -> Option<Vec<OsString>> {
        places.retain(|path| !self.is_made(path));
        (!places.is_empty()).then(|| [self.options.clone(), pathspec(&places)].concat())
    }

    /// What is untracked at or below `places`, and perhaps more.
    pub(super) fn list(
        &self,
        git: &Git,
        options: &[&str],
        places: Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let Some(arguments) = self.arguments(places) else { return Ok(Vec::new()) };
        let list = ["ls-files", "-z", "--others"].iter().chain(options).map(OsString::from);
        let listed = git.bytes(list.chain(arguments), None)?;
        Ok(paths(&listed).filter(|path| !self.is_made(path)).collect())
    }
}

impl PrivateCopy {
    pub(super) fn exclusions(&self, keep: Keep) -> Exclusions {
        let made = (keep != Keep::Nothing).then(|| fs::read(self.home.join(beside::MADE)).ok());
        let made = made.flatten();
        let mut options = Vec::new();
        if keep == Keep::Ignored {
            options.extend(store::IGNORED.iter().chain(&["--no-empty-directory"]).map(Into::into));
        }
        options
            .extend(made.is_some().then(|| format!("--exclude-from=../{}", beside::MADE).into()));
        Exclusions { options, made: patterns(&made.unwrap_or_default()) }
    }

    /// A folder with no tracked file stands for all that it holds.
    pub(super) fn untracked(&self, exclusions: &Exclusions) -> Result<Vec<PathBuf>> {
        let places = self.with_stat_cache(|cache| cache.untracked().context(self.cannot_scan()))?;
        let git_dirs = exclusions.git_dirs(&places);
        let listed = exclusions.list(&self.git()?, &["--directory"], places)?;
        // Without the slash at its end, which would make a link to a folder be followed.
        Ok(listed.iter().map(|path| path.components().collect()).chain(git_dirs).collect())
    }

    /// The untracked files that belong in a proposal. A repository that an agent made loses its
    /// `.git`, so that its files count like any others.
    pub(super) fn new_files(&self, git: &Git, cache: &mut StatCache) -> Result<Vec<PathBuf>> {
        let (places, exclusions) =
            (cache.untracked().context(self.cannot_scan())?, self.exclusions(Keep::Ignored));
        let remove = |git_dirs: Vec<PathBuf>| {
            git_dirs.iter().try_for_each(|path| store::remove(&self.dir().join(path)))
        };
        remove(exclusions.git_dirs(&places))?;
        loop {
            let listed = exclusions.list(git, &[], places.clone())?;
            let (repositories, files): (Vec<_>, Vec<_>) =
                listed.into_iter().partition(|path| store::is_nested_repository(path));
            let mut git_dirs: Vec<_> = repositories.iter().map(|path| path.join(".git")).collect();
            git_dirs.retain(|path| self.dir().join(path).symlink_metadata().is_ok());
            if git_dirs.is_empty() {
                return Ok(files);
            }
            remove(git_dirs)?;
        }
    }
}

/// The lines of a file of patterns.
pub(super) fn patterns(file: &[u8]) -> HashSet<Vec<u8>> {
    file.split_inclusive(|byte| *byte == b'\n').map(Vec::from).collect()
}

/// The line of a gitignore file that matches one path.
pub(super) fn pattern(path: &Path) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'\\' | b'*' | b'?' | b'[' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}
