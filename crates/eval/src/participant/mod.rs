//! How one participant acts: an agent takes turns, and a check runs its command.
//!
//! [`wake`] takes an agent from a prompt to the end of its turn. It knows nothing of modes: a mode
//! adds its own tools through [`ModeTools`].

mod assignment;
mod calls;
mod check;
mod digest;
mod instructions;
mod mode_tools;
mod model_call;
mod outside;
mod recovery;
mod redacted;
mod remind;
mod turns;
mod wake_up;

pub(crate) use assignment::{Assignment, WakeOutcome, model_failed};
pub(crate) use calls::settle_deferred;
pub(crate) use check::{CheckOutcome, CheckResult, run_check};
pub(crate) use instructions::INSTRUCTION_BYTES;
pub(crate) use mode_tools::{ModeTools, Texts, ToolOutcome, read_input, tool};
pub(crate) use remind::{REMINDER_CUE, Reminder, wake_with_reminder};
pub(crate) use wake_up::{interrupt_all, wake};

/// Starts each line of a prompt in which the runtime speaks, and not another agent.
const SYSTEM_TAG: &str = "[system]";
