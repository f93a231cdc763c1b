//! Tasks: their graph, the runbooks that define them, and the reports that end them.

pub(crate) mod graph;
pub(crate) mod phase;
pub(crate) mod report;
pub(crate) mod routes;
pub(crate) mod runbook;
