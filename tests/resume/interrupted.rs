//! Going on with a run that stopped.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use insta::assert_snapshot;
use serde_json::json;

use crate::{
    session::faults::{ASKS_THEN_SUCCEEDS, busy_run},
    support::{
        project::Project,
        review::{self, REVIEWERS, served},
        server::Reply,
        team::{TRACE, assert_has},
    },
};

fn count(lines: &str, kind: &str) -> usize {
    lines.matches(&format!(r#""event":{{"type":"{kind}""#)).count()
}

fn first_lines(whole: &str, lines: usize) -> String {
    whole.split_inclusive('\n').take(lines).collect()
}

pub(super) fn lines_through(whole: &str, text: &str) -> usize {
    whole.lines().position(|line| line.contains(text)).unwrap() + 1
}

#[test]
fn a_session_killed_at_any_event_reaches_the_same_verdict_and_repeats_no_call() {
    let (project, server) = served(review::talkative);
    project.profile("check", "command: echo checked");
    project.session("a,b,c,check", &["--require=all"]).exits(0);
    let (whole, expected) = (project.read(TRACE), project.summary());

    for lines in 1..whole.lines().count() {
        project.cut_trace(&whole, lines);
        let (kept, calls_before) = (first_lines(&whole, lines), server.requests().len());
        project.convene(&["resume", TRACE]).exits(0);

        let (resumed, summary) = (project.read(TRACE), project.summary());
        assert!(resumed.starts_with(&kept), "cut at {lines}");
        assert_eq!(
            server.requests().len() - calls_before,
            count(&whole, "assistant") - count(&kept, "assistant"),
            "cut at {lines}"
        );
        for kind in ["assistant", "user", "message", "round", "delivery", "conclusion"] {
            assert_eq!(count(&resumed, kind), count(&whole, kind), "{kind}, cut at {lines}");
        }
        assert_eq!(
            (&summary["turns"], &summary["summary"]),
            (&expected["turns"], &expected["summary"])
        );
    }
}

#[test]
fn reminders_and_the_chair_resume_from_any_event_too() {
    let project = Project::new();
    project.profile("lead", "model: rules");
    let script = "
a: [Answer: {message: Hm.}, Answer: {message: Yes., verdict: go}, Answer: {message: Still., verdict: go}]
b: [Answer: {message: No., verdict: no-go}]
c: [Hm., Hm.]
";
    project.scripted(REVIEWERS, script, &[]).exits(1);
    let (whole, expected) = (project.read(TRACE), project.summary());
    for lines in 1..whole.lines().count() {
        project.cut_trace(&whole, lines);
        project.convene(&["resume", TRACE]).exits(1);
        for kind in ["assistant", "message", "reminder", "protocol_violation"] {
            assert_eq!(
                count(&project.read(TRACE), kind),
                count(&whole, kind),
                "{kind}, cut at {lines}"
            );
        }
        assert_eq!(project.summary()["summary"], expected["summary"]);
    }
}

#[test]
fn a_command_that_was_cut_off_is_not_run_again() {
    let project = Project::new();
    project.profile("a", "tools: Bash, Write");
    let script = format!(
        "{ASKS_THEN_SUCCEEDS}\na: [Bash: {{command: echo ran >> log}}, Answer: {{message: x}}]"
    );
    project.scripted("a", &script, &[]).exits(0);
    let whole = project.read(TRACE);
    project.cut_trace(&whole, lines_through(&whole, "tool_start"));
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.read("log"), "ran\n");
    assert_has(&project.given_to("a")[1], "its result is unknown");
}

#[test]
fn spent_budget_stays_spent_until_a_flag_raises_it() {
    let (project, server) = served(|request| review::plain(request).usage(900, 100));
    project.session(REVIEWERS, &["--max-tokens=2000", "--concurrency=1"]).exits(1);
    assert_snapshot!(project.convene(&["status", TRACE]), @r"
    exit 0
    --- stdout
    budget (facilitate; no process is writing it)
      The run used 2000 tokens, which reaches --max-tokens 2000.
      round 2
      a owes facilitator an answer to ask#1
      b owes facilitator an answer to ask#2
      c owes facilitator an answer to ask#3

    2 model calls · 1,800 tokens in, 200 out · $0.0056
    next:  convene trace why trace.ndjson
           convene resume trace.ndjson --max-tokens 4000
    ");
    // The trace has the prompts, so the files no longer matter.
    std::fs::remove_dir_all(project.path("agents")).unwrap();

    project.convene(&["resume", TRACE, "--detailed-exit-codes"]).exits(4);
    assert_eq!(server.requests().len(), 2);
    project.convene(&["resume", TRACE, "--max-tokens=9000"]).exits(0);
    assert_eq!(
        (server.requests().len(), &project.summary()["totals"]["output_tokens"]),
        (8, &json!(800))
    );
    let overview = project.convene(&["trace", "overview", TRACE, "--format=json"]).json();
    assert_eq!(
        (&overview["outcome"], &overview["output_tokens"]),
        (&json!("success"), &json!(800))
    );
}

#[test]
fn a_lead_that_ran_out_of_turns_goes_on_with_more_and_the_whole_run_replays() {
    let (project, _server) = served(review::plain);
    project.profile("lead", "maxTurns: 1");
    project.session(REVIEWERS, &[]).exits(1);
    project.convene(&["resume", TRACE, "--max-turns=30"]).exits(0);
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_run_that_its_provider_cut_off_goes_on_once_the_provider_is_back() {
    let is_down = Arc::new(AtomicBool::new(true));
    let outage = is_down.clone();
    let (project, _server) = served(move |request| match request.agent() {
        "lead" if request.turn == 1 && outage.load(Ordering::SeqCst) => Reply::status(529),
        _ => review::plain(request),
    });
    project.session(REVIEWERS, &[]).exits(1);
    assert_eq!(project.summary()["outcome"], "error");
    is_down.store(false, Ordering::SeqCst);
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.summary()["turns"], 8);
}

#[test]
fn a_concluded_run_is_reported_and_left_alone() {
    let (project, server) = served(review::plain);
    project.write("b.txt", "a bug\n");
    project.session(REVIEWERS, &[]).exits(1);
    let whole = project.read(TRACE);
    assert_has(&project.convene(&["resume", TRACE]).exits(1).stdout, "It is broken.");
    assert_eq!((project.read(TRACE), server.requests().len()), (whole, 8));
}

#[test]
fn a_live_run_has_one_writer_and_a_killed_one_can_be_taken_up() {
    let project = Project::new();
    let mut run = busy_run(&project, ASKS_THEN_SUCCEEDS);
    assert_has(&project.convene(&["resume", TRACE]).exits(1).stderr, "a live run is writing");
    assert_snapshot!(project.convene(&["status", TRACE]), @r"
    exit 0
    --- stdout
    running (facilitate; a process is writing it)
      round 2
      slow owes facilitator an answer to ask#1

    1 model call · 0 tokens in, 0 out · $0.0000
    next:  convene trace timeline --follow trace.ndjson
           convene cancel trace.ndjson
    ");
    run.kill().unwrap();
    run.wait().unwrap();

    assert_snapshot!(project.convene(&["status", TRACE]), @r"
    exit 0
    --- stdout
    incomplete (facilitate; its process is gone and left no summary)
      round 2
      slow owes facilitator an answer to ask#1

    1 model call · 0 tokens in, 0 out · $0.0000
    next:  convene resume trace.ndjson
    ");
    project.write("go", "");
    project.commit("Move on");
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.events(TRACE, "tree")[0]["expires_votes"], true);
}
