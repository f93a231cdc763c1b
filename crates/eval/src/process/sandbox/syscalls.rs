//! Seccomp filters for what Landlock does not cover: sockets other than plain TCP, and modes.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

use super::SandboxRules;

// `libc` does not name these on every architecture.
pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const SETRLIMIT: c_long = if cfg!(target_arch = "x86_64") { 160 } else { 164 };

/// The bit that marks a call of x86-64's other ABI.
const X32: i64 = 0x4000_0000;

const MODE_AND_OWNER: &[c_long] = &[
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
];

/// The calls that change extended attributes, among which is a file's access list.
const ATTRIBUTES: &[c_long] = &[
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
    rules: &SandboxRules,
    socket_files_held: bool,
    is_supervised: bool,
) -> Result<Vec<BpfProgram>, BackendError> {
    // The limit on file locks carries the tag by which a run finds its daemons.
    const LOCKS: u32 = 10;
    let has_new_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
    let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32;
    let mut refused = vec![
        (SETRLIMIT, vec![rule([equals(0, LOCKS)])?]),
        (libc::SYS_prlimit64, vec![rule([equals(1, LOCKS), Ok(has_new_limit)])?]),
        // An io_uring does its work without the calls that are filtered here.
        (libc::SYS_io_uring_setup, Vec::new()),
        // A listener of the command's own could let through what is meant for the supervisor.
        (libc::SYS_seccomp, vec![rule([masked(1, listens, listens)])?]),
        // On this error, libraries open a pseudoterminal by its name, which the supervisor serves.
        (libc::SYS_ioctl, vec![rule([equals(1, libc::TIOCGPTPEER as u32)])?]),
    ];
    if !rules.network {
        let local =
            [libc::AF_NETLINK].into_iter().chain(socket_files_held.then_some(libc::AF_UNIX));
        let others = local.map(|family| argument(0, SeccompCmpOp::Ne, family.unsigned_abs()));
        refused.push((libc::SYS_socket, vec![rule(others)?]));
    }
    if !rules.network && !socket_files_held {
        // A datagram socket can send to any socket file, even if it was made as one of a pair.
        const KIND: u32 = 0xf;
        let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| rule([masked(1, KIND, kind.unsigned_abs())]));
        refused.push((libc::SYS_socketpair, kinds.into_iter().collect::<Result<_, _>>()?));
    }
    let fails = |errno: i32| SeccompAction::Errno(errno.unsigned_abs());
    let mut filters = vec![filter(refused, fails(libc::EPERM))?];
    if !rules.metadata {
        // Programs take this for a file system without access lists, and set the mode instead.
        filters.push(filter(always(ATTRIBUTES), fails(libc::EOPNOTSUPP))?);
    }
    if !rules.metadata && !is_supervised {
        // These succeed and do nothing. An error would stop `git clone`, `tar` and `cp -p` in the
        // command's own temporary folder, which a filter cannot tell from any other.
        filters.push(filter(always(MODE_AND_OWNER), SeccompAction::Errno(0))?);
    }
    Ok(filters)
}

/// The filter that hands calls to the supervisor. Each costs time, so it picks as few as it can.
pub(super) fn supervised(rules: &SandboxRules) -> Result<BpfProgram, BackendError> {
    let guards_work = rules.substitutes.iter().any(|file| file.is_in_work);
    let opens = |flags: u8| {
        let (access, folder) = (libc::O_ACCMODE.unsigned_abs(), libc::O_DIRECTORY.unsigned_abs());
        let for_both = rule([masked(flags, access, libc::O_RDWR.unsigned_abs())]);
        let for_reading = rule([masked(flags, access | folder, 0)]);
        let for_reading = (!rules.substitutes.is_empty()).then_some(for_reading);
        let for_writing = rule([masked(flags, access, libc::O_WRONLY.unsigned_abs())]);
        let for_writing = guards_work.then_some(for_writing);
        [for_both].into_iter().chain(for_reading).chain(for_writing).collect::<Result<Vec<_>, _>>()
    };
    let cwd = libc::AT_FDCWD.cast_unsigned();
    let mut calls = vec![
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, opens(1)?),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_link, Vec::new()),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_unlink, Vec::new()),
        (libc::SYS_openat, opens(2)?),
        (libc::SYS_linkat, vec![rule([equals(0, cwd)])?]),
        (libc::SYS_unlinkat, vec![rule([equals(0, cwd), equals(2, 0)])?]),
    ];
    if guards_work {
        calls.extend(always(&[
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_renameat,
            libc::SYS_renameat2,
        ]));
    }
    if !rules.metadata {
        calls.extend(always(MODE_AND_OWNER));
    }
    // seccompiler has no action for a listener, so another one marks the places.
    let mut program = filter(calls, SeccompAction::Trace(0))?;
    let returns = (libc::BPF_RET | libc::BPF_K) as u16;
    for step in &mut program {
        if step.code == returns && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// Whether the supervisor can leave a call that it was handed to the kernel.
pub(super) fn is_judged_by_landlock(call: c_long) -> bool {
    !MODE_AND_OWNER.contains(&(call & !(X32 as c_long)))
}

type Condition = Result<SeccompCondition, BackendError>;

fn argument(index: u8, comparison: SeccompCmpOp, value: u32) -> Condition {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.into())
}

fn equals(index: u8, value: u32) -> Condition {
    argument(index, SeccompCmpOp::Eq, value)
}

fn masked(index: u8, mask: u32, value: u32) -> Condition {
    argument(index, SeccompCmpOp::MaskedEq(mask.into()), value)
}

fn rule(conditions: impl IntoIterator<Item = Condition>) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(conditions.into_iter().collect::<Result<_, _>>()?)
}

fn always(calls: &[c_long]) -> impl Iterator<Item = (c_long, Vec<SeccompRule>)> {
    calls.iter().map(|call| (*call, Vec::new()))
}

/// Answers `calls` with `answer` where one of their rules holds, or always if they have none.
fn filter(
    calls: impl IntoIterator<Item = (c_long, Vec<SeccompRule>)>,
    answer: SeccompAction,
) -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::new();
    for (call, conditions) in calls {
        #[allow(clippy::useless_conversion, reason = "`c_long` is narrower on some targets")]
        let call = i64::from(call);
        if cfg!(target_arch = "x86_64") {
            rules.insert(call | X32, conditions.clone());
        }
        rules.insert(call, conditions);
    }
    SeccompFilter::new(rules, SeccompAction::Allow, answer, architecture()?)?.try_into()
}
