//! A run: its trace, the state folded from that trace, and its budgets and approvals.
//!
//! A [`Run`] changes only by recording an event, which it writes to the trace and then folds into
//! its [`State`]. It knows nothing of modes, and calls no model itself.

pub(crate) mod approval;
mod budget;
pub(crate) mod control;
pub(crate) mod conversation;
mod difference;
mod halt;
mod participant_kind;
pub(crate) mod recording;
mod run;
mod state;
mod tree;

pub(crate) use budget::describe_limit;
pub(crate) use conversation::Conversation;
pub(crate) use difference::short_diff;
pub(crate) use halt::Halt;
pub(crate) use participant_kind::{ParticipantKind, is_agent};
pub(crate) use recording::Recording;
pub(crate) use run::{Approver, Observer, Replies, Run, RunContext};
pub(crate) use state::State;
pub(crate) use tree::OwnFiles;
