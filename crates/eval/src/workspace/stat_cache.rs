//! Tells which paths of a copy may have changed, so that git need not read the whole tree.
//!
//! It only narrows what git is asked about. A path that it is unsure of is always named.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsString,
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io,
    ops::Bound,
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat};

use super::{store::is_file_at, threads};
use crate::git::changes::SUBMODULE;

/// The paths in a copy's index, and how each looked on the disk just before git last compared it.
pub(super) struct StatCache {
    root: PathBuf,
    /// The root, and each folder that has a tracked path in it or below it. Those below a folder
    /// come right after it.
    folders: BTreeMap<PathBuf, Folder>,
}

#[derive(Default)]
struct Folder {
    tracked: BTreeMap<OsString, Tracked>,
    /// Its other names, which hold for as long as the folder has this stamp.
    others: Option<(Stamp, Vec<OsString>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Tracked {
    /// A file or a link.
    File(Option<Stamp>),
    /// git takes any folder for it, whatever that holds.
    Submodule,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    size: i64,
    /// Of the other metadata. That includes the time of the last change, which no program can set.
    hash: u64,
}

/// The time by the file system's own clock, which may tick as seldom as every two seconds.
struct Clock(Stat);

impl Clock {
    fn read(folder: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::fstat(tempfile::tempfile_in(folder)?)?))
    }

    /// `None` for a file of this very tick, since another change could leave its times the same.
    fn stamp(&self, stat: &Stat) -> Option<Stamp> {
        let times = [(stat.st_ctime, stat.st_ctime_nsec), (stat.st_mtime, stat.st_mtime_nsec)];
        let is_settled = times.iter().all(|time| *time < (self.0.st_mtime, self.0.st_mtime_nsec));
        let hash =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((times, stat.st_ino, stat.st_mode));
        is_settled.then_some(Stamp { size: stat.st_size, hash })
    }
}

impl Tracked {
    /// What git's mode stands for, before it has been looked at.
    pub(super) fn of_mode(mode: u32) -> Self {
        if mode == SUBMODULE { Self::Submodule } else { Self::File(None) }
    }
}

impl StatCache {
    pub(super) fn new(root: PathBuf, index: Vec<(PathBuf, Tracked)>) -> Self {
        let mut cache = Self { root, folders: BTreeMap::from([Default::default()]) };
        index.into_iter().for_each(|(path, tracked)| cache.insert(&path, tracked));
        cache
    }

    pub(super) fn get(&self, path: &Path) -> Option<Tracked> {
        self.folders.get(path.parent()?)?.tracked.get(path.file_name()?).copied()
    }

    /// Whether a tracked file has grown or shrunk. It looks at no other.
    pub(super) fn is_resized(&self, path: &Path) -> bool {
        let Some(Tracked::File(Some(known))) = self.get(path) else { return false };
        rustix::fs::lstat(self.root.join(path)).is_ok_and(|now| now.st_size != known.size)
    }

    pub(super) fn insert(&mut self, path: &Path, tracked: Tracked) {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return };
        for above in parent.ancestors() {
            if self.folders.contains_key(above) {
                break;
            }
            self.folders.insert(above.to_owned(), Folder::default());
        }
        if let Some(folder) = self.folders.get_mut(parent) {
            folder.tracked.insert(name.to_owned(), tracked);
            folder.others = None;
        }
    }

    pub(super) fn remove(&mut self, path: &Path) {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return };
        if let Some(folder) = self.folders.get_mut(parent) {
            folder.tracked.remove(name);
            folder.others = None;
        }
        for above in parent.ancestors().filter(|above| above.parent().is_some()) {
            let mut later =
                self.folders.range::<Path, _>((Bound::Excluded(above), Bound::Unbounded));
            let has_folders = later.next().is_some_and(|(next, _)| next.starts_with(above));
            if has_folders || self.folders.get(above).is_some_and(|it| !it.tracked.is_empty()) {
                break;
            }
            self.folders.remove(above);
        }
    }

    /// The tracked paths that may have changed since the last call. The caller must make the index
    /// and the disk agree on each, or else drop the cache.
    pub(super) fn take_edited(&mut self) -> io::Result<Vec<PathBuf>> {
        let (clock, root) = (&self.clock()?, &open_folder(CWD, &self.root)?);
        let scan = |(path, folder): &mut (&PathBuf, &mut Folder)| {
            let handle = open_folder(root, path).ok();
            (handle.is_some(), folder.take_edited(path, handle, clock))
        };
        let mut folders: Vec<_> = self.folders.iter_mut().collect();
        let scans = threads::map_all(&mut folders, scan)?;

        let (mut edited, mut missing) = (Vec::new(), None);
        for ((path, folder), (was_opened, found)) in folders.into_iter().zip(scans) {
            // It may have been reached through a link in the missing folder's place.
            if missing.is_some_and(|missing| path.starts_with(missing)) {
                edited.extend(folder.take_edited(path, None, clock));
            } else {
                missing = (!was_opened).then_some(path);
                edited.extend(found);
            }
        }
        Ok(edited)
    }

    /// Like [`Self::take_edited`], for `files` alone. It takes none unless they could be all that a
    /// scan would name: each is a tracked file that has changed, and no other is in doubt.
    pub(super) fn take_expected(&mut self, files: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let mut all = self.folders.values().flat_map(|folder| folder.tracked.values());
        if files.is_empty() || all.any(|tracked| matches!(tracked, Tracked::File(None))) {
            return Ok(Vec::new());
        }
        let clock = self.clock()?;
        let new_stamp = |path: &PathBuf| {
            let Tracked::File(known) = self.get(path)? else { return None };
            let now = clock.stamp(&rustix::fs::lstat(self.root.join(path)).ok()?)?;
            (known != Some(now) && is_file_at(&self.root, path)).then_some(now)
        };
        let Some(stamps) = files.iter().map(new_stamp).collect::<Option<Vec<_>>>() else {
            return Ok(Vec::new());
        };
        files
            .iter()
            .zip(stamps)
            .for_each(|(path, now)| self.insert(path, Tracked::File(Some(now))));
        Ok(files.iter().map(|path| path.components().collect()).collect())
    }

    /// Every untracked file is one of these paths, or lies below one. Ignored files are among
    /// them, and each `.git` but the copy's own.
    pub(super) fn untracked(&mut self) -> io::Result<Vec<PathBuf>> {
        let (clock, present) = (self.clock()?, self.present_folders()?);
        let mut untracked = HashSet::new();
        for (path, folder) in &mut self.folders {
            let Some(stat) = present.get(path) else { continue };
            match folder.others(&self.root.join(path), clock.stamp(stat)) {
                Ok(names) => untracked.extend(names.iter().map(|name| path.join(name))),
                // Left to git. The dot names the root, and keeps the folder from being dropped below.
                Err(_) => untracked.extend([Path::new(".").join(path)]),
            }
        }
        untracked.retain(|path| !present.contains_key(path) && path != Path::new(".git"));
        Ok(Vec::from_iter(untracked))
    }

    /// The topmost folders that are gone, or whose place a file or a link has taken.
    pub(super) fn missing_folders(&self) -> io::Result<impl Iterator<Item = &PathBuf>> {
        let present = self.present_folders()?;
        Ok(self.folders.keys().filter(move |path| {
            !present.contains_key(*path) && path.parent().is_some_and(|it| present.contains_key(it))
        }))
    }

    /// The clock is read outside the copy, so as not to change it.
    fn clock(&self) -> io::Result<Clock> {
        Clock::read(self.root.parent().unwrap_or(&self.root))
    }

    /// The folders that are on the disk, with no link on the way to them.
    fn present_folders(&self) -> io::Result<HashMap<PathBuf, Stat>> {
        let (root, mut present) = (open_folder(CWD, &self.root)?, HashMap::new());
        for path in self.folders.keys() {
            if path.parent().is_none_or(|parent| present.contains_key(parent))
                && let Ok(stat) = rustix::fs::statat(&root, or_dot(path), AtFlags::SYMLINK_NOFOLLOW)
                && is_folder(&stat)
            {
                present.insert(path.clone(), stat);
            }
        }
        Ok(present)
    }
}

impl Folder {
    /// `handle` is the folder itself, from which a name is found faster than by a whole path.
    fn take_edited(&mut self, path: &Path, handle: Option<OwnedFd>, clock: &Clock) -> Vec<PathBuf> {
        let edited = self.tracked.iter_mut().filter_map(|(name, tracked)| {
            let look = |folder| rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
            let stat = handle.as_ref().and_then(look);
            let is_same = match tracked {
                Tracked::Submodule => stat.as_ref().is_some_and(is_folder),
                Tracked::File(known) => {
                    let now = stat.and_then(|stat| clock.stamp(&stat));
                    std::mem::replace(known, now).is_some_and(|before| Some(before) == now)
                }
            };
            (!is_same).then(|| path.join(name))
        });
        edited.collect()
    }

    /// The names in the folder, less those that are what the index says they are.
    fn others(&mut self, path: &Path, stamp: Option<Stamp>) -> io::Result<Vec<OsString>> {
        if let Some((_, names)) = self.others.as_ref().filter(|(known, _)| Some(*known) == stamp) {
            return Ok(names.clone());
        }
        let mut names = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let is_tracked = match self.tracked.get(&entry.file_name()) {
                Some(Tracked::File(_)) => !entry.file_type()?.is_dir(),
                tracked => tracked.is_some(),
            };
            names.extend((!is_tracked).then(|| entry.file_name()));
        }
        self.others = stamp.map(|stamp| (stamp, names.clone()));
        Ok(names)
    }
}

fn open_folder(from: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(from, or_dot(path), flags, Mode::empty())?)
}

/// The root's path in the cache is empty, which the system does not take.
fn or_dot(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

fn is_folder(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode).is_dir()
}

#[cfg(test)]
mod tests {
    use std::{
        fs::File,
        thread,
        time::{Duration, SystemTime},
    };

    use super::*;

    fn cache_of_one_file(home: &Path) -> (StatCache, PathBuf) {
        let (root, name) = (home.join("files"), PathBuf::from("dir/a"));
        fs::create_dir_all(root.join("dir")).unwrap();
        fs::write(root.join(&name), "old").unwrap();
        (StatCache::new(root.clone(), vec![(name.clone(), Tracked::File(None))]), root.join(name))
    }

    /// A file is in doubt until the clock has ticked.
    fn soon(mut is_so: impl FnMut() -> bool) -> bool {
        (0..500).any(|_| {
            thread::sleep(Duration::from_millis(10));
            is_so()
        })
    }

    #[test]
    fn an_expected_edit_is_named_once_and_a_later_one_again() {
        let home = tempfile::tempdir().unwrap();
        let (mut cache, file) = cache_of_one_file(home.path());
        let expected = [PathBuf::from("dir/a")];
        assert!(soon(|| cache.take_edited().unwrap().is_empty()));
        assert!(cache.take_expected(&expected).unwrap().is_empty());

        fs::write(&file, "new").unwrap();
        assert!(soon(|| cache.take_expected(&expected).unwrap() == expected));
        assert!(cache.take_edited().unwrap().is_empty());
        fs::write(&file, "end").unwrap();
        assert_eq!(cache.take_edited().unwrap(), expected);
    }

    #[test]
    fn an_edit_is_named_though_its_size_and_time_are_as_before() {
        let home = tempfile::tempdir().unwrap();
        let (mut cache, file) = cache_of_one_file(home.path());
        assert!(soon(|| cache.take_edited().unwrap().is_empty()));
        assert!(cache.untracked().unwrap().is_empty());

        let before = file.metadata().unwrap().modified().unwrap();
        fs::write(&file, "new").unwrap();
        File::open(&file).unwrap().set_modified(before).unwrap();
        assert_eq!(cache.take_edited().unwrap(), [Path::new("dir/a")]);
    }

    #[test]
    fn a_file_that_is_not_older_than_the_clock_is_named_every_time() {
        let home = tempfile::tempdir().unwrap();
        let (mut cache, file) = cache_of_one_file(home.path());
        let later = SystemTime::now() + Duration::from_secs(3_600);
        File::open(file).unwrap().set_modified(later).unwrap();
        for _ in 0..2 {
            assert_eq!(cache.take_edited().unwrap(), [Path::new("dir/a")]);
        }
    }
}
