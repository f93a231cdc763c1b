//! Task graphs, gates, workspaces and proposed changes.

pub(crate) mod gate;
pub(crate) mod graph;
pub(crate) mod phase;
pub(crate) mod report;
pub(crate) mod routes;
pub(crate) mod runbook;
mod scratch;
pub(crate) mod spool;
pub(crate) mod workspace;

pub(crate) use scratch::scratch_copy;
pub(crate) use workspace::store::make_own_folder;
