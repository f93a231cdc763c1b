//! A person stepping in.

use insta::assert_snapshot;

use super::{ASSIGN, FAIL, FIX, PASS, STOP, VERIFY, args, prompts_of, run, script, writes};
use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

const ASK: &str = "Decide: {action: ask_human, reason: Which language?}";

fn times(prompts: &[String], text: &str) -> usize {
    prompts.concat().matches(text).count()
}

#[test]
fn the_managers_question_pauses_the_run_until_it_is_answered() {
    let project = Project::new();
    script(&project, &[ASK, ASSIGN, STOP], &[&writes("hello")], &[PASS]);
    let paused = run(&project, &["--verify=true"]);
    let hash = project.events(TRACE, "gate")[0]["hash"].as_str().unwrap()[..12].to_owned();
    assert_snapshot!(paused.result().replace(&hash, "[HASH]"), @r#"
    exit 3
    To decide: the Manager's question ([HASH])
      Which language?

    paused: Waiting for a decision on the Manager's question.

    1 model call · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene revise trace.ndjson "your answer"
           convene approve trace.ndjson
           convene cancel trace.ndjson
    "#);

    project.convene(&["resume", TRACE]).exits(3);
    assert_has(
        &project.convene(&["revise", TRACE, "--hash=0000", "Latin."]).exits(1).stderr,
        "nothing that waits for approval has the hash",
    );
    project.convene(&["revise", TRACE, "--hash", &hash, "English."]).exits(0);
    assert_eq!(
        times(
            &prompts_of(&project, "manager"),
            "Which language?\n\n# From the person, shown only this once\n\nTheir answer: English."
        ),
        1
    );
    project.convene(&["replay", TRACE, "--trust"]).exits(0);
}

#[test]
fn what_a_paused_run_is_told_reaches_the_manager_once_and_a_new_directive_everyone() {
    let project = Project::new();
    script(&project, &[ASK, ASSIGN, STOP], &[&writes("hello")], &[PASS]);
    run(&project, &[]).exits(3);
    project.write("directive.md", "\u{feff}Greet the user\r\nwarmly.\r\n");
    for word in [
        &["English will do."][..],
        &["--task", "Add a farewell."],
        &["--directive", "directive.md"],
    ] {
        project.convene(&[&["tell", TRACE], word].concat()).exits(0);
    }
    assert_eq!(project.summary()["outcome"], "paused");
    project.convene(&["resume", TRACE]).exits(0);

    let managers = prompts_of(&project, "manager");
    assert_eq!((times(&managers, "English will do."), times(&managers, "Add a farewell.")), (1, 1));
    let later =
        [&managers[1..], &prompts_of(&project, "worker"), &prompts_of(&project, "reviewer")]
            .concat();
    assert!(
        later.iter().all(|prompt| prompt.starts_with("# Directive\n\nGreet the user\nwarmly."))
    );
    assert_eq!(project.events(TRACE, "session_start")[0]["task"], "Greet the user.");
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_word_that_comes_while_the_manager_decides_to_stop_is_still_heard() {
    let project = Project::new();
    project.profile("boss", "tools: Bash");
    let waits = format!(
        "Bash: {{command: 'until test -e {}; do sleep 0.02; done'}}",
        project.path("go").display()
    );
    script(&project, &[&waits, STOP, STOP], &[], &[]);
    let mut child = project.spawn(&args(&["--manager-profile=boss"]));
    project.await_in_trace("tool_start");
    project.convene(&["tell", TRACE, "One more thing."]).exits(0);
    project.write("go", "");
    assert!(child.wait().unwrap().success());
    assert_has(&prompts_of(&project, "manager")[1], "A thought: One more thing.");
}

#[test]
fn a_task_that_fails_review_three_times_goes_to_the_person_however_it_is_assigned() {
    let project = Project::new();
    let attempts = ["a", "b", "c", "d"].map(writes);
    script(
        &project,
        &[ASSIGN, FIX, ASSIGN, FIX, STOP],
        &attempts.each_ref().map(String::as_str),
        &[FAIL, FAIL, FAIL, PASS],
    );
    assert_has(&run(&project, &[]).exits(3).stdout, "This task has failed review 3 times");
    project.convene(&["approve", TRACE]).exits(0);
    assert_has(&prompts_of(&project, "manager")[3], "go on as you see fit");
}

#[test]
fn a_cancelled_loop_keeps_its_commits_and_its_question() {
    let project = Project::new();
    script(&project, &[ASSIGN, ASK, STOP], &[&writes("hello")], &[PASS]);
    run(&project, &["--max-cycles=2"]).exits(3);
    project.convene(&["cancel", TRACE]).exits(0);
    assert_has(project.summary()["summary"].as_str().unwrap(), "1 commit on convene/");
    project.convene(&["resume", TRACE]).exits(3);
    project.convene(&["revise", TRACE, "First."]).exits(1);
    project.convene(&["tell", TRACE, "Second."]).exits(0);
    project.convene(&["resume", TRACE, "--max-cycles=5"]).exits(0);
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_commit_that_a_person_makes_during_a_pause_is_verified_too() {
    let project = Project::new();
    script(&project, &[ASSIGN, ASK, STOP, STOP, STOP], &[&writes("hello")], &[PASS]);
    run(&project, &[VERIFY]).exits(3);
    commit_greeting(&project, "broken");
    project.convene(&["approve", TRACE]).exits(1);
    assert_eq!(project.summary()["outcome"], "stalled");
}

#[test]
fn a_stalled_manager_gets_a_fresh_cycle_on_resume() {
    let project = Project::new();
    script(&project, &["Hm.", "Hm.", STOP], &[], &[]);
    run(&project, &[]).exits(1);
    assert_has(
        &project.convene(&["resume", TRACE]).exits(0).stdout,
        "success with no work reviewed",
    );
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_commit_that_mends_the_verification_lets_the_manager_stop() {
    let project = Project::new();
    script(&project, &[ASSIGN, ASK, STOP], &[&writes("helo")], &[PASS]);
    run(&project, &[VERIFY]).exits(3);
    commit_greeting(&project, "hello");
    project.convene(&["approve", TRACE]).exits(0);
}

fn commit_greeting(project: &Project, text: &str) {
    let worktree = project.events(TRACE, "workspace")[0]["path"].as_str().unwrap().to_owned();
    project.write(&format!("{worktree}/hello.txt"), text);
    project.git(&["-C", &worktree, "commit", "-qam", "Greet otherwise"]);
}

/// A loop whose last verification goes on until the file `go` appears beside the checkout.
fn in_its_last_verification(project: &Project) -> std::process::Child {
    script(project, &[ASSIGN, STOP, STOP, STOP], &[&writes("hello")], &[PASS]);
    let [go, waiting, passed] =
        ["go", "waiting", "passed"].map(|name| project.root().with_file_name(name));
    let wait = format!("touch {waiting:?}; until test -e {go:?}; do sleep 0.02; done");
    let verify = format!("--verify=grep hello hello.txt; mkdir {passed:?} || {{ {wait}; }}");
    let child = project.spawn(&args(&[&verify, "--timeout=60s"]));
    assert!((0..3_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        waiting.exists()
    }));
    child
}

#[test]
fn a_word_that_comes_during_the_last_verification_is_still_heard() {
    let project = Project::new();
    let mut child = in_its_last_verification(&project);
    project.convene(&["tell", TRACE, "One more thing."]).exits(0);
    project.write("../go", "");
    assert!(child.wait().unwrap().success());
    assert_has(&prompts_of(&project, "manager")[2], "A thought: One more thing.");
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_commit_made_during_the_last_verification_is_verified_too() {
    let project = Project::new();
    let mut child = in_its_last_verification(&project);
    commit_greeting(&project, "broken");
    project.write("../go", "");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_has(project.summary()["summary"].as_str().unwrap(), "the verification fails");
}
