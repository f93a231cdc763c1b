//! The settings of the modes with tasks.

use std::{num::NonZeroU32, path::PathBuf};

use clap::ValueHint;
use convene_trace::event::{
    Check, GateKind,
    Mode::{self, Collaborate, Facilitate, Loop, Runbook, Supervise},
    OnBlocked, PrepareSettings, Route, WorkSettings, WorkspaceKind,
};
use serde::Deserialize;

use super::{
    Settings,
    flag::{Deadline, Flag, List, Millis, Value, choose, flags},
    front_matter::Entry,
    globs::GlobList,
    model,
    paths::Paths,
};
use crate::error::{Error, Result};

pub(super) const WITH_GRAPH: &[Mode] = &[Collaborate, Runbook];
const WITH_WORKSPACE: &[Mode] = &[Collaborate, Runbook, Loop];
/// The modes in which some agent or command works in a copy.
pub(crate) const WITH_COPIES: &[Mode] = &[Facilitate, Supervise, Collaborate, Runbook, Loop];

/// The time that `--verify` and `--prepare` have by default.
pub(crate) const COMMAND_TIMEOUT_MS: u64 = Millis::minutes(30).0;

flags! {
    #[heading = "Work"]
    pub(super) struct WorkFlags {
        /// Rounds of planning [default: 3]
        #[arg(value_name = "N")]
        rounds: NonZeroU32, in WITH_GRAPH;
        /// Messages in planning [default: 20]
        #[arg(value_name = "N")]
        planning_messages: NonZeroU32, in WITH_GRAPH;
        /// Time for planning [default: 5m]
        #[arg(value_name = "TIME")]
        planning_timeout: Deadline, in WITH_GRAPH;
        /// Approve these ahead: any of `plan`, `workspace` and `changes`, or `all` or `none`
        #[arg(value_name = "KINDS")]
        approve: Gates, in WITH_GRAPH;
        /// Tasks that run at once [default: 4]
        #[arg(value_name = "N")]
        jobs: NonZeroU32, in WITH_GRAPH;
        /// A blocked task's dependants wait for a person (`stop`), are skipped (`skip`), or the run
        /// fails (`fail`) [default: stop]
        #[arg(value_name = "POLICY")]
        on_blocked: OnBlocked, in WITH_GRAPH;
        /// Times that a failed review sends a task back to its owner, before it is blocked
        /// [default: 2]
        #[arg(value_name = "N")]
        max_revisions: u32, in WITH_GRAPH;
        /// Work in a git worktree, on a branch of the run's own; the default in a repository
        #[arg(value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        #[arg(default_missing_value = "true")]
        worktree: bool, in WITH_WORKSPACE;
        /// Work in this folder
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        workspace: PathBuf, in WITH_WORKSPACE;
        /// A shell command that must pass after each cycle, such as the tests
        #[arg(value_name = "COMMAND")]
        verify: String, in &[Loop];
        /// Time for that command [default: 30m]
        #[arg(value_name = "TIME")]
        verify_timeout: Deadline, in &[Loop];
        /// A shell command that sets up each private copy, such as `npm ci`
        #[arg(value_name = "COMMAND")]
        prepare: String, in WITH_COPIES;
        /// Run it again when these files change, and not only a manifest or a lock file
        #[arg(value_name = "GLOBS")]
        prepare_inputs: GlobList, in WITH_COPIES;
        /// Time for that command [default: 30m]
        #[arg(value_name = "TIME")]
        prepare_timeout: Deadline, in WITH_COPIES;
    }
}

#[derive(Clone, Debug)]
pub(super) struct Gates(Vec<GateKind>);

impl Value for Gates {
    fn parse(text: &str) -> Result<Self, String> {
        let all = [GateKind::Plan, GateKind::Workspace, GateKind::Changes];
        let mut gates = Vec::new();
        for name in List::parse(text)?.0 {
            match name.as_str() {
                "all" => gates.extend(all),
                "none" => {}
                name => gates.push(choose(name, &all).map_err(|message| message + ", all, none")?),
            }
        }
        gates.sort();
        gates.dedup();
        Ok(Self(gates))
    }
}

pub(super) fn settings(
    mode: Mode,
    settings: &Settings,
    paths: &Paths,
) -> Result<Option<WorkSettings>> {
    if !WITH_WORKSPACE.contains(&mode) {
        return Ok(None);
    }
    let flags = &settings.work;
    let count = |flag: &Flag<NonZeroU32>, default| flag.copied().map_or(default, NonZeroU32::get);
    let mut work = WorkSettings::default();
    work.rounds = count(&flags.rounds, 3);
    work.planning_messages = count(&flags.planning_messages, 20);
    work.planning_timeout_ms = time(&flags.planning_timeout, Millis::minutes(5).0);
    work.jobs = count(&flags.jobs, 4);
    work.approve = flags.approve.get().map(|gates| gates.0.clone()).unwrap_or_default();
    work.on_blocked = flags.on_blocked.copied().unwrap_or_default();
    work.workspace_dir = workspace_folder(flags, paths)?;
    if work.workspace_dir.is_some() {
        work.workspace = WorkspaceKind::Folder;
    }
    work.max_revisions = flags.max_revisions.copied();
    work.routes = settings.routes.clone();
    work.verify = flags
        .verify
        .get()
        .map(|verify| Check::new(verify.clone(), time(&flags.verify_timeout, COMMAND_TIMEOUT_MS)));
    Ok(Some(work))
}

pub(super) fn prepare_settings(Settings { work: flags, .. }: &Settings) -> Option<PrepareSettings> {
    let timeout = time(&flags.prepare_timeout, COMMAND_TIMEOUT_MS);
    let mut prepare = PrepareSettings::new(flags.prepare.get()?.clone(), timeout);
    prepare.inputs = flags.prepare_inputs.get().map(|globs| globs.0.clone()).unwrap_or_default();
    Some(prepare)
}

fn time(flag: &Flag<Deadline>, default_ms: u64) -> u64 {
    flag.get().map_or(default_ms, |Deadline(Millis(given))| *given)
}

fn workspace_folder(flags: &WorkFlags, paths: &Paths) -> Result<Option<PathBuf>> {
    let worktree = flags.worktree.given();
    let folder = match (worktree.filter(|worktree| worktree.value), flags.workspace.given()) {
        (Some(worktree), Some(folder))
            if worktree.location.is_some() == folder.location.is_some() =>
        {
            return Err(folder.at_location(Error::new("give `worktree` or `workspace`, not both")));
        }
        (Some(worktree), Some(_)) if worktree.location.is_none() => None,
        (_, folder) => folder,
    };
    let refusal = match folder {
        Some(folder) => return Ok(Some(paths.recorded(&paths.output(folder)))),
        None if worktree.is_some_and(|worktree| !worktree.value) => "`worktree` is turned off",
        None if !paths.in_repository() => "a worktree needs a git repository, and this is none",
        None => return Ok(None),
    };
    Err(Error::new(refusal).hint("name a folder to work in with --workspace DIR"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Rule {
    name: Option<String>,
    model: String,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(alias = "min_prompt_chars")]
    min_prompt_chars: Option<u64>,
    #[serde(alias = "max_prompt_chars")]
    max_prompt_chars: Option<u64>,
    image: Option<bool>,
}

/// Reads the `routes` of a session file.
pub(super) fn routes(entry: &Entry, paths: &Paths) -> Result<Vec<Route>> {
    let rules: Option<Vec<Rule>> =
        serde_yaml::from_value(entry.value.clone()).map_err(|cause| entry.invalid(cause))?;
    let route = |(rule, number): (Rule, u32)| {
        let model = model::canonical(&rule.model, Some(&entry.location.folder), paths)
            .map_err(|error| entry.location.at_location(error))?;
        let mut route = Route::new(rule.name.unwrap_or_else(|| format!("route {number}")), model);
        route.keywords = rule.keywords;
        route.min_prompt_chars = rule.min_prompt_chars;
        route.max_prompt_chars = rule.max_prompt_chars;
        route.image = rule.image;
        Ok(route)
    };
    rules.into_iter().flatten().zip(1..).map(route).collect()
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};
    use serde_json::json;

    use super::*;
    use crate::{config::prepare, env::Env};

    /// The work settings of a session with this front matter, in a repository.
    fn work(mode: Mode, front_matter: &str, flags: &[&str]) -> Result<serde_json::Value> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(".git"), "").unwrap();
        std::fs::write(dir.path().join("task.md"), format!("---\n{front_matter}\n---\nGo."))
            .unwrap();
        let command = Settings::tailor(Settings::augment_args(clap::Command::new("mode")), mode);
        let matches = command.try_get_matches_from(["mode", "."].iter().chain(flags)).unwrap();
        let env = Env { cwd: dir.path().canonicalize().unwrap(), ..Env::default() };
        let setup = prepare(mode, Settings::from_arg_matches(&matches).unwrap(), &env)?;
        Ok(json!(setup.start.work))
    }

    #[test]
    fn a_session_sets_gates_and_routes_over_the_defaults() {
        let front_matter = "agent-profiles: worker\napprove: [changes, plan]\nroutes:\n  \
                     - {model: haiku, keywords: [typo], max-prompt-chars: 900}";
        let route = json!({"name": "route 1", "model": "anthropic:claude-haiku-5-5",
            "keywords": ["typo"], "max_prompt_chars": 900});
        let expected = json!({"rounds": 3, "planning_messages": 20, "planning_timeout_ms": 300_000,
            "jobs": 2, "approve": ["plan", "changes"], "on_blocked": "stop",
            "workspace": "worktree", "routes": [route]});
        assert_eq!(work(Collaborate, front_matter, &["--jobs=2"]), Ok(expected));
    }

    #[test]
    fn a_flag_chooses_the_workspace_over_the_session() {
        assert_eq!(work(Loop, "workspace: out", &[]).unwrap()["workspace_dir"], "out");
        assert_eq!(work(Loop, "workspace: out", &["--worktree"]).unwrap()["workspace"], "worktree");
        assert_eq!(
            work(Loop, "worktree: true", &["--workspace=o"]).unwrap()["workspace"],
            "folder"
        );
        let both = work(Loop, "worktree: true\nworkspace: out", &[]).unwrap_err();
        assert_eq!(both.message, "task.md:3: give `worktree` or `workspace`, not both");
    }

    #[test]
    fn a_misspelt_condition_does_not_make_a_route_match_everything() {
        let error = work(Collaborate, "routes: [{model: haiku, keyword: [a]}]", &[]).unwrap_err();
        assert!(error.message.starts_with("task.md:2: invalid `routes`: unknown field `keyword`"));
    }
}
