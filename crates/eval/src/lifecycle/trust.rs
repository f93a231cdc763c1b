//! A trace is untrusted input. Without `--trust` it may run only what the local profiles allow, and
//! one from elsewhere may change nothing in the checkout.

use std::path::{Component, Path};

use convene_trace::{
    event::{Grants, Member, Mind, Mode, SandboxMode, SessionStart},
    one_line, printable,
};

use super::{
    Commands, Frontend, RecordedRun, commands::Changed, origin::LocalRunMarker, restore::restore,
    upgrade::upgrade_checks,
};
use crate::{
    config::{self, ConfigRoot},
    env::Env,
    error::{Error, ErrorKind, Result},
    tools,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// The user passed `--trust`.
    Given,
    /// This user started the run on this machine. Its checks must still match the local profiles.
    StartedHere,
    /// The trace came from elsewhere.
    Foreign,
}

impl Trust {
    pub(super) fn of(run: &RecordedRun, is_given: bool) -> Self {
        match run.records().first() {
            _ if is_given => Self::Given,
            Some(first) if LocalRunMarker::of(&run.path, first).exists() => Self::StartedHere,
            _ => Self::Foreign,
        }
    }
}

/// Lists what the trace would run, and refuses what `trust` does not cover. Puts into `start` the
/// `given` commands and what redaction took out, and turns the sandbox on if it is foreign. Returns
/// where the checks' scripts are found, and the commands that are new.
pub(super) fn enforce(
    start: &mut SessionStart,
    given: Commands<'_>,
    root: &Path,
    trust: Trust,
    is_replay: bool,
    frontend: &dyn Frontend,
    env: &Env,
) -> Result<(ConfigRoot, Changed)> {
    frontend.note(&describe_abilities(start));
    let commits =
        start.base.iter().filter_map(|base| base.commit.as_ref()).chain(&start.config_ref);
    if let Some(odd) =
        commits.into_iter().find(|commit| !commit.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        return Err(Error::new(format_args!("the trace names {odd:?} as a commit")));
    }
    let config_root = ConfigRoot::open(root, start.config_ref.as_deref(), env)?;
    upgrade_checks(start, &config_root, env);
    let changed = given.apply_to(start, &env.redactor())?;
    restore(start, trust == Trust::Foreign, &config_root, env)?;
    if trust == Trust::Given {
        return Ok((config_root, changed));
    }
    let mut objections = Vec::new();
    for member in &mut start.roster {
        // Reset the directory, so that only the local profile's own `cwd` can vouch for one.
        let mut at_root = member.clone();
        at_root.cwd = ".".into();
        let local = config::local_member(&at_root, trust == Trust::Foreign, &config_root, env);
        objections.extend(objection_to_command(member, local.as_ref()));
        if trust == Trust::Foreign {
            objections.extend(objection_to_grants(member, local.as_ref(), root));
            // A check finds its scripts beside its profile, so the local one must say where that is.
            member.profile_path = local.and_then(|local| local.profile_path);
        }
    }
    if trust == Trust::Foreign {
        objections.extend(objections_to_settings(start, given, root, is_replay));
        objections.extend(objections_to_writes(start, root));
        if start.sandbox == SandboxMode::Off {
            frontend.warn(
                "the recorded run had --sandbox off; this one is confined unless you pass --trust",
            );
            start.sandbox = SandboxMode::Auto;
        }
    }
    if objections.is_empty() {
        return Ok((config_root, changed));
    }
    Err(Error::new(format_args!(
        "the trace asks for what the local profiles cannot vouch for:\n  {}",
        objections.join("\n  ")
    ))
    .with_kind(ErrorKind::Untrusted)
    .hint("if you trust whoever wrote this trace, pass --trust"))
}

fn objection_to_command(member: &Member, local: Option<&Member>) -> Option<String> {
    let command = command_of(member)?;
    match local.map(command_of) {
        Some(Some(same)) if same == command && local.map(Member::acp) == Some(member.acp()) => None,
        Some(_) => Some(format!("{}: the local profile does not have this command", member.name)),
        None => {
            Some(format!("{}: there is no local profile named {}", member.name, member.profile))
        }
    }
}

/// The command of a check or of an outside agent.
fn command_of(member: &Member) -> Option<&str> {
    match &member.mind {
        Mind::Check(check) => Some(&check.command),
        _ => member.acp(),
    }
}

fn objection_to_grants(member: &Member, local: Option<&Member>, root: &Path) -> Option<String> {
    let allowed = local.map(|local| wider_grants(&local.grants)).unwrap_or_default();
    let mut beyond: Vec<_> =
        wider_grants(&member.grants).into_iter().filter(|grant| !allowed.contains(grant)).collect();
    if !stays_inside(&member.cwd, root) && local.is_none_or(|local| local.cwd != member.cwd) {
        beyond.push(format!("cwd {}", member.cwd.display()));
    }
    (!beyond.is_empty()).then(|| format!("{}: {}", member.name, beyond.join(", ")))
}

/// Every way in which an agent could change the checkout. No profile can vouch for these, because
/// the trace, not the profile, decides what is written.
fn objections_to_writes(start: &SessionStart, root: &Path) -> Vec<String> {
    let has_checks = start.roster.iter().any(|member| matches!(member.mind, Mind::Check(_)));
    let overlaps_checkout = |path: &Path| {
        let path = tools::real_path(&root.join(path));
        path.starts_with(root) || root.starts_with(path)
    };
    let objection = |(seat, member): (usize, &Member)| {
        let can_edit = tools::can_write(&member.grants);
        let is_model = member.persona().is_some();
        let writable = member.grants.writable.iter().find(|path| overlaps_checkout(path));
        let reason = if can_edit && has_checks {
            "can change what a check runs".to_owned()
        } else if can_edit && is_model && !works_in_copy(start, seat, member, root) {
            "can change files in this checkout".to_owned()
        } else if let (true, Some(path)) = (is_model, writable) {
            format!("can write to {} in this checkout", path.display())
        } else if tools::has_bash(member) && !tools::can_confine_writes() {
            "has Bash, which this system cannot keep from writing".to_owned()
        } else {
            return None;
        };
        Some(format!("{} {reason}", member.name))
    };
    start.roster.iter().enumerate().filter_map(objection).collect()
}

/// Whether the edits of the member at `seat` in the roster go to a private copy of the checkout.
fn works_in_copy(start: &SessionStart, seat: usize, member: &Member, root: &Path) -> bool {
    const LOOP_WORKER: usize = 1;
    match start.mode {
        Mode::Collaborate | Mode::Runbook => true,
        Mode::Loop => seat == LOOP_WORKER,
        _ => {
            // A link in the place of the scratch copy could lead back to the checkout.
            let copy = config::scratch_cwd(&start.run);
            member.cwd == copy
                && root.join(&copy).ancestors().take(3).all(|path| !path.is_symlink())
        }
    }
}

/// The settings that no profile could vouch for. A command that is `given` is the user's own.
fn objections_to_settings(
    start: &SessionStart,
    given: Commands<'_>,
    root: &Path,
    is_replay: bool,
) -> Vec<String> {
    let work = start.work.as_ref();
    [
        start.config_ref.as_ref().map(|commit| format!("profiles from the commit {commit}")),
        work.and_then(|work| work.verify.as_ref())
            .filter(|_| given.verify.is_none())
            .map(|verify| format!("--verify {}", one_line(&verify.command, 200))),
        (start.prepare.as_ref())
            .filter(|_| given.prepare.is_none())
            .map(|prepare| format!("--prepare {}", one_line(&prepare.command, 200))),
        // A resumed run writes into that folder; a replay works in a temporary one.
        work.and_then(|work| work.workspace_dir.as_ref())
            .filter(|folder| !is_replay || !stays_inside(folder, root))
            .map(|folder| format!("--workspace {}", folder.display())),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn stays_inside(path: &Path, root: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        && tools::real_path(&root.join(path)).starts_with(root)
}

/// The grants that go beyond an agent's own directory.
fn wider_grants(grants: &Grants) -> Vec<String> {
    let readable = grants.readable.iter().map(|path| format!("readable {}", path.display()));
    let writable = grants.writable.iter().map(|path| format!("writable {}", path.display()));
    let variables = grants.env.iter().map(|name| format!("env {name}"));
    // No local profile vouches for a server, since only a session or a flag turns MCP on.
    let servers = grants.mcp_servers.iter().map(|server| {
        format!("MCP server {} (`{}`)", server.name, one_line(&server.target(), usize::MAX))
    });
    readable
        .chain(writable)
        .chain(variables)
        .chain(servers)
        .chain(grants.network.then(|| "network".to_owned()))
        .collect()
}

fn describe_abilities(start: &SessionStart) -> String {
    let mut lines = vec!["The trace carries:".to_owned()];
    for member in &start.roster {
        let mut ability = match &member.mind {
            Mind::Check(check) => vec![format!("runs `{}`", one_line(&check.command, usize::MAX))],
            Mind::Model(_) if member.grants.tools.is_empty() => vec!["no tools".to_owned()],
            Mind::Model(_) => member.grants.tools.clone(),
            _ => continue,
        };
        ability.extend(
            member.acp().map(|command| format!("runs `{}`", one_line(command, usize::MAX))),
        );
        let cwd = Vec::from_iter(
            (member.cwd != Path::new(".")).then(|| format!("in {}", member.cwd.display())),
        );
        lines.push(format!(
            "  {}: {}",
            member.name,
            [ability, wider_grants(&member.grants), cwd].concat().join(", ")
        ));
    }
    if !start.instructions.is_empty() {
        let files = start.instructions.iter().map(|file| file.path.display().to_string());
        let (files, more) = convene_trace::shortened(files, 10);
        lines.push(format!(
            "  instructions: {}",
            Vec::from_iter(files.into_iter().chain(more)).join(", ")
        ));
    }
    if let Some(verify) = start.work.as_ref().and_then(|work| work.verify.as_ref()) {
        lines.push(format!("  --verify: runs `{}`", one_line(&verify.command, usize::MAX)));
    }
    if let Some(prepare) = &start.prepare {
        lines.push(format!("  --prepare: runs `{}`", one_line(&prepare.command, usize::MAX)));
    }
    printable(&lines.join("\n")).into_owned()
}
