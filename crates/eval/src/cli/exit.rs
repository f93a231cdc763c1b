//! Exit codes.

use std::process::ExitCode;

use convene_trace::event::Outcome;

/// How the process ends. 2, for a command line that does not parse, is clap's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    Paused = 3,
    /// Only under `--detailed-exit-codes`.
    Budget = 4,
    /// Only under `--detailed-exit-codes`, and from a built-in check.
    Fault = 5,
    /// Only from a built-in check.
    NotApplicable = 77,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    pub(crate) fn for_outcome(outcome: Outcome, is_detailed: bool) -> Self {
        match outcome {
            Outcome::Success => Self::Success,
            Outcome::Paused => Self::Paused,
            _ if !is_detailed => Self::Failure,
            Outcome::Failure => Self::Failure,
            Outcome::Budget => Self::Budget,
            _ => Self::Fault,
        }
    }
}
