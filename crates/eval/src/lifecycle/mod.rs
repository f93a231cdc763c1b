//! Starting, resuming, replaying and steering a run.

pub(crate) mod launch;
mod origin;
pub(crate) mod preflight;
pub(crate) mod replay;
pub(crate) mod resume;
mod reuse;
mod sources;
pub(crate) mod start;
pub(crate) mod steer;
mod trust;
