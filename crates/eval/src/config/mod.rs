//! Profiles, session files and flags, checked and turned into a run's setup.

mod catalog;
pub(crate) mod discovery;
mod flag;
pub(crate) mod front_matter;
mod globs;
mod instructions;
mod mcp;
mod model;
mod options;
mod paths;
mod permissions;
mod prepare;
mod profile;
pub(crate) mod provider;
mod review;
mod root;
mod roster;
mod session;
mod settings;
pub(crate) mod shipped;
mod skills;
mod task_event;
mod work;
pub(crate) mod yaml;

#[cfg(test)]
pub(crate) use prepare::prepare;
pub(crate) use {
    globs::Globs,
    mcp::{redactor, unredacted_server},
    model::alias_of,
    options::{BudgetFlags, Format, ReportFlags, ReportKind, RunOptions},
    permissions::{
        Anchor, Limits, PathRule, Permissions, Tool, can_write, mcp as mcp_rules, unenforceable,
    },
    prepare::{LoadedSettings, Setup, scratch_cwd, waivers},
    review::{MOST_WAIVER_BYTES, WAIVER_FILE, parse_waivers, waiver_line},
    root::ConfigRoot,
    roster::{local_member, usual_profiles},
    session::{SourceFile, session_mode, session_reports},
    settings::Settings,
    skills::{SKILL_FILE, SKILL_TOOL},
    work::{COMMAND_TIMEOUT_MS, WITH_COPIES},
};
