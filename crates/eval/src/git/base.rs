//! What is under review: the revision that is checked out, and its changes since a base.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    thread,
};

use convene_trace::event::{Base, Revision};

use super::{Git, paths};
use crate::{
    env::Env,
    error::{Error, Result},
    git::{find_root, is_repository},
};

const FETCH_HISTORY: &str = "fetch the history with `git fetch --unshallow --tags`; in CI, set \
    `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab";

/// What is checked out in `root`, if it is a repository with a commit.
pub(crate) fn revision(root: &Path, env: &Env) -> Option<Revision> {
    if !is_repository(root) {
        return None;
    }
    let options = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"];
    let status = Git::new(root, env).run(["status"].iter().chain(&options)).ok()?;
    let commit = status.lines().find_map(|line| line.strip_prefix("# branch.oid "))?;
    let dirty = status.lines().any(|line| !line.starts_with('#'));
    (commit != "(initial)").then(|| Revision::new(commit.into(), dirty))
}

/// Works out a value of `--base` for the repository that holds `dir`.
pub(crate) fn resolve_base(requested: &str, dir: &Path, env: &Env) -> Result<Base> {
    let git = Git::new(find_root(dir, env), env);
    let found = match requested {
        "none" => None,
        "auto" if !is_repository(git.dir()) => None,
        "auto" => match pull_request_base(&git, env)? {
            None => previous_tag(&git)?,
            found => found,
        },
        name => Some((name.to_owned(), fork_point(&git, name, &spellings(name))?)),
    };
    let mut base = Base::new(requested.into());
    if let Some((name, commit)) = found {
        base.changed = changed_since(&git, &commit)?;
        base.name = Some(name);
        base.commit = Some(commit);
    }
    Ok(base)
}

/// The refs that `name` may mean. A CI checkout has most branches only under `origin/`.
fn spellings(name: &str) -> [String; 2] {
    [name.to_owned(), format!("refs/remotes/origin/{name}")]
}

/// Says why git does not know the revision that `flag` names.
pub(super) fn unknown_revision(git: &Git, flag: &str, name: &str) -> Error {
    let names = match git.run(["for-each-ref", "--format=%(refname:short)"]) {
        Ok(names) => names,
        Err(error) => return Error::new(format_args!("cannot use {flag} `{name}`: {error}")),
    };
    if is_shallow(git) == Ok(true) {
        return beyond_shallow_clone(flag, name);
    }
    Error::new(format_args!("{flag} `{name}` is no revision of this repository"))
        .suggest(name, names.lines())
        .hint("if it is a branch or a tag of the remote, fetch it first")
}

fn beyond_shallow_clone(flag: &str, name: &str) -> Error {
    Error::new(format_args!("this shallow clone cannot reach {flag} `{name}`")).hint(FETCH_HISTORY)
}

fn is_shallow(git: &Git) -> Result<bool> {
    Ok(git.run(["rev-parse", "--is-shallow-repository"])? == "true")
}

/// The merge base of `HEAD` and the first of `candidates` that shares history with it.
fn fork_point(git: &Git, name: &str, candidates: &[String]) -> Result<String> {
    let mut unrelated = false;
    for candidate in candidates {
        let output = git.output(["merge-base", "--end-of-options", candidate, "HEAD"], None)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
        }
        unrelated |= output.status.code() == Some(1);
    }
    Err(if unrelated && !is_shallow(git)? {
        Error::new(format_args!("the base `{name}` shares no history with HEAD"))
    } else {
        unknown_revision(git, "the base", name)
    })
}

fn pull_request_base(git: &Git, env: &Env) -> Result<Option<(String, String)>> {
    let (branch, commit) = match env.get("GITHUB_BASE_REF") {
        Some(branch) => (Some(branch), github_base_commit(env)),
        None => (
            env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
            env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA").map(String::from),
        ),
    };
    let Some(name) = branch.map(String::from).or_else(|| commit.clone()) else { return Ok(None) };
    let remote = branch.map(|branch| format!("refs/remotes/origin/{branch}"));
    let local = branch.map(|branch| format!("refs/heads/{branch}"));
    let candidates: Vec<String> = [commit, remote, local].into_iter().flatten().collect();
    let commit = fork_point(git, &name, &candidates)?;
    Ok(Some((name, commit)))
}

fn github_base_commit(env: &Env) -> Option<String> {
    let event = std::fs::read(env.get("GITHUB_EVENT_PATH")?).ok()?;
    let event: serde_json::Value = serde_json::from_slice(&event).ok()?;
    event.pointer("/pull_request/base/sha")?.as_str().map(String::from)
}

/// The nearest tag before `HEAD`. One on `HEAD` is the release under review, not its base.
fn previous_tag(git: &Git) -> Result<Option<(String, String)>> {
    // With no tag, `--always` prints the commit; so a failure is never taken for "no tag".
    let nearest = |patterns: &[&str]| {
        let options = ["describe", "--tags", "--abbrev=0", "--always"].iter();
        let name = git.run(options.chain(patterns).chain(&["HEAD^"]))?;
        let is_commit = name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok::<_, Error>((!is_commit).then_some(name))
    };
    match nearest(&[]) {
        Ok(Some(tag)) => {
            // A tag such as `nightly` would hide all that has changed since the last release.
            let tag = if is_version(&tag) { tag } else { nearest(&VERSIONS)?.unwrap_or(tag) };
            let commit = git.run(["rev-parse", &format!("refs/tags/{tag}^{{commit}}")])?;
            return Ok(Some((tag, commit)));
        }
        Err(error) if !git.run(["rev-parse", "--revs-only", "HEAD^@"])?.is_empty() => {
            return Err(error);
        }
        _ => {}
    }
    if is_shallow(git)? {
        return Err(Error::new("this shallow clone cannot tell which tag came before HEAD")
            .hint(FETCH_HISTORY)
            .hint("or review the whole tree with --base none"));
    }
    Ok(None)
}

const VERSIONS: [&str; 2] = ["--match=v[0-9]*", "--match=*[0-9].[0-9]*"];

/// Recognises the usual `v1.2` tag, which saves a second `git describe`.
fn is_version(tag: &str) -> bool {
    matches!(tag.as_bytes(), [b'v', b'0'..=b'9', ..])
}

fn changed_since(git: &Git, commit: &str) -> Result<Vec<PathBuf>> {
    let others = ["ls-files", "--others", "--exclude-standard", "--exclude=/.convene", "-z"];
    let mut untracked = Ok(Vec::new());
    let tracked = thread::scope(|scope| {
        scope.spawn(|| untracked = git.bytes(others, None));
        git.bytes(["diff", "--name-only", "--no-renames", "-z", commit, "--"], None)
    })?;
    let untracked = untracked?;
    // A trace is JSON, which has no way to hold a name that is not Unicode.
    let changed =
        paths(&tracked).chain(paths(&untracked)).map(|path| path.to_string_lossy().into());
    Ok(changed.collect::<BTreeSet<String>>().into_iter().map(PathBuf::from).collect())
}
