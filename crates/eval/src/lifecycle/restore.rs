//! A trace holds its settings redacted. A command, a rule or a path with a marker in it means
//! something else, so each is taken again from where it came, or the run is refused.

use std::path::{Path, PathBuf};

use convene_trace::{
    Redactor,
    event::{Member, SessionStart},
    fills_markers, has_marker, one_line,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{self, ConfigRoot},
    env::Env,
    error::{Error, Result},
};

/// Settings that are only shown to people and models, or that are worked out anew. Any other, also
/// one that is added later, must be free of markers.
const ONLY_SHOWN: &[&str] = &[
    "base",
    "description",
    "instructions",
    "lane",
    "outputs",
    "previous",
    "prompt",
    "pull_request",
    "revision",
    "root",
    "sources",
    "task",
    "tree",
    "waivers",
];

/// Puts each member's real texts back into `start`, from its local profile.
pub(super) fn restore(
    start: &mut SessionStart,
    is_from_elsewhere: bool,
    config_root: &ConfigRoot,
    env: &Env,
) -> Result<()> {
    let redactor = env.redactor();
    if let Some(text) = first_redacted(&without_commands(start)) {
        return Err(
            refusal("a setting", &text).hint("start a new run, with --reuse for this trace")
        );
    }
    if first_redacted(&start.roster).is_none() {
        return Ok(());
    }
    let profiles = config::usual_profiles(&start.roster, config_root, env);
    for source in &mut start.sources {
        restore_path(&mut source.path, &profiles);
    }
    for member in &mut start.roster {
        if let Some(path) = &mut member.profile_path {
            restore_path(path, &profiles);
        }
        for server in &mut member.grants.mcp_servers {
            if let Some(real) = config::unredacted_server(server, config_root) {
                *server = real;
            }
        }
        let local = config::local_member(member, is_from_elsewhere, config_root, env);
        // Only a check runs something from its profile's folder.
        let unused_path = member.persona().is_some().then(|| member.profile_path.take());
        restore_member(member, local.as_ref(), &redactor)?;
        if let Some(path) = unused_path {
            member.profile_path = path;
        }
    }
    Ok(())
}

/// The settings that nothing can restore.
fn without_commands(start: &SessionStart) -> SessionStart {
    let mut rest = start.clone();
    rest.roster.clear();
    rest.prepare = None;
    if let Some(work) = &mut rest.work {
        work.verify = None;
    }
    rest
}

fn restore_path(path: &mut PathBuf, candidates: &[PathBuf]) {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    if let Some(real) = candidates.iter().find(|real| fills_markers(&text(real), &text(path))) {
        path.clone_from(real);
    }
}

fn restore_member(member: &mut Member, local: Option<&Member>, redactor: &Redactor) -> Result<()> {
    let (mut recorded, local) = (json(member), json(&local));
    let mut missing = None;
    visit_redacted(&mut recorded, &local, &mut |text, local| match local.as_str() {
        Some(real) if is_original(real, text, redactor) => real.clone_into(text),
        _ => missing = Some(text.clone()),
    });
    if let Some(text) = missing {
        return Err(refusal(&format!("{}'s profile", member.name), &text).hint(format_args!(
            "put the profile {} back as it was, or start a new run with --reuse",
            member.profile
        )));
    }
    *member = serde_json::from_value(recorded).map_err(Error::caused_by)?;
    Ok(())
}

/// The secret may be gone from the environment by now, so the redactor alone cannot tell.
pub(super) fn is_original(real: &str, recorded: &str, redactor: &Redactor) -> bool {
    redactor.redact(real) == recorded || fills_markers(real, recorded)
}

fn first_redacted(settings: &impl Serialize) -> Option<String> {
    let mut first = None;
    visit_redacted(&mut json(settings), &Value::Null, &mut |text, _| {
        first.get_or_insert_with(|| text.clone());
    });
    first
}

/// Calls `visit` with each setting that has a marker, and with what `local` has in its place.
fn visit_redacted(recorded: &mut Value, local: &Value, visit: &mut dyn FnMut(&mut String, &Value)) {
    match recorded {
        Value::String(text) if has_marker(text) => visit(text, local),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit_redacted(item, &local[index], visit);
            }
        }
        Value::Object(fields) => {
            for (key, item) in
                fields.iter_mut().filter(|(key, _)| !ONLY_SHOWN.contains(&key.as_str()))
            {
                visit_redacted(item, &local[key], visit);
            }
        }
        _ => {}
    }
}

fn json(settings: &impl Serialize) -> Value {
    serde_json::to_value(settings).unwrap_or_default()
}

pub(super) fn refusal(place: &str, text: &str) -> Error {
    Error::new(format_args!(
        "a secret was taken out of {place} in the trace, so it cannot be used: {}",
        one_line(text, 200)
    ))
}
