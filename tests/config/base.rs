use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{convene, project, refusal, start};
use crate::support::project::Project;

const GATE: &str =
    "facilitate --task-text=Ready? --lead-profile=chair --agent-profiles=conflict-markers";

/// The name that a base came to, and the paths changed since.
fn reviewed(project: &Project, base: &str) -> Value {
    let base = start(project, &format!("{GATE} --base={base}"))["base"].take();
    json!([base["name"], base["changed"]])
}

fn add(project: &Project, file: &str) {
    project.write(file, file);
    project.commit(file);
}

#[test]
fn auto_is_the_previous_tag_or_else_the_whole_tree() {
    let project = project();
    assert_eq!(reviewed(&project, "auto"), json!([null, []]));
    project.git(&["tag", "v1"]);
    assert_eq!(reviewed(&project, "auto"), json!([null, []]));
    add(&project, "a");
    project.git(&["tag", "-am", "Two", "v2"]);
    assert_eq!(reviewed(&project, "auto"), json!(["v1", ["a"]]));
    add(&project, "b");
    assert_eq!(reviewed(&project, "auto"), json!(["v2", ["b"]]));
    assert_eq!(reviewed(&project, "none"), json!([null, []]));
    let unborn = Project::plain();
    assert_eq!(reviewed(&unborn, "auto"), json!([null, []]));
    unborn.git(&["init", "-q"]);
    assert_eq!(reviewed(&unborn, "auto"), json!([null, []]));
    assert_eq!(reviewed(&Project::new(), "auto"), json!([null, []]));
}

#[test]
fn auto_is_where_a_pull_request_left_its_base() {
    for variable in ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"] {
        let mut project = project();
        add(&project, "theirs");
        project.git(&["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
        project.git(&["checkout", "-q", "--detach", "HEAD^"]);
        add(&project, "ours");
        project.set_env(variable, "trunk");
        assert_eq!(reviewed(&project, "auto"), json!(["trunk", ["ours"]]));
    }
}

#[test]
fn changes_include_what_is_not_committed_but_no_output_of_a_run() {
    let project = project();
    project.git(&["mv", "README.md", "odd \"é\".md"]);
    project.write("new", "");
    let line = format!("{GATE} --base=HEAD --output=t.ndjson --junit=j.xml");
    for _ in 0..2 {
        convene(&project, &line).exits(0);
        let start = project.events("t.ndjson", "session_start").remove(0);
        assert_eq!(start["base"]["changed"], json!(["README.md", "new", "odd \"é\".md"]));
        assert_eq!(start["revision"]["dirty"], true);
    }
}

#[test]
fn an_empty_diff_is_said_aloud() {
    let output = convene(&project(), &format!("{GATE} --base=main")).exits(0);
    assert!(output.stderr.contains("nothing has changed since the base `main`"), "{output}");
}

#[test]
fn a_base_that_cannot_be_reached_fails_with_the_fix() {
    let origin = project();
    origin.git(&["tag", "v1"]);
    add(&origin, "a");
    let clone = Project::plain();
    clone.git(&["clone", "-q", "--depth=1", &format!("file://{}", origin.root().display()), "."]);
    let refusals = [(&clone, "auto"), (&clone, "v1"), (&origin, "mian"), (&origin, "--output=x")];
    let refusals =
        refusals.map(|(project, base)| refusal(project, &format!("{GATE} --base={base}")));
    assert_snapshot!(refusals.concat(), @r"
    error: this shallow clone cannot tell which tag came before HEAD
    hint: fetch the history with `git fetch --unshallow --tags`; in CI, set `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab
    hint: or review the whole tree with --base none
    error: this shallow clone cannot reach the base `v1`
    hint: fetch the history with `git fetch --unshallow --tags`; in CI, set `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab
    error: the base `mian` is no revision of this repository
    hint: did you mean `main`?
    hint: if it is a branch or a tag of the remote, fetch it first
    error: the base `--output=x` is no revision of this repository
    hint: if it is a branch or a tag of the remote, fetch it first
    ");
}

/// The base that `auto` takes after a commit for each word of `tags`. `+` joins tags on one commit.
fn base_after(tags: &str) -> Value {
    let project = project();
    for names in tags.split(' ') {
        project.commit(names);
        for name in names.split('+').filter(|name| *name != "-") {
            project.git(&["tag", name]);
        }
    }
    reviewed(&project, "auto")[0].take()
}

#[test]
fn auto_is_the_previous_stable_release_of_the_same_series() {
    for (tags, expected) in [
        ("app-1.2 nightly nightly-2026.01.05 app-1.3", Some("app-1.2")),
        ("v1.0.0 v1.1.0-rc.1 v1.1.0", Some("v1.0.0")),
        ("1.0.0 v1.1.0rc1 v1.1.0rc2", Some("1.0.0")),
        ("1.0.0 helper-0.2.0 helper-0.3.0+1.1.0", Some("1.0.0")),
        ("helper-0.2.0 1.0.0 helper-0.3.0", Some("helper-0.2.0")),
        ("v1.9.0 v1.10.0+v1 helper-2.0.0 1.x -", Some("v1.10.0")),
        ("v1.0.0 helper-0.1.0", None),
        ("kite-parent-1.0 1.1", Some("kite-parent-1.0")),
        ("nightly -", None),
    ] {
        assert_eq!(base_after(tags), json!(expected), "{tags}");
    }
}

#[test]
fn auto_follows_releases_that_are_made_on_branches() {
    let project = project();
    project.git(&["tag", "v1.0.0"]);
    add(&project, "in-2.0");
    project.git(&["checkout", "-qb", "2.x"]);
    add(&project, "only-on-2.x");
    project.git(&["tag", "v2.0.0"]);
    project.git(&["checkout", "-q", "main"]);
    add(&project, "next");
    assert_eq!(reviewed(&project, "auto"), json!(["v2.0.0", ["next"]]));
    project.git(&["checkout", "-qb", "1.x", "v1.0.0"]);
    add(&project, "fix");
    project.git(&["tag", "v1.0.1"]);
    add(&project, "other-fix");
    assert_eq!(reviewed(&project, "auto"), json!(["v1.0.1", ["other-fix"]]));
}

#[test]
fn auto_is_the_parent_of_the_merge_that_the_service_made() {
    for service in ["pull request", "merge queue", "merged results"] {
        let mut project = project();
        let commit = |project: &Project| project.git(&["rev-parse", "HEAD"]);
        let stale = commit(&project);
        project.git(&["checkout", "-qb", "feature"]);
        add(&project, "ours");
        let source = commit(&project);
        project.git(&["checkout", "-q", "--detach", "main"]);
        add(&project, "theirs");
        let target = commit(&project);
        project.git(&["merge", "-q", "--no-ff", "-m", "Merge", "feature"]);
        let event = match service {
            "pull request" => {
                project.set_env("GITHUB_BASE_REF", "main");
                json!({"pull_request": {"base": {"sha": stale}, "head": {"sha": source}}})
            }
            "merge queue" => {
                json!({"merge_group": {"base_sha": target, "base_ref": "refs/heads/main"}})
            }
            _ => {
                project.set_env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main");
                project.set_env("CI_MERGE_REQUEST_DIFF_BASE_SHA", &stale);
                project.set_env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &source);
                json!({})
            }
        };
        project.write("../event.json", event.to_string());
        project.set_env("GITHUB_EVENT_PATH", project.path("../event.json").to_str().unwrap());
        assert_eq!(reviewed(&project, "auto"), json!(["main", ["ours"]]), "{service}");
        let started = start(&project, &format!("{GATE} --config-ref=auto"));
        assert_eq!(started["config_ref"], target, "{service}");
    }
}

#[test]
fn a_merge_that_the_author_made_does_not_choose_the_base_or_the_gate() {
    let mut project = project();
    assert_eq!(start(&project, &format!("{GATE} --config-ref=auto"))["config_ref"], Value::Null);
    project.git(&["checkout", "-qb", "feature"]);
    add(&project, "ours");
    project.git(&["checkout", "-q", "main"]);
    add(&project, "theirs");
    project.git(&["checkout", "-q", "feature"]);
    project.git(&["merge", "-q", "-m", "Merge", "main"]);
    project.set_env("GITHUB_BASE_REF", "main");
    assert_eq!(reviewed(&project, "auto"), json!(["main", ["ours"]]));
    let started = start(&project, &format!("{GATE} --config-ref=auto"));
    assert_eq!(started["config_ref"], project.git(&["rev-parse", "main"]));
}

#[test]
fn a_submodule_cannot_be_moved_unseen() {
    let project = project();
    let pin = |commit: &str| {
        project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},lib")]);
        project.git(&["commit", "-qm", "Pin the library"]);
    };
    project.write(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ../lib\nignore = all\n");
    project.commit("Add a library");
    std::fs::create_dir(project.path("lib")).unwrap();
    pin(&"1".repeat(40));
    project.git(&["config", "submodule.lib.ignore", "none"]);
    pin(&"2".repeat(40));
    project.git(&["config", "--unset", "submodule.lib.ignore"]);
    assert_eq!(reviewed(&project, "HEAD^"), json!(["HEAD^", ["lib"]]));
}
