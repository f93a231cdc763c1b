//! Child processes: running a shell command, confining it, and reading what a script would run.

mod capture;
mod reaper;
mod runner;
pub(crate) mod sandbox;
mod service;
pub(crate) mod shell;

pub(crate) use self::{
    capture::Capture,
    runner::{ExitReason, Job, Processes, shell_command},
    service::{Pipes, Service},
};
