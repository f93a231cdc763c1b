//! Why a trace could not be read.

use std::{io, path::PathBuf};

use crate::event::FORMAT;

/// Why a trace could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The system refused.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, #[source] io::Error),
    /// It holds nothing.
    #[error("{} is not a trace: it is empty", .0.display())]
    Empty(PathBuf),
    /// None of its lines is an event.
    #[error("{} is not a trace: none of its lines is an event", .0.display())]
    NotATrace(PathBuf),
    /// A later version wrote it.
    #[error("{} is a trace of format {}, newer than this version's {FORMAT}", .0.display(), .1)]
    NewerFormat(PathBuf, u64),
    /// Another program wrote it, so it does not hold all of its run.
    #[error("{} does not begin as a trace that convene wrote", .0.display())]
    Foreign(PathBuf),
    /// A line is not the record that belongs there.
    #[error("{} is damaged at line {line}: {reason}", .path.display())]
    #[non_exhaustive]
    Damaged {
        /// The trace.
        path: PathBuf,
        /// The line, from 1.
        line: u64,
        /// What is wrong with it.
        reason: String,
    },
    /// It was cut or replaced while it was being followed.
    #[error("{} was replaced while it was being followed", .0.display())]
    Replaced(PathBuf),
}

impl ReadError {
    /// The way out, where there is one to name.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::NotATrace(_) => Some(
                "a trace has one JSON object a line, as convene, fit-eval and `claude -p \
                 --output-format stream-json` write it; `jq -c` puts indented JSON back on lines",
            ),
            Self::NewerFormat(..) => Some("upgrade convene to read it"),
            Self::Foreign(_) => Some("`convene trace` can still read it"),
            Self::Damaged { .. } => Some("`convene trace` reads the lines that are whole"),
            Self::Io(..) | Self::Empty(_) | Self::Replaced(_) => None,
        }
    }
}
