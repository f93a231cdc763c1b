//! From an approved plan to files.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::{
    server::{Reply, Server},
    team::assert_has,
};

const DIAMOND: &str = "\
1. @ann: Lay the base
2. @ann: Add left
   after: 1
3. @bob: Add right
   after: 1
4. @tests: Check it
   after: 2, 3
";

fn diamond_script() -> String {
    let replies = [
        ("task/1", writes("ok", "All good\n")),
        ("task/2", rewrites("list.txt", "one\nleft\n")),
        ("task/3", rewrites("list.txt", "one\nright\n")),
        ("task/3/2", rewrites("list.txt", "one\nleft\nright\n")),
    ];
    replies.map(|(conversation, replies)| format!("{conversation}: {replies}\n")).concat()
}

#[test]
fn a_diamond_with_a_conflict_ends_in_approved_files_on_the_branch() {
    let project = team();
    project.write("README.md", "My own edit\n");
    let output = project.runbook(DIAMOND, &diamond_script(), &[UNATTENDED]);
    insta::assert_snapshot!(output.masked(), @"
    exit 0
    success: 4 of 4 tasks completed.
        completed  1  ann    Lay the base
        completed  2  ann    Add left
        completed  3  bob    Add right (attempt 2)
        completed  4  tests  Check it

      Task 1 (ann) reports:
          Wrote ok
      Task 2 (ann) reports:
          Wrote list.txt
      Task 3 (bob) reports:
          Wrote list.txt

      Approved files:
        list.txt
        ok

      They are on the branch convene/[RUN]
        to merge:   git merge convene/[RUN]
        to tidy up: convene clean

    4 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    ");
    assert_eq!(project.commits(), ["Lay the base", "Add left", "Add right"]);
    assert_eq!(project.on_branch("list.txt"), "one\nleft\nright");
    assert_eq!(project.git(&["status", "--short", "--branch"]), "## main\n M README.md");
    assert_eq!(project.fields("decision", &["by"]), "flag, flag, flag, flag, flag");
    assert_eq!(project.fields("phase", &["phase"]), "review, approved, executing, done");
    insta::assert_snapshot!(project.prompt_of("task/3/2"), @"
    # Tasks that are not yours

    - 1: Lay the base (@ann)
    - 2: Add left (@ann, after 1)
    - 4: Check it (@tests, after 2, 3)

    # Reports of the tasks that yours depends on

    [report] task 1, ann: Wrote ok
      | Files changed: ok

    # Your task

    3: Add right

    # This task has been tried before

    [report] bob, completed: Wrote list.txt

    [system] It came back because it conflicts with approved work in list.txt

    [system] Your copy has the approved work, and the changes of that attempt except in: list.txt. Those files are as the approved work has them: keep that, and make your change anew. The diff of that attempt:

    diff --git a/list.txt b/list.txt
    --- a/list.txt
    +++ b/list.txt
    @@ -1 +1,2 @@
     one
    +right
    ");

    project.assert_replays(0);
    project.git(&["merge", "-q", &project.branch()]);
    assert_has(&project.convene(&["replay", TRACE]).exits(1).stdout, "differs");
}

#[test]
fn each_gate_waits_in_turn_and_only_approval_puts_changes_in() {
    let project = team();
    let script = format!(
        "task/1: {}\ntask/1/2: {}",
        writes("a.txt", "draft\n"),
        rewrites("a.txt", "final\n")
    );
    project.runbook("1. @ann: Write a\n", &script, &[]).exits(3);
    insta::assert_snapshot!(project.convene(&["approve", TRACE]).masked(), @r#"
    exit 3
    To decide: the workspace ([HASH])
      Worktree: .convene/worktrees/[RUN]
      Branch:   convene/[RUN]
      Tasks start from the last commit on main, without uncommitted changes. Your checkout is not touched.

    paused: Waiting for a decision on the workspace.

    0 model calls · [TIME]
    trace: trace.ndjson
    next:  convene approve trace.ndjson
           convene revise trace.ndjson "feedback"
           convene cancel trace.ndjson
    "#);
    assert_eq!(project.git(&["branch", "--list", "convene/*"]), "");

    insta::assert_snapshot!(project.convene(&["approve", TRACE]).masked(), @r#"
    exit 3
    To decide: the changes of task 1 ([HASH])
      Write a

      ann reports:
          Wrote a.txt

      create a.txt

      diff --git a/a.txt b/a.txt
      new file mode 100644
      --- /dev/null
      +++ b/a.txt
      @@ -0,0 +1 @@
      +draft

    paused: Waiting for a decision on the changes of task 1.

    1 model call · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene approve trace.ndjson
           convene revise trace.ndjson "feedback"
           convene cancel trace.ndjson
    "#);
    assert!(project.commits().is_empty());
    assert_eq!(project.git(&["show", &format!("refs/{}/1-1:a.txt", project.branch())]), "draft");
    insta::assert_snapshot!(project.convene(&["status", TRACE]).masked().split("\n\n").next().unwrap(), @"
    exit 0
    paused (runbook; no process is writing it)
      Waiting for a decision on the changes of task 1.
      phase: executing
      plan: version 1
      workspace: the branch convene/[RUN], in .convene/worktrees/[RUN]
        proposed   1  ann  Write a
    ");

    project.convene(&["resume", TRACE]).exits(3);
    project.convene(&["revise", TRACE, "Not a draft"]).exits(3);
    assert_has(&project.prompt_of("task/1/2"), "It came back because a person asks: Not a draft");
    assert_has(&project.given_to("ann").concat(), "\tdraft");
    project.convene(&["approve", TRACE]).exits(0);
    assert_eq!(project.on_branch("a.txt"), "final");
    assert_eq!(project.fields("gate", &["kind"]), "plan, workspace, changes, changes");
    project.assert_replays(0);
}

#[test]
fn approved_work_survives_a_cancel_and_no_paid_work_is_cut_off_by_a_pause() {
    let project = team();
    let script = format!("task/1: {}\ntask/2: {}", writes("a", "a"), writes("b", "b"));
    project
        .runbook("1. @ann: Write a\n2. @bob: Write b\n", &script, &["--approve=plan,workspace"])
        .exits(3);
    assert_eq!(project.events(TRACE, "changes").len(), 2);
    project.convene(&["approve", TRACE]).exits(3);
    project.convene(&["cancel", TRACE]).exits(0);
    assert_eq!(project.commits(), ["Write a"]);
    assert_has(project.summary()["summary"].as_str().unwrap(), "git merge convene/");
}

#[test]
fn a_task_ends_by_a_true_report_or_an_exact_line_and_never_by_prose() {
    let project = team();
    let claim = "Report: {status: completed, summary: Done, files_changed: [list.txt]}";
    let script = format!(
        r#"
task/1: [{claim}, [Write: {{file_path: new, content: x}}, Report: {{status: completed, summary: Done}}]]
task/2: [{claim}, {claim}]
task/3: [The task is completed., "Looked at it.\nTASK_STATUS: completed"]
task/4: [The task is completed., "I mean TASK_STATUS: completed"]
"#
    );
    let output = project.runbook(
        "1. a\n2. b\n3. c\n4. d\n",
        &script,
        &[UNATTENDED, "--agent-profiles=ann", "--on-blocked=skip"],
    );
    insta::assert_snapshot!(output.masked(), @"
    exit 1
    failure: 2 of 4 tasks completed.
        completed  1  ann  a
        blocked    2  ann  b
        completed  3  ann  c (no changes)
        blocked    4  ann  d

      Task 2 (ann) is blocked:
          ann did not finish: its Report was refused twice.

      Task 4 (ann) is blocked:
          ann did not finish: it stopped twice without a report.

      Task 1 (ann) reports:
          Done
      Task 3 (ann) reports:
          Looked at it.

      Approved files:
        new

      They are on the branch convene/[RUN]
        to merge:   git merge convene/[RUN]
        to tidy up: convene clean

    8 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene trace why trace.ndjson
    ");
    assert_has(&project.given_to("ann").concat(), "These files did not change: list.txt.");
    project.assert_replays(1);
}

#[test]
fn a_task_sees_its_own_edits_and_its_dependencies_and_nothing_else() {
    let project = team();
    let bash = |command: &str| {
        format!("[[Bash: {{command: {command:?}}}, Report: {{status: completed, summary: Done}}]]")
    };
    let script = [
        format!(
            "task/1: {}",
            bash(
                "git mv list.txt moved.txt; rm README.md; printf '\\0' > blob; git status --short"
            )
        ),
        format!("task/2: {}", bash("echo two > two; ls")),
        format!("task/3: {}", bash("ls; git log --oneline | wc -l; git status --short")),
    ];
    let runbook = "1. @ann: Move\n2. @bob: Add\n3. @bob: Look\n   after: 1, 2\n";
    project.runbook(runbook, &script.join("\n"), &[UNATTENDED]).exits(0);
    insta::assert_snapshot!([&project.given_to("ann")[1], &project.given_to("bob")[1], &project.given_to("bob")[4]].map(String::as_str).join("\n--\n"), @"
     D README.md
    R  list.txt -> moved.txt
    ?? blob

    --
    README.md
    agents
    list.txt
    two

    --
    agents
    blob
    moved.txt
    two
    3
    ");
    assert_has(
        &project.prompt_of("task/3"),
        "[report] task 1, ann: Done\n  | Files changed: README.md, blob, moved.txt",
    );
    assert!(project.path("list.txt").exists());
    project.assert_replays(0);
}

#[test]
fn up_to_jobs_tasks_run_at_once_and_their_prompts_do_not_depend_on_who_is_quicker() {
    let prompts = |slow: &'static str| {
        let mut project = team();
        let server = Server::start(move |request| {
            let task = request.prompt.split("# Your task\n\n").nth(1).unwrap()[..1].to_owned();
            match request.turn {
                // The first two tasks overlap, and the slow one waits for the other's last call.
                // The delay only gives a third task time to show.
                0 => Reply::call("Bash", json!({"command": format!("ls; touch {task}")}))
                    .after_requests(if task == slow { 3 } else { 2 })
                    .delay(Duration::from_millis(100)),
                _ => Reply::call("Report", json!({"status": "completed", "summary": "Done"})),
            }
        });
        server.serve(&mut project);
        project.write("runbook.md", "1. a\n2. b\n3. c\n4. d\n");
        project
            .convene(&[
                "runbook",
                "runbook.md",
                "--agent-profiles=ann",
                "--jobs=2",
                UNATTENDED,
                "--output",
                TRACE,
            ])
            .exits(0);
        assert_eq!(server.peak_in_flight(), 2);
        assert_eq!(project.commits(), ["a", "b", "c", "d"]);
        let mut texts: Vec<_> = server
            .requests()
            .iter()
            .map(|request| {
                request
                    .results
                    .iter()
                    .fold(request.prompt.clone(), |all, result| all + &result.text)
            })
            .collect();
        texts.sort();
        texts
    };
    assert_eq!(prompts("1"), prompts("2"));
}

#[test]
fn a_route_chooses_a_tasks_model_and_the_trace_says_which() {
    let project = team();
    project.write("fast.yaml", "ann: [\"Fixed.\\nTASK_STATUS: completed\"]");
    let runbook = "---\nroutes:\n  - {name: chores, keywords: [typo], model: 'script:fast.yaml'}\n---\n1. @ann: Fix typos\n2. @ann: Think\n";
    let script = "task/2: [Report: {status: completed, summary: Thought}]";
    let output = project.runbook(runbook, script, &[UNATTENDED, "--jobs=1"]).exits(0);
    assert_eq!(
        project.fields("agent_start", &["task", "route", "model"]),
        "1 chores script:fast.yaml, 2 null script:script.yaml"
    );
    assert_has(&output.stdout, "No task changed a file.");
}

#[test]
fn a_folder_needs_no_repository_and_keeps_what_it_held() {
    let project = Project::plain();
    project.profile("ann", "");
    project.write("out/mine.txt", "mine\n");
    let script = format!("task/1: {}", rewrites("mine.txt", "theirs\n"));
    project
        .runbook("1. @ann: Edit\n", &script, &["--workspace=out", "--approve=plan,workspace"])
        .exits(3);
    project.write("out/mine.txt", "mine, edited meanwhile\n");
    assert_has(
        &project.convene(&["approve", TRACE]).exits(1).stdout,
        "would overwrite what someone else wrote",
    );
    assert_eq!(project.read("out/mine.txt"), "mine, edited meanwhile\n");

    project.write("out/mine.txt", "mine\n");
    assert_has(
        &project.convene(&["resume", TRACE]).exits(0).stdout,
        "They are in the folder out\n",
    );
    assert_eq!(project.read("out/mine.txt"), "theirs\n");
    project.write("out/mine.txt", "later\n");
    project.convene(&["replay", TRACE]).exits(0);
    assert_eq!(project.read("out/mine.txt"), "later\n");
}

#[test]
fn neither_a_planner_nor_an_owner_can_write_to_the_checkout_or_the_workspace() {
    let project = team();
    let write = |path: &str| format!("Write: {{file_path: {path}, content: x}}");
    let script = format!(
        "plan/ann: [[{}, Propose: {{plan: Go, tasks: [{{id: 1, title: Stray}}]}}]]\n\
         plan/bob: [Vote: {{version: 1, agree: true}}]\nrecap/plan: [Fine]\n\
         task/1: [[{}, {}], Report: {{status: completed, summary: Done}}]",
        write("stray"),
        write("$CONVENE_CHECKOUT/stray"),
        write("../../../../../out/stray"),
    );
    project.collaborate(&script, &[UNATTENDED, "--workspace=out"]).exits(0);
    assert_eq!(project.fields("denial", &["conversation"]), "plan/ann, task/1, task/1");
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn a_spent_budget_says_where_the_approved_work_is() {
    let mut project = team();
    let server = Server::start(|request| {
        let file = request.number.to_string();
        Reply::call("Write", json!({"file_path": file, "content": "x"}))
            .and_call("Report", json!({"status": "completed", "summary": "Done"}))
            .usage(90, 10)
    });
    server.serve(&mut project);
    project.write("runbook.md", "1. @ann: a\n2. @ann: b\n   after: 1\n");
    let args = ["runbook", "runbook.md", "--max-tokens=100", UNATTENDED, "--output", TRACE];
    let output = project.convene(&args).exits(1);
    assert_has(&output.stdout, "1 of 2 tasks completed.");
    assert_has(&output.stdout, "git merge convene/");
    project.convene(&["resume", TRACE, "--max-tokens=300"]).exits(0);
    assert_eq!((project.commits().len(), server.requests().len()), (2, 2));
}

#[test]
fn a_trace_that_skips_a_phase_is_refused() {
    let project = team();
    project.runbook("1. @ann: Write a\n", "ann: []", &[]).exits(3);
    project
        .write(TRACE, project.read(TRACE).replace(r#""phase":"review""#, r#""phase":"executing""#));
    assert_has(
        &project.convene(&["resume", TRACE]).exits(1).stdout,
        "a run cannot go from its start to `executing`",
    );
    assert!(project.events(TRACE, "task").is_empty());
}
