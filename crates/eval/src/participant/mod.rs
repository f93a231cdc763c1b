//! How one participant acts: a model takes turns, and a check runs its command.

mod calls;
mod check;
mod digest;
mod mode_tools;
mod turns;

pub(crate) use calls::settle_deferred;
pub(crate) use check::run_check;
pub(crate) use mode_tools::{ModeTools, Texts, ToolOutcome, read_input, tool};
pub(crate) use turns::{Assignment, WakeOutcome, interrupt_all, wake};
