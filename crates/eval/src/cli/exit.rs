//! Exit codes.

use std::process::ExitCode;

/// How the process ends. 2, for a command line that does not parse, is clap's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    Paused = 3,
    /// Only under `--detailed-exit-codes`.
    Budget = 4,
    /// Only under `--detailed-exit-codes`.
    Fault = 5,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
