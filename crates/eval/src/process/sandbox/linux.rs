//! Landlock for paths, TCP and signals; seccomp for what Landlock leaves open; and no
//! capabilities with which root could step around either.

use std::io;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use seccompiler::BpfProgram;

use super::{SandboxRules, syscalls};

/// The newest Landlock ABI that convene was tested with. An older kernel enforces the rights that
/// it knows.
const TESTED_ABI: ABI = ABI::V9;

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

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
}

pub(crate) struct Confinement {
    ruleset: Option<RulesetCreated>,
    filters: Vec<BpfProgram>,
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

    pub(crate) fn gaps(&self) -> Vec<String> {
        let landlock = if !self.writes {
            Some("without Landlock, Bash can write anywhere and inspect or signal other processes")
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

    pub(crate) fn confine(&self, sandbox_rules: &SandboxRules) -> io::Result<Confinement> {
        let ruleset =
            self.writes.then(|| ruleset(sandbox_rules)).transpose().map_err(io::Error::other)?;
        let filters = self.syscalls.then(|| syscalls::filters(sandbox_rules, self.socket_files));
        Ok(Confinement {
            ruleset,
            filters: filters.transpose().map_err(io::Error::other)?.unwrap_or_default(),
        })
    }
}

fn ruleset(sandbox_rules: &SandboxRules) -> Result<RulesetCreated, RulesetError> {
    let writes = AccessFs::from_write(TESTED_ABI);
    let mut ruleset =
        Ruleset::default().handle_access(writes)?.scope(Scope::from_all(TESTED_ABI))?;
    if !sandbox_rules.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(TESTED_ABI))?;
    }
    // A command that could create a device file could reach the raw disk, past every rule.
    let granted = writes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    ruleset
        .create()?
        .add_rules(path_beneath_rules(&sandbox_rules.writable, granted))?
        .add_rules(path_beneath_rules(DEVICES, granted))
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
        };
        assert!(linux_6_2.enforces_grants());
        assert_eq!(linux_6_2.gaps(), ["before Linux 6.12, Bash can signal other processes"]);
        assert!(!Sandbox { truncation: false, ..linux_6_2 }.enforces_grants());
        assert!(!Sandbox { syscalls: false, ..linux_6_2 }.enforces_grants());
    }
}
