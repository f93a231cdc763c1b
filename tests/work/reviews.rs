//! A task that reviews others, and a loop's findings.

use super::*;
use crate::support::team::assert_has;

/// ann's first three attempts each leave the line `wrong`, and bob finds it each time.
fn stubborn(more: &[&str]) -> (Project, Output) {
    let project = team();
    let work = ["echo wrong >> list.txt", "touch a", "touch b", "sed -i s/wrong/two/ list.txt"];
    // A pass with a blocker is a fail.
    let review = finds("pass", "list.txt", "wrong");
    let script = format!(
        "ann: [{}]\nbob: [{review}, {review}, {review}, {PASS}]",
        work.map(runs).join(", ")
    );
    let output = project.runbook(REVIEWED, &script, &[&[UNATTENDED], more].concat());
    (project, output)
}

fn finding_id(project: &Project) -> String {
    project.summary()["findings"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_blocker_sends_work_back_and_the_person_sees_the_review_before_approving() {
    let project = team();
    let mends = "Bash: {command: sed -i s/wrong/two/ list.txt}, \
                 Report: {status: completed, summary: Counted, known_issues: [It stops at two]}";
    let meddles = "[Write: {file_path: mine, content: x}, Bash: {command: touch cache; git diff}]";
    let script = format!(
        "ann: [{}, {mends}]\nbob: [{meddles}, {}, {PASS}]",
        runs("echo wrong >> list.txt"),
        finds("fail", "list.txt", "wrong")
    );
    let output = project.runbook(REVIEWED, &script, &["--approve=plan,workspace"]).exits(3);
    assert_has(&output.stdout, "Review by bob: pass");
    assert_eq!(project.fields("gate", &["kind"]), "plan, workspace, changes");
    assert_eq!(project.fields("denial", &["tool"]), "Write");
    assert_has(&project.prompt_of("review/2/1"), "| +wrong");
    assert_has(&project.prompt_of("task/1/2"), "It is wrong\n  |   Evidence: list.txt:2: wrong");

    insta::assert_snapshot!(project.convene(&["approve", TRACE]).masked(), @"
    exit 0
    success: 2 of 2 tasks completed.
        completed  1  ann  Count (attempt 2)
        completed  2  bob  Review the count (reviews 1)

      Task 1 (ann) reports:
          Counted
          Known issue: It stops at two
      Task 2 (bob) reports:
          Task 1 passed: Good.

      Approved files:
        list.txt

      They are on the branch convene/[RUN]
        to merge:   git merge convene/[RUN]
        to tidy up: convene clean

    1 fixed finding
      list.txt:2  high · bob · 1768311be725
        It is wrong
        fixed: Its code has changed, and it was not filed again.

    7 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    ");
    assert_eq!(project.changed(), "list.txt");
    project.assert_replays(0);
}

#[test]
fn work_that_keeps_failing_goes_to_the_person_who_can_have_it_tried_again() {
    let (project, output) = stubborn(&[]);
    let printed = output.exits(3).stdout;
    assert_has(&printed, "Review by bob: fail");
    assert_has(&printed, "next:  convene task trace.ndjson 1 retry");
    assert_eq!(project.fields("review", &["result"]), "fail, fail, fail");
    assert!(project.commits().is_empty());
    let refusal = project.convene(&["task", TRACE, "2", "complete"]).exits(1).stderr;
    assert_has(&refusal, "task 1 has failed the review of task 2");

    project.convene(&["task", TRACE, "1", "retry"]).exits(0);
    assert_eq!(project.on_branch("list.txt"), "one\ntwo");
}

#[test]
fn no_policy_succeeds_over_a_blocker() {
    for policy in ["--on-blocked=skip", "--on-blocked=fail"] {
        let (project, output) = stubborn(&[policy, "--max-revisions=0"]);
        assert_has(&output.exits(1).stdout, "list.txt:2");
        assert_eq!(project.fields("review", &["result"]), "fail");
        assert!(project.commits().is_empty());
    }
}

#[test]
fn a_waived_finding_blocks_no_more() {
    let (project, _) = stubborn(&["--max-revisions=0"]);
    project.convene(&["waive", TRACE, &finding_id(&project), "--reason=It is meant"]).exits(0);
    assert_has(&project.convene(&["task", TRACE, "1", "retry"]).exits(0).stdout, "It is meant");
    assert_eq!(project.on_branch("list.txt"), "one\nwrong");
}

#[test]
fn a_review_that_is_never_filed_or_forgets_its_blocker_is_a_fail() {
    let work = format!("{}, {}", runs("echo wrong >> list.txt"), runs("touch other"));
    let forgets = format!("{}, {PASS}, {PASS}", finds("fail", "list.txt", "wrong"));
    for (reviews, results) in [("'Review done: FAIL', Done.", "fail"), (&forgets, "fail, fail")] {
        let project = team();
        let script = format!("ann: [{work}]\nbob: [{reviews}]");
        project.runbook(REVIEWED, &script, &[UNATTENDED, "--max-revisions=1"]).exits(3);
        assert_eq!(project.fields("review", &["result"]), results);
    }
}

#[test]
fn a_run_that_stops_during_a_review_goes_on_with_it() {
    let project = team();
    let script = format!("ann: [{}]\nbob: [Glob: {{pattern: a}}", runs("touch a"));
    project.runbook(REVIEWED, &format!("{script}]"), &[UNATTENDED]).exits(1);
    project.write("script.yaml", format!("{script}, {PASS}]"));
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!((project.changed(), project.summary()["turns"].as_u64()), ("a".into(), Some(4)));
}

#[test]
fn a_loop_cannot_succeed_over_a_blocker_by_moving_on_to_another_task() {
    let project = team();
    let other = ASSIGN.replace("title: Work", "title: Other");
    let work = ["echo wrong >> list.txt", "touch a", "sed -i s/wrong/two/ list.txt"].map(runs);
    let manager = [ASSIGN, &other, STOP, ASSIGN, STOP];
    let reviews = [&finds("fail", "list.txt", "wrong"), PASS, PASS];
    let output = project.cycles([&manager, &work.each_ref().map(String::as_str), &reviews], &[]);
    assert_has(&output.exits(0).stdout, "(blocked, since the last review is a fail): Work");
    assert_has(&project.given_to("manager").concat(), "refused while a blocker stands");
    for conversation in ["manager/3", "reviewer/3"] {
        assert_has(&project.prompt_of(conversation), "Evidence: list.txt:2: wrong");
    }
    assert_eq!(project.on_branch("list.txt"), "one\ntwo");
}
