//! A suite's output folder: what was asked, a file for each finished trial, and the traces.

use std::{
    collections::BTreeMap,
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
    str::FromStr,
};

use convene_trace::{event::Outcome, explain::Conditions};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use super::observed::Observed;
use crate::error::{Context, Error, Result};

pub(super) const MANIFEST: &str = "suite.json";
pub(super) const TRIALS: &str = "trials";
const FORMAT: u32 = 1;

/// Describes the whole suite, even in a folder that holds one shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    pub(super) shard: Shard,
    pub(super) repeat: u32,
    pub(super) min_pass_rate: f64,
    pub(super) k: Option<u32>,
    pub(super) scenarios: Vec<Listed>,
    /// What was spent on trials that had to be run again.
    pub(super) wasted_usd: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Listed {
    pub(super) name: String,
    pub(super) expected: Outcome,
    pub(super) fingerprint: String,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    index: u32,
    count: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub(crate) scenario: String,
    /// From 1.
    pub(crate) number: u32,
    pub(crate) status: Status,
    pub(crate) outcome: Option<Outcome>,
    /// The expectations that it did not meet, or what went wrong.
    pub(crate) reasons: Vec<String>,
    pub(crate) why: Option<String>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) duration_ms: u64,
    /// Set when the folder is read, since the folder may have been moved.
    #[serde(skip_deserializing)]
    pub(crate) trace: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Pass,
    /// The run reached a verdict, and missed an expectation.
    Fail,
    /// It stalled, spent a budget of its own, or waits at a gate for which it has no step.
    NoVerdict,
    /// Something broke, which says nothing of the gate's judgement.
    Error,
}

/// The trials of a suite or of one shard.
pub(crate) struct Results {
    pub(super) manifest: Manifest,
    pub(super) trials: BTreeMap<(String, u32), Trial>,
}

/// An output folder that this process alone writes.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Manifest {
    pub(super) fn new(settings: &super::Settings, scenarios: Vec<Listed>) -> Self {
        let super::Settings { shard, repeat, min_pass_rate, k, .. } = *settings;
        Self { format: FORMAT, shard, repeat, min_pass_rate, k, scenarios, wasted_usd: 0.0 }
    }

    /// This shard's trials, as a scenario's index and a repeat number. Every scenario comes once before
    /// any comes twice, so that a suite which is cut short has looked at all of them.
    pub(super) fn trials(&self) -> impl Iterator<Item = (usize, u32)> {
        let all = (1..=self.repeat)
            .flat_map(|number| (0..self.scenarios.len()).map(move |at| (at, number)));
        // A scenario's repeats are spread over the shards, so that no shard gets all of a costly one.
        all.filter(|&(at, number)| {
            let place = at as u64 * u64::from(self.repeat) + u64::from(number - 1);
            place % u64::from(self.shard.count.max(1)) + 1 == u64::from(self.shard.index)
        })
    }

    /// How `other` differs from this suite, if it does.
    fn difference(&self, other: &Self) -> Option<String> {
        let mut both = self.scenarios.iter().chain(&other.scenarios);
        let odd = both
            .find(|listed| !self.scenarios.contains(listed) || !other.scenarios.contains(listed));
        if let Some(scenario) = odd {
            Some(format!("{} differs in its files, profiles, model or flags", scenario.name))
        } else if self.repeat != other.repeat {
            Some(format!("--repeat is {} and {}", self.repeat, other.repeat))
        } else {
            (self.shard.count != other.shard.count)
                .then(|| format!("--shard is {} and {}", self.shard, other.shard))
        }
    }
}

impl Results {
    /// The whole suite, from the folders of its shards or from folders that hold those.
    pub(crate) fn merge(folders: &[PathBuf]) -> Result<Self> {
        let folders = folders.iter().map(|given| shards_in(given));
        let folders = folders.collect::<Result<Vec<_>>>()?.concat();
        let (first, rest) = folders.split_first().ok_or(Error::new("there is nothing to merge"))?;
        let mut whole = Self::load(first)?;
        let mut shards = BTreeMap::from([(whole.manifest.shard.index, first.display())]);
        for folder in rest {
            let (Self { manifest, trials }, shown) = (Self::load(folder)?, folder.display());
            if let Some(how) = whole.manifest.difference(&manifest) {
                return Err(Error::new(format_args!("{shown} is of another suite: {how}")));
            }
            let shard = manifest.shard;
            if let Some(other) = shards.insert(shard.index, folder.display()) {
                return Err(Error::new(format!("shard {shard} is in both {other} and {shown}")));
            }
            whole.manifest.wasted_usd += manifest.wasted_usd;
            whole.manifest.min_pass_rate = whole.manifest.min_pass_rate.max(manifest.min_pass_rate);
            whole.trials.extend(trials);
        }
        let count = whole.manifest.shard.count;
        if let Some(index) = (1..=count).find(|index| !shards.contains_key(index)) {
            return Err(Error::new(format_args!("shard {} is missing", Shard { index, count })));
        }
        whole.manifest.shard = Shard::WHOLE;
        Ok(whole)
    }

    /// Sets the gate and the `k` of the report, where they are given.
    pub(crate) fn judge_by(&mut self, min_pass_rate: Option<f64>, k: Option<u32>) {
        self.manifest.min_pass_rate = min_pass_rate.unwrap_or(self.manifest.min_pass_rate);
        self.manifest.k = k.or(self.manifest.k);
    }

    pub(super) fn load(folder: &Path) -> Result<Self> {
        let mut manifest: Manifest = read(&folder.join(MANIFEST))?;
        if manifest.format != FORMAT {
            return Err(Error::new(format_args!("{} is of a newer convene", folder.display())));
        }
        let (mut trials, mut unfinished_usd) = (BTreeMap::new(), 0.0);
        for (at, number) in manifest.trials() {
            let name = &manifest.scenarios[at].name;
            let (record, trace) = (record(folder, name, number), trace(folder, name, number));
            if record.exists() {
                let trial = Trial { trace: trace.exists().then_some(trace), ..read(&record)? };
                trials.insert((name.clone(), number), trial);
            } else if let Ok(unfinished) = Observed::read(&trace, &Conditions::default()) {
                unfinished_usd += unfinished.cost_usd().unwrap_or_default();
            }
        }
        manifest.wasted_usd += unfinished_usd;
        Ok(Self { manifest, trials })
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.trials.len() == self.manifest.trials().count()
    }

    /// The known cost of all trials, including those that were run again.
    pub(super) fn spent_usd(&self) -> f64 {
        let costs = self.trials.values().filter_map(|trial| trial.cost_usd);
        costs.fold(self.manifest.wasted_usd, |sum, cost| sum + cost)
    }
}

impl Folder {
    /// Takes `path` for the suite of `manifest`, and returns the results that it already holds.
    ///
    /// A trial that was cut short or met an error is to be run again. One that was judged never
    /// is, or running again would raise the rate.
    pub(super) fn open(path: &Path, mut manifest: Manifest) -> Result<(Self, Results)> {
        let shown = path.display();
        let cannot = || format!("cannot use the folder {shown}");
        fs::create_dir_all(path).context(cannot())?;
        let lock = File::open(path).context(cannot())?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::new(format_args!("another suite is writing {shown}")));
        }
        let mut trials = BTreeMap::new();
        if path.join(MANIFEST).exists() {
            let earlier = Results::load(path)?;
            let other_shard = (earlier.manifest.shard != manifest.shard)
                .then(|| format!("it is shard {}", earlier.manifest.shard));
            if let Some(how) = earlier.manifest.difference(&manifest).or(other_shard) {
                return Err(Error::new(format_args!("{shown} holds another suite: {how}"))
                    .hint("give a new --output-dir, and this one as --baseline to compare"));
            }
            manifest.wasted_usd = earlier.manifest.wasted_usd;
            trials = earlier.trials;
            for (_, broken) in trials.extract_if(.., |_, trial| trial.status == Status::Error) {
                manifest.wasted_usd += broken.cost_usd.unwrap_or_default();
            }
        }
        write(&path.join("traces/.gitignore"), "*\n")?;
        write(&path.join(MANIFEST), &json(&manifest)?)?;
        for (at, number) in manifest.trials() {
            let name = &manifest.scenarios[at].name;
            if !trials.contains_key(&(name.clone(), number)) {
                remove(&record(path, name, number))?;
                let trace = trace(path, name, number);
                if trace.exists() {
                    fs::rename(&trace, earlier_attempt(&trace)).context(cannot())?;
                }
            }
        }
        Ok((Self { path: path.to_owned(), _lock: lock }, Results { manifest, trials }))
    }

    pub(super) fn trace(&self, scenario: &str, number: u32) -> PathBuf {
        trace(&self.path, scenario, number)
    }

    pub(super) fn save(&self, trial: &Trial) -> Result<()> {
        write(&record(&self.path, &trial.scenario, trial.number), &json(trial)?)?;
        remove(&earlier_attempt(&self.trace(&trial.scenario, trial.number)))
    }
}

fn shards_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let has_suite = |folder: &PathBuf| folder.join(MANIFEST).is_file();
    let inside = folder.read_dir().context(format_args!("cannot read {}", folder.display()))?;
    let mut found: Vec<_> = match has_suite(&folder.to_owned()) {
        true => vec![folder.to_owned()],
        false => inside.flatten().map(|entry| entry.path()).filter(has_suite).collect(),
    };
    if found.is_empty() {
        return Err(Error::new(format_args!("{} holds no suite's results", folder.display()))
            .hint("name a folder that was a suite's --output-dir"));
    }
    found.sort();
    Ok(found)
}

fn record(folder: &Path, scenario: &str, number: u32) -> PathBuf {
    folder.join(format!("{TRIALS}/{}.json", stem(scenario, number)))
}

fn trace(folder: &Path, scenario: &str, number: u32) -> PathBuf {
    folder.join(format!("traces/{}.ndjson", stem(scenario, number)))
}

/// Where a trial's old trace is kept while the trial is run again.
pub(super) fn earlier_attempt(trace: &Path) -> PathBuf {
    trace.with_extension("earlier")
}

/// A file's name that is short, safe and unique whatever the scenario is called.
fn stem(scenario: &str, number: u32) -> String {
    let last = scenario.rsplit('/').next().unwrap_or_default().chars().take(60);
    let last: String = last.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{last}-{:.8}-{number}", format!("{:x}", Sha256::digest(scenario)))
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let cannot = || format!("cannot read {}", file.display());
    serde_json::from_slice(&fs::read(file).context(cannot())?).context(cannot())
}

fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value).context("cannot write JSON")? + "\n")
}

/// Writes atomically, since a kill may come at any time.
fn write(file: &Path, contents: &str) -> Result<()> {
    let partial = file.with_extension("partial");
    (file.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&partial, contents))
        .and_then(|()| fs::rename(&partial, file))
        .context(format_args!("cannot write {}", file.display()))
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.context(format_args!("cannot remove {}", file.display())),
    }
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected i/n, from 1/n to n/n")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
