//! No command hangs a call, and none outlives the run.

use std::{fs, process::Stdio};

use insta::assert_snapshot;
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::processes::eventually;

/// Leaves a plain job behind, and where it can a daemon that sheds all it can of its origin. Each
/// holds the output pipe, and adds its process id to `pids`.
const LITTER: &str = if cfg!(target_os = "linux") {
    "sleep 600 & echo $! >> pids
     (setsid env -i /bin/sh -c 'echo $$ >> pids; exec /bin/sleep 600' &)
     until [ $(wc -l < pids) = 2 ]; do sleep 0.01; done"
} else {
    "sleep 600 & echo $! >> pids; sleep 600 & echo $! >> pids"
};

fn pids(project: &Project) -> Vec<String> {
    fs::read_to_string(project.path("pids")).unwrap_or_default().lines().map(Into::into).collect()
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    assert_eq!(pids(project).len(), 2);
    project.assert_ended(&pids(project));
    eventually(|| fs::read_dir(project.path("../tmp")).unwrap().count() == 0);
}

#[test]
fn every_ending_is_told() {
    let calls = [
        bash("echo out; echo err >&2; exit 3"),
        bash("cat"),
        bash("kill -9 $$"),
        bash("printf 'a\\0b\\377'"),
        json!({"Bash": {"command": "sleep 600", "timeout": 50}}),
    ];
    assert_snapshot!(play(&Project::new(), "", &calls), @r#"
    > Bash "echo out; echo err >&2; exit 3" (is_error)
    out
    err
    [exit code 3]
    > Bash "cat"
    [no output]
    > Bash "kill -9 $$" (is_error)
    [killed by signal 9]
    > Bash "printf 'a\\0b\\377'"
    a␀b�
    > Bash "sleep 600" 50 (is_error)
    [timed out after 50ms; `timeout` allows up to 600000 ms]
    "#);
}

#[test]
fn long_output_keeps_both_ends_and_endless_output_is_stopped() {
    let results =
        play(&Project::new(), "", &[bash("seq 20000"), bash("seq 200000"), bash("yes $(seq 500)")]);
    results.assert_all("clipped");
    for (index, count) in [(0, 20_000), (1, 200_000)] {
        let (shown, notes): (Vec<_>, Vec<_>) =
            results[index].lines().partition(|line| !line.starts_with('['));
        assert_eq!([shown[0], shown[shown.len() - 1]], ["1", &count.to_string()]);
        assert!(
            notes[0].starts_with(&format!("[{} lines left out: ", count - shown.len())),
            "{notes:?}"
        );
    }
    assert!(results[2].len() < 31_000 && results[2].ends_with("[stopped after 128 MiB of output]"));
}

#[test]
fn nothing_outlives_the_run() {
    let project = Project::new();
    let shed_tag = if sandbox_is_whole() { "ulimit -x unlimited 2>/dev/null" } else { ":" };
    let script =
        format!("mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; {shed_tag}; {LITTER}; echo started");
    assert_eq!(&play(&project, WRITER, &[bash(&script)])[0], "started\n");
    assert_nothing_is_left(&project);
}

#[test]
fn nothing_outlives_a_run_that_is_cancelled_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = Project::new();
        cast(&project, WRITER, &[bash(&format!("{LITTER}; wait"))]);
        let mut run =
            project.command(SESSION).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| pids(&project).len() == 2);
        assert!(pids(&project).iter().all(|pid| project.is_alive(pid)));
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert!(!run.wait().unwrap().success());
        assert_nothing_is_left(&project);
    }
}

#[test]
fn nothing_outlives_a_check() {
    let project = Project::new();
    play(&project, &format!("command: {}", json!(LITTER)), &[]);
    assert_nothing_is_left(&project);
}
