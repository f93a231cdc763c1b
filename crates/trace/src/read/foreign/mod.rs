//! Converts the traces of fit-eval and Claude Code into convene's events.

pub(super) mod infer;
pub(super) mod normalize;
