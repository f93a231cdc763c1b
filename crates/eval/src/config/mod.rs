//! Profiles, session files and flags, checked and turned into a run's setup.

mod env;

#[allow(unused_imports)]
pub(crate) use env::Env;
