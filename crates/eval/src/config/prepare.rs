//! From flags and files to everything that a run starts with, checked before any model call.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::{Base, Member, Mode, Role, RunId, SessionStart, Waiver};

use super::{
    ConfigRoot, RunOptions, Settings, SourceFile,
    flag::{Flag, List, Sourced},
    front_matter::Location,
    instructions,
    paths::Paths,
    roster::Roster,
    session, work,
};
use crate::{
    env::Env,
    error::{Error, Result},
    git::{Git, Status, base, find_root, is_repository},
};

const CONCURRENCY: u32 = 8;

#[derive(Debug)]
pub(crate) struct Setup {
    pub(crate) start: SessionStart,
    /// The working tree when the run was set up.
    pub(crate) status: Status,
    pub(crate) options: RunOptions,
    pub(crate) config_root: ConfigRoot,
    pub(crate) warnings: Vec<String>,
    /// The session or the runbook.
    pub(crate) source: Option<SourceFile>,
}

#[cfg(test)]
pub(crate) fn prepare(mode: Mode, settings: Settings, env: &Env) -> Result<Setup> {
    LoadedSettings::read(mode, settings, &mut RunOptions::default(), env)?.prepare(env)
}

/// The flags merged with the session file, before any profile has been read.
pub(crate) struct LoadedSettings {
    mode: Mode,
    settings: Settings,
    config_root: ConfigRoot,
    task: String,
    warnings: Vec<String>,
    /// The session or the runbook.
    pub(crate) source: Option<SourceFile>,
}

impl LoadedSettings {
    /// Fills `reports` even on failure, so that an error reaches the files that the session names.
    pub(crate) fn read(
        mode: Mode,
        mut settings: Settings,
        reports: &mut RunOptions,
        env: &Env,
    ) -> Result<Self> {
        settings.start_deadline(mode, env);
        let root = root(mode, &settings, env)?;
        let config_ref = match settings.trust.config_ref.get() {
            Some(requested) => base::resolve_config_ref(requested, &root, env)?,
            None => None,
        };
        let config_root = ConfigRoot::open(&root, config_ref.as_deref(), env)?;
        let paths = &Paths { env, config: &config_root };
        let mut warnings = Vec::new();
        let session = session::read(mode, &mut settings, paths, &mut warnings);
        *reports = report_options(&settings, paths);
        let (task, source) = session?;
        Ok(Self { mode, settings, config_root, task, warnings, source })
    }

    /// Makes a runbook's owners the participants, unless `agent-profiles` names them. Each owner comes
    /// with the line of the source that first names it.
    pub(crate) fn default_participants(&mut self, owners: Vec<(String, Option<usize>)>, env: &Env) {
        let (Some(source), None) = (&self.source, self.settings.team.agent_profiles.get()) else {
            return;
        };
        let file = Location { file: source.path.clone(), folder: env.cwd.clone(), line: 1 };
        let names = owners.iter().map(|(name, _)| name.clone()).collect();
        self.settings.team.agent_profiles = Flag::of(List(names));
        self.settings.owner_locations =
            owners.into_iter().map(|(name, line)| (name, file.at(line.unwrap_or(1)))).collect();
    }

    pub(crate) fn prepare(self, env: &Env) -> Result<Setup> {
        let Self { mode, settings, config_root, task, mut warnings, source } = self;
        let paths = &Paths { env, config: &config_root };
        let root = paths.root().to_owned();
        let roster =
            Roster { mode, settings: &settings, paths, warnings: &mut warnings }.build()?;
        let options = options(&settings, paths)?;
        let budgets = settings.budgets.over_defaults(mode);

        let version = env!("CARGO_PKG_VERSION").into();
        let mut start =
            SessionStart::new(version, run_id(), mode, task, root.clone(), roster, budgets);
        start.concurrency =
            Some(settings.models.concurrency.copied().map_or(CONCURRENCY, u32::from));
        start.sandbox = settings.sandbox();
        start.config_ref = config_root.commit().map(String::from);
        start.config_ref_name = config_root.revision_name().map(String::from);
        start.work = work::settings(mode, &settings, paths)?;
        start.prepare = work::prepare_settings(&settings);
        start.instructions = instructions::load(&settings, &start.roster, paths, &mut warnings);
        let status = Status::read(&Git::new(&root, env));
        start.revision = status.revision();
        let base = settings.task.base.given();
        let base = base.map(|given| under_review(given, &status, &options, paths)).transpose()?;
        if let Some(Base { name: Some(name), changed, .. }) = &base
            && changed.is_empty()
        {
            warnings.push(format!("nothing has changed since the base `{name}`"));
        }
        start.base = base;
        if mode == Mode::Facilitate {
            start.review = settings.review.settings(&start.roster, env);
        }
        if mode == Mode::Facilitate || start.work.is_some() {
            start.waivers = settings.review.waivers(paths)?;
        }
        place_supervised(&mut start, &settings, paths);

        let mut message = BTreeSet::new();
        warnings.retain(|warning| message.insert(warning.clone()));
        Ok(Setup { start, status, options, config_root, warnings, source })
    }
}

/// The repository that the agents work in. Only flags can choose it, since the session is read from
/// there.
fn root(mode: Mode, settings: &Settings, env: &Env) -> Result<PathBuf> {
    let team = &settings.team;
    let leads = find_root(team.lead_cwd.get().or(team.cwd.get()).unwrap_or(&env.cwd), env);
    let agents = team.agent_cwd.get().map(|dir| find_root(dir, env)).filter(|agents| {
        mode != Mode::Supervise
            && is_repository(agents)
            && !(is_repository(&leads) && agents.starts_with(&leads))
    });
    let root = agents.unwrap_or(leads);
    if !root.is_dir() {
        return Err(Error::new(format_args!("there is no directory {}", root.display())));
    }
    if root.to_str().is_none() {
        return Err(Error::new(format_args!("the path {} is not Unicode", root.display())));
    }
    Ok(root)
}

/// A new run id, which sorts by time and is valid in a file or branch name.
fn run_id() -> RunId {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    format!("{time}-{:06x}", fastrand::u32(..1 << 24)).into()
}

fn report_options(settings: &Settings, paths: &Paths) -> RunOptions {
    settings.report.options_with(|given| paths.output(given))
}

fn options(settings: &Settings, paths: &Paths) -> Result<RunOptions> {
    let mut options = report_options(settings, paths);
    options.output = match settings.trace.output.get() {
        Some(path) if path == Path::new("-") => Some(path.clone()),
        _ => settings.trace.output.given().map(|given| paths.output(given)),
    };
    if let Some(Sourced { value, location }) = settings.trace.reuse.given() {
        let path = |path: &String| {
            paths.output(&Sourced { value: path.into(), location: location.clone() })
        };
        options.reuse = value.0.iter().map(path).collect();
    }
    options.previous = settings.review.previous.given().map(|given| paths.output(given));
    options.reuse.extend(options.previous.clone());
    if let Some(given) = settings.report.prices.given() {
        let prices = paths.input(&given.value, given.folder());
        if !paths.on_disk(&prices).exists() {
            return Err(given.at_location(paths.missing("price table", &prices)));
        }
        options.prices = Some(paths.on_disk(&prices));
    }
    Ok(options)
}

/// Resolves `--base`, and leaves convene's own outputs out of the changed files.
fn under_review(
    given: &Sourced<String>,
    status: &Status,
    options: &RunOptions,
    paths: &Paths,
) -> Result<Base> {
    let base = base::resolve_base(&given.value, paths.root(), status, paths.env);
    let mut base = base.map_err(|error| given.at_location(error))?;
    base.changed.retain(|path| !options.is_own_file(&paths.root().join(path)));
    Ok(base)
}

/// The waivers that are in the file now.
pub(crate) fn waivers(config: &ConfigRoot, env: &Env) -> Result<Vec<Waiver>> {
    Settings::default().review.waivers(&Paths { env, config })
}

/// Where a run's scratch copy is, under its root.
pub(crate) fn scratch_cwd(run: &RunId) -> PathBuf {
    Path::new(".convene/scratch").join(run.as_str())
}

/// Moves a supervised agent with no directory of its own to a scratch copy of the root, and lets
/// the supervisor see its work.
fn place_supervised(start: &mut SessionStart, settings: &Settings, paths: &Paths) {
    let [supervisor @ Member { role: Role::Supervisor, .. }, agent] = start.roster.as_mut_slice()
    else {
        return;
    };
    let team = &settings.team;
    let shared = team.cwd.given().map_or_else(|| paths.env.cwd.clone(), |cwd| paths.output(cwd));
    if team.agent_cwd.given().is_none() {
        agent.cwd = scratch_cwd(&start.run);
    }
    if team.lead_cwd.given().is_none() && supervisor.cwd == paths.recorded(&shared) {
        supervisor.cwd = agent.cwd.clone();
    } else if supervisor.cwd != agent.cwd {
        supervisor.grants.readable.push(agent.cwd.clone());
    }
}
