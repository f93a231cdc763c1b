//! Converts the traces of fit-eval and Claude Code into convene's events.

pub(super) mod infer;
pub(super) mod normalize;
pub(super) mod session_log;
mod usage;

/// The model that Claude Code names in a reply that it made up itself.
pub(super) const NO_MODEL: &str = "<synthetic>";
