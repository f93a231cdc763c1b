//! Task graphs, gates, workspaces and proposed changes.

pub(crate) mod graph;
pub(crate) mod phase;
pub(crate) mod routes;
pub(crate) mod runbook;
mod scratch;
pub(crate) mod workspace;

#[allow(unused_imports)]
pub(crate) use scratch::scratch_copy;
