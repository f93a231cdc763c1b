//! What a completed task, an approval and a cancellation can be trusted to mean.

use super::{UNATTENDED, rewrites, team, writes};
use crate::support::team::{TRACE, assert_has};

const ONE_TASK: &str = "1. @ann: Write\n";

#[test]
fn a_report_beside_a_call_that_failed_is_sent_back() {
    let project = team();
    let script = "task/1:
  - [Edit: {file_path: gone.txt, old_string: a, new_string: b}, Report: {status: completed, summary: Done}]
  - Report: {status: blocked, summary: There is no such file.}";
    project.runbook(ONE_TASK, script, &[UNATTENDED, "--on-blocked=fail"]).exits(1);
    assert_has(&project.given_to("ann").concat(), "Your Edit call in this reply failed");
}

#[test]
fn a_task_that_changed_nothing_says_so() {
    let script = "task/1: [[Write: {file_path: ignored.ndjson, content: x}, Report: {status: completed, summary: Done}]]";
    assert_has(&team().runbook(ONE_TASK, script, &[UNATTENDED]).stdout, "Write (no changes)");
}

#[test]
fn a_check_that_is_planned_before_the_work_also_runs_after_it() {
    let project = team();
    project.write("ok", "");
    project.commit("Pass");
    let script = "
plan/ann: [Propose: {plan: Go., tasks: [{id: 1, title: Tidy, owner: ann}, {id: 2, title: Test, owner: tests}]}]
recap/plan: [Fine]
task/1: [[Bash: {command: rm ok}, Report: {status: completed, summary: Done}]]";
    project.write("script.yaml", script);
    let flags = ["--agent-profiles=ann,tests", "--task-text=Tidy", "--on-blocked=fail"];
    let arguments = [&["collaborate", super::SCRIPTED, UNATTENDED][..], &flags].concat();
    assert_has(&project.convene(&arguments).exits(1).stdout, "Task check-1 (tests) is blocked");
}

#[test]
fn what_a_failed_check_leaves_behind_does_not_make_its_retry_pass() {
    let project = team();
    project.profile("tests", "command: test -f marker || { touch marker; exit 1; }");
    project.runbook("1. @tests: Test\n", "{}", &[UNATTENDED]).exits(3);
    project.convene(&["task", TRACE, "1", "retry"]).exits(3);
}

#[test]
fn a_cancel_closes_the_gate_that_a_live_run_waits_at() {
    let project = team();
    project.write("runbook.md", ONE_TASK);
    project.write("script.yaml", format!("task/1: {}", writes("a", "a")));
    let flags = ["--approve=plan,workspace", "--dashboard", "--output", TRACE];
    let mut run =
        project.spawn(&[&["runbook", "runbook.md", super::SCRIPTED][..], &flags].concat());
    project.await_in_trace(r#""kind":"changes""#);
    project.convene(&["cancel", TRACE]).exits(0);
    run.wait().unwrap();
    project.convene(&["approve", TRACE]).exits(1);
    project.convene(&["resume", TRACE]).exits(1);
    assert!(project.commits().is_empty());
}

#[test]
fn a_workspace_is_asked_about_again_when_another_branch_is_checked_out() {
    let project = team();
    let script = format!("task/1: {}", writes("a", "a"));
    project.runbook(ONE_TASK, &script, &["--approve=plan,changes"]).exits(3);
    project.git(&["switch", "-qc", "other"]);
    assert_has(&project.convene(&["approve", TRACE]).exits(3).stdout, "last commit on other");
    project.convene(&["approve", TRACE]).exits(0);
}

#[test]
fn the_checkout_cannot_be_the_workspace() {
    let output = team().runbook(ONE_TASK, "{}", &[UNATTENDED, "--workspace=."]).exits(1);
    assert_has(&output.stderr, "the workspace would be your checkout");
}

#[test]
fn what_another_run_wrote_to_a_folder_during_a_pause_goes_back_to_the_owner() {
    let project = team();
    project.write("out/a", "old\n");
    let script =
        format!("task/1: {}\ntask/1/2: {}", rewrites("a", "first\n"), rewrites("a", "both\n"));
    project.runbook(ONE_TASK, &script, &["--approve=plan,workspace", "--workspace=out"]).exits(3);
    project.write("second.yaml", format!("task/1: {}", rewrites("a", "second\n")));
    let second = ["--model=script:second.yaml", "--workspace=out", UNATTENDED];
    project.convene(&[&["runbook", "runbook.md"][..], &second].concat()).exits(0);

    project.convene(&["approve", TRACE]).exits(3);
    assert_eq!(project.read("out/a"), "second\n");
    project.convene(&["approve", TRACE]).exits(0);
    assert_eq!(project.read("out/a"), "both\n");
}
