//! Profiles, session files and flags, checked and turned into a run's setup.

mod catalog;
mod flag;
mod front;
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
mod work;

pub(crate) use {
    front::squash,
    model::alias_of,
    options::{BudgetFlags, Format, ReportFlags, RunOptions},
    prepare::{Setup, prepare, scratch_cwd},
    root::ConfigRoot,
    roster::{local_member, usual_profiles},
    session::{SourceFile, is_yaml, session_mode},
    settings::Settings,
};
