//! Seccomp filters for what Landlock does not cover: sockets other than plain TCP, and modes.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

use super::SandboxRules;

// `libc` does not name these on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const SETRLIMIT: c_long = if cfg!(target_arch = "x86_64") { 160 } else { 164 };

/// The calls that change a file's mode, owner or access list.
const METADATA: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
];

pub(super) fn available() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    architecture().is_ok() && status.contains("\nSeccomp_filters:")
}

fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}

/// `socket_files_held` says that Landlock blocks other programs' Unix sockets, such as Docker's.
/// Only then may a command create Unix sockets.
pub(super) fn filters(
    sandbox_rules: &SandboxRules,
    socket_files_held: bool,
) -> Result<Vec<BpfProgram>, BackendError> {
    let argument = |index, comparison, value: u32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.into())
    };
    // The limit on file locks carries the tag by which a run finds its daemons.
    const LOCKS: u32 = 10;
    let has_new_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
    let mut refused = vec![
        (SETRLIMIT, vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Eq, LOCKS)?])?]),
        (
            libc::SYS_prlimit64,
            vec![SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, LOCKS)?, has_new_limit])?],
        ),
        // An io_uring does its work without the calls that are filtered here.
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    if !sandbox_rules.network {
        let local =
            [libc::AF_NETLINK].into_iter().chain(socket_files_held.then_some(libc::AF_UNIX));
        let others = local.map(|family| argument(0, SeccompCmpOp::Ne, family.unsigned_abs()));
        refused
            .push((libc::SYS_socket, vec![SeccompRule::new(others.collect::<Result<_, _>>()?)?]));
    }
    let mut filters = vec![filter(refused, libc::EPERM)?];
    if !sandbox_rules.metadata {
        // These succeed and do nothing. An error would stop `git clone`, `tar` and `cp -p` in the
        // command's own temporary folder, which a filter cannot tell from any other.
        filters.push(filter(METADATA.iter().map(|call| (*call, Vec::new())), 0)?);
    }
    Ok(filters)
}

/// Answers `calls` with `errno` where one of their rules holds, or always if they have none.
fn filter(
    calls: impl IntoIterator<Item = (c_long, Vec<SeccompRule>)>,
    errno: i32,
) -> Result<BpfProgram, BackendError> {
    const X32: i64 = 0x4000_0000;
    let mut rules = BTreeMap::new();
    for (call, conditions) in calls {
        #[allow(clippy::useless_conversion, reason = "`c_long` is narrower on some targets")]
        let call = i64::from(call);
        if cfg!(target_arch = "x86_64") {
            rules.insert(call | X32, conditions.clone());
        }
        rules.insert(call, conditions);
    }
    let answer = SeccompAction::Errno(errno.unsigned_abs());
    SeccompFilter::new(rules, SeccompAction::Allow, answer, architecture()?)?.try_into()
}
