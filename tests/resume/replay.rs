//! Running a session again with its recorded replies.

use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{
    project::Project,
    review::{self, REVIEWERS, served},
    server::Reply,
    team::{TRACE, assert_has},
};

/// Another checkout, with no key and no server.
fn checkout_with(trace: &str) -> Project {
    let project = review::project();
    project.write(TRACE, trace);
    project
}

#[test]
fn a_talkative_session_under_random_delays_replays_a_hundred_times_of_a_hundred() {
    let (project, _server) = served(|request| {
        let delay = fastrand::Rng::with_seed(request.number as u64).u64(..8);
        review::talkative(request).delay(Duration::from_millis(delay))
    });
    let elsewhere = review::project();
    for _ in 0..100 {
        project.session(REVIEWERS, &[]).exits(0);
        elsewhere.write(TRACE, project.read(TRACE));
        elsewhere.convene(&["replay", TRACE]).exits(0);
    }
}

#[test]
fn the_recorded_verdict_is_the_exit_code_until_something_differs() {
    let (project, _server) = served(review::plain);
    project.session(REVIEWERS, &[]).exits(0);
    let elsewhere = checkout_with(&project.read(TRACE));
    elsewhere.write("unread.txt", "nobody looks here\n");
    assert_snapshot!(elsewhere.convene(&["replay", TRACE]).result(), @"
    exit 0
    success: Decided.

      go       a  Fine.
      go       b  Fine.
      go       c  Fine.

    note: Some replies were recorded before these files changed: unread.txt.

    0 model calls · 8 reused, saving $0.0138 · [TIME]
    ");
    assert_eq!(elsewhere.read(TRACE), project.read(TRACE));

    elsewhere.write("b.txt", "all is well\nand more\n");
    assert_snapshot!(elsewhere.convene(&["replay", TRACE]).result(), @r"
    exit 1
    error: The replay differs: b would be sent another result for Read b.txt.
      --- recorded
      +++ now
      @@ -1 +1,2 @@
       1	all is well
      +2	and more

      go       a  Fine.
      no vote  b
      go       c  Fine.

    note: Some replies were recorded before these files changed: b.txt, unread.txt.

    0 model calls · 6 reused, saving $0.0100 · [TIME]
    ");
    elsewhere.write("agents/c.md", "---\nname: c\n---\nI am strict.\n");
    assert_snapshot!(elsewhere.convene(&["replay", TRACE]).stderr, @r"
    The trace carries:
      facilitator: Read, Grep, Glob
      a: Read, Grep, Glob, Bash
      b: Read, Grep, Glob, Bash
      c: Read, Grep, Glob, Bash
    error: The replay differs: c would be sent another profile.
    --- recorded
    +++ now
    @@ -1 +1 @@
    -I am c.
    +I am strict.
    ");

    project.write("a.txt", "a bug\n");
    project.session(REVIEWERS, &[]).exits(1);
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "failure: Decided.");
}

#[test]
fn a_file_that_has_joined_the_diff_is_a_difference() {
    let (project, _server) = served(review::plain);
    project.git(&["tag", "v1"]);
    project.write("a.txt", "all is well, still\n");
    project.session(REVIEWERS, &["--base=v1"]).exits(0);
    project.convene(&["replay", TRACE]).exits(0);
    project.write("backdoor.sh", "");
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "+- backdoor.sh");
}

#[test]
fn outages_and_overflows_replay_as_they_happened() {
    let (project, _server) = served(|request| match (request.agent(), request.turn) {
        ("a", _) => Reply::status(500),
        ("b", 1) => Reply::overflow(),
        ("b", _) if request.text.contains("digest") => review::answer("Fine.", "go"),
        _ => review::plain(request),
    });
    project.session(REVIEWERS, &[]).exits(0);
    checkout_with(&project.read(TRACE)).convene(&["replay", TRACE]).exits(0);
}

#[test]
fn an_unfinished_recording_is_no_success() {
    let (project, _server) = served(review::plain);
    project.session(REVIEWERS, &["--max-tokens=1"]).exits(1);
    assert_has(
        &project.convene(&["replay", TRACE]).exits(1).stdout,
        "the recorded run ended before",
    );
}

#[test]
fn a_traces_commands_and_grants_need_the_local_profiles_or_trust() {
    let (project, _server) = served(review::plain);
    project.profile("check", "command: touch ran");
    project.profile("a", "network: true\nenv: [DEPLOY_TOKEN]");
    project.session("a,check", &["--sandbox=off"]).exits(0);
    let whole = project.read(TRACE);

    let elsewhere = checkout_with(&whole);
    elsewhere.profile("check", "command: 'true'");
    assert_snapshot!(elsewhere.convene(&["replay", TRACE]), @r"
    exit 1
    --- stderr
    The trace carries:
      facilitator: Read, Grep, Glob
      a: Read, Grep, Glob, Bash, env DEPLOY_TOKEN, network
      check: runs `touch ran`
    warning: the recorded run had --sandbox off; this one is confined unless you pass --trust
    error: the trace asks for what the local profiles cannot vouch for:
      a: env DEPLOY_TOKEN, network
      check: the local profile does not have this command
    hint: if you trust whoever wrote this trace, pass --trust
    ");
    elsewhere.cut_trace(&whole, 3);
    assert_has(&elsewhere.convene(&["resume", TRACE]).exits(1).stderr, "pass --trust");
    assert!(!elsewhere.path("ran").exists());

    elsewhere.write(TRACE, whole);
    elsewhere.convene(&["replay", TRACE, "--trust"]).exits(0);
    assert!(elsewhere.path("ran").exists());
}

#[test]
fn checks_run_live_so_todays_no_go_fails_the_replay() {
    let project = Project::new();
    project.profile("lead", "model: rules");
    project.profile("check", "command: test ! -e broken");
    project.session("check", &[]).exits(0);
    project.write("broken", "");
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "check voted no-go");
}

#[test]
fn a_stricter_profile_or_session_is_a_difference() {
    let (project, _server) = served(review::plain);
    let session = "---\nfacilitator-profile: lead\nagent-profiles: [a, b]\n---\nShip it?\n";
    project.write("gate.md", session);
    project.convene(&["facilitate", "gate.md", "--output", TRACE]).exits(0);
    project.write("gate.md", session.replace('\n', "\r\n"));
    project.convene(&["replay", TRACE]).exits(0);

    project.profile("a", "required: true");
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stderr, "agents/a.md has changed");
    project.write("gate.md", session.replace("a, b", "a, b, c"));
    assert_has(
        &project.convene(&["replay", TRACE, "--trust"]).exits(1).stderr,
        "gate.md has changed",
    );
}

#[test]
fn a_run_that_went_over_budget_does_not_replay_as_a_success() {
    let (project, _server) = served(|_| Reply::text("Done."));
    project.convene(&["run", "--task-text=Go.", "--max-tokens=10", "--output", TRACE]).exits(1);
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "did not end in success");
}

#[test]
fn a_forged_setup_is_refused_before_anything_runs() {
    let (project, _server) = served(review::plain);
    project.profile("check", "command: 'true'");
    std::os::unix::fs::symlink("..", project.path("up")).unwrap();
    project.session("a,check", &[]).exits(0);
    let (first, commit) = (project.records(TRACE).remove(0), project.git(&["rev-parse", "HEAD"]));
    for (field, value, refusal) in [
        ("/roster/1/cwd", json!("../home"), "a: cwd ../home"),
        ("/roster/1/cwd", json!("up/home"), "a: cwd up/home"),
        ("/roster/1/grants/tools", json!(["Write"]), "a can change what a check runs"),
        ("/roster/1/name", json!("facilitator"), "two of its agents have one name"),
        ("/roster/1/mind", json!({ "kind": "rules" }), "its chair is not its lead"),
        ("/run", json!("/elsewhere"), "its id could not name a folder"),
        ("/config_ref", json!(commit), "profiles from the commit"),
    ] {
        let mut forged = first.clone();
        forged["event"]["config_ref"] = json!(null);
        *forged["event"].pointer_mut(field).unwrap() = value;
        project.write(TRACE, format!("{forged}\n"));
        for command in ["replay", "resume"] {
            assert_has(&project.convene(&[command, TRACE]).exits(1).stderr, refusal);
        }
    }
}

#[test]
fn a_profile_that_now_comes_before_the_recorded_one_is_a_difference() {
    let project = Project::new();
    project.convene(&["facilitate", "sessions/release-checks", "--output", TRACE]).exits(0);
    project.convene(&["replay", TRACE]).exits(0);
    project.profile("credentials", "command: exit 1");
    let replayed = project.convene(&["replay", TRACE]).exits(1);
    assert_has(&replayed.stderr, "agents/credentials.md has appeared");
}
