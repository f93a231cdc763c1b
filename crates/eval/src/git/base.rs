//! What is under review: the base, and the files that have changed since.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::Base;

use super::{Git, Status, Tags, paths, pull_request::PullRequest};
use crate::{
    env::Env,
    error::{Error, Result},
    git::{find_root, is_repository},
};

const FETCH_HISTORY: &str = "fetch the history with `git fetch --unshallow --tags`; in CI, set \
    `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab";

/// Works out a value of `--base` for the repository that holds `dir`.
pub(crate) fn resolve_base(
    requested: &str,
    dir: &Path,
    status: &Status,
    env: &Env,
) -> Result<Base> {
    let git = Git::new(find_root(dir, env), env);
    let found = match requested {
        "none" => None,
        "auto" if !is_repository(git.dir()) => None,
        "auto" => match PullRequest::detect(&git, env)? {
            Some(request) => {
                let commit = fork_point(&git, &request.target, &request.revisions)?;
                Some((request.target, commit))
            }
            None => previous_release(&git, env)?,
        },
        name => Some((name.to_owned(), fork_point(&git, name, &spellings(name))?)),
    };
    let mut base = Base::new(requested.into());
    if let Some((name, commit)) = found {
        base.changed = changed_since(&git, &commit, status)?;
        base.name = Some(name);
        base.commit = Some(commit);
    }
    Ok(base)
}

/// The refs that `name` may mean. A CI checkout has most branches only under `origin/`.
fn spellings(name: &str) -> [String; 2] {
    [name.to_owned(), format!("refs/remotes/origin/{name}")]
}

/// The commit that a revision names, if git has it.
pub(super) fn find_commit(git: &Git, revision: &str) -> Result<Option<String>> {
    let peeled = format!("{revision}^{{commit}}");
    let found = git.output(["rev-parse", "-q", "--verify", "--end-of-options", &peeled], None)?;
    Ok(found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().into()))
}

/// Says why git does not know the revision that `flag` names.
pub(super) fn unknown_revision(git: &Git, flag: &str, name: &str) -> Error {
    let names = match git.run(["for-each-ref", "--format=%(refname:short)"]) {
        Ok(names) => names,
        Err(error) => return Error::new(format_args!("cannot use {flag} `{name}`: {error}")),
    };
    if is_shallow(git) == Ok(true) {
        return Error::new(format_args!("this shallow clone cannot reach {flag} `{name}`"))
            .hint(FETCH_HISTORY);
    }
    Error::new(format_args!("{flag} `{name}` is no revision of this repository"))
        .suggest(name, names.lines())
        .hint("if it is a branch or a tag of the remote, fetch it first")
}

pub(crate) fn is_shallow(git: &Git) -> Result<bool> {
    Ok(git.run(["rev-parse", "--is-shallow-repository"])? == "true")
}

/// The merge base of `HEAD` and the first of `candidates` that shares history with it. One that
/// already holds `HEAD`, as the target does once the request is merged, is the last choice.
fn fork_point(git: &Git, name: &str, candidates: &[String]) -> Result<String> {
    let (mut unrelated, mut head) = (false, None);
    for candidate in candidates {
        let output = git.output(["merge-base", "--end-of-options", candidate, "HEAD"], None)?;
        if output.status.success() {
            let commit = String::from_utf8_lossy(&output.stdout).trim().to_owned();
            if name == candidate || git.run(["rev-parse", "HEAD"])? != commit {
                return Ok(commit);
            }
            head = Some(commit);
        }
        unrelated |= output.status.code() == Some(1);
    }
    if let Some(head) = head {
        return Ok(head);
    }
    Err(if unrelated && !is_shallow(git)? {
        Error::new(format_args!("the base `{name}` shares no history with HEAD"))
    } else {
        unknown_revision(git, "the base", name)
    })
}

/// The revision that a value of `--config-ref` means. `auto` is the target of the pull request, and
/// not its merge base, since an author could get an older gate by branching from an older commit.
pub(crate) fn resolve_config_ref(
    requested: &str,
    root: &Path,
    env: &Env,
) -> Result<Option<String>> {
    if requested != "auto" {
        return Ok(Some(requested.into()));
    }
    let git = Git::new(root, env);
    let Some(request) = PullRequest::detect(&git, env)? else { return Ok(None) };
    for revision in &request.revisions {
        if let Some(commit) = find_commit(&git, revision)? {
            return Ok(Some(commit));
        }
    }
    Err(unknown_revision(&git, "--config-ref", &request.target))
}

fn previous_release(git: &Git, env: &Env) -> Result<Option<(String, String)>> {
    if let Some((tag, commit)) = Tags::read(git, env)?.previous()? {
        return Ok(Some((tag.name.clone(), commit)));
    }
    if is_shallow(git)? {
        return Err(Error::new("this shallow clone cannot tell which tag came before HEAD")
            .hint(FETCH_HISTORY)
            .hint("or review the whole tree with --base none"));
    }
    Ok(None)
}

fn changed_since(git: &Git, commit: &str, status: &Status) -> Result<Vec<PathBuf>> {
    // Two commits are compared without a walk of the working tree.
    let head = status.revision().filter(|head| !head.dirty).map(|_| "HEAD");
    let diff = ["diff", "--name-only", "--no-renames", "-z", commit].into_iter();
    let tracked = git.bytes(diff.chain(head).chain(["--"]), None)?;
    let untracked = status.untracked().filter(|path| !path.starts_with(".convene")).cloned();
    // A trace is JSON, which has no way to hold a name that is not Unicode.
    let changed = paths(&tracked).chain(untracked).map(|path| path.to_string_lossy().into());
    Ok(changed.collect::<BTreeSet<String>>().into_iter().map(PathBuf::from).collect())
}
