//! Finds the profiles, sessions and runbooks under a path, and tells which a file is.

use std::path::{Path, PathBuf};

use convene_trace::event::{Instruction, Member, Mode, Role};

use super::{
    ConfigRoot, Settings, catalog,
    front_matter::{has_yaml_name, scan_keys},
    instructions, model,
    paths::Paths,
    profile,
    roster::Roster,
    session, session_mode,
};
use crate::{env::Env, error::Result, git::find_root, text};

/// Where a repository keeps its profiles, sessions and runbooks, relative to its root.
pub(crate) const USUAL_FOLDERS: [&str; 5] =
    [".claude/agents", "agents", ".github/agents", "sessions", "runbooks"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Profile,
    Session(Mode),
}

/// The profiles, sessions and runbooks in the folder `path`, or `path` itself if it is a file.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    let all: Vec<PathBuf> = catalog::markdown_files(path).collect();
    let sessions: Vec<&Path> = all
        .iter()
        .filter(|file| file.ends_with("task.md"))
        .filter_map(|file| file.parent())
        .collect();
    // Files under a session's folder belong to that session. A nested `task.md` is a session of its
    // own, unless the outer session has a fixture.
    let is_supporting_file = |file: &Path| {
        let owners = sessions.iter().filter(|session| file.starts_with(session));
        let mut tasks = owners.map(|session| session.join("task.md")).filter(|task| task != file);
        tasks.any(|task| !file.ends_with("task.md") || has_key(&task, &["fixture"]))
    };
    let is_convene_file = |file: &Path| {
        file.ends_with("task.md")
            || (!file.ends_with("README.md")
                && (is_under(file, "agents") || is_under(file, "runbooks")))
            || has_key(file, &["mode", "tasks", "expect", "fixture", "agentprofiles"])
    };
    all.iter().filter(|file| !is_supporting_file(file) && is_convene_file(file)).cloned().collect()
}

/// `has_tasks` says whether `runbook` would find tasks in a text.
pub(crate) fn kind(file: &Path, has_tasks: fn(&str) -> bool, env: &Env) -> Result<Kind> {
    let as_session = || session_mode(file, env).map(Kind::Session);
    if file.ends_with("task.md") || !file.is_file() {
        return as_session();
    }
    let text = text::read(file, session::MAX_BYTES)?;
    let keys = scan_keys(&text, file);
    let session_keys = session::normalized_keys();
    let is_profile_key = |key: &String| profile::is_key(key) && !session_keys.contains(key);
    let is_session_key = |key: &String| session_keys.contains(key) && !profile::is_key(key);
    let has_owners = text.lines().any(|line| line.contains(" @") || line.contains("(@"));
    // A session's task may hold a numbered list too.
    let is_plan = text.contains("- [ ] T")
        || keys.iter().any(|key| ["tasks", "jobs", "approve", "onblocked"].contains(&key.as_str()));
    let inside_root = file.strip_prefix(find_root(&env.cwd, env)).unwrap_or(file);
    let is_of_copilot = file.to_string_lossy().ends_with(".agent.md");
    if is_of_copilot || is_under(inside_root, "agents") || keys.iter().any(is_profile_key) {
        Ok(Kind::Profile)
    } else if keys.iter().any(|key| key == "mode") {
        as_session()
    } else if has_yaml_name(file)
        || ["tasks.md", "plan.md", "runbook.md"].iter().any(|name| file.ends_with(name))
        || (keys.is_empty() && text.contains("- [ ] "))
        || is_under(inside_root, "runbooks")
        || has_owners
        || (has_tasks(&text) && (is_plan || !keys.iter().any(is_session_key)))
    {
        Ok(Kind::Session(Mode::Runbook))
    } else if keys.iter().any(is_session_key) {
        as_session()
    } else {
        Ok(Kind::Profile)
    }
}

/// The member that a profile would be in a facilitated session, and the warnings about it.
pub(crate) fn seat(
    file: &Path,
    settings: &Settings,
    env: &Env,
) -> Result<(Member, Vec<Instruction>, Vec<String>)> {
    let config = ConfigRoot::open(&find_root(&env.cwd, env), None, env)?;
    let paths = &Paths { env, config: &config };
    let profile = catalog::load(&paths.input(file, None), paths)?;
    let chairs = profile.model.as_ref().is_some_and(|given| model::is_rules(&given.value));
    let role = if chairs { Role::Facilitator } else { Role::Participant };
    let mut warnings = Vec::new();
    let mut roster = Roster { mode: Mode::Facilitate, settings, paths, warnings: &mut warnings };
    let member = roster.seat(profile.name.clone(), role, &profile)?;
    let instructions =
        instructions::load(settings, std::slice::from_ref(&member), paths, &mut warnings);
    Ok((member, instructions, warnings))
}

/// Whether a file's front matter has any of these normalized keys.
pub(crate) fn has_key(file: &Path, wanted: &[&str]) -> bool {
    text::read(file, session::MAX_BYTES)
        .is_ok_and(|text| scan_keys(&text, file).iter().any(|key| wanted.contains(&key.as_str())))
}

fn is_under(file: &Path, folder: &str) -> bool {
    file.iter().any(|name| name == folder)
}
