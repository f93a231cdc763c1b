use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{convene, project, refusal, start};
use crate::support::project::Project;

const GATE: &str = "facilitate --task-text=Ready? --lead-profile=chair --agent-profiles=changelog";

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

#[test]
fn auto_prefers_a_release_to_a_nearer_tag_that_is_none() {
    let project = project();
    for tag in ["app-1.2", "nightly", "app-1.3"] {
        project.write(tag, "");
        project.commit(tag);
        project.git(&["tag", tag]);
    }
    let line = "facilitate --task-text=x --lead-profile=chair --agent-profiles=pass --base=auto";
    assert_eq!(start(&project, line)["base"]["name"], "app-1.2");
    project.git(&["tag", "-d", "app-1.2"]);
    assert_eq!(start(&project, line)["base"]["name"], "nightly");
}
