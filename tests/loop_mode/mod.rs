//! `convene loop`.

mod person;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{
    project::{Output, Project},
    server::{Reply, Request, Server},
    team::{TRACE, assert_has},
};

const ASSIGN: &str = "Decide: {action: assign, reason: First., task: {title: Add a greeting, acceptance: [It says hello]}, plan: Greet., todos: [greet, stop], handoff: Began.}";
const FIX: &str = "Decide: {action: fix, reason: Spell it right.}";
const STOP: &str = "Decide: {action: stop, success: true, reason: It greets.}";
const PASS: &str = "Review: {result: pass, summary: Good.}";
const FAIL: &str = "Review: {result: fail, summary: No., findings: [{kind: bug, severity: high, description: A typo, evidence: 'hello.txt:1'}]}";

fn writes(text: &str) -> String {
    format!(
        "[Write: {{file_path: hello.txt, content: \"{text}\\n\"}}, Report: {{status: completed, summary: Wrote it., files_changed: [hello.txt]}}]"
    )
}

fn script(project: &Project, manager: &[&str], worker: &[&str], reviewer: &[&str]) {
    let list = |replies: &[&str]| replies.join(", ");
    project.write(
        "script.yaml",
        format!(
            "manager: [{}]\nworker: [{}]\nreviewer: [{}]\n",
            list(manager),
            list(worker),
            list(reviewer)
        ),
    );
}

fn args<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [
        &["loop", "--task-text=Greet the user.", "--model=script:script.yaml", "--output", TRACE],
        more,
    ]
    .concat()
}

fn run(project: &Project, more: &[&str]) -> Output {
    project.convene(&args(more))
}

fn branch(project: &Project) -> String {
    project.events(TRACE, "workspace")[0]["branch"].as_str().unwrap().to_owned()
}

fn prompts_of(project: &Project, agent: &str) -> Vec<String> {
    project.given_to(agent).into_iter().filter(|text| text.starts_with("# Directive")).collect()
}

/// A typo that the verification and the Reviewer both catch, and its fix.
fn with_a_fix() -> Project {
    let project = Project::new();
    script(&project, &[ASSIGN, FIX, STOP], &[&writes("helo"), &writes("hello")], &[FAIL, PASS]);
    project
}

const VERIFY: &str = "--verify=grep hello hello.txt 2>/dev/null || { echo no greeting; exit 1; }";

#[test]
fn work_is_assigned_reviewed_fixed_and_committed_cycle_by_cycle() {
    let project = with_a_fix();
    let output = run(&project, &[VERIFY]);
    let branch = branch(&project);
    assert_snapshot!(output.result().replace(&branch, "[BRANCH]"), @"
    exit 0
    success: It greets.

      Task 1 (completed): Add a greeting
          Wrote it.

      2 commits on [BRANCH]. To merge: git merge [BRANCH]

    7 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    ");
    assert_snapshot!(prompts_of(&project, "manager")[1], @r"
    # Directive

    Greet the user.

    # Your plan

    Greet.

    # Your todos

    - greet
    - stop

    # Your handoff

    Began.

    # The last task

    Add a greeting

    It is done when:
    - It says hello

    # The Worker's report: completed

    | Wrote it.

    # What really changed

    - create hello.txt

    # Diff

    | diff --git a/hello.txt b/hello.txt
    | new file mode 100644
    | --- /dev/null
    | +++ b/hello.txt
    | @@ -0,0 +1 @@
    | +helo

    # Verification

    `grep hello hello.txt 2>/dev/null || { echo no greeting; exit 1; }` FAILED, though the report says completed.
    | no greeting

    # Review: fail

    | No.
    | - high bug: A typo
    |   Evidence: hello.txt:1
    ");
    assert_snapshot!(prompts_of(&project, "worker")[1], @r"
    # Directive

    Greet the user.

    # Your task

    Add a greeting

    It is done when:
    - It says hello

    # The Manager orders a fix of the earlier work on it

    Spell it right.

    # The review of the earlier work: fail

    | No.
    | - high bug: A typo
    |   Evidence: hello.txt:1

    # Verification

    `grep hello hello.txt 2>/dev/null || { echo no greeting; exit 1; }` FAILED.
    | no greeting
    ");
    assert_snapshot!(prompts_of(&project, "reviewer")[1], @r"
    # Directive

    Greet the user.

    # The task

    Add a greeting

    It is done when:
    - It says hello

    # The review of the earlier work on it: fail

    | No.
    | - high bug: A typo
    |   Evidence: hello.txt:1

    # The Worker's report: completed

    | Wrote it.

    # What really changed

    - edit hello.txt

    # Diff

    | diff --git a/hello.txt b/hello.txt
    | --- a/hello.txt
    | +++ b/hello.txt
    | @@ -1 +1 @@
    | -helo
    | +hello

    # Verification

    `grep hello hello.txt 2>/dev/null || { echo no greeting; exit 1; }` passed.
    ");
    assert_eq!(
        project.git(&["log", "--format=%s", &branch]),
        "Add a greeting\nAdd a greeting\nStart"
    );
    assert_eq!(project.git(&["show", &format!("{branch}:hello.txt")]), "hello");
    assert!(!project.path("hello.txt").exists());

    project.convene(&["replay", TRACE, "--trust"]).exits(0);
    assert_eq!(project.git(&["branch", "--list", "convene/*"]).lines().count(), 1);
}

#[test]
fn success_is_refused_while_the_verification_or_the_last_review_fails() {
    for (manager, reviewer, flags, obstacle) in [
        (&[ASSIGN, STOP, STOP][..], FAIL, &[][..], "the last review is a fail"),
        (&[ASSIGN, STOP, STOP], PASS, &[VERIFY], "the verification fails"),
        (&[STOP, STOP], PASS, &[VERIFY], "the verification fails"),
        (
            &[ASSIGN, STOP, STOP],
            "Looks fine., Review: {result: fine}",
            &[],
            "the last review is a fail",
        ),
        (
            &[ASSIGN, STOP, STOP],
            "Glob: {pattern: a}, Glob: {pattern: b}",
            &["--max-turns=2"],
            "the last review is a fail",
        ),
    ] {
        let project = Project::new();
        script(&project, manager, &[&writes("helo")], &[reviewer]);
        run(&project, flags).exits(1);
        assert_has(&project.given_to("manager").concat(), obstacle);
        assert_eq!(project.summary()["outcome"], "stalled");
    }
}

#[test]
fn success_needs_the_branch_itself_to_pass_and_not_just_the_copy() {
    let project = Project::new();
    project.write(".gitignore", "hello.txt\n");
    project.commit("Ignore the greeting");
    let hides = "[Write: {file_path: hello.txt, content: hello}, Report: {status: completed, summary: Done.}]";
    script(&project, &[ASSIGN, STOP, STOP, STOP], &[hides], &[PASS]);
    run(&project, &[VERIFY]).exits(1);
    assert_has(&prompts_of(&project, "manager")[2], "FAILED in a fresh checkout");
}

#[test]
fn a_fail_after_a_pass_is_heard_and_a_task_left_failing_is_flagged() {
    let project = Project::new();
    let other = "Decide: {action: assign, reason: Next., task: {title: Another, acceptance: Done}}";
    script(
        &project,
        &[ASSIGN, STOP, other, STOP],
        &[&writes("a"), &writes("b")],
        &[&format!("[{PASS}, {FAIL}, {PASS}]"), PASS],
    );
    assert_has(&run(&project, &[]).exits(0).stdout, "failed review and were not fixed: 1");
}

#[test]
fn a_document_gets_one_repair_and_a_report_that_fails_it_counts_as_blocked() {
    let project = Project::new();
    let too_long = format!(
        "Decide: {{action: stop, success: false, reason: x, handoff: {}}}",
        "x".repeat(5_000)
    );
    let claims = "Report: {status: completed, summary: Done., files_changed: [hello.txt]}";
    let gives_up = "Decide: {action: stop, success: false, reason: No use.}";
    script(&project, &[FIX, ASSIGN, &too_long, gives_up], &[claims, claims], &[]);
    run(&project, &["--detailed-exit-codes"]).exits(1);
    let given = project.given_to("manager").concat();
    for told in ["There is no task to fix yet", "The Worker's report: blocked", "Shorten handoff"] {
        assert_has(&given, told);
    }
    assert!(project.given_to("reviewer").is_empty(), "there was nothing to review");
}

#[test]
fn only_the_worker_edits_and_only_the_manager_decides() {
    let project = Project::new();
    project.profile("meddler", "tools: Read, Write, Edit");
    let meddles = format!(
        "[Write: {{file_path: hello.txt, content: mine}}, {STOP}, Ask: {{question: Why?}}], {PASS}"
    );
    script(&project, &[ASSIGN, STOP], &[STOP, &writes("hello")], &[&meddles]);
    run(&project, &["--reviewer-profile=meddler"]).exits(0);
    assert_eq!(project.events(TRACE, "decide").len(), 2);
    assert_eq!(project.events(TRACE, "denial")[0]["tool"], "Write");
    assert_eq!(project.git(&["show", &format!("{}:hello.txt", branch(&project))]), "hello");
}

#[test]
fn a_loop_killed_at_any_event_goes_on_to_the_same_end() {
    let project = with_a_fix();
    run(&project, &[VERIFY]).exits(0);
    let (whole, branch) = (project.read(TRACE), branch(&project));
    for lines in 1..whole.lines().count() {
        project.cut_trace(&whole, lines);
        // The copy is gone, as on another machine, so a Worker cut off after its Write has lost it.
        let kept: Vec<_> = whole.lines().take(lines).collect();
        let since_write =
            kept.iter().rposition(|line| line.contains("tool_start")).map(|at| &kept[at..]);
        if since_write
            .is_some_and(|since| !since.iter().any(|line| line.contains(r#""type":"changes""#)))
        {
            continue;
        }
        let commit = kept.iter().rev().find_map(|line| {
            serde_json::from_str::<serde_json::Value>(line).unwrap()["event"]["commit"]
                .as_str()
                .map(str::to_owned)
        });
        let worktree = format!(".convene/worktrees/{}", branch.trim_start_matches("convene/"));
        project.git(&[
            "-C",
            &worktree,
            "reset",
            "-q",
            "--hard",
            commit.as_deref().unwrap_or("main"),
        ]);

        project.convene(&["resume", TRACE, "--trust"]).exits(0);
        assert_eq!(project.summary()["turns"], 7, "cut at {lines}");
        assert_eq!(project.events(TRACE, "verification").len(), 4, "cut at {lines}");
        assert_eq!(project.git(&["rev-list", "--count", &branch]), "3", "cut at {lines}");
    }
}

#[test]
fn a_workers_uncommitted_edits_survive_a_kill() {
    let project = Project::new();
    let waits = format!(
        "Bash: {{command: 'until test -e {}; do sleep 0.02; done'}}",
        project.path("never").display()
    );
    let report = "Report: {status: completed, summary: Wrote it., files_changed: [hello.txt]}";
    script(
        &project,
        &[ASSIGN, STOP],
        &["Write: {file_path: hello.txt, content: hello}", &waits, report],
        &[PASS],
    );
    let mut child = project.spawn(&args(&[VERIFY]));
    project.await_in_trace(r#""tool_start","session_id":"worker/1","tool_use_id":"call_1_0""#);
    child.kill().unwrap();
    child.wait().unwrap();
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.git(&["show", &format!("{}:hello.txt", branch(&project))]), "hello");
}

/// Never satisfied, and writes nothing, which keeps the test quick.
fn tireless(request: &Request) -> Reply {
    if request.offers("Decide") {
        let task = json!({ "title": "Look again", "acceptance": "Looked" });
        Reply::call(
            "Decide",
            json!({ "action": "assign", "reason": "More.", "task": task, "handoff": "Keep looking." }),
        )
    } else if request.offers("Report") {
        Reply::call("Report", json!({ "status": "completed", "summary": "Looked." }))
    } else {
        Reply::call("Review", json!({ "result": "pass", "summary": "Fine." }))
    }
}

#[test]
fn the_prompts_of_cycle_100_are_no_larger_than_those_of_cycle_5() {
    let (mut project, server) = (Project::new(), Server::start(tireless));
    server.serve(&mut project);
    let directive = "Keep *looking*,\n  word for word.";
    let flags = [
        "loop",
        "--task-text",
        directive,
        "--max-cycles=101",
        "--output",
        TRACE,
        "--detailed-exit-codes",
    ];
    let output = project.convene(&flags).exits(4);
    assert_has(&output.stdout, "convene resume trace.ndjson --max-cycles 202");

    let requests = server.requests();
    assert_eq!(requests.len(), 303);
    assert!(requests.iter().all(|request| request.turn == 0 && request.prompt.contains(directive)));
    for hop in 0..3 {
        assert!(requests[99 * 3 + hop].bytes <= requests[4 * 3 + hop].bytes);
    }
    assert_has(&requests[300].prompt, "This is the last cycle");
}

#[test]
fn the_shipped_example_runs_without_a_key() {
    let project = Project::new();
    project.copy_shipped("sessions/loop-demo");
    project.convene(&["loop", "sessions/loop-demo"]).exits(0);
}
