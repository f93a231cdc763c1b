//! What must not end a run for good.

use serde_json::json;

use super::*;
use crate::support::{
    server::{Reply, Server},
    team::assert_has,
};

#[test]
fn the_locks_of_a_killed_git_are_removed() {
    let project = team();
    let script = format!("task/1: {}\ntask/2: {}", writes("a", "a"), writes("b", "b"));
    let runbook = "1. @ann: A\n2. @bob: B (after 1)\n";
    project.runbook(runbook, &script, &["--approve=plan,workspace"]).exits(3);
    let run = project.fields("session_start", &["run"]);
    for lock in ["refs/heads/convene/RUN", "refs/convene/RUN/2-1", "worktrees/RUN/index"] {
        project.write(&format!(".git/{}.lock", lock.replace("RUN", &run)), "");
    }
    project.write(".git/index.lock", "");
    project.convene(&["approve", TRACE]).exits(3);
    project.convene(&["approve", TRACE]).exits(0);
    assert_eq!(project.changed(), "a b");
    assert!(project.path(".git/index.lock").exists(), "that one is the person's");
}

#[test]
fn git_ends_when_convene_is_killed_and_the_run_goes_on() {
    let mut project = team();
    let git = project.shell("command -v git").stdout;
    let stalls = format!(
        "#!/bin/sh\ncase \"$*\" in *write-tree) mkdir \"$0.once\" && {{\n\
         trap 'touch \"$0.ended\"; exit 1' TERM; sleep 100 & sleep 1; kill -9 $PPID; wait; }} 2>/dev/null;; esac\n\
         exec {} \"$@\"\n",
        git.trim()
    );
    project.write("../bin/git", stalls);
    project.shell("chmod +x ../bin/git").exits(0);
    let bin = project.root().with_file_name("bin");
    project.set_env("PATH", &format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    project.runbook("1. @ann: A\n", &format!("task/1: {}", writes("a", "a")), &[UNATTENDED]);
    project
        .shell("for _ in $(seq 600); do test -e ../bin/git.ended && exit; sleep 0.1; done; false")
        .exits(0);
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(project.changed(), "a");
}

#[test]
fn a_conversation_survives_a_second_overflow_and_endless_ones_only_block_its_task() {
    for (last_overflow, code) in [(3, 0), (7, 3)] {
        let server = Server::start(move |request| match request.number {
            number if number > last_overflow => {
                Reply::call("Report", json!({ "status": "completed", "summary": "Read it." }))
            }
            number if number % 2 == 1 => Reply::overflow(),
            _ => Reply::call("Read", json!({ "file_path": "list.txt" })),
        });
        let mut project = team();
        server.serve(&mut project);
        project.write("runbook.md", "1. @ann: Read\n");
        let output =
            project.convene(&["runbook", "runbook.md", UNATTENDED, "--output", TRACE]).exits(code);
        if code == 3 {
            assert_has(&output.stdout, "does not fit the model");
            assert_has(&output.stdout, "next:  convene task trace.ndjson 1 retry");
            project.convene(&["task", TRACE, "1", "retry"]).exits(0);
        }
        project.assert_replays(0);
    }
}

#[test]
fn each_command_that_a_pause_prints_moves_the_run_on() {
    let script = format!(
        "task/1: [Report: {{status: blocked, summary: No}}]\ntask/1/2: {}",
        writes("a", "a")
    );
    for (runbook, flag) in [("1. @ann: A\n", UNATTENDED), ("1. @tests: Test\n", "--jobs=1")] {
        let project = team();
        let pause = || {
            project.runbook(runbook, &script, &[flag]).exits(3);
            project.convene(&["status", TRACE, "--format=json"]).json()
        };
        for next in pause()["next"].as_array().unwrap() {
            let before = pause();
            project.convene(&next.as_str().unwrap().split(' ').skip(1).collect::<Vec<_>>());
            assert_ne!(project.summary()["summary"], before["summary"], "{next}");
        }
    }
}
