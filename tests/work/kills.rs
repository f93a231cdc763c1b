//! A run that is killed anywhere resumes to the same files, and repeats no finished call.

use std::{process::Stdio, time::Duration};

use serde_json::json;

use super::*;
use crate::support::server::{Reply, Server};

/// Planning with a question, and two tasks that conflict.
fn script() -> String {
    // A kill can fall between a Write's start and its effect. The report is then sent back.
    let insists = |replies: String| {
        let reply = &replies[1..replies.len() - 1];
        format!("{reply}, {reply}")
    };
    format!(
        "
plan/ann:
  - Ask: {{question: Two tasks?}}
  - Propose: {{plan: Both., tasks: [{{id: 1, title: Left}}, {{id: 2, title: Right}}]}}
plan/bob: [Yes., Vote: {{version: 1, agree: true}}]
recap/plan: [Both at once.]
task/1: [{}]
task/2: [{}]
task/2/2: [Hm., {}]
",
        insists(writes("new", "left\n")),
        insists(writes("new", "right\n")),
        insists(rewrites("new", "left\nright\n")),
    )
}

/// What must come out the same, however often the run was killed.
fn outcome(project: &Project) -> Vec<String> {
    let worktree = format!(".convene/worktrees/{}", &project.branch()["convene/".len()..]);
    let counts =
        ["plan", "plan_vote", "recap", "message", "report", "changes", "gate", "decision", "task"];
    let mut outcome =
        counts.map(|kind| format!("{} {kind}", project.events(TRACE, kind).len())).to_vec();
    let sent_back = project.read(TRACE).matches("Your Write call in this reply failed").count();
    outcome.push(format!("{} calls", project.events(TRACE, "assistant").len() - sent_back));
    outcome.extend(project.commits());
    outcome
        .extend([project.on_branch("new"), project.git(&["-C", &worktree, "status", "--short"])]);
    outcome
}

/// The project after a whole run, its trace, and the number of lines before execution.
fn whole_run() -> (Project, String, usize) {
    let project = team();
    project.collaborate(&script(), &[UNATTENDED]).exits(0);
    assert_eq!(project.on_branch("new"), "left\nright");
    let trace = project.read(TRACE);
    let before_execution =
        trace.lines().position(|line| line.contains(r#""type":"workspace""#)).unwrap();
    (project, trace, before_execution)
}

/// Up to there a run has touched nothing but its trace, so cutting that is as good as a kill.
#[test]
fn a_trace_cut_at_each_event_before_execution_resumes_to_the_same_plan() {
    let project = team();
    project.collaborate(&script(), &["--approve=plan"]).exits(3);
    let seen = || {
        ["plan", "message", "delivery", "recap", "gate"]
            .map(|kind| project.events(TRACE, kind).len())
    };
    let said =
        || (project.given_to("ann"), project.given_to("bob"), project.fields("gate", &["hash"]));
    let (trace, expected) = (project.read(TRACE), (seen(), said()));
    for lines in 1..trace.lines().count() {
        project.cut_trace(&trace, lines);
        project.convene(&["resume", TRACE]).exits(3);
        assert_eq!((seen(), said()), expected, "cut after {lines} lines");
    }
}

/// A limit on the size of files kills the process as it writes an event, after the step in git or
/// on disk that the event was to record.
#[cfg(target_os = "linux")]
#[test]
fn a_kill_at_each_event_of_execution_resumes_to_the_same_files() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let (whole, trace, before_execution) = whole_run();
    let expected = outcome(&whole);
    let kill_at = |line: usize| {
        let bytes = trace.split_inclusive('\n').take(line).map(str::len).sum::<usize>() as u64 + 40;
        let project = team();
        project.write("script.yaml", script());
        let mut shell = project.program("sh");
        shell.args(["-c", r#"ulimit -c 0; read _; exec "$0" "$@""#, env!("CARGO_BIN_EXE_convene")]);
        shell.args(collaborate_args(&[SCRIPTED, UNATTENDED])).stdin(Stdio::piped());
        let mut child = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        prlimit(Some(Pid::from_child(&child)), Resource::Fsize, limit).unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "not killed at line {line}");
        project.convene(&["resume", TRACE]).exits(0);
        assert_eq!(outcome(&project), expected, "killed at line {line}");
    };
    let lines: Vec<_> = (before_execution..trace.lines().count()).collect();
    std::thread::scope(|scope| {
        for share in lines.chunks(lines.len().div_ceil(2)) {
            scope.spawn(|| share.iter().copied().for_each(kill_at));
        }
    });
}

#[test]
fn a_run_killed_during_a_call_in_each_phase_repeats_only_that_call() {
    let mut project = team();
    let server = Server::start(|request| {
        let reply = match (request.offers("Propose"), request.offers("Report"), request.turn) {
            (true, ..) if request.system.contains("I am ann") => Reply::call(
                "Propose",
                json!({"plan": "Go", "tasks": [{"id": "1", "title": "Write"}]}),
            ),
            (true, ..) => Reply::call("Vote", json!({"version": 1, "agree": true})),
            (_, true, 0) => Reply::call("Write", json!({"file_path": "new", "content": "kept"})),
            (_, true, _) => Reply::call(
                "Report",
                json!({"status": "completed", "summary": "Done", "files_changed": ["new"]}),
            ),
            _ => Reply::text("A recap"),
        };
        reply.delay(Duration::from_secs(if [1, 3, 6].contains(&request.number) { 60 } else { 0 }))
    });
    server.serve(&mut project);
    let mut args = collaborate_args(&[UNATTENDED]);
    for (requests, phase) in [(2, "planning"), (4, "review"), (7, "executing")] {
        let mut child =
            project.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while server.requests().len() < requests {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(
            project.convene(&["status", TRACE, "--format=json"]).json()["standing"][0],
            format!("phase: {phase}")
        );
        args = vec!["resume", TRACE];
    }
    project.convene(&args).exits(0);
    assert_eq!(project.on_branch("new"), "kept");
    assert_eq!(server.requests().len(), 5 + 3);
}

#[test]
fn a_task_whose_copy_is_gone_starts_again() {
    let project = team();
    let write = "task/1: [Write: {file_path: new, content: lost}]";
    project.runbook("1. @ann: Write\n", write, &[UNATTENDED]).exits(1);
    std::fs::remove_dir_all(project.path(".convene")).unwrap();
    project.write("script.yaml", format!("task/1/2: {}", writes("new", "again")));
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.on_branch("new"), "again");
    project.convene(&["replay", TRACE]).exits(0);
}
