//! Signals, timers and traces that cannot be kept.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

/// A run that is busy with a check until the file `go` appears.
pub fn busy_run(project: &Project, script: &str) -> Child {
    project.profile("slow", "command: until test -e go; do sleep 0.02; done");
    project.write("script.yaml", script);
    let args = project.session_args("slow", &["--model=script:script.yaml", "--timeout=60s"]);
    let child = project.spawn(&args.iter().map(String::as_str).collect::<Vec<_>>());
    project.await_in_trace("check_start");
    child
}

pub const ASKS_THEN_SUCCEEDS: &str =
    "facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: Go.}]";

#[test]
fn a_signal_ends_the_run_as_cancelled_with_a_summary() {
    for signal in [Signal::INT, Signal::TERM] {
        let project = Project::new();
        let mut run = busy_run(&project, ASKS_THEN_SUCCEEDS);
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(1));
        assert_eq!(project.summary()["outcome"], "cancelled");
    }
}

#[test]
fn the_timeout_cuts_a_running_command() {
    let project = Project::new();
    let script = "facilitator: [Ask: {question: Ready?}]\na: [Bash: {command: sleep 600}]";
    project.scripted("a", script, &["--timeout=500ms", "--detailed-exit-codes"]).exits(4);
    assert_eq!(project.summary()["summary"], "The run ran out of time (--timeout 500ms).");
    assert_eq!(
        project.events(TRACE, "system").iter().filter(|note| note["subtype"] == "init").count(),
        project.events(TRACE, "result").len()
    );
}

#[test]
fn a_live_runs_trace_is_not_replaced() {
    let project = Project::new();
    let mut run = busy_run(&project, ASKS_THEN_SUCCEEDS);
    let second = project.session("slow", &["--model=script:script.yaml"]).exits(1);
    assert_has(&second.stderr, "a live run is writing");
    project.write("go", "");
    assert!(run.wait().unwrap().success());
    assert_eq!(project.summary()["outcome"], "success");
}

#[test]
fn a_trace_that_is_changed_under_its_writer_fails_the_run() {
    for tampering in [
        "echo '{}' >> trace.ndjson",
        "rm trace.ndjson",
        "cp -p trace.ndjson was && printf X | dd of=trace.ndjson bs=1 seek=20 conv=notrunc && touch -r was trace.ndjson",
    ] {
        let project = Project::new();
        project.profile("vandal", &format!("command: |\n  {tampering}"));
        let output = project.scripted("vandal", ASKS_THEN_SUCCEEDS, &[]).exits(1);
        assert_has(&output.stdout, "was changed or removed while the run was writing it");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_trace_that_cannot_be_written_fails_the_run_with_the_cause() {
    let output =
        Project::new().scripted("a", ASKS_THEN_SUCCEEDS, &["--output", "/dev/full"]).exits(1);
    assert_has(&output.stderr, "No space left on device");
}

#[test]
fn standard_input_is_left_for_whoever_comes_next() {
    let project = Project::new();
    project.write("input", "for the next step\n");
    let script = "facilitator: [Ask: {question: Hm?}, Conclude: {success: true, summary: x}]\na: [Bash: {command: cat}, Answer: {message: x}]";
    project.write("script.yaml", script);
    let mut input = std::fs::File::open(project.path("input")).unwrap();
    let args = project.session_args("a", &["--model=script:script.yaml"]);
    project.finish(project.command(&[]).args(args).stdin(input.try_clone().unwrap())).exits(0);
    assert_eq!(std::io::read_to_string(&mut input).unwrap(), "for the next step\n");
}
