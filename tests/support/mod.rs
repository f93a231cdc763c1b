//! What the end-to-end tests and the benchmarks share.

pub mod flawed_change;
pub mod processes;
pub mod project;
pub mod review;
pub mod server;
pub mod team;
