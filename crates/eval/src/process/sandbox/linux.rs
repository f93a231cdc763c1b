//! Landlock for paths, TCP and signals; seccomp for what Landlock leaves open; and no
//! capabilities with which root could step around either.

use std::{io, os::fd::OwnedFd, path::Path};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::{
    fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
    thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs},
};
use seccompiler::BpfProgram;

use super::{
    SandboxRules,
    supervisor::{self, Supervised},
    syscalls,
};

/// The newest Landlock ABI that convene was tested with. An older kernel enforces the rights that
/// it knows.
const TESTED_ABI: ABI = ABI::V9;

/// A command has a session of its own, so its `/dev/tty` is never the user's terminal.
const DEVICES: [&str; 7] =
    ["/dev/ptmx", "/dev/tty", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// What root needs for files that belong to another user, as a checkout in a container often does.
const FILE_CAPABILITIES: CapabilitySet =
    CapabilitySet::CHOWN.union(CapabilitySet::DAC_OVERRIDE).union(CapabilitySet::FOWNER);

/// What this kernel can restrict.
#[derive(Clone, Copy)]
pub(crate) struct Sandbox {
    writes: bool,
    truncation: bool,
    signals: bool,
    socket_files: bool,
    syscalls: bool,
    supervisor: bool,
}

pub(crate) struct Confinement {
    ruleset: Option<RulesetCreated>,
    filters: Vec<BpfProgram>,
    supervised: Option<Supervised>,
}

impl Sandbox {
    pub(crate) fn probe() -> Self {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let handles =
            |right: AccessFs| strict().handle_access(right).and_then(Ruleset::create).is_ok();
        Self {
            writes: handles(AccessFs::WriteFile),
            truncation: handles(AccessFs::Truncate),
            signals: strict().scope(Scope::Signal).is_ok(),
            socket_files: handles(AccessFs::ResolveUnix),
            syscalls: syscalls::available(),
            supervisor: supervisor::available(),
        }
    }

    /// Whether the limits on writes and the network are enforced. Signals are left out: sending one
    /// can only make a run fail.
    pub(crate) fn enforces_grants(&self) -> bool {
        self.writes && self.truncation && self.syscalls
    }

    pub(crate) fn confines_writes(&self) -> bool {
        self.writes && self.truncation
    }

    /// Whether commands get shared memory, pseudoterminals, substitutes and working modes.
    pub(crate) fn supervises(&self) -> bool {
        self.writes && self.syscalls && self.supervisor
    }

    /// Whether a command that has no network can use Unix sockets among its own processes.
    pub(crate) fn allows_unix_sockets(&self) -> bool {
        self.socket_files || !self.syscalls
    }

    pub(crate) fn gaps(&self) -> Vec<String> {
        let landlock = if !self.writes {
            Some(
                "without Landlock, Bash can read and write anywhere and inspect or signal other processes",
            )
        } else if !self.truncation {
            Some("before Linux 6.2, Bash can empty any file and signal other processes")
        } else if !self.signals {
            Some("before Linux 6.12, Bash can signal other processes")
        } else {
            None
        };
        let seccomp =
            "without seccomp, Bash can change file modes and is not cut off from the network";
        landlock.into_iter().chain((!self.syscalls).then_some(seccomp)).map(Into::into).collect()
    }

    pub(crate) fn confine(&self, rules: &SandboxRules) -> io::Result<Confinement> {
        let ruleset = self.writes.then(|| ruleset(rules)).transpose().map_err(io::Error::other)?;
        let filters =
            self.syscalls.then(|| syscalls::filters(rules, self.socket_files, self.supervises()));
        Ok(Confinement {
            ruleset,
            filters: filters.transpose().map_err(io::Error::other)?.unwrap_or_default(),
            supervised: self.supervises().then(|| supervisor::start(rules)).transpose()?,
        })
    }
}

fn ruleset(rules: &SandboxRules) -> Result<RulesetCreated, RulesetError> {
    let writes = AccessFs::from_write(TESTED_ABI);
    let mut ruleset = Ruleset::default()
        .handle_access(writes | AccessFs::ReadFile | AccessFs::ReadDir)?
        .scope(Scope::from_all(TESTED_ABI))?;
    if !rules.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(TESTED_ABI))?;
    }
    // A command that could create a device file could reach the raw disk, past every rule.
    let writes = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let devices = path_beneath_rules(DEVICES, writes | AccessFs::ReadFile);
    let mut ruleset = ruleset.create()?.add_rules(devices)?;
    let mut grant = |path: &Path, rights: BitFlags<AccessFs>| {
        // A path that is gone, is a link or is of a kind that Landlock does not know stays shut.
        if let Ok(file) = open_real(path) {
            let _ = (&mut ruleset).add_rule(PathBeneath::new(file, rights));
        }
    };
    rules.writable.iter().for_each(|path| grant(path, writes));
    rules.readable.whole_paths().iter().for_each(|path| grant(path, AccessFs::ReadFile.into()));
    // Names are not hidden, since a folder above a hidden one could not be listed then.
    let folders = rules.readable.granted.iter().filter(|path| path.is_dir());
    folders.for_each(|path| grant(path, AccessFs::ReadDir.into()));
    Ok(ruleset)
}

/// A handle on a path in which there is no link, not even one that was swapped in a moment ago.
pub(super) fn open_real(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

impl Confinement {
    /// Confines the calling process for good. This runs after a fork, so it must not allocate.
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        close_inherited_files();
        // This also keeps root from getting its capabilities back at the next exec.
        set_no_new_privs(true)?;
        let mut held = capabilities(None)?;
        held.effective &= FILE_CAPABILITIES;
        held.permitted &= FILE_CAPABILITIES;
        held.inheritable &= FILE_CAPABILITIES;
        set_capabilities(None, held)?;
        if let Some(ruleset) = self.ruleset.take() {
            ruleset.restrict_self().map_err(|_| io::Error::last_os_error())?;
        }
        // This comes first, since the other filters refuse a listener.
        self.supervised.as_ref().map_or(Ok(()), Supervised::enter)?;
        self.filters.iter().try_for_each(|filter| {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
        })
    }
}

/// Landlock has no say over a file that is open already, such as one that convene was started with.
#[expect(unsafe_code, reason = "no safe wrapper has `close_range`")]
fn close_inherited_files() {
    // SAFETY: the call takes no pointer, and only marks descriptors to be closed by the next exec.
    // It fails on a kernel too old for Landlock, where there is no confinement to protect.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grants_hold_from_linux_6_2_and_the_rest_is_still_told() {
        let linux_6_2 = Sandbox {
            writes: true,
            truncation: true,
            signals: false,
            socket_files: false,
            syscalls: true,
            supervisor: true,
        };
        assert!(linux_6_2.enforces_grants());
        assert_eq!(linux_6_2.gaps(), ["before Linux 6.12, Bash can signal other processes"]);
        assert!(!Sandbox { truncation: false, ..linux_6_2 }.enforces_grants());
        assert!(!Sandbox { syscalls: false, ..linux_6_2 }.enforces_grants());
    }

    /// As on GitHub's runners, whose Landlock cannot keep a command from a socket file.
    #[test]
    fn before_abi_9_no_socket_can_reach_a_socket_file() {
        use rustix::net::{AddressFamily, SocketFlags, SocketType, socket, socketpair};

        if !syscalls::available() {
            return;
        }
        let filters = syscalls::filters(&SandboxRules::default(), false, true).unwrap();
        // A filter binds its thread for good.
        let confined = move || {
            filters.iter().for_each(|filter| seccompiler::apply_filter(filter).unwrap());
            let pairs =
                [SocketType::STREAM, SocketType::SEQPACKET, SocketType::DGRAM, SocketType::RAW]
                    .map(|kind| {
                        socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None).is_ok()
                    });
            assert_eq!(pairs, [true, true, false, false]);
            assert!(socket(AddressFamily::UNIX, SocketType::STREAM, None).is_err());
        };
        std::thread::spawn(confined).join().unwrap();
    }
}
