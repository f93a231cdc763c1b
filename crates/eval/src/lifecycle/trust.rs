//! A trace is input from elsewhere. This says what it would run, and holds it to what the local
//! profiles allow.

use std::path::{Component, Path};

use convene_trace::{
    event::{Grants, Member, Mind, SandboxMode, SessionStart},
    one_line, printable,
};

use super::{origin::LocalRunMarker, resume::Reopened};
use crate::{
    cli::console,
    config::{self, ConfigRoot},
    env::Env,
    error::{Error, Result},
    tools,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// The user passed `--trust`.
    Given,
    /// This user began the run here. Its checks must still be today's.
    BegunHere,
    None,
}

impl Trust {
    pub(crate) fn in_run(run: &Reopened, is_given: bool) -> Self {
        match run.records().first() {
            _ if is_given => Self::Given,
            Some(first) if LocalRunMarker::of(&run.path, first).exists() => Self::BegunHere,
            _ => Self::None,
        }
    }
}

/// Returns where the checks' scripts are found. `start` is left within the sandbox.
pub(crate) fn vet(
    start: &mut SessionStart,
    root: &Path,
    trust: Trust,
    env: &Env,
) -> Result<ConfigRoot> {
    disclose(start);
    let commits =
        start.base.iter().filter_map(|base| base.commit.as_ref()).chain(&start.config_ref);
    if let Some(odd) =
        commits.into_iter().find(|commit| !commit.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        return Err(Error::new(format_args!("the trace names {odd:?} as a commit")));
    }
    let config_root = ConfigRoot::open(root, start.config_ref.as_deref(), env)?;
    if trust == Trust::Given {
        return Ok(config_root);
    }
    let mut objections = Vec::new();
    for member in &mut start.roster {
        // Asked about the root, the local profile names another directory only if it has one.
        let mut at_root = member.clone();
        at_root.cwd = ".".into();
        let local = config::local_member(&at_root, trust == Trust::None, &config_root, env);
        objections.extend(objection_to_check(member, local.as_ref()));
        if trust == Trust::None {
            objections.extend(objection_to_reach(member, local.as_ref(), root));
            // A check finds its scripts beside its profile, so the local one must say where that is.
            member.profile_path = local.and_then(|local| local.profile_path);
        }
    }
    if trust == Trust::None {
        objections.extend(objections_to_settings(start, root));
        if start.sandbox == SandboxMode::Off {
            console::warning(
                "the recorded run had --sandbox off; this one is confined unless you pass --trust",
            );
            start.sandbox = SandboxMode::Auto;
        }
    }
    if objections.is_empty() {
        return Ok(config_root);
    }
    Err(Error::new(format_args!(
        "the trace asks for what the local profiles cannot vouch for:\n  {}",
        objections.join("\n  ")
    ))
    .hint("if you trust whoever wrote this trace, pass --trust"))
}

fn objection_to_check(member: &Member, local: Option<&Member>) -> Option<String> {
    let Mind::Check(check) = &member.mind else { return None };
    match local.map(|local| &local.mind) {
        Some(Mind::Check(same)) if same.command == check.command => None,
        Some(_) => Some(format!("{}: the local profile does not have this command", member.name)),
        None => {
            Some(format!("{}: there is no local profile named {}", member.name, member.profile))
        }
    }
}

fn objection_to_reach(member: &Member, local: Option<&Member>, root: &Path) -> Option<String> {
    let allowed = local.map(|local| reach(&local.grants)).unwrap_or_default();
    let mut beyond: Vec<_> =
        reach(&member.grants).into_iter().filter(|grant| !allowed.contains(grant)).collect();
    if !stays_inside(&member.cwd, root) && local.is_none_or(|local| local.cwd != member.cwd) {
        beyond.push(format!("cwd {}", member.cwd.display()));
    }
    (!beyond.is_empty()).then(|| format!("{}: {}", member.name, beyond.join(", ")))
}

/// What no profile could vouch for.
fn objections_to_settings(start: &SessionStart, root: &Path) -> Vec<String> {
    let has_checks = start.roster.iter().any(|member| matches!(member.mind, Mind::Check(_)));
    let writer = start.roster.iter().find(|member| tools::can_write(&member.grants));
    let work = start.work.as_ref();
    [
        start.config_ref.as_ref().map(|commit| format!("profiles from the commit {commit}")),
        writer
            .filter(|_| has_checks)
            .map(|writer| format!("{} can change what a check runs", writer.name)),
        work.and_then(|work| work.verify.as_ref())
            .map(|verify| format!("--verify {}", one_line(&verify.command, 200))),
        work.and_then(|work| work.workspace_dir.as_ref())
            .filter(|folder| !stays_inside(folder, root))
            .map(|folder| format!("--workspace {}", folder.display())),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Through links too, as far as the path exists.
fn stays_inside(path: &Path, root: &Path) -> bool {
    let real = root.join(path).ancestors().find_map(|part| part.canonicalize().ok());
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        && real.is_some_and(|real| real.starts_with(root))
}

/// The grants that go beyond an agent's own directory.
fn reach(grants: &Grants) -> Vec<String> {
    let readable = grants.readable.iter().map(|path| format!("readable {}", path.display()));
    let writable = grants.writable.iter().map(|path| format!("writable {}", path.display()));
    let variables = grants.env.iter().map(|name| format!("env {name}"));
    readable
        .chain(writable)
        .chain(variables)
        .chain(grants.network.then(|| "network".to_owned()))
        .collect()
}

fn disclose(start: &SessionStart) {
    let mut lines = vec!["The trace carries:".to_owned()];
    for member in &start.roster {
        let ability = match &member.mind {
            Mind::Check(check) => vec![format!("runs `{}`", one_line(&check.command, usize::MAX))],
            Mind::Model(_) if member.grants.tools.is_empty() => vec!["no tools".to_owned()],
            Mind::Model(_) => member.grants.tools.clone(),
            _ => continue,
        };
        let cwd = Vec::from_iter(
            (member.cwd != Path::new(".")).then(|| format!("in {}", member.cwd.display())),
        );
        lines.push(format!(
            "  {}: {}",
            member.name,
            [ability, reach(&member.grants), cwd].concat().join(", ")
        ));
    }
    if let Some(verify) = start.work.as_ref().and_then(|work| work.verify.as_ref()) {
        lines.push(format!("  --verify: runs `{}`", one_line(&verify.command, usize::MAX)));
    }
    console::note(&printable(&lines.join("\n")));
}
