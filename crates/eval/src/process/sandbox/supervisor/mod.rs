//! Does for a confined command what Landlock could grant only by granting too much.
//!
//! - `/dev/shm` becomes a private folder, so process pools work and other programs' memory is shut.
//! - A command may open the pseudoterminals that it made, and not the user's own.
//! - Modes and owners change in the temporary folder, and nowhere else.
//! - A hidden file that git cannot do without is replaced by a copy that has no credentials.
//!
//! A command can change a call's arguments while the call waits. So the supervisor acts only on its
//! own copy of them, and lets a call continue only where Landlock then judges it.

mod call;
mod listener;

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Seek, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{fs::MetadataExt, net::UnixStream},
    },
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    thread,
};

use rustix::{
    fs::{AtFlags, MemfdFlags, Mode, OFlags},
    io::Errno,
};
use seccompiler::{BpfProgram, sock_filter};

use self::{
    call::{Call, Caller, Change},
    listener::{Listener, Reply},
};
use super::{SandboxRules, Substitute, linux::open_real, syscalls};

/// The child's part: the filter to install, and where to send its listener.
pub(super) struct Supervised {
    filter: BpfProgram,
    socket: UnixStream,
}

impl Supervised {
    /// This runs after a fork, so it must not allocate.
    pub(super) fn enter(&self) -> io::Result<()> {
        Listener::install(&self.filter)?.send(&self.socket)
    }
}

/// False before Linux 5.19, and under another supervisor, since a process can have only one.
pub(super) fn available() -> bool {
    let code = (libc::BPF_RET | libc::BPF_K) as u16;
    let allow_all = [sock_filter { code, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW }];
    // The filter ends with the thread.
    let probe = thread::Builder::new().spawn(move || {
        rustix::thread::set_no_new_privs(true).is_ok() && Listener::install(&allow_all).is_ok()
    });
    probe.is_ok_and(|probe| probe.join().unwrap_or(false))
}

/// Starts a thread that serves one command until the last of its processes has ended.
pub(super) fn start(rules: &SandboxRules) -> io::Result<Supervised> {
    let filter = syscalls::supervised(rules).map_err(io::Error::other)?;
    let shared_memory = rules.shared_memory.as_deref().map(open_real).transpose()?;
    let supervisor = Supervisor { rules: rules.clone(), shared_memory };
    let (ours, socket) = UnixStream::pair()?;
    thread::Builder::new().spawn(move || {
        let Some(listener) = Listener::receive(&ours) else { return };
        while let Some(request) = listener.next() {
            listener.reply(request.id, supervisor.answer(&request).unwrap_or_else(Reply::Failed));
        }
    })?;
    Ok(Supervised { filter, socket })
}

struct Supervisor {
    rules: SandboxRules,
    shared_memory: Option<OwnedFd>,
}

impl Supervisor {
    fn answer(&self, request: &libc::seccomp_notif) -> Result<Reply, Errno> {
        let caller = Caller(request.pid);
        match caller.decode(&request.data) {
            Some(Call::Open { path, flags, mode }) => {
                let close_on_exec = flags.contains(OFlags::CLOEXEC);
                let file = self.open(caller, &path, flags, mode)?;
                Ok(file.map_or(Reply::Continue, |file| Reply::Opened { file, close_on_exec }))
            }
            Some(Call::Link { from, to }) => match self.shared(&from).zip(self.shared(&to)) {
                Some(((folder, from), (_, to))) => {
                    rustix::fs::linkat(folder, from, folder, to, AtFlags::empty())
                        .map(|()| Reply::Done)
                }
                None => Ok(Reply::Continue),
            },
            Some(Call::Unlink(path)) => match self.shared(&path) {
                Some((folder, name)) => {
                    rustix::fs::unlinkat(folder, name, AtFlags::empty()).map(|()| Reply::Done)
                }
                None => Ok(Reply::Continue),
            },
            Some(Call::RenameTo(path)) => {
                self.allow_writing(caller, &path).map(|()| Reply::Continue)
            }
            Some(Call::Change { path, follows_link, change }) => {
                self.change(&path, follows_link, change).map(|()| Reply::Done)
            }
            None if syscalls::is_judged_by_landlock(request.data.nr.into()) => Ok(Reply::Continue),
            None => Err(self.refuse_change()),
        }
    }

    /// `None` leaves the call to the kernel.
    fn open(
        &self,
        caller: Caller,
        path: &Path,
        flags: OFlags,
        mode: Mode,
    ) -> Result<Option<OwnedFd>, Errno> {
        if let Some((folder, name)) = self.shared(path) {
            let kept = flags & (OFlags::RWMODE | OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC);
            let flags = kept | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            return rustix::fs::openat(folder, name, flags, mode & Mode::RWXU).map(Some);
        }
        if !flags.intersects(OFlags::WRONLY | OFlags::RDWR) {
            return self.substitute(caller, path).map(in_memory).transpose().map_err(|_| Errno::IO);
        }
        self.allow_writing(caller, path)?;
        if flags.contains(OFlags::WRONLY) {
            return Ok(None);
        }
        match name_in("/dev/pts", path).and_then(OsStr::to_str) {
            Some(index) if caller.holds_terminal(index) => {
                let flags =
                    flags & OFlags::NONBLOCK | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
                let terminal = rustix::fs::open(path, flags, Mode::empty())?;
                // Until it was open, the number could have passed to someone else's terminal.
                Ok(caller.holds_terminal(index).then_some(terminal))
            }
            _ => Ok(None),
        }
    }

    /// The private folder and the name in it, for a path in `/dev/shm`.
    fn shared<'a>(&self, path: &'a Path) -> Option<(&OwnedFd, &'a OsStr)> {
        self.shared_memory.as_ref().zip(name_in("/dev/shm", path))
    }

    fn substitute(&self, caller: Caller, path: &Path) -> Option<&Substitute> {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let wanted = identity(path)?;
        let found = self.rules.substitutes.iter().find(|file| identity(&file.path) == Some(wanted));
        found.filter(|file| !(file.is_in_work && caller.is_git()))
    }

    fn allow_writing(&self, caller: Caller, path: &Path) -> Result<(), Errno> {
        let is_guarded = self.substitute(caller, path).is_some_and(|file| file.is_in_work);
        if is_guarded { Err(Errno::ACCESS) } else { Ok(()) }
    }

    fn change(&self, path: &Path, follows_link: bool, change: Change) -> Result<(), Errno> {
        let link = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
        // The file is held open, so that the one which is judged is the one which is changed.
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | link, Mode::empty())?;
        let held = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let real = fs::read_link(&held).map_err(|_| Errno::IO)?;
        let mut own = self.rules.writable.iter().chain(&self.rules.shared_memory);
        if !own.any(|folder| real.starts_with(folder)) {
            return Err(self.refuse_change());
        }
        match change {
            Change::Mode(mode) => rustix::fs::chmod(&held, mode),
            Change::Owner(user, group) => {
                rustix::fs::chownat(&file, "", user, group, AtFlags::EMPTY_PATH)
            }
        }
    }

    fn refuse_change(&self) -> Errno {
        self.rules.refused_metadata.store(true, Ordering::Relaxed);
        Errno::PERM
    }
}

fn in_memory(substitute: &Substitute) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create("copy", MemfdFlags::CLOEXEC)?);
    file.write_all(substitute.text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}

fn name_in<'a>(folder: &str, path: &'a Path) -> Option<&'a OsStr> {
    path.file_name().filter(|_| path.parent() == Some(Path::new(folder)))
}
