use std::{process::Stdio, time::Duration};

use insta::assert_snapshot;

use super::{gated, project, report, suite};
use crate::support::team::assert_has;

#[test]
fn merged_shards_report_as_one_run_would() {
    let project = project();
    gated(&project, "clean", "fine", "");
    gated(&project, "missed", "a flaw", "expect: {outcome: failure}");
    let whole = suite(&project, "suite --repeat 3 --output-dir whole").exits(1);
    for index in 1..=3 {
        suite(&project, &format!("suite --repeat 3 --shard {index}/3 --output-dir parts/{index}"));
    }
    let folders = regex::Regex::new(r"(whole|parts/\d)/").unwrap();
    let anywhere = |output| folders.replace_all(&report(output), "").into_owned();
    let merged = suite(&project, "--merge parts/3 parts/1 parts/2");
    assert_eq!(anywhere(&merged), anywhere(&whole));
    assert_eq!(report(&suite(&project, "--merge parts")), report(&merged));

    project.profile("gate", "command: 'true'");
    suite(&project, "suite --repeat 3 --shard 2/3 --output-dir other");
    let refusals = [
        "--merge parts/1 parts/3",
        "--merge parts parts/2",
        "--merge parts/1 other parts/3",
        "--merge suite",
        "suite --repeat 3 --output-dir whole",
    ];
    assert_snapshot!(refusals.map(|flags| suite(&project, flags).exits(1).stderr).concat(), @r"
    error: shard 2/3 is missing
    error: shard 2/3 is in both parts/2 and parts/2
    error: other is of another suite: suite/clean differs in its files, profiles, model or flags
    error: suite holds no suite's results
    hint: name a folder that was a suite's --output-dir
    error: [ROOT]/whole holds another suite: suite/clean differs in its files, profiles, model or flags
    hint: give a new --output-dir, and this one as --baseline to compare
    ");
    suite(&project, "suite --shard 0/3 --output-dir x").exits(2);
    suite(&project, "suite --merge parts").exits(2);
}

#[test]
fn a_shard_fails_only_when_the_gate_is_out_of_reach() {
    let project = project();
    gated(&project, "alarmed", "a bug", "");
    let shard =
        |rate| format!("suite --repeat 2 --shard 1/2 --output-dir out --min-pass-rate {rate}");
    assert_has(&suite(&project, &shard("0.5")).exits(0).stdout, "--merge gives the verdict");
    suite(&project, &shard("0.6")).exits(1);
    suite(&project, "suite --shard 2/2 --output-dir empty").exits(0);
}

#[test]
fn an_interrupted_suite_stops_its_runs_and_goes_on_from_its_folder() {
    let mut project = project();
    let (log, hold) = (project.path("log"), project.path("hold"));
    project.set_env("LOG", log.to_str().unwrap());
    project.set_env("HOLD", hold.to_str().unwrap());
    let waits = r#"command: 'cat app.txt >>"$LOG"; while grep -q slow app.txt && [ -e "$HOLD" ]; do sleep 0.05; done'"#;
    project.profile("gate", waits);
    project.write("hold", "");
    gated(&project, "a", "quick", "");
    gated(&project, "b", "slow", "");

    let mut command = project.command(&["suite", "suite", "--output-dir", "out"]);
    let running = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let is_held = || std::fs::read_to_string(&log).is_ok_and(|log| log.contains("slow"));
    assert!((0..3_000).any(|_| is_held() || {
        std::thread::sleep(Duration::from_millis(10));
        false
    }));
    assert_has(
        &suite(&project, "suite --output-dir out").exits(1).stderr,
        "another suite is writing",
    );
    project
        .finish(project.program("sh").arg("-c").arg(format!("kill -INT {}", running.id())))
        .exits(0);
    let stopped = running.wait_with_output().unwrap();
    assert_eq!(stopped.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&stopped.stdout), "incomplete: 1 of 2 runs are not done");
    suite(&project, "--merge out").exits(1);

    std::fs::remove_file(hold).unwrap();
    suite(&project, "suite --output-dir out").exits(0);
    assert_eq!(project.read("log"), "quick\nslow\nslow\n");
}

#[test]
fn without_a_fixture_an_untracked_file_makes_it_another_suite() {
    let project = project();
    project.write("suite/one/task.md", "---\nlead-profile: chair\nagent-profiles: gate\n---\nGo?");
    project.write(".gitignore", "*.log\n");
    project.commit("Add the suite");
    project.write("app.txt", "fine\n");
    suite(&project, "suite --output-dir first --junit junit.xml").exits(0);
    std::fs::remove_file(project.path("junit.xml")).unwrap();
    suite(&project, "suite --output-dir second --junit junit.xml").exits(0);
    project.write("ignored.log", "");
    suite(&project, "suite --output-dir first --junit junit.xml").exits(0);

    project.write("app.txt", "a bug\n");
    assert_has(&suite(&project, "suite --output-dir first").exits(1).stderr, "holds another suite");
}
