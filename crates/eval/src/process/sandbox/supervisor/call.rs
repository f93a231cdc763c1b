//! The system calls that go to the supervisor, and what their arguments mean.

use std::{
    ffi::{CStr, OsStr},
    fs::{self, File},
    os::unix::{ffi::OsStrExt, fs::FileExt},
    path::{Path, PathBuf},
};

use libc::c_long;
use rustix::fs::{AtFlags, Gid, Mode, OFlags, Uid};

use crate::process::sandbox::syscalls::FCHMODAT2;

pub(super) enum Call {
    Open { path: PathBuf, flags: OFlags, mode: Mode },
    Link { from: PathBuf, to: PathBuf },
    Unlink(PathBuf),
    RenameTo(PathBuf),
    Change { path: PathBuf, follows_link: bool, change: Change },
}

pub(super) enum Change {
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
}

/// The thread that made a call.
#[derive(Clone, Copy)]
pub(super) struct Caller(pub(super) u32);

impl Caller {
    /// The call, with paths that convene can open. `None` if it cannot be read.
    pub(super) fn decode(self, data: &libc::seccomp_data) -> Option<Call> {
        const CWD: u64 = libc::AT_FDCWD as u64;
        const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;
        let [a, b, c, d, e, _] = data.args;
        let mode = |bits: u64| Mode::from_bits_truncate(bits as u32);
        let open = |path, flags: u64, bits| Call::Open {
            path,
            flags: OFlags::from_bits_retain(flags as u32),
            mode: mode(bits),
        };
        let change = |path, flags: u64, change| Call::Change {
            path,
            follows_link: !AtFlags::from_bits_retain(flags as u32)
                .contains(AtFlags::SYMLINK_NOFOLLOW),
            change,
        };
        let id = |id: u64| Some(id as u32).filter(|id| *id != u32::MAX);
        let owner =
            |user, group| Change::Owner(id(user).map(Uid::from_raw), id(group).map(Gid::from_raw));
        Some(match c_long::from(data.nr) {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => open(self.path(CWD, a)?, b, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => Call::Link { from: self.path(CWD, a)?, to: self.path(CWD, b)? },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => Call::Unlink(self.path(CWD, a)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => change(self.path(CWD, a)?, 0, Change::Mode(mode(b))),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => change(self.path(CWD, a)?, 0, owner(b, c)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => change(self.path(CWD, a)?, NO_FOLLOW, owner(b, c)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => Call::RenameTo(self.path(CWD, b)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_renameat => Call::RenameTo(self.path(c, d)?),
            libc::SYS_renameat2 => Call::RenameTo(self.path(c, d)?),
            libc::SYS_openat => open(self.path(a, b)?, c, d),
            libc::SYS_linkat => Call::Link { from: self.path(a, b)?, to: self.path(c, d)? },
            libc::SYS_unlinkat => Call::Unlink(self.path(a, b)?),
            libc::SYS_fchmod => change(self.descriptor(a), 0, Change::Mode(mode(b))),
            libc::SYS_fchmodat => change(self.path(a, b)?, 0, Change::Mode(mode(c))),
            FCHMODAT2 => change(self.path(a, b)?, d, Change::Mode(mode(c))),
            libc::SYS_fchown => change(self.descriptor(a), 0, owner(b, c)),
            libc::SYS_fchownat => change(self.path(a, b)?, e, owner(c, d)),
            _ => return None,
        })
    }

    pub(super) fn is_git(self) -> bool {
        fs::read_link(self.proc().join("exe")).is_ok_and(|program| program.ends_with("git"))
    }

    /// Whether the caller holds the master side of the pseudoterminal `/dev/pts/{index}`.
    pub(super) fn holds_terminal(self, index: &str) -> bool {
        let line = format!("tty-index:\t{index}");
        let descriptors = self.proc().join("fdinfo").read_dir().into_iter().flatten().flatten();
        descriptors
            .filter_map(|entry| fs::read_to_string(entry.path()).ok())
            .any(|info| info.lines().any(|found| found == line))
    }

    /// The path at `address` in the caller's memory, which starts at the descriptor `folder`.
    fn path(self, folder: u64, address: u64) -> Option<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = File::open(self.proc().join("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        let name = CStr::from_bytes_until_nul(&bytes[..length]).ok()?;
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        Some(match path.strip_prefix("/proc/self") {
            Ok(rest) => self.proc().join(rest),
            Err(_) if name.is_empty() => self.descriptor(folder),
            Err(_) => self.descriptor(folder).join(path),
        })
    }

    fn descriptor(self, number: u64) -> PathBuf {
        match number as i32 {
            libc::AT_FDCWD => self.proc().join("cwd"),
            number => self.proc().join(format!("fd/{number}")),
        }
    }

    fn proc(self) -> PathBuf {
        format!("/proc/{}", self.0).into()
    }
}
