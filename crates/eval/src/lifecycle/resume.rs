//! Continues a run from its trace.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use convene_trace::{
    TraceWriter, WriteError,
    event::{Budgets, Event, Resumed, Warning},
    has_marker,
};

use super::{
    Commands, Finished, Frontend, RecordedRun,
    launch::Launch,
    preflight, reuse,
    trust::{self, Trust},
};
use crate::{
    config::{self, RunOptions},
    engine::Replies,
    env::Env,
    error::Result,
    git,
};

/// The settings of every command that continues a run.
pub(crate) struct Resume<'a> {
    /// The user passed `--trust`.
    pub(crate) is_trusted: bool,
    pub(crate) commands: Commands<'a>,
    /// Turns the recorded budgets into those that apply from now on.
    pub(crate) budgets: &'a dyn Fn(Budgets) -> Budgets,
    pub(crate) options: RunOptions,
}

/// A run that has concluded is not run again: its result is returned as recorded.
pub(crate) fn resume(
    trace: &Path,
    settings: Resume<'_>,
    frontend: &dyn Frontend,
    env: &Env,
) -> Result<Finished> {
    let run = RecordedRun::load(trace, env)?;
    match run.verdict().cloned() {
        Some(summary) => {
            let root = run.root(Trust::of(&run, settings.is_trusted), env);
            Ok(Finished { summary, state: run.state, trace: Some(run.path), root })
        }
        None => run.resume_with(Vec::new(), settings, frontend, env),
    }
}

impl RecordedRun {
    /// Records `events`, then continues the run.
    pub(super) fn resume_with(
        &self,
        events: Vec<Event>,
        Resume { is_trusted, commands, budgets, mut options }: Resume<'_>,
        frontend: &dyn Frontend,
        env: &Env,
    ) -> Result<Finished> {
        if TraceWriter::is_live(&self.path) {
            return Err(WriteError::Locked(self.path.clone()).into());
        }
        let budgets = budgets(self.state.budgets.clone());
        env.deadline.allow(budgets.timeout_ms, self.state.running_time(Duration::ZERO));
        let mut start = self.settings();
        let trust = Trust::of(self, is_trusted);
        let root = self.root(trust, env);
        let (config_root, changed) =
            trust::enforce(&mut start, commands, &root, trust, false, frontend, env)?;
        options.output = Some(self.path.clone());
        options.reuse = reuse::traces(options.reuse);

        let mut resumed = Resumed::new(env!("CARGO_PKG_VERSION").to_owned(), budgets);
        resumed.revision = git::Status::read(&git::Git::new(&root, env)).revision();
        (resumed.verify, resumed.prepare) = (changed.verify, changed.prepare);
        // A review that a person has overruled must not block the same task again.
        if start.work.is_some() {
            resumed.waivers = config::waivers(&config_root, env)?;
            resumed.waivers.retain(|waiver| !start.waivers.contains(waiver));
        }
        let mut warnings = Vec::new();
        if root != start.root {
            let (old, new) = (start.root.display(), root.display());
            warnings.push(format!("the run began in {old} and goes on in {new}"));
        }
        let models = preflight::connect(&start, &resumed.budgets, &config_root, &options, env)?;
        let replies = Replies::Live { models, reuse: reuse::load(&options.reuse, &mut warnings).0 };
        let launch = Launch::new(&start, root, config_root, replies, options, frontend, env)?;
        let writer = self.reopen(launch.context.redactor.clone())?;

        let warnings = warnings.into_iter().map(|text| Event::Warning(Warning::new(text)));
        let opening = [Event::Resumed(resumed)].into_iter().chain(warnings).chain(events).collect();
        launch.run(start, writer, self.records(), opening)
    }

    /// The repository to continue in. A trace from elsewhere does not get to choose it.
    pub(super) fn root(&self, trust: Trust, env: &Env) -> PathBuf {
        let recorded = &self.state.start.root;
        let holds_trace =
            || self.path.parent().is_some_and(|folder| git::find_root(folder, env) == *recorded);
        let is_redacted = has_marker(&recorded.to_string_lossy());
        if !is_redacted && (trust == Trust::StartedHere || holds_trace()) {
            recorded.clone()
        } else {
            git::find_root(&env.cwd, env)
        }
    }
}
