//! The sessions under some paths, and what their front matter says to a suite.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use convene_trace::event::Mode;
use serde::Deserialize;
use serde_yaml::{Value, with::singleton_map};

use super::expect::Expect;
use crate::{
    config::{discovery, front_matter::FrontMatter},
    env::Env,
    error::{Context, Error, Result},
    git::find_root,
    text,
};

const MAX_BYTES: u64 = 1024 * 1024;
/// Keys of `expect`. Unindented by mistake, they would be ignored and so never fail.
const ONLY_IN_EXPECT: &[&str] = &[
    "outcome",
    "vote",
    "called",
    "never-called",
    "message",
    "no-message",
    "phase",
    "phases",
    "plan",
    "files",
    "cites",
    "grade",
];

#[derive(Debug)]
pub(crate) struct Scenario {
    /// Its path from the root of its repository, so that it is the same on every machine.
    pub(super) name: String,
    /// Absolute, like every path here.
    pub(super) file: PathBuf,
    pub(super) mode: Mode,
    pub(super) fixture: Option<PathBuf>,
    pub(super) setup: Vec<String>,
    pub(super) steps: Vec<Step>,
    pub(super) expect: Expect,
    /// This and the rest are the session's own settings that the suite must take into account.
    pub(super) profiles_dir: Option<PathBuf>,
    pub(super) prices: Option<PathBuf>,
    pub(super) max_cost: Option<f64>,
    pub(super) reuses: bool,
}

/// What a person would do with a paused run, written as `approve` or as `revise: FEEDBACK`.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Approve,
    Revise(String),
    Task(String),
    Resume,
    Tell(String),
    Cancel,
}

/// Every session under `paths`, in the order of their names.
pub(crate) fn discover(paths: &[PathBuf], env: &Env) -> Result<Vec<Scenario>> {
    let mut found = BTreeMap::new();
    for given in paths {
        let path = env.cwd.join(given).canonicalize();
        let path = path.context(format_args!("cannot find {}", given.display()))?;
        let mut scenarios = Vec::new();
        for file in discovery::files(&path) {
            if let discovery::Kind::Session(mode) =
                discovery::kind(&file, crate::tasks::runbook::Runbook::has_tasks, env)?
            {
                scenarios.push(Scenario::load(file, mode, env)?);
            }
        }
        let fixtures: Vec<_> =
            scenarios.iter().filter_map(|scenario| scenario.fixture.clone()).collect();
        scenarios
            .retain(|scenario| !fixtures.iter().any(|fixture| scenario.file.starts_with(fixture)));
        if scenarios.is_empty() {
            return Err(Error::new(format_args!("there is no session in {}", given.display()))
                .hint("a session is a folder with a task.md"));
        }
        for scenario in scenarios {
            let (name, file) = (scenario.name.clone(), scenario.file.clone());
            if found.insert(name.clone(), scenario).is_some_and(|other| other.file != file) {
                return Err(Error::new(format_args!("two sessions go by the name {name}")));
            }
        }
    }
    Ok(found.into_values().collect())
}

impl Scenario {
    pub(crate) fn load(file: PathBuf, mode: Mode, env: &Env) -> Result<Self> {
        let whole = text::read(&file, MAX_BYTES)?;
        let front = FrontMatter::of_session(&whole, env.nearby(&file), mode == Mode::Runbook)?;
        let folder = file.parent().unwrap_or(&file);
        let root = Some(find_root(folder, env)).filter(|root| root.join(".git").exists());
        let own = if file.ends_with("task.md") { folder } else { &file };
        let name = own.strip_prefix(root.as_ref().unwrap_or(&env.cwd)).unwrap_or(own);
        // As in a run: from the session's folder, or else from the root.
        let input = |key| {
            let Some(path) = front.deserialize::<PathBuf>(key)? else { return Ok(None) };
            let bases = [folder, root.as_deref().unwrap_or(folder)];
            let found = bases.iter().find_map(|base| base.join(&path).canonicalize().ok());
            let missing = || front.invalid(key, format!("there is no {}", path.display()));
            found.map(Some).ok_or_else(missing)
        };
        let fixture = input("fixture")?;
        if fixture.as_ref().is_some_and(|dir| !dir.is_dir() || file.starts_with(dir)) {
            let reason = "it must be a folder that does not hold the session and its expectations";
            return Err(front.invalid("fixture", reason));
        }
        if let Some(stray) = ONLY_IN_EXPECT.iter().find(|key| front.value(key).is_some()) {
            return Err(front.invalid(stray, "it counts only under `expect`").hint("indent it"));
        }
        let steps: Result<_, _> =
            front.list("steps").iter().map(singleton_map::deserialize).collect();
        let setup: Result<_, _> = front.list("setup").iter().map(String::deserialize).collect();
        let expect = Expect::read(front.deserialize("expect")?.unwrap_or_default());
        let max_cost = front.deserialize::<Value>("max-cost")?.and_then(|cost| {
            cost.as_f64().or_else(|| cost.as_str()?.trim_start_matches('$').parse().ok())
        });
        Ok(Self {
            name: if name.as_os_str().is_empty() { ".".into() } else { name.display().to_string() },
            mode,
            fixture,
            setup: setup
                .map_err(|why| front.invalid("setup", why).hint("put each command in quotes"))?,
            steps: steps.map_err(|_| front.invalid("steps", Step::FORMS))?,
            expect: expect.map_err(|why| front.invalid("expect", why))?,
            profiles_dir: input("profiles-dir")?,
            prices: input("prices")?,
            max_cost,
            reuses: front.deserialize::<Value>("reuse")?.is_some(),
            file: file.clone(),
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}

impl Step {
    const FORMS: &str = "a step is `approve`, `revise: TEXT`, `tell: TEXT`, `task: ID ACTION`, `resume` or `cancel`";

    /// The command that takes this step, and its arguments after the trace.
    pub(super) fn command_line(&self) -> (&'static str, Vec<&str>) {
        match self {
            Self::Approve => ("approve", vec![]),
            Self::Revise(text) => ("revise", vec![text]),
            Self::Task(words) => ("task", words.split_whitespace().collect()),
            Self::Resume => ("resume", vec![]),
            Self::Tell(text) => ("tell", vec![text]),
            Self::Cancel => ("cancel", vec![]),
        }
    }

    /// Whether this step continues the run, rather than only adding to its trace.
    pub(super) fn continues_run(&self) -> bool {
        !matches!(self, Self::Tell(_) | Self::Cancel)
    }
}
