//! Starts, resumes, replays and steers a run.
//!
//! This layer takes plain settings, prints nothing and picks no exit code. It reaches the user
//! through a [`Frontend`], and returns a [`Finished`] run.

mod commands;
mod launch;
mod origin;
pub(crate) mod preflight;
mod recorded;
mod replay;
mod restore;
mod resume;
mod reuse;
mod sources;
mod start;
pub(crate) mod steer;
#[cfg(test)]
mod tests;
mod trust;
mod upgrade;

use std::{
    io::Write,
    path::{Path, PathBuf},
    rc::Rc,
};

use convene_trace::event::Summary;
use futures_util::future::LocalBoxFuture;

pub(crate) use self::{
    commands::Commands,
    recorded::RecordedRun,
    replay::replay,
    resume::{Resume, resume},
    start::start,
};
use crate::{
    engine::{Approver, Observer, State},
    error::Result,
};

/// The user's side of a run: a terminal, or a test.
pub(crate) trait Frontend {
    /// Shows something that is known before there is a trace to record it in.
    fn note(&self, text: &str);

    fn warn(&self, text: &str);

    /// Sees each event that this process records.
    fn observer(&self) -> Rc<dyn Observer>;

    fn approver(&self) -> Box<dyn Approver>;

    /// Where the trace goes under `--output -`.
    fn trace_stream(&self) -> Box<dyn Write + Send>;

    /// Resolves, with the reason, when the user interrupts the run. Called inside the runtime.
    fn interruption(&self) -> Result<LocalBoxFuture<'static, String>>;

    /// Serves the live page of `trace` for as long as the frontend exists.
    fn serve_dashboard(&self, trace: &Path) -> Result<()>;
}

/// A run that has stopped, with or without a verdict.
pub(crate) struct Finished {
    pub(crate) summary: Summary,
    pub(crate) state: State,
    /// `None` when the trace is not a file.
    pub(crate) trace: Option<PathBuf>,
    /// The run's repository on this machine.
    pub(crate) root: PathBuf,
}
