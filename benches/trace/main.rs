//! The trace benchmark.

fn main() {}
