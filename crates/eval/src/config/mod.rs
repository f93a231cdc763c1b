//! Profiles, session files and flags, checked and turned into a run's setup.

mod base;
mod catalog;
mod env;
mod flag;
mod front;
pub(crate) mod git;
mod grants;
mod model;
mod options;
mod paths;
mod prepare;
mod profile;
pub(crate) mod provider;
mod root;
mod roster;
mod scripts;
mod session;
mod settings;
pub(crate) mod shipped;
pub(crate) mod survey;
pub(crate) mod text;
mod work;

pub(crate) use {
    base::{resolve_base, revision},
    env::Env,
    front::squash,
    model::alias_of,
    options::{BudgetFlags, Format, ReportFlags, RunOptions},
    paths::find_root,
    prepare::{Setup, prepare, scratch_cwd},
    root::ConfigRoot,
    roster::{local_member, usual_profiles},
    session::{SourceFile, is_yaml, session_mode},
    settings::Settings,
};
