//! Tasks: their graph, the runbooks that define them, and the reports that end them.

pub(crate) mod graph;
pub(crate) mod phase;
pub(crate) mod report;
pub(crate) mod required_call;
pub(crate) mod review;
pub(crate) mod routes;
pub(crate) mod runbook;

use convene_trace::event::SessionStart;

/// The version of the briefings and tool schemas that a new run has.
pub(crate) const PROMPT_VERSION: u32 = 1;

/// Whether a run keeps the wording of convene 0.1.0, because it began then or reuses a run that did.
pub(crate) fn has_first_prompts(start: &SessionStart) -> bool {
    start.work.as_ref().is_none_or(|work| work.prompt_version == 0)
}
