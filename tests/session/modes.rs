//! `run` and `supervise`.

use insta::assert_snapshot;

use crate::support::{
    project::{Output, Project},
    team::{TRACE, assert_has},
};

fn scripted(project: &Project, mode: &str, script: &str, more: &[&str]) -> Output {
    project.write("script.yaml", script);
    project.convene(
        &[
            &[mode, "--task-text=Write notes.txt", "--model=script:script.yaml", "--output", TRACE],
            more,
        ]
        .concat(),
    )
}

#[test]
fn run_succeeds_when_its_agent_finishes_within_budget() {
    let project = Project::new();
    let script = "agent: [Write: {file_path: notes.txt, content: hello}, I wrote it.]";
    assert_snapshot!(scripted(&project, "run", script, &[]).result(), @r"
    exit 0
    success: I wrote it.

    2 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    ");
    assert_eq!(project.read("notes.txt"), "hello");
    assert_snapshot!(scripted(&project, "run", script, &["--max-turns=1"]).result(), @r"
    exit 1
    budget: agent ran out of turns (--max-turns 1).

    1 model call · 0 tokens in, 0 out · $0.0000 · [TIME]
    trace: trace.ndjson
    next:  convene trace why trace.ndjson
           convene resume trace.ndjson --max-turns 2
    ");
}

#[test]
fn run_does_not_take_a_blank_reply_for_done() {
    let project = Project::new();
    scripted(&project, "run", r#"agent: ["", " "]"#, &[]).exits(1);
    assert_eq!(project.summary()["outcome"], "stalled");
}

const SUPERVISED: &str = "
supervisor:
  - Ask: {question: Write it.}
  - [Read: {file_path: notes.txt}, Write: {file_path: notes.txt, content: mine}]
  - Conclude: {success: true, summary: It is there.}
agent:
  - [Read: {file_path: README.md}, Write: {file_path: notes.txt, content: hello}]
  - Answer: {message: Written.}
";

#[test]
fn the_supervised_agent_works_in_a_copy_that_the_supervisor_can_read() {
    let project = Project::new();
    project.profile("judge", "");
    let output =
        scripted(&project, "supervise", SUPERVISED, &["--supervisor-profile=judge"]).exits(0);
    assert!(!project.path("notes.txt").exists());
    assert_has(&project.given_to("agent")[1], "# Demo");
    assert_has(&project.given_to("supervisor")[3], "hello");
    assert_eq!(project.events(TRACE, "denial")[0]["agent"], "supervisor");

    let copy = output.stdout.split("work is in ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(project.read(&format!("{copy}/notes.txt")), "hello");
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn with_a_directory_of_its_own_the_agent_works_there() {
    let project = Project::new();
    project.profile("judge", "");
    scripted(&project, "supervise", SUPERVISED, &["--supervisor-profile=judge", "--agent-cwd=."])
        .exits(0);
    assert_eq!(project.read("notes.txt"), "hello");
}
