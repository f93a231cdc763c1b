//! The index by which convene finds a copy's changes, and brings the copy back to a tree.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    PrivateCopy,
    copy::beside,
    stat_cache::{StatCache, Tracked},
    store::{self, Nested},
    threads,
};
use crate::{
    error::{Context, Result},
    git::{Git, paths},
};

/// git matches each path against each file, so with more than this it is faster to name none.
const MOST_NAMED_PATHS: usize = 200;

/// What this process knows of one copy. It is empty until first used, and after any failure.
pub(super) type SharedStatCache = Arc<Mutex<Option<StatCache>>>;

/// The paths in which a copy may differ from its index.
struct Unstaged {
    new: Vec<PathBuf>,
    /// Those that are gone are among them.
    edited: Vec<PathBuf>,
}

impl PrivateCopy {
    /// git for the copy's files, with convene's own index.
    pub(crate) fn git(&self) -> Result<Git> {
        // Only this step uses the index, so a lock on it was left by a kill.
        store::remove(&self.home.join(beside::INDEX).with_extension("lock"))?;
        Ok(self.store.over(&self.dir(), &self.home.join(beside::INDEX)))
    }

    /// The tree of the copy's files as they are now. It is found sooner if `expected` are the files
    /// that have changed, since git stages those while the others are looked at.
    pub(super) fn stage(&self, expected: &[PathBuf]) -> Result<String> {
        self.end_preparing()?;
        let (git, before) = (&self.git()?, self.read(beside::TREE));
        self.forget(beside::TREE)?;
        let write_tree = || git.run(["write-tree"]);
        let tree = self.with_stat_cache(|cache| {
            let expected = cache.take_expected(expected).context(self.cannot_scan())?;
            let stage_expected = || {
                if expected.is_empty() {
                    return Ok(before);
                }
                store::update_index(&store::skipping_checksum(git), expected)?;
                write_tree().map(Some)
            };
            let (tree, rest) = threads::join(stage_expected, || self.unstaged(git, cache))?;
            match tree {
                Some(tree) if rest.new.is_empty() && rest.edited.is_empty() => Ok(tree),
                _ => update_index(git, cache, rest).and_then(|()| write_tree()),
            }
        })?;
        self.write(beside::TREE, &tree).map(|()| tree)
    }

    /// The cache counts these as staged from now on.
    fn unstaged(&self, git: &Git, cache: &mut StatCache) -> Result<Unstaged> {
        let new = match self.untracked_pathspec(cache)? {
            Some(among) => {
                let options = self.exclusions().into_iter().map(OsString::from).chain(among);
                store::new_files(git, Nested::Flatten, &options.collect::<Vec<_>>())?
            }
            None => Vec::new(),
        };
        new.iter().for_each(|path| cache.insert(path, Tracked::File(None)));
        let mut edited = cache.take_edited().context(self.cannot_scan())?;
        // A new cache names every file, and git is quicker to rule them out than to stage them.
        if edited.len() > MOST_NAMED_PATHS {
            edited = edited_among(git, edited)?;
        }
        Ok(Unstaged { new, edited })
    }

    /// The tree that was last staged or checked out.
    pub(super) fn staged_tree(&self) -> Result<String> {
        self.read(beside::TREE).map_or_else(|| self.stage(&[]), Ok)
    }

    /// Takes every file in a new copy's folder as tracked.
    pub(super) fn track_all(&self) -> Result<()> {
        self.write(beside::TREE, store::stage_all(&self.git()?, &[])?)
    }

    /// Whether each of `files` has changed since the copy was last staged. It looks at no other.
    pub(super) fn has_touched(&self, files: &[String]) -> Result<bool> {
        let (git, mut rest) = (self.git()?, files.to_vec());
        self.with_stat_cache(|cache| {
            rest.retain(|file| !cache.is_resized(Path::new(file)));
            Ok(())
        })?;
        // `ls-files --modified` would look at every file before it applies the paths.
        let edited = ["diff", "-z", "--name-only", "--no-renames"].map(String::from).to_vec();
        let new =
            [&["ls-files", "-z", "--others"].map(String::from)[..], &self.exclusions()].concat();
        for list in [edited, new] {
            if !rest.is_empty() {
                let args = list.into_iter().map(OsString::from).chain(pathspec(&rest));
                let touched: Vec<_> = paths(&git.bytes(args, None)?).collect();
                rest.retain(|file| !touched.iter().any(|path| path == Path::new(file)));
            }
        }
        Ok(rest.is_empty())
    }

    /// Makes the tracked files those of `tree`. `is_untouched` means that nothing has run in the
    /// copy since it was staged.
    pub(super) fn read_tree(&self, tree: &str, is_untouched: bool) -> Result<()> {
        let git = self.git()?;
        let overwrite = |cache: &mut StatCache| {
            // git would look through a link in a folder's place, and find its files unchanged.
            let mut missing = cache.missing_folders().context(self.cannot_scan())?;
            missing.try_for_each(|path| store::remove(&self.dir().join(path)))?;
            git.run(["read-tree", "--reset", "-u", tree])
        };
        let Some(staged) = self.read(beside::TREE) else {
            self.with_stat_cache(overwrite)?;
            self.drop_stat_cache();
            return self.write(beside::TREE, tree);
        };
        self.with_stat_cache(|cache| {
            let suspects = if is_untouched {
                Vec::new()
            } else {
                cache.take_edited().context(self.cannot_scan())?
            };
            let edited = edited_among(&git, suspects)?;
            if edited.is_empty() && staged == tree {
                return Ok(());
            }
            self.forget(beside::TREE)?;
            if edited.is_empty() {
                git.run(["read-tree", "--reset", "-u", &staged, tree])?;
            } else {
                overwrite(cache)?;
            }
            for path in edited {
                // Its stamp is that of the edit which has just been undone.
                if matches!(cache.get(&path), Some(Tracked::File(_))) {
                    cache.insert(&path, Tracked::File(None));
                }
            }
            for entry in self.store.entries_between(&staged, tree)? {
                match entry.new.mode {
                    0 => cache.remove(&entry.path),
                    mode => cache.insert(&entry.path, Tracked::of_mode(mode)),
                }
            }
            self.write(beside::TREE, tree)
        })
    }

    /// A folder with no tracked file stands for all that it holds.
    pub(super) fn untracked(&self, options: &[String]) -> Result<Vec<PathBuf>> {
        let Some(among) = self.with_stat_cache(|cache| self.untracked_pathspec(cache))? else {
            return Ok(Vec::new());
        };
        let list = ["ls-files", "-z", "--others", "--directory"].map(OsString::from).into_iter();
        let list = list.chain(options.iter().map(OsString::from)).chain(among);
        // Without the slash at its end, which would make a link to a folder be followed.
        Ok(paths(&self.git()?.bytes(list, None)?).map(|path| path.components().collect()).collect())
    }

    pub(super) fn drop_stat_cache(&self) {
        *self.stat_cache.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// A step that fails may leave the cache ahead of the index, so the cache is then dropped.
    fn with_stat_cache<T>(&self, step: impl FnOnce(&mut StatCache) -> Result<T>) -> Result<T> {
        let mut shared = self.stat_cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut cache = match shared.take() {
            Some(cache) => cache,
            None => StatCache::new(self.dir(), tracked(&self.git()?, &[])?),
        };
        let result = step(&mut cache)?;
        *shared = Some(cache);
        Ok(result)
    }

    /// Where git must look for untracked files, unless there are none.
    fn untracked_pathspec(&self, cache: &mut StatCache) -> Result<Option<Vec<OsString>>> {
        let untracked = cache.untracked().context(self.cannot_scan())?;
        Ok((!untracked.is_empty()).then(|| pathspec(&untracked)))
    }

    fn cannot_scan(&self) -> String {
        format!("cannot look for changes in {}", self.dir().display())
    }
}

fn update_index(
    git: &Git,
    cache: &mut StatCache,
    Unstaged { new, edited }: Unstaged,
) -> Result<()> {
    let changed: BTreeSet<_> = edited.iter().chain(&new).cloned().collect();
    let (present, gone) = store::update_index(&store::skipping_checksum(git), changed)?;
    gone.iter().for_each(|path| cache.remove(path));
    for path in present {
        // A file may have taken a submodule's place.
        if matches!(cache.get(&path), Some(Tracked::Submodule)) {
            cache.insert(&path, Tracked::File(None));
        }
    }
    // git passes over a name such as `.GIT`, which stays untracked.
    if !new.is_empty() {
        let staged: BTreeSet<_> = tracked(git, &new)?.into_iter().map(|(path, _)| path).collect();
        new.iter().filter(|path| !staged.contains(*path)).for_each(|path| cache.remove(path));
    }
    Ok(())
}

/// The paths in the index. Those outside `among` may be left out, unless that is empty.
pub(super) fn tracked(git: &Git, among: &[PathBuf]) -> Result<Vec<(PathBuf, Tracked)>> {
    let list = ["ls-files", "-z", "--stage"].map(OsString::from).into_iter();
    let listed = git.bytes(list.chain(pathspec(among)), None)?;
    let entries = listed.split(|&byte| byte == 0).filter_map(|line| {
        let (about, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
        let mode = u32::from_str_radix(str::from_utf8(about).ok()?.split(' ').next()?, 8).ok()?;
        Some((paths(path.get(1..)?).next()?, Tracked::of_mode(mode)))
    });
    Ok(entries.collect())
}

/// Those of `suspects` that git does not know to be as the index has them.
fn edited_among(git: &Git, mut suspects: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if !suspects.is_empty() {
        let list = ["diff-files", "-z", "--name-only"].map(OsString::from).into_iter();
        let listed = git.bytes(list.chain(pathspec(&suspects)), None)?;
        let edited: BTreeSet<_> = paths(&listed).collect();
        suspects.retain(|path| edited.contains(path));
    }
    Ok(suspects)
}

/// The last arguments of a command that need look only at `paths`. It may look at others too.
fn pathspec(paths: &[impl AsRef<Path>]) -> Vec<OsString> {
    if paths.len() > MOST_NAMED_PATHS {
        return Vec::new();
    }
    let literal = |path: &Path| [":(literal)".as_ref(), path.as_os_str()].into_iter().collect();
    ["--".into()].into_iter().chain(paths.iter().map(|path| literal(path.as_ref()))).collect()
}
