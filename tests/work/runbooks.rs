//! Runbooks as files: their errors, an exported plan, and the shipped examples.

use super::*;
use crate::support::team::assert_has;

#[test]
fn a_flaw_is_reported_with_its_line_before_anything_starts() {
    let project = team();
    let output = project.runbook("# Plan\n\n1. @ann: a\n2. @bob: b\n   after: 3\n", "{}", &[]);
    insta::assert_snapshot!(output, @"
    exit 1
    --- stderr
    error: runbook.md:4: task `2` depends on `3`, which is not a task
    ");
    assert!(!project.path(TRACE).exists());
}

#[test]
fn an_exported_plan_runs_as_a_runbook_however_it_is_saved() {
    let project = team();
    let script = format!(
        "plan/ann: [Propose: {{plan: Go., tasks: [{{id: a, title: 'Write: a', owner: bob}}]}}]\n\
         plan/bob: [Vote: {{version: 1, agree: true}}]\nrecap/plan: [Fine]\ntask/a: {}",
        writes("a", "a")
    );
    project.collaborate(&script, &[]).exits(3);
    let exported = project.convene(&["plan", TRACE]).stdout.replace('\n', "\r\n");
    project.runbook(&format!("\u{feff}{exported}"), &script, &[UNATTENDED]).exits(0);
    assert_eq!(project.commits(), ["Write: a"]);
    assert_has(&project.prompt_of("task/a"), "Add an export\n\nGo.");
}

#[test]
fn revising_a_runbook_has_its_owners_plan_if_any_can() {
    let project = team();
    let script = "ann: [Propose: {plan: Less., tasks: [{id: 1, title: Do less}]}, A recap]";
    project.runbook("1. @ann: Do it all\n", script, &[]).exits(3);
    assert_has(&project.convene(&["revise", TRACE, "Less"]).exits(3).stdout, "1: Do less");

    project.runbook("1. @tests: Test\n", script, &[]).exits(3);
    assert_has(
        &project.convene(&["revise", TRACE, "Less"]).exits(3).stderr,
        "edit the runbook and start again",
    );
}

#[test]
fn the_shipped_examples_run_on_their_scripts() {
    for (mode, session, file) in [
        ("collaborate", "sessions/collaborate-docs", "CONTRIBUTING.md"),
        ("runbook", "sessions/runbook-changelog", "CHANGELOG.md"),
    ] {
        let project = Project::new();
        project.copy_shipped(session);
        let script = format!("--model=script:{session}/script.yaml");
        project.convene(&[mode, session, &script, UNATTENDED, "--output", TRACE]).exits(0);
        assert!(!project.on_branch(file).is_empty());
    }
}

#[test]
fn a_built_in_example_goes_on_in_another_process() {
    let project = Project::new();
    let script = Project::checkout().join("sessions/runbook-changelog/script.yaml");
    let model = format!("--model=script:{}", script.display());
    let flags = ["--approve=workspace,changes", "--output", TRACE];
    project.convene(&[&["runbook", "runbook-changelog", &model][..], &flags].concat()).exits(3);
    project.convene(&["approve", TRACE]).exits(0);

    project.convene(&["loop", "loop-demo", "--max-cycles=1", "--output", TRACE]).exits(1);
    project.convene(&["resume", TRACE, "--max-cycles=6"]).exits(0);
}

#[test]
fn a_check_from_outside_the_repository_goes_on_only_in_a_trace_begun_here() {
    let project = Project::new();
    project.write("../home/agents/tests.md", "---\ncommand: 'true'\n---\n");
    project.write("book.md", "Test.\n\n1. @tests: Test\n");
    let flags = ["--profiles-dir=../home/agents", "--approve=workspace", "--output", TRACE];
    project.convene(&[&["runbook", "book.md"][..], &flags].concat()).exits(3);
    project.write("copy.ndjson", project.read(TRACE));
    assert_has(&project.convene(&["approve", "copy.ndjson"]).exits(1).stderr, "--trust");
    project.convene(&["approve", TRACE]).exits(0);
}

#[test]
fn an_owner_with_no_profile_is_reported_with_its_line() {
    let output = team().runbook("1. @ann: Write\n2. @nobody: Read\n", "{}", &[]).exits(1);
    assert_has(&output.stderr, "runbook.md:2: there is no profile `nobody`");
}

#[test]
fn check_and_runbook_agree_on_what_a_file_holds() {
    let project = team();
    project.write("script.yaml", "{}");
    for (name, text, said) in [
        (
            "a.md",
            "# Tasks\n\n## Phase 1\n\n- [ ] T001 Style @media rules\n- [x] T002 Done\n",
            "tasks: 1",
        ),
        ("a.md", "- @ann: write\n- @bob: read\n", "tasks: 2"),
        ("a.md", "1. Write\n2. Read\n", "tasks: 2"),
        (
            "a.md",
            "## Phase 1\n\n- [ ] T001 Write\n- [ ] TXXX Read\n",
            "a.md:4: this looks like a task",
        ),
        ("a.md", "# Tasks\n\n- [ ] 1.1 Write\n", "a.md has no tasks"),
        ("tasks.md", "Write, then read.\n", "tasks.md has no tasks"),
    ] {
        project.write(name, text);
        let checked = project.convene(&["check", name]);
        assert_has(&checked.to_string(), said);
        let run = project.convene(&["runbook", name, SCRIPTED, "--output", TRACE]);
        if checked.code == Some(0) {
            assert_eq!(run.code, Some(3), "{run}");
        } else {
            assert_has(&run.exits(1).stderr, said);
        }
    }
}
