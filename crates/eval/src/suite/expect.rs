//! What a scenario expects: `trace assert`'s conditions, and those on the plan and the files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::{
    event::{AgentName, Outcome, Plan},
    explain::{Conditions, Finding},
    query::Pattern,
};
use serde::Deserialize;
use serde_yaml::{Mapping, Value};

use super::cites;
use crate::text;

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
const OWN_KEYS: [&str; 4] = ["plan", "files", "cites", "grade"];

/// Whether a count keeps to its bound.
type Holds = fn(&usize, &usize) -> bool;

#[derive(Debug)]
pub(super) struct Expect {
    pub(super) outcome: Outcome,
    pub(super) conditions: Conditions,
    plan: Option<PlanShape>,
    files: Vec<(PathBuf, FileRule)>,
    cites: Vec<PathBuf>,
    pub(super) grade: Option<String>,
}

/// Checks the plan's last version.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct PlanShape {
    tasks: Option<usize>,
    min_tasks: Option<usize>,
    max_tasks: Option<usize>,
    min_dependencies: Option<usize>,
    #[serde(default)]
    owners: Vec<AgentName>,
}

#[derive(Debug)]
enum FileRule {
    Exists(bool),
    Matches(Pattern),
}

impl Expect {
    pub(super) fn read(mut keys: Mapping) -> Result<Self, String> {
        let [plan, files, cites, grade] = OWN_KEYS.map(|key| keys.remove(key));
        let mut conditions = Conditions::deserialize(Value::Mapping(keys)).map_err(|why| {
            let why = why.to_string();
            match why.starts_with("unknown field") {
                true => format!("{why}, `{}`", OWN_KEYS.join("`, `")),
                false => why,
            }
        })?;
        let outcome =
            match conditions.outcome.get_or_insert(Some(Outcome::Success).into()).outcome() {
                None | Some(Outcome::Error) => return Err("an outage is never expected".into()),
                Some(outcome) => outcome,
            };
        let mut rules = Vec::new();
        for item in items(files) {
            match item {
                Value::Mapping(paths) => {
                    for (path, rule) in paths {
                        for rule in items(Some(rule)) {
                            rules.push((read_key("files", path.clone())?, FileRule::read(rule)?));
                        }
                    }
                }
                path => rules.push((read_key("files", path)?, FileRule::Exists(true))),
            }
        }
        Ok(Self {
            outcome,
            conditions,
            plan: plan.map(|shape| read_key("plan", shape)).transpose()?,
            files: rules,
            cites: read_key("cites", Value::Sequence(items(cites)))?,
            grade: grade.map(|command| read_key("grade", command)).transpose()?,
        })
    }

    pub(super) fn of_plan(&self, plan: Option<&Plan>) -> Vec<Finding> {
        let Some(shape) = &self.plan else { return Vec::new() };
        let Some(plan) = plan else { return vec![Finding::new("plan", false, "there is none")] };
        let tasks = plan.tasks.len();
        let dependencies = plan.tasks.iter().map(|task| task.depends_on.len()).sum();
        let bounds: [(_, _, usize, Holds); 4] = [
            ("tasks", shape.tasks, tasks, usize::eq),
            ("min-tasks", shape.min_tasks, tasks, usize::ge),
            ("max-tasks", shape.max_tasks, tasks, usize::le),
            ("min-dependencies", shape.min_dependencies, dependencies, usize::ge),
        ];
        let counts = bounds.into_iter().filter_map(|(name, bound, count, holds)| {
            let bound = bound?;
            let condition = format!("plan {name} {bound}");
            Some(Finding::new(condition, holds(&count, &bound), format!("it has {count}")))
        });
        let owners: BTreeSet<_> = plan.tasks.iter().map(|task| task.owner.as_str()).collect();
        let found = format!("the owners are {}", Vec::from_iter(owners.iter().copied()).join(", "));
        let owns = |name: &AgentName| {
            Finding::new(format!("plan owner {name}"), owners.contains(name.as_str()), &found)
        };
        counts.chain(shape.owners.iter().map(owns)).collect()
    }

    /// `root` is where the agents' work ended up.
    pub(super) fn of_files(&self, root: &Path) -> Vec<Finding> {
        let read = |path: &Path| match root.join(path) {
            // Read only a regular file: reading a named pipe would block.
            file if file.is_file() => {
                text::read(&file, MAX_FILE_BYTES).map_err(|error| error.message)
            }
            _ => Err("there is no such file".to_owned()),
        };
        let mut findings = Vec::new();
        for (path, rule) in &self.files {
            findings.push(match rule {
                FileRule::Exists(is_wanted) => {
                    let exists = root.join(path).exists();
                    let condition =
                        format!("{}file {}", if *is_wanted { "" } else { "no " }, path.display());
                    let found = if exists { "it exists" } else { "there is no such file" };
                    Finding::new(condition, exists == *is_wanted, found)
                }
                FileRule::Matches(pattern) => {
                    let found = read(path).and_then(|text| match pattern.is_in(&text) {
                        true => Ok("it matches".to_owned()),
                        false => Err("it does not match".to_owned()),
                    });
                    finding(format!("file {} matches {pattern}", path.display()), found)
                }
            });
        }
        for path in &self.cites {
            let found = read(path).and_then(|text| cites::verify(&text, path, root));
            findings.push(finding(format!("cites {}", path.display()), found));
        }
        findings
    }
}

impl FileRule {
    fn read(rule: Value) -> Result<Self, String> {
        match rule {
            Value::Bool(exists) => Ok(Self::Exists(exists)),
            Value::Null => Ok(Self::Exists(true)),
            pattern => read_key("files", pattern).map(Self::Matches),
        }
    }
}

fn finding(condition: String, found: Result<String, String>) -> Finding {
    Finding::new(condition, found.is_ok(), found.unwrap_or_else(|fault| fault))
}

fn read_key<T: serde::de::DeserializeOwned>(key: &str, value: Value) -> Result<T, String> {
    serde_yaml::from_value(value).map_err(|why| format!("{key}: {why}"))
}

/// Takes a single value as a list of one.
fn items(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Sequence(items)) => items,
        other => Vec::from_iter(other),
    }
}
