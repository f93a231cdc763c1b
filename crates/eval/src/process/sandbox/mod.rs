//! Confines a model's commands as far as the system can, and says how far that is.
//!
//! A [`Sandbox`] knows what the system offers. It prepares a [`Confinement`] for each command, which
//! the child enters between fork and exec, so that convene itself is never confined.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod syscalls;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub(crate) use linux::{Confinement, Sandbox};
#[cfg(not(target_os = "linux"))]
pub(crate) use unsupported::{Confinement, Sandbox};

/// What one command may do.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct SandboxRules {
    /// Where the command may write. Paths that do not exist are skipped.
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) network: bool,
    /// Whether it may change modes and owners, which cannot be granted path by path.
    pub(crate) metadata: bool,
}
