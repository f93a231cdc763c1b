//! Repeated runs, expectations and statistics.
//!
//! Each trial runs a [`Scenario`] in a fresh repository, as a process of its own, and is kept in
//! the output folder as it ends. A [`Score`] is made from such folders alone, so one run, a run
//! that was resumed and merged shards all report alike.

mod budget;
mod cites;
mod expect;
mod fingerprint;
mod observed;
mod results;
mod scenario;
mod score;
mod stats;
mod trial;
mod trial_repo;

use std::{
    cell::RefCell,
    ffi::OsString,
    path::{Path, PathBuf},
};

use futures_util::{FutureExt, future::join_all};

use self::{
    budget::SharedBudget,
    results::{Folder, Listed, Manifest},
    trial::Attempt,
};
pub(crate) use self::{
    results::{Results, Shard, Status, Trial},
    scenario::{Scenario, discover},
    score::{Change, Comparison, ScenarioScore, Score, Tally},
    stats::Proportion,
};
use crate::{env::Env, error::Result, git::find_root};

/// Runs commands for a suite and shows its progress.
pub(crate) trait Runner {
    /// Runs convene to its end, or gives `None` if the suite was stopped first.
    async fn convene(&self, arguments: &[OsString], env: &Env) -> Result<Option<Process>>;

    /// Shows a warning from a trial's trace, unless it has been shown already.
    fn warn(&self, warning: &str);

    /// Ends when the suite is to stop.
    async fn stopped(&self);

    /// The suite has `due` trials, and an earlier process has finished `done` of them.
    fn begin(&self, done: usize, due: usize);

    fn finished(&self, trial: &Trial);
}

/// How a process of convene ended.
pub(crate) struct Process {
    pub(crate) is_success: bool,
    /// Its error, if it refused or could not do its work.
    pub(crate) refusal: Option<String>,
}

/// Every path is absolute, including that of a `script:` model.
pub(crate) struct Settings {
    pub(crate) repeat: u32,
    pub(crate) jobs: usize,
    pub(crate) shard: Shard,
    pub(crate) min_pass_rate: f64,
    pub(crate) k: Option<u32>,
    pub(crate) max_cost: Option<f64>,
    pub(crate) model: Option<String>,
    pub(crate) profiles_dir: Option<PathBuf>,
    pub(crate) prices: Option<PathBuf>,
    /// More flags for every run.
    pub(crate) flags: Vec<String>,
}

/// Runs the trials that `output` does not have yet, until they are done, the money is spent or the
/// suite is stopped.
pub(crate) async fn run(
    scenarios: &[Scenario],
    settings: &Settings,
    output: &Path,
    runner: &impl Runner,
    env: &Env,
) -> Result<Results> {
    let list = |scenario: &Scenario| Listed {
        name: scenario.name.clone(),
        expected: scenario.expect.outcome,
        fingerprint: fingerprint::of(scenario, settings, output, env),
    };
    let manifest = Manifest::new(settings, scenarios.iter().map(list).collect());
    let (folder, earlier) = Folder::open(output, manifest)?;
    let due = earlier.manifest.trials().count();
    runner.begin(earlier.trials.len(), due);

    // The shards together must keep to the limit, so each gets a share by its number of trials.
    let part = due as f64 / (scenarios.len() as f64 * f64::from(settings.repeat));
    let workers = settings.jobs.min(due - earlier.trials.len());
    let budget =
        SharedBudget::new(settings.max_cost.map(|usd| usd * part - earlier.spent_usd()), workers);
    let queue = (earlier.manifest.trials().map(|(at, number)| (&scenarios[at], number))).filter(
        |(scenario, number)| !earlier.trials.contains_key(&(scenario.name.clone(), *number)),
    );
    let queue = RefCell::new(queue.take_while(|_| runner.stopped().now_or_never().is_none()));
    let next = || queue.borrow_mut().next();
    let work = async || {
        while let Some((scenario, number)) = next() {
            let trace = &folder.trace(&scenario.name, number);
            let (budget, observed) = (&budget, None);
            let attempt = Attempt { scenario, trace, output, settings, budget, runner, observed };
            let Some(trial) = attempt.run(number, env).await else { break };
            folder.save(&trial)?;
            runner.finished(&trial);
        }
        budget.leave();
        Ok(())
    };
    join_all((0..workers).map(|_| work())).await.into_iter().collect::<Result<()>>()?;
    Results::load(output)
}

impl Settings {
    /// The folders that a scenario's profiles are in, the nearest first.
    fn profile_dirs(&self, scenario: &Scenario, env: &Env) -> Vec<PathBuf> {
        if let Some(given) = self.profiles_dir.as_ref().or(scenario.profiles_dir.as_ref()) {
            return vec![given.clone()];
        }
        let root = find_root(&env.cwd, env);
        let above = env.cwd.ancestors().take_while(|dir| dir.starts_with(&root));
        let profile_dirs = above.flat_map(|dir| [dir.join(".claude/agents"), dir.join("agents")]);
        profile_dirs.filter(|dir| dir.is_dir()).collect()
    }

    fn prices<'a>(&'a self, scenario: &'a Scenario) -> Option<&'a Path> {
        self.prices.as_deref().or(scenario.prices.as_deref())
    }

    fn script(&self) -> Option<&Path> {
        self.model.as_deref()?.strip_prefix("script:").map(Path::new)
    }
}
