//! Runs a recorded session again on today's tree, with its recorded replies.

use std::{path::Path, time::Duration};

use convene_trace::event::Event;

use super::{
    Commands, Finished, Frontend, RecordedRun,
    launch::Launch,
    sources,
    trust::{self, Trust},
};
use crate::{
    config::RunOptions,
    engine::{Recording, Replies},
    env::Env,
    error::{Error, Result},
    git,
};

/// The replay's own trace is written only if `options` names an output.
pub(crate) fn replay(
    trace: &Path,
    is_trusted: bool,
    commands: Commands<'_>,
    mut options: RunOptions,
    frontend: &dyn Frontend,
    env: &Env,
) -> Result<Finished> {
    let recorded = RecordedRun::load(trace, env)?;
    env.deadline.allow(recorded.state.budgets.timeout_ms, Duration::ZERO);
    let mut start = recorded.settings();
    if let Some(outside) = start.roster.iter().find(|member| member.acp().is_some()) {
        let name = &outside.name;
        return Err(Error::new(format_args!(
            "{name} is an outside agent, whose work cannot be replayed"
        ))
        .hint(
            "run the session again, with --reuse to pay only for that agent and what it changes",
        ));
    }
    let replies = Replies::Replay(Recording::of_run(&start, recorded.records()));
    let root = git::find_root(&env.cwd, env);
    let trust = Trust::of(&recorded, is_trusted);
    let (config_root, changed) =
        trust::enforce(&mut start, commands, &root, trust, true, frontend, env)?;
    if changed.verify.is_some() || changed.prepare.is_some() {
        let flag = if changed.verify.is_some() { "--verify" } else { "--prepare" };
        return Err(Error::new(format_args!("{flag} is not the command that the trace records"))
            .hint("to use another, start a new run with --reuse"));
    }

    let is_recording = |path: &Path| path.canonicalize().ok() == recorded.path.canonicalize().ok();
    if options.trace_file().is_some_and(is_recording) {
        return Err(Error::new("--output names the recording itself").hint("name another file"));
    }
    // The recorded run hid its trace from its models, so the replay must hide that file too.
    options.reuse = vec![recorded.path.clone()];
    let status = git::Status::read(&git::Git::new(&root, env));
    if let Some(base) = &mut start.base
        && let Some(commit) = &base.commit
    {
        let hidden: Vec<_> = options.output_files().chain(&options.reuse).collect();
        base.changed = git::resolve_base(commit, &root, &status, env)?.changed;
        base.changed
            .retain(|path| !hidden.contains(&&root.join(path)) && !start.outputs.contains(path));
    }
    start.budgets = recorded.state.budgets.clone();
    start.revision = status.revision();
    start.root.clone_from(&root);

    let launch = Launch::new(&start, root, config_root, replies, options, frontend, env)?;
    sources::compare(&start, &launch, trust)?;
    if start.tree.is_some() {
        launch.record_tree(&mut start, status);
    }
    let writer = launch.create_trace()?;
    launch.run(start.clone(), writer, &[], vec![Event::SessionStart(Box::new(start))])
}
