//! Finds where a path really leads, and then opens exactly that.
//!
//! Opening follows no link, so a command that swaps one in after the check gains nothing.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, Mode, OFlags, mkdirat, openat, renameat, unlinkat},
    io::Errno,
};

/// An absolute `path` without `.`, `..` or links, whether or not it exists. A loop of links is
/// left in place, and fails when opened.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    const MAX_LINKS: u32 = 40;
    let mut real = PathBuf::from("/");
    follow(&mut real, path, &mut { MAX_LINKS });
    real
}

/// An absolute `path` without `.` or `..`, as if none of its parts were a link.
pub(super) fn plain_path(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    follow(&mut plain, path, &mut 0);
    plain
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            part => {
                real.push(part);
                if *links_left > 0
                    && let Ok(target) = fs::read_link(&real)
                {
                    *links_left -= 1;
                    real.pop();
                    follow(real, &target, links_left);
                }
            }
        }
    }
}

/// Opens a regular file. Anything else could block, or never end.
pub(super) fn open(real: &Path) -> io::Result<File> {
    let (folder, name) = open_parent(real, false)?;
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, flags, Mode::empty())?);
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(io::Error::other("it is a directory; list it with Glob")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// The most of one file that is held in memory.
pub(super) const LARGEST_FILE: u64 = 32 * 1024 * 1024;

pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    /// False when the file goes on past [`LARGEST_FILE`].
    pub(super) whole: bool,
}

pub(super) fn load(real: &Path) -> io::Result<Contents> {
    let mut bytes = Vec::new();
    let length = open(real)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    let whole = length as u64 <= LARGEST_FILE;
    bytes.truncate(LARGEST_FILE as usize);
    Ok(Contents { bytes, whole })
}

/// The text of a regular file, which may be behind a link.
pub(in crate::tools) fn load_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&load(&real_path(path)).ok()?.bytes).into_owned())
}

/// Gives a file new contents in one step, keeping its mode. A crash leaves the old contents, and
/// so does another hard link to them.
pub(super) fn store(real: &Path, bytes: &[u8]) -> io::Result<()> {
    let mode =
        open(real).and_then(|old| old.metadata()).map(|old| old.permissions().mode() & 0o777);
    let (folder, name) = open_parent(real, true)?;
    let temp_name = format!(".convene-{:016x}", fastrand::u64(..));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(&folder, &temp_name, flags, Mode::from_raw_mode(0o666))?);
    let stored = mode
        .map_or(Ok(()), |mode| file.set_permissions(fs::Permissions::from_mode(mode)))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| Ok(renameat(&folder, &temp_name, &folder, name)?));
    if stored.is_err() {
        let _ = unlinkat(&folder, &temp_name, AtFlags::empty());
    }
    stored
}

fn open_parent(real: &Path, create: bool) -> io::Result<(OwnedFd, &OsStr)> {
    #[cfg(target_os = "linux")]
    const PASS_THROUGH: OFlags = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    const PASS_THROUGH: OFlags = OFlags::RDONLY;

    let (parent, name) = real.parent().zip(real.file_name()).ok_or(Errno::ISDIR)?;
    let flags = PASS_THROUGH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = rustix::fs::open("/", flags, Mode::empty())?;
    for part in parent.iter().skip(1) {
        folder = match openat(&folder, part, flags, Mode::empty()) {
            Err(Errno::NOENT) if create => match mkdirat(&folder, part, Mode::from_raw_mode(0o777))
            {
                Ok(()) | Err(Errno::EXIST) => openat(&folder, part, flags, Mode::empty())?,
                Err(error) => return Err(error.into()),
            },
            opened => opened?,
        };
    }
    Ok((folder, name))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_swapped_in_after_the_check_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let top = real_path(folder.path());
        let (through, at) = (real_path(&top.join("folder/note")), real_path(&top.join("file")));
        fs::create_dir(top.join("outside")).unwrap();
        fs::write(top.join("outside/note"), "private").unwrap();
        symlink("outside", top.join("folder")).unwrap();
        symlink("outside/note", top.join("file")).unwrap();

        assert!(load(&through).is_err() && load(&at).is_err() && store(&through, b"x").is_err());
        store(&at, b"x").unwrap();
        assert_eq!(fs::read_to_string(top.join("outside/note")).unwrap(), "private");
    }
}
