//! The pull request, merge request or merge queue entry that a CI job was started for.

use serde::Deserialize;

use super::Git;
use crate::{env::Env, error::Result};

pub(super) struct PullRequest {
    /// The branch that it is to be merged into, or else a commit of that branch.
    pub(super) target: String,
    /// The revisions that may stand for the target, the most exact first.
    pub(super) revisions: Vec<String>,
}

/// What convene reads of the file that `GITHUB_EVENT_PATH` names.
#[derive(Default, Deserialize)]
struct GitHubEvent {
    pull_request: Option<GitHubPullRequest>,
    merge_group: Option<MergeGroup>,
}

#[derive(Deserialize)]
struct GitHubPullRequest {
    base: Option<Commit>,
    head: Option<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct MergeGroup {
    base_sha: String,
    base_ref: Option<String>,
}

/// What a CI service says of a request.
#[derive(Default)]
struct Described {
    branch: Option<String>,
    /// The last commit that is to be merged.
    source: Option<String>,
    /// The commit of the target that this job's merge was made on.
    current: Option<String>,
    /// A commit of the target that may be older than the one that was merged into.
    stale: Option<String>,
}

impl PullRequest {
    pub(super) fn detect(git: &Git, env: &Env) -> Result<Option<Self>> {
        let Described { branch, source, current, stale } =
            github(env).unwrap_or_else(|| gitlab(env));
        let Some(target) = branch.clone().or(current.clone()).or(stale.clone()) else {
            return Ok(None);
        };
        // Only the service's own merge counts. In one that the author made, they chose the parent.
        let parents = git.run(["rev-parse", "HEAD^@"])?;
        let merged_into = match parents.split_once('\n') {
            Some((first, second)) if Some(second) == source.as_deref() => Some(first.to_owned()),
            _ => None,
        };
        let remote = branch.as_ref().map(|branch| format!("refs/remotes/origin/{branch}"));
        let local = branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        let revisions =
            [merged_into, current, remote, stale, local].into_iter().flatten().collect();
        Ok(Some(Self { target, revisions }))
    }
}

fn github(env: &Env) -> Option<Described> {
    let event = env.get("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
    let event: GitHubEvent =
        event.and_then(|event| serde_json::from_slice(&event).ok()).unwrap_or_default();
    if let Some(MergeGroup { base_sha, base_ref }) = event.merge_group {
        let branch = base_ref.map(|name| name.trim_start_matches("refs/heads/").to_owned());
        return Some(Described { branch, current: Some(base_sha), ..Described::default() });
    }
    let (base, head) = event.pull_request.map(|it| (it.base, it.head)).unwrap_or_default();
    Some(Described {
        branch: Some(env.get("GITHUB_BASE_REF")?.into()),
        source: head.map(|commit| commit.sha),
        current: None,
        stale: base.map(|commit| commit.sha),
    })
}

fn gitlab(env: &Env) -> Described {
    let variable = |name: &str| env.get(&format!("CI_MERGE_REQUEST_{name}")).map(String::from);
    Described {
        branch: variable("TARGET_BRANCH_NAME"),
        source: variable("SOURCE_BRANCH_SHA"),
        current: variable("TARGET_BRANCH_SHA"),
        stale: variable("DIFF_BASE_SHA"),
    }
}
