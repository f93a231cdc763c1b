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
pub(super) use linux::{Confinement, Sandbox};
#[cfg(not(target_os = "linux"))]
pub(super) use unsupported::{Confinement, Sandbox};

/// What one command may do.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(super) struct SandboxRules {
    /// Where it may write. What does not exist is passed over.
    pub(super) writable: Vec<PathBuf>,
    pub(super) network: bool,
    /// Whether it may change modes and owners, which cannot be granted path by path.
    pub(super) metadata: bool,
}
