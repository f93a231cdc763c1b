//! Confines a model's commands as far as the system can, and says how far that is.
//!
//! A [`Sandbox`] knows what the system offers. It prepares a [`Confinement`] for each command, which
//! the child enters between fork and exec, so that convene itself is never confined.

#[cfg(target_os = "linux")]
mod linux;
mod read_scope;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod syscalls;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

#[cfg(target_os = "linux")]
pub(crate) use linux::{Confinement, Sandbox};
pub(crate) use read_scope::ReadScope;
#[cfg(not(target_os = "linux"))]
pub(crate) use unsupported::{Confinement, Sandbox};

/// What one command may do. All paths are real.
#[derive(Clone, Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct SandboxRules {
    /// Where the command may write. Paths that do not exist are skipped.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) readable: ReadScope,
    pub(crate) substitutes: Vec<Substitute>,
    /// The folder that stands in for `/dev/shm`, unless the real one is granted.
    pub(crate) shared_memory: Option<PathBuf>,
    pub(crate) network: bool,
    /// Whether it may change modes and owners anywhere, and not only where it may write.
    pub(crate) metadata: bool,
    /// Set by the sandbox when it refuses such a change.
    pub(crate) refused_metadata: Arc<AtomicBool>,
}

/// What a command reads in place of a file.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Substitute {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    /// Whether the real file is part of the work, and no secret. Then git reads it as it is, and
    /// nothing may replace it with an edit of the substitute.
    pub(crate) is_in_work: bool,
}
