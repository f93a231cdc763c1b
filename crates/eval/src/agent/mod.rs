//! One agent's conversation and turn loop, and the run that they happen in.
//!
//! A [`Run`] changes only by recording an event, which it writes to the trace and then folds into
//! its [`State`]. [`wake`] takes one agent from a prompt to a yield. It knows nothing of modes: a
//! mode hands it tools through [`Desk`].

mod budget;
mod calls;
mod check;
mod conversation;
mod desk;
mod difference;
mod digest;
mod halt;
mod recording;
mod run;
mod state;
mod turns;

pub(crate) use budget::describe_limit;
pub(crate) use calls::settle_deferred;
pub(crate) use check::run_check;
pub(crate) use conversation::Conversation;
pub(crate) use desk::{Desk, Handled, Texts, read_input, tool};
pub(crate) use difference::short_diff;
pub(crate) use halt::Halt;
pub(crate) use recording::Recording;
pub(crate) use run::{Fold, Person, Replies, Run, Surroundings};
pub(crate) use state::State;
pub(crate) use turns::{Assignment, Yield, interrupt_all, wake};
