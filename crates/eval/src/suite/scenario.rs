//! The sessions under some paths, and what their front matter says to a suite.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use convene_trace::event::Mode;
use serde::Deserialize;
use serde_yaml::Value;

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
    /// The session's own settings, where the suite must know of them.
    pub(super) profiles_dir: Option<PathBuf>,
    pub(super) prices: Option<PathBuf>,
    pub(super) max_cost: Option<f64>,
    pub(super) reuses: bool,
}

/// What a person would do with a paused run, as the arguments of the command that does it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Step {
    pub(super) command: StepCommand,
    pub(super) words: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StepCommand {
    Approve,
    Revise,
    Task,
    Resume,
    Tell,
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
            if let discovery::Kind::Session(mode) = discovery::kind(&file, env)? {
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
            let places = |path: PathBuf| {
                [folder, root.as_deref().unwrap_or(folder)].map(|base| base.join(&path))
            };
            let Some(path) = front.deserialize::<PathBuf>(key)? else { return Ok(None) };
            let found = places(path.clone()).iter().find_map(|path| path.canonicalize().ok());
            found
                .map(Some)
                .ok_or_else(|| front.invalid(key, format!("there is no {}", path.display())))
        };
        let fixture = input("fixture")?;
        if fixture.as_ref().is_some_and(|dir| !dir.is_dir() || file.starts_with(dir)) {
            let reason = "it must be a folder that does not hold the session and its expectations";
            return Err(front.invalid("fixture", reason));
        }
        if let Some(stray) = ONLY_IN_EXPECT.iter().find(|key| front.value(key).is_some()) {
            return Err(front.invalid(stray, "it counts only under `expect`").hint("indent it"));
        }
        let steps: Result<_, String> = front.list("steps").iter().map(Step::read).collect();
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
            steps: steps.map_err(|why| front.invalid("steps", why))?,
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
    /// Reads `approve`, or `revise: FEEDBACK`.
    fn read(step: &Value) -> Result<Self, String> {
        use StepCommand::{Approve, Cancel, Resume, Revise, Task, Tell};
        let (name, text) = match step.as_mapping().filter(|mapping| mapping.len() == 1) {
            Some(only) => {
                only.iter().next().map_or((step, None), |(key, value)| (key, Some(value)))
            }
            None => (step, None),
        };
        let (command, words) = match (name.as_str(), text.map(Value::as_str)) {
            (Some("approve"), None) => (Approve, vec![]),
            (Some("resume"), None) => (Resume, vec![]),
            (Some("cancel"), None) => (Cancel, vec![]),
            (Some("revise"), Some(Some(text))) => (Revise, vec![text]),
            (Some("tell"), Some(Some(text))) => (Tell, vec![text]),
            (Some("task"), Some(Some(text))) => (Task, text.split_whitespace().collect()),
            _ => {
                let forms = "`approve`, `revise: TEXT`, `tell: TEXT`, `task: ID ACTION`, `resume`";
                return Err(format!("a step is {forms} or `cancel`"));
            }
        };
        Ok(Self { command, words: words.into_iter().map(String::from).collect() })
    }
}

impl StepCommand {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Revise => "revise",
            Self::Task => "task",
            Self::Resume => "resume",
            Self::Tell => "tell",
            Self::Cancel => "cancel",
        }
    }

    /// Whether this command continues the run, rather than only adding to its trace.
    pub(super) fn continues_run(self) -> bool {
        !matches!(self, Self::Tell | Self::Cancel)
    }
}
