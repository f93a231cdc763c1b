//! End-to-end tests of the binary, linked as one target.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, unreachable_pub)]

mod checks;
mod config;
mod extensions;
mod layers;
mod loop_mode;
mod manual;
mod providers;
mod publish;
mod results;
mod resume;
mod review;
mod session;
mod soak;
mod stored;
mod suite;
mod support;
mod tools;
mod trace_explain;
mod trace_page;
mod trace_verbs;
mod work;
