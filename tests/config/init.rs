//! `convene init`.

use insta::assert_snapshot;

use super::convene;
use crate::support::{project::Project, team::assert_has};

#[test]
fn init_overwrites_nothing_and_the_command_that_it_prints_works() {
    let project = Project::plain();
    project.git(&["init", "-q"]);
    project.write("agents/technical-writer.md", "Ours.");
    let output = convene(&project, "init --workflow --no-run").exits(0);
    assert_snapshot!(output.stdout, @r"
    wrote agents/correctness-reviewer.md
    wrote agents/release-engineer.md
    wrote agents/release-facilitator.md
    wrote agents/security-engineer.md
    kept  agents/technical-writer.md, which was there already
    wrote sessions/pull-request/task.md
    wrote sessions/release-checks/task.md
    wrote sessions/release-review/task.md
    wrote .github/workflows/convene.yml
    wrote .github/workflows/convene-waive.yml
    Found no tests. A profile with a `command` can run them as a check.

    Next, with no key:
      convene facilitate sessions/release-checks
    Then, with ANTHROPIC_API_KEY set:
      convene facilitate sessions/release-review
    For the workflow, set the secret ANTHROPIC_API_KEY, and make its job `gate` a required check.
    In .github/workflows/convene.yml, give CONVENE_REPOSITORY the OWNER/NAME that you got convene from.
    ");
    assert_eq!(project.read("agents/technical-writer.md"), "Ours.");
    let next = output.stdout.lines().find_map(|line| line.strip_prefix("  convene ")).unwrap();
    convene(&project, next).exits(0);
    convene(&project, "check").exits(0);
    assert!(!convene(&project, "init").exits(0).stdout.contains("wrote"));
}

/// A project whose `npm test` passes once the file `fixed` is there.
fn with_tests() -> Project {
    let mut project = Project::new();
    project.write("package.json", r#"{"private": true, "scripts": {"test": "node --test"}}"#);
    project.write("bin/npm", "#!/bin/sh\ntest \"$1\" = test && test -e fixed\n");
    project.finish(project.program("chmod").args(["+x", "bin/npm"])).exits(0);
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project.set_env("PATH", &path);
    project
}

#[test]
fn a_failing_test_blocks_both_sessions_but_does_not_fail_init() {
    let project = with_tests();
    let output = convene(&project, "init").exits(0);
    assert_has(&output.stdout, "checks/tests runs `CI=true npm test`");
    assert_has(&output.stdout, "tests voted no-go");
    assert!(!output.stdout.contains("convene waive"), "{output}");
    assert_has(&convene(&project, "check sessions/release-review").exits(0).stdout, "npm test");
    convene(&project, "facilitate sessions/release-checks").exits(1);
    project.write("fixed", "");
    convene(&project, "facilitate sessions/release-checks").exits(0);
}

#[test]
fn the_tests_can_be_declined_and_a_session_that_was_there_is_not_run() {
    let project = with_tests();
    assert_has(&convene(&project, "init --no-tests").exits(0).stdout, "success");
    assert!(!project.path("agents/checks").exists());
    let again = convene(&project, "init").exits(0).stdout;
    assert_has(&again, "add checks/tests to agent-profiles in sessions/release-checks/task.md");
    assert!(!again.contains("Running"), "{again}");
}

#[test]
fn the_waiver_that_it_prints_accepts_what_is_there_and_nothing_new() {
    let project = Project::new();
    project.write("old.env", ["AKIA", "Q7M2X4RT9PLW3ZKD"].concat());
    let output = convene(&project, "init").exits(0).stdout;
    let line = output.lines().find(|line| line.contains(" --all ")).unwrap();
    let trace = line.split([' ', '\'']).find(|word| word.ends_with(".ndjson")).unwrap();
    project.convene(&["waive", trace, "--all", "--reason", "Was there"]).exits(0);
    convene(&project, "facilitate sessions/release-checks").exits(0);
    project.write("old.env", ["AKIA", "Z3W9P4RT7MLQ2XKD"].concat());
    convene(&project, "facilitate sessions/release-checks").exits(1);
}

#[test]
fn outside_a_repository_it_only_writes() {
    let output = convene(&Project::plain(), "init").exits(0);
    assert_has(&output.stdout, "git init && convene facilitate");
    assert_eq!(output.stderr, "");
}
