//! The session benchmark.

fn main() {}
