//! Why a trace could not be read.

use std::{io, path::PathBuf};

use super::recorded::MAX_BYTES;
use crate::event::FORMAT;

/// Why a trace could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// Opening or reading the file failed.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, #[source] io::Error),
    /// The file is empty.
    #[error("{} is not a trace: it is empty", .0.display())]
    Empty(PathBuf),
    /// No line of the file is an event.
    #[error("{} is not a trace: none of its lines is an event", .0.display())]
    NotATrace(PathBuf),
    /// A later version wrote the trace, in a newer format.
    #[error("{} is a trace of format {}, newer than this version's {FORMAT}", .0.display(), .1)]
    NewerFormat(PathBuf, u64),
    /// Another program wrote the trace, so it lacks what resuming needs.
    #[error("{} does not begin as a trace that convene wrote", .0.display())]
    Foreign(PathBuf),
    /// A line is malformed, or its `seq` is out of order.
    #[error("{} is damaged at line {line}: {reason}", .path.display())]
    #[non_exhaustive]
    Damaged {
        /// The trace.
        path: PathBuf,
        /// The line, from 1.
        line: u64,
        /// What is wrong with the line.
        reason: String,
    },
    /// The file was truncated or replaced while it was being followed.
    #[error("{} was replaced while it was being followed", .0.display())]
    Replaced(PathBuf),
    /// The trace is too large to hold in memory.
    #[error("{} holds more than {} MiB, the limit for loading a run", .0.display(), MAX_BYTES >> 20)]
    TooLarge(PathBuf),
}

impl ReadError {
    /// What the user can do about the error, if anything.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::NotATrace(_) => Some(
                "convene reads its own traces, fit-eval's, Claude Code's session logs and \
                 stream-json, and claude-code-action's execution file",
            ),
            Self::NewerFormat(..) => Some("upgrade convene to read it"),
            Self::Foreign(_) | Self::TooLarge(_) => Some("`convene trace` can still read it"),
            Self::Damaged { .. } => Some("`convene trace` reads the lines that are whole"),
            Self::Io(..) | Self::Empty(_) | Self::Replaced(_) => None,
        }
    }
}

/// The parser saw only a piece of the file, so its line number would mislead.
pub(super) fn without_place(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason).to_owned()
}
