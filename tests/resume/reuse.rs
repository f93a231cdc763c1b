//! Paying only for what changed.

use serde_json::json;

use crate::support::{
    project::Project,
    review::{self, REVIEWERS, served},
    server::Server,
    team::{TRACE, assert_has},
};

/// Who was called when the session ran again on the cache.
fn callers(project: &Project, server: &Server, more: &[&str]) -> Vec<String> {
    let before = server.requests().len();
    project.session(REVIEWERS, &[&["--reuse=cache"], more].concat());
    let mut callers: Vec<_> =
        server.requests()[before..].iter().map(|request| request.agent().to_owned()).collect();
    callers.sort();
    callers
}

fn cached() -> (Project, Server) {
    let (project, server) = served(|request| review::plain(request).usage(1_000, 100));
    let cold =
        project.session(REVIEWERS, &["--reuse=cache", "--output", "cache/first.ndjson"]).exits(0);
    assert_has(&cold.stderr, "warning: nothing to reuse there");
    (project, server)
}

#[test]
fn changing_one_file_costs_one_call_when_the_answer_stays() {
    let (project, server) = cached();
    project.write("b.txt", "all is well, still\n");
    assert_eq!(callers(&project, &server, &[]), ["b"]);

    let totals = &project.summary()["totals"];
    assert_eq!((&totals["reused_turns"], &totals["input_tokens"]), (&json!(7), &json!(1_000)));
    assert!(
        (totals["saved_usd"].as_f64().unwrap() - 7.0 * totals["cost_usd"].as_f64().unwrap()).abs()
            < 1e-9
    );
    assert_eq!(
        project
            .events(TRACE, "assistant")
            .iter()
            .filter(|reply| reply["reused"].is_object())
            .count(),
        7
    );

    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn the_lead_is_paid_for_again_only_if_an_answer_changed() {
    let (project, server) = cached();
    project.write("b.txt", "a bug\n");
    assert_eq!(callers(&project, &server, &[]), ["b", "lead"]);
    assert_eq!(project.summary()["outcome"], "failure");
}

#[test]
fn a_changed_profile_task_or_model_misses() {
    let (project, server) = cached();
    assert!(callers(&project, &server, &[]).is_empty());
    assert_eq!(callers(&project, &server, &["--task-amend=Be strict."]).len(), 8);
    assert_eq!(callers(&project, &server, &["--lead-model=opus"]), ["lead", "lead"]);
    project.profile("a", "effort: high");
    project.write("agents/c.md", project.read("agents/c.md") + "Be strict.\n");
    assert_eq!(callers(&project, &server, &[]), ["a", "a", "c", "c"]);
}

#[test]
fn a_run_can_reuse_the_trace_that_it_replaces() {
    let (project, server) = served(review::plain);
    project.session(REVIEWERS, &[]).exits(0);
    assert_has(
        &project.session(REVIEWERS, &["--reuse", TRACE]).exits(0).stdout,
        "0 model calls · 8 reused, saving $",
    );
    assert_eq!(server.requests().len(), 8);
}
