//! What events mean. The engine and every reader fold a trace with these types, so they agree.
//!
//! This module is public only for the `convene` binary, and may change in any release.

mod asks;
mod calls;
mod clock;
mod coverage;
mod findings;
mod gates;
mod next;
mod run;
mod tasks;
mod votes;
mod wake_up;

pub use asks::{Ask, OpenAsks};
pub(crate) use calls::OpenCalls;
pub use clock::Clock;
pub use coverage::{CoveredParts, needs_coverage, needs_lines, part_conversation};
pub use findings::{
    DEFAULT_FAIL_ON, Findings, accepts, filing_of, needs_verifier, waiver_would_help,
};
pub use gates::OpenGates;
pub use next::{NoListener, listener};
pub use run::RunState;
pub use tasks::{Task, Tasks};
pub use votes::{Counted, Voter, Votes};
pub(crate) use wake_up::{conversation_of, end_of};
