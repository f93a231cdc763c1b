//! What a trace holds redacted is never run.

use serde_json::json;

use super::{interrupted::lines_through, made_up_token};
use crate::support::{
    project::Project,
    review::{self, served},
    server::Reply,
    team::{TRACE, assert_has},
};

#[test]
fn a_reply_that_redaction_changed_is_never_run_again() {
    let (project, server) = served(|request| match request.agent() {
        "a" if request.text.contains("digest") => review::answer("From the digest.", "go"),
        "a" if request.turn == 0 => {
            Reply::call("Bash", json!({ "command": format!("echo {} | wc -c", made_up_token()) }))
                .thinking("Hm.")
        }
        _ => review::plain(request),
    });
    project.session("a", &[]).exits(0);
    let whole = project.read(TRACE);
    assert!(!whole.contains(&made_up_token()));
    assert_has(&project.given_to("a")[1], "41");

    assert_has(
        &project.convene(&["replay", TRACE]).exits(1).stdout,
        "a secret was taken out of a's next reply",
    );
    let calls_before = server.requests().len();
    project.session("a", &["--reuse", TRACE, "--output", "again.ndjson"]).exits(0);
    assert_eq!(server.requests()[calls_before].agent(), "a");

    project.cut_trace(&whole, lines_through(&whole, r#""redacted":true"#));
    project.convene(&["resume", TRACE]).exits(0);
    assert_has(&project.given_to("a")[1], "Not run");
    assert_eq!(project.events(TRACE, "digest")[0]["reason"], "redacted");
    assert_eq!(project.summary()["votes"][0]["message"], "From the digest.");
}

#[test]
fn a_reply_that_only_quotes_a_credential_is_replayed_and_reused() {
    let (project, server) = served(|request| {
        let remark = format!("{} is a sample.", made_up_token());
        match (request.agent(), request.turn) {
            ("lead", _) => review::lead(request),
            _ if request.text.contains("digest") => review::answer("From the digest.", "go"),
            (_, 0) => Reply::call("Read", json!({ "file_path": "a.txt" })).thinking(&remark),
            _ => review::answer(&remark, "go"),
        }
    });
    project.session("a", &[]).exits(0);
    let calls = server.requests().len();
    project.convene(&["replay", TRACE]).exits(0);
    project.session("a", &["--reuse", TRACE, "--output", "same.ndjson"]).exits(0);
    assert_eq!(server.requests().len(), calls);

    // The server refuses reasoning that was changed, so a new request must not hold it.
    project.write("a.txt", "all is still well\n");
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "+1\tall is still well");
    project.session("a", &["--reuse", TRACE, "--output", "changed.ndjson"]).exits(0);
    assert_eq!(project.events("changed.ndjson", "digest")[0]["reason"], "redacted");
    project.convene(&["replay", "changed.ndjson"]).exits(0);
}

/// A common word is a secret here, as in many a CI job.
fn with_plain_password() -> Project {
    let mut project = Project::new();
    project.set_env("POSTGRES_PASSWORD", "postgres");
    project
}

#[test]
fn a_redacted_verify_command_must_be_given_again() {
    const VERIFY: &str = "--verify=! grep -qF postgres conf";
    let project = with_plain_password();
    project.write(
        "script.yaml",
        "manager: [Decide: {action: assign, reason: x, task: {title: t, acceptance: [a]}},
           Decide: {action: stop, success: false, reason: No.}]
worker: [[Bash: {command: printf 'post%s' gres > conf},
          Report: {status: completed, summary: Done., files_changed: [conf]}]]
reviewer: [Review: {result: pass, summary: Good.}]",
    );
    let start = ["loop", "--task-text=x", "--model=script:script.yaml", "--output", TRACE, VERIFY];
    project.convene(&start).exits(1);
    project.cut_trace(&project.read(TRACE), 1);
    let before = project.read(TRACE);

    for command in ["resume", "replay"] {
        let refused = project.convene(&[command, TRACE, "--trust"]).exits(1);
        assert_has(&refused.stderr, "give the whole command again with --verify");
    }
    let other = project.convene(&["replay", TRACE, "--verify=true", "--trust"]).exits(1);
    assert_has(&other.stderr, "not the command that the trace records");
    assert_eq!(project.read(TRACE), before);

    project.convene(&["resume", TRACE, VERIFY]).exits(1);
    assert_eq!(project.events(TRACE, "verification").last().unwrap()["check"]["exit_code"], 1);
}

#[test]
fn a_check_gets_its_command_from_the_local_profile() {
    let mut project = with_plain_password();
    project.write("conf", "db=postgres\n");
    project.write("agents/postgres.md", "---\ncommand: '! grep -qF postgres conf'\n---\n");
    let start = [
        "facilitate",
        "--task-text=x",
        "--agent-profiles=postgres",
        "--facilitator-profile=chair",
        "--output",
        TRACE,
    ];
    project.convene(&start).exits(1);
    let whole = project.read(TRACE);
    project.set_env("POSTGRES_PASSWORD", "another-one");
    for command in [&["resume", TRACE][..], &["resume", TRACE, "--trust"]] {
        project.cut_trace(&whole, 1);
        project.convene(command).exits(1);
        assert_eq!(project.summary()["votes"][0]["verdict"], "no-go");
    }

    project.cut_trace(&whole, 1);
    project.write("agents/postgres.md", "---\ncommand: 'true'\n---\n");
    let refused = project.convene(&["resume", TRACE, "--trust"]).exits(1);
    assert_has(&refused.stderr, "put the profile postgres back as it was");
}

#[test]
fn a_redacted_denial_still_denies() {
    let project = with_plain_password();
    project.write("postgres.conf", "x\n");
    project.profile("a", "disallowedTools: ['Bash(cat:*)', 'Read(postgres.conf)']");
    let script = "facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: Yes.}]
a: [Read: {file_path: postgres.conf}, Answer: {message: Fine., verdict: go}]";
    project.scripted("a", script, &[]).exits(0);
    project.cut_trace(&project.read(TRACE), 1);
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.events(TRACE, "denial").len(), 1);
}

#[test]
fn a_redacted_glob_is_never_used() {
    let project = with_plain_password();
    project.profile("lead", "model: rules");
    project.profile("a", "command: 'true'");
    project.session("a", &["--exclude=*.py,!postgres/a.py"]).exits(0);
    project.cut_trace(&project.read(TRACE), 1);
    let output = project.convene(&["resume", TRACE]).exits(1);
    assert!(output.stderr.contains("a secret was taken out of a setting"), "{output}");
}
