//! convene runs a team of agents on one question and turns their answer into an exit code that CI
//! can trust, with a trace that explains it.
//!
//! The command line is the interface; [`main`] runs it. To read traces from Rust, use
//! `convene-trace`. `docs/architecture.md` describes the modules and their order.

mod acp;
mod checks;
mod cli;
mod columns;
mod config;
mod deadline;
mod engine;
mod env;
mod error;
mod git;
mod http;
mod lifecycle;
mod modes;
mod participant;
mod process;
mod provider;
mod publish;
mod report;
mod review;
mod suite;
mod tasks;
mod text;
mod tools;
mod version;
mod watchdog;
mod workspace;

pub use cli::main;
