//! The files that a run was set up from, so that a replay can tell when its gate has changed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::{Mind, SessionStart, Source};
use sha2::{Digest, Sha256};

use super::{launch::Launch, trust::Trust};
use crate::{
    config::{self, ConfigRoot, SourceFile},
    engine::short_diff,
    env::Env,
    error::{Error, Result},
    text,
};

/// No profile or session may be larger.
const MAX_BYTES: u64 = 1024 * 1024;

/// The session, the profiles and the other settings that lie in the repository.
pub(super) fn list(
    start: &SessionStart,
    session: Option<&SourceFile>,
    config: &ConfigRoot,
    env: &Env,
) -> Vec<Source> {
    let session = session.and_then(|file| {
        let path = env.cwd.join(&file.path).canonicalize().ok()?;
        Some(path.strip_prefix(&start.root).ok()?.to_owned())
    });
    let used = start.roster.iter().filter_map(|member| member.profile_path.clone());
    // Unused profiles with the same names are recorded too, so that a replay can spot a new one.
    let profiles: BTreeSet<_> =
        used.chain(config::usual_profiles(&start.roster, config, env)).collect();
    let source = |path: PathBuf| hash(&path, config).map(|hash| Source::new(path, hash));
    let waivers = (!start.waivers.is_empty()).then(|| config::WAIVER_FILE.into());
    let instructions: BTreeSet<_> =
        start.instructions.iter().map(|file| file.path.clone()).collect();
    session
        .into_iter()
        .chain(profiles)
        .chain(waivers)
        .chain(instructions)
        .filter_map(source)
        .collect()
}

/// Hashes the decoded text, so that other line endings do not count as a change.
fn hash(path: &Path, config: &ConfigRoot) -> Option<String> {
    let file =
        Some(config.path().join(path)).filter(|file| path.is_relative() && file.is_file())?;
    let text = text::read(&file, MAX_BYTES).unwrap_or_default();
    Some(format!("{:x}", Sha256::digest(text)))
}

/// Fails if a recorded file is present with other contents; a missing one is taken as recorded.
/// `--trust` accepts a profile whose grants changed, but never one whose prompt did.
pub(super) fn compare(start: &SessionStart, launch: &Launch<'_>, trust: Trust) -> Result<()> {
    let context = &launch.context;
    for member in &start.roster {
        let local = config::local_member(
            member,
            trust == Trust::Foreign,
            &context.config_root,
            &context.env,
        );
        let (Some(recorded), Some(Mind::Model(local))) =
            (member.persona(), local.map(|local| local.mind))
        else {
            continue;
        };
        let prompt = context.tools.clean(&local.prompt);
        if prompt != recorded.prompt {
            let (name, diff) = (&member.name, short_diff(&recorded.prompt, &prompt));
            return Err(Error::new(format_args!(
                "The replay differs: {name} would be sent another profile.\n{diff}"
            )));
        }
    }
    let has_changed = |source: &&Source| {
        hash(&source.path, &context.config_root).is_some_and(|hash| hash != source.sha256)
    };
    for Source { path, .. } in start.sources.iter().filter(has_changed) {
        let is_profile =
            start.roster.iter().any(|member| member.profile_path.as_ref() == Some(path));
        if !(is_profile && trust == Trust::Given) {
            return Err(difference(path, "has changed"));
        }
        launch
            .frontend
            .warn(&format!("{} has changed; --trust runs it as recorded", path.display()));
    }
    let mut usual =
        config::usual_profiles(&start.roster, &context.config_root, &context.env).into_iter();
    let new_profile = usual.find(|path| start.sources.iter().all(|source| source.path != *path));
    new_profile.map_or(Ok(()), |path| Err(difference(&path, "has appeared")))
}

fn difference(file: &Path, how: &str) -> Error {
    Error::new(format_args!("The replay differs: {} {how} since the recorded run.", file.display()))
        .hint("run the session with --reuse to pay only for what that changes")
}
