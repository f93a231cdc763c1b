//! Profiles, session files and flags, checked and turned into a run's setup.

mod env;
pub(crate) mod git;
pub(crate) mod text;

#[allow(unused_imports)]
pub(crate) use env::Env;
