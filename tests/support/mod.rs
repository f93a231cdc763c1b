//! What the end-to-end tests and the benchmarks share.

pub mod project;
pub mod server;
pub mod team;
