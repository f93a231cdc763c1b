//! Input that would hang a run or take its memory.

use std::{fs, os::unix::fs::symlink, process::Stdio};

use super::{convene, project, refusal};
use crate::support::project::Project;

const SESSION: &str = "---\nlead-profile: chair\nagent-profiles: [pass]\n---\nGo?";

fn shell(project: &Project, script: &str) {
    project.finish(project.program("sh").args(["-ec", script])).exits(0);
}

#[test]
fn a_sessions_timeout_ends_git_and_what_git_started() {
    let project = project();
    project.write("gate/task.md", SESSION.replacen("---\n", "---\ntimeout: 1s\n", 1));
    project.write(".gitattributes", "README.md filter=slow\n");
    project.commit("Filter");
    shell(
        &project,
        "git config --global filter.slow.clean 'trap \"\" TERM; echo $$ >> ../pids; exec sleep 600'
         touch -t 200101010000 README.md",
    );
    let line = "facilitate gate --base=main --detailed-exit-codes --format=json";
    assert_eq!(convene(&project, line).exits(4).json()["outcome"], "budget");
    // On a busy machine the time may be up before the filter starts.
    for pid in fs::read_to_string(project.path("../pids")).unwrap_or_default().lines() {
        assert!(!project.is_alive(pid));
    }
    assert_eq!(fs::read_dir(project.path("../tmp")).unwrap().count(), 0);
}

#[test]
fn the_timeout_ends_a_wait_for_a_silent_pipe() {
    let project = project();
    let mut command = project.command(&[
        "run",
        "--task-file=-",
        "--timeout=100ms",
        "--detailed-exit-codes",
        "--junit=junit.xml",
    ]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _silent = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(4));
    assert!(project.read("junit.xml").contains("ran out of time"));
}

#[test]
fn a_pipe_is_read_only_where_the_command_line_names_it() {
    let project = project();
    project.write("gate/task.md", SESSION);
    fs::create_dir(project.path("linked")).unwrap();
    symlink("/dev/stdin", project.path("linked/task.md")).unwrap();
    project.write("names.md", "---\ntask-file: pipe\n---\n");
    shell(&project, "mkfifo pipe .gitignore");
    let lines = ["linked", "linked/task.md", "names.md", "gate --base=main"];
    for line in lines {
        let said = refusal(&project, &format!("facilitate {line}"));
        assert!(said.contains("is a pipe or a device, where a file is expected"), "{said}");
    }
    let binary = env!("CARGO_BIN_EXE_convene");
    shell(
        &project,
        &format!(
            "rm .gitignore; cat gate/task.md | '{binary}' facilitate --task-file -
             cat gate/task.md > pipe & '{binary}' facilitate --task-file pipe"
        ),
    );
}

#[test]
fn yaml_past_a_limit_is_refused_wherever_it_is_read() {
    let project = project();
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(30_000));
    project.write("wide.md", format!("---\n{wide}---\nx"));
    project.write("deep.yaml", format!("x: {}", "[".repeat(100_000)));
    // Each field is within the limit, and they are read one by one since the whole is invalid.
    let field = format!("[&a [{}], {}]", "x,".repeat(300), "*a,".repeat(300));
    project.write(
        "agents/many.md",
        format!("---\nx: a: b\na: {field}\nb: {field}\nc: {field}\n---\nx"),
    );
    let lines = [
        "facilitate wide.md",
        "run --task-text=x --model=script:deep.yaml",
        "run --task-text=x --agent-profile=many",
    ];
    insta::assert_snapshot!(lines.map(|line| refusal(&project, line)).concat(), @r"
    error: wide.md:3: the YAML has more than 32 MiB of text, with its aliases expanded
    error: deep.yaml:1: the YAML is nested more than 100 deep
    hint: a script lists each agent's replies, as in `reviewer: [Answer: {message: Fine}]`
    error: agents/many.md:5: the YAML has more than 250000 values, with its aliases expanded
    ");
}

#[test]
fn a_trace_too_large_to_hold_is_refused_however_small_its_file() {
    let project = project();
    project.write("gate/task.md", SESSION);
    shell(
        &project,
        "head -c 1048576 /dev/zero | gzip > part; for _ in $(seq 257); do cat part; done > big.gz",
    );
    let reason = "big.gz holds more than 256 MiB";
    assert!(refusal(&project, "status big.gz").contains(reason));
    assert!(convene(&project, "facilitate gate --reuse=big.gz").exits(0).stderr.contains(reason));
}

#[test]
fn command_lines_that_yaml_has_joined_get_a_warning() {
    let project = project();
    for (value, is_joined) in [
        ("\n  echo linting\n  test -f nope", true),
        (" echo linting\n  test -f nope", true),
        (" >\n  echo linting\n  test -f nope", true),
        (" 'echo linting\n  test -f nope'", true),
        (" |\n  echo linting\n  test -f nope", false),
        (" echo linting &&\n  test -f nope", false),
        (" >-\n  cargo test\n  --workspace", false),
        (" echo linting\n  # a comment", false),
    ] {
        project.write("agents/lint.md", format!("---\ncommand:{value}\n---\n"));
        project.write("loop.md", format!("---\nmode: loop\nverify:{value}\n---\nWork."));
        let output = convene(&project, "check agents/lint.md loop.md").exits(0);
        let warnings = output.stderr.matches("YAML joins `test -f nope").count();
        assert_eq!(warnings, if is_joined { 2 } else { 0 }, "{value}: {output}");
    }
}

#[test]
fn the_timeout_ends_a_wait_to_write_a_report() {
    let project = project();
    project.write("gate/task.md", SESSION);
    shell(&project, "mkfifo ../unread");
    convene(&project, "facilitate gate --timeout=2s --junit=../unread").exits(1);
}

#[test]
fn a_command_that_fails_early_leaves_no_older_report_of_its_session() {
    let project = project();
    project.write("gate/task.md", SESSION.replacen("---\n", "---\njunit: green.xml\n", 1));
    for (flag, code) in [("--timeout=soon", 2), ("--config-ref=missing", 1)] {
        convene(&project, "facilitate gate").exits(0);
        assert!(project.path("green.xml").exists());
        convene(&project, &format!("facilitate gate {flag}")).exits(code);
        assert!(!project.path("green.xml").exists(), "{flag}");
    }
}
