//! The index by which convene finds a copy's changes, and brings the copy back to a tree.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    Keep, PrivateCopy,
    copy::beside,
    stat_cache::{StatCache, Tracked},
    store, threads,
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
                _ => {
                    update_index(git, cache, &rest)?;
                    Ok(threads::join(write_tree, || forget_refused(git, cache, &rest.new))?.0)
                }
            }
        })?;
        self.write(beside::TREE, &tree).map(|()| tree)
    }

    /// The cache counts these as staged from now on.
    fn unstaged(&self, git: &Git, cache: &mut StatCache) -> Result<Unstaged> {
        let new = self.new_files(git, cache)?;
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
        let git = self.git()?;
        let (mut tracked, mut new): (Vec<_>, Vec<_>) = self.with_stat_cache(|cache| {
            let unsure = files.iter().map(PathBuf::from).filter(|path| !cache.is_resized(path));
            Ok(unsure.partition(|path| cache.get(path).is_some()))
        })?;
        if !tracked.is_empty() {
            // `ls-files --modified` would look at every file before it applies the paths.
            let list = ["diff", "-z", "--name-only", "--no-renames"].map(OsString::from);
            let listed = git.bytes(list.into_iter().chain(pathspec(&tracked)), None)?;
            let edited: BTreeSet<_> = paths(&listed).collect();
            tracked.retain(|path| !edited.contains(path));
        }
        let created =
            BTreeSet::from_iter(self.exclusions(Keep::Ignored).list(&git, &[], new.clone())?);
        new.retain(|path| !created.contains(path));
        Ok(tracked.is_empty() && new.is_empty())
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

    pub(super) fn drop_stat_cache(&self) {
        *self.stat_cache.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// A step that fails may leave the cache ahead of the index, so the cache is then dropped.
    pub(super) fn with_stat_cache<T>(
        &self,
        step: impl FnOnce(&mut StatCache) -> Result<T>,
    ) -> Result<T> {
        let mut shared = self.stat_cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut cache = match shared.take() {
            Some(cache) => cache,
            None => StatCache::new(self.dir(), tracked(&self.git()?, &[])?),
        };
        let result = step(&mut cache)?;
        *shared = Some(cache);
        Ok(result)
    }

    pub(super) fn cannot_scan(&self) -> String {
        format!("cannot look for changes in {}", self.dir().display())
    }
}

fn update_index(
    git: &Git,
    cache: &mut StatCache,
    Unstaged { new, edited }: &Unstaged,
) -> Result<()> {
    let changed: BTreeSet<_> = edited.iter().chain(new).cloned().collect();
    let (present, gone) = store::update_index(&store::skipping_checksum(git), changed)?;
    gone.iter().for_each(|path| cache.remove(path));
    for path in present {
        // A file may have taken a submodule's place.
        if matches!(cache.get(&path), Some(Tracked::Submodule)) {
            cache.insert(&path, Tracked::File(None));
        }
    }
    Ok(())
}

/// git passes over a name such as `.GIT`, which stays untracked.
fn forget_refused(git: &Git, cache: &mut StatCache, new: &[PathBuf]) -> Result<()> {
    if !new.is_empty() {
        let staged: BTreeSet<_> = tracked(git, new)?.into_iter().map(|(path, _)| path).collect();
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
pub(super) fn pathspec(paths: &[impl AsRef<Path>]) -> Vec<OsString> {
    if paths.len() > MOST_NAMED_PATHS {
        return Vec::new();
    }
    let literal = |path: &Path| [":(literal)".as_ref(), path.as_os_str()].into_iter().collect();
    ["--".into()].into_iter().chain(paths.iter().map(|path| literal(path.as_ref()))).collect()
}
