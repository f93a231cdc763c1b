//! Blocked tasks, and a person's hand on one.

use super::*;
use crate::support::team::assert_has;

const BRANCHES: &str = "\
1. @ann: Get the key
2. @bob: Use the key
   after: 1
3. @bob: Ship
   after: 2
4. @bob: Tidy
";

fn block(policy: &str) -> (Project, Output) {
    let project = team();
    let script = [
        "task/1: [[Write: {file_path: half, content: x}, Report: {status: blocked, summary: No key}]]".to_owned(),
        format!("task/1/2: {}", writes("key", "k")),
        format!("task/2: {}\ntask/3: {}\ntask/4: {}", writes("b", "b"), writes("c", "c"), writes("d", "d")),
    ];
    let output = project.runbook(
        BRANCHES,
        &script.join("\n"),
        &[UNATTENDED, "--jobs=1", "--on-blocked", policy],
    );
    (project, output)
}

#[test]
fn under_stop_dependants_wait_for_a_person_while_the_rest_goes_on() {
    let (project, output) = block("stop");
    insta::assert_snapshot!(output.masked(), @"
    exit 3
    paused: Task 1 (ann) is blocked:
          No key
      2 other tasks wait for that.

    2 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene task trace.ndjson 1 retry
           convene task trace.ndjson 1 skip
           convene cancel trace.ndjson
    ");
    project.convene(&["resume", TRACE]).exits(3);
    assert_eq!(project.fields("agent_start", &["task"]), "1, 4");
    assert_eq!(project.commits(), ["Tidy"]);

    project.convene(&["task", TRACE, "task-1", "retry"]).exits(0);
    assert_eq!(project.commits(), ["Tidy", "Get the key", "Use the key", "Ship"]);
    assert_eq!(project.on_branch("half"), "x");
    project.assert_replays(0);
}

#[test]
fn under_skip_the_whole_branch_is_skipped_and_the_run_fails() {
    let (project, output) = block("skip");
    insta::assert_snapshot!(output.masked(), @"
    exit 1
    failure: 1 of 4 tasks completed.
        blocked    1  ann  Get the key
        skipped    2  bob  Use the key (it needs task 1)
        skipped    3  bob  Ship (it needs task 1)
        completed  4  bob  Tidy

      Task 1 (ann) is blocked:
          No key

      Task 4 (bob) reports:
          Wrote d

      Approved files:
        d

      They are on the branch convene/[RUN]
        to merge:   git merge convene/[RUN]
        to tidy up: convene clean

    2 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene trace why trace.ndjson
    ");
    assert_eq!(project.fields("agent_start", &["task"]), "1, 4");
}

#[test]
fn under_fail_nothing_more_starts() {
    let (project, output) = block("fail");
    assert_has(&output.exits(1).stdout, "0 of 4 tasks completed.");
    assert_eq!(project.fields("agent_start", &["task"]), "1");
    assert_eq!(project.fields("phase", &["phase"]), "review, approved, executing, failed");
    assert_has(
        &project.convene(&["task", TRACE, "1", "retry"]).exits(1).stderr,
        "has ended in the phase `failed`",
    );
}

#[test]
fn under_fail_the_tasks_under_way_are_given_up() {
    let project = team();
    let script =
        format!("task/1: [Report: {{status: blocked, summary: No}}]\ntask/4: {}", writes("d", "d"));
    let output = project.runbook(BRANCHES, &script, &[UNATTENDED, "--on-blocked=fail"]).exits(1);
    assert_has(&output.stdout, "skipped    4  bob  Tidy (the run failed first)");
    assert!(project.commits().is_empty());
}

#[test]
fn a_forced_completion_is_shown_as_forced_and_puts_nothing_in() {
    let (project, _) = block("stop");
    let output = project.convene(&["task", TRACE, "1", "complete"]).exits(0);
    assert_has(&output.stdout, "Get the key (forced)");
    assert_has(&output.stdout, "note: Task 1 was forced to completed by a person");
    assert_eq!(project.git(&["ls-tree", &project.branch(), "half"]), "");
    project.assert_replays(0);
}

#[test]
fn a_skipped_task_takes_its_dependants_along_and_is_no_success() {
    let (project, _) = block("stop");
    assert_has(
        &project.convene(&["task", TRACE, "1", "skip"]).exits(1).stdout,
        "1 of 4 tasks completed.",
    );
    assert_eq!(project.fields("agent_start", &["task"]), "1, 4");
}

#[test]
fn a_task_can_be_given_to_another_member_and_slips_change_nothing() {
    let (project, _) = block("stop");
    let before = project.read(TRACE);
    let slips =
        [&["9", "skip"][..], &["4", "retry"], &["1", "reassign", "bobb"], &["1", "skip", "bob"]];
    let errors =
        slips.map(|slip| project.convene(&[&["task", TRACE], slip].concat()).exits(1).stderr);
    insta::assert_snapshot!(errors.concat(), @"
    error: the plan has no task `9`
    hint: its tasks are 1, 2, 3, 4
    error: task 4 is completed already
    error: `bobb` is not on the team
    hint: did you mean `bob`?
    hint: the team is ann, bob
    error: only `reassign` takes a name
    ");
    assert_eq!(project.read(TRACE), before);

    project.convene(&["task", TRACE, "1", "reassign", "bob"]).exits(0);
    assert_has(&project.fields("agent_start", &["conversation", "agent"]), "task/1/2 bob");
}

#[test]
fn a_check_that_fails_blocks_its_task() {
    let project = team();
    let output =
        project.runbook("1. @tests: Test\n", "{}", &[UNATTENDED, "--on-blocked=fail"]).exits(1);
    assert_has(&output.stdout, "The check failed with exit code 1.");
    assert_has(&output.stdout, "cat: ok: No such file");
}

#[test]
fn running_out_of_turns_blocks_a_task_but_an_outage_does_not() {
    let project = team();
    let (runbook, looking) = ("1. @ann: Look\n", "task/1: [Glob: {pattern: '*'}]");
    let flags = [UNATTENDED, "--on-blocked=fail", "--detailed-exit-codes"];
    project.runbook(runbook, looking, &[&flags[..], &["--max-turns=1"]].concat()).exits(4);
    assert_has(&project.fields("task", &["state", "reason"]), "blocked ann ran out of turns");

    project.runbook(runbook, looking, &flags).exits(5);
    project.write(
        "script.yaml",
        looking.replace(']', ", Report: {status: completed, summary: Seen}]"),
    );
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.fields("task", &["state"]), "running, completed");
}
