use insta::assert_snapshot;

use super::{convene, project, refusal};
use crate::support::project::Project;

#[test]
fn everything_shipped_is_valid_without_a_warning() {
    let project = Project::new();
    project.copy_shipped("agents");
    project.copy_shipped("sessions");
    let output = convene(&project, "check").exits(0);
    assert!(
        output.stdout.contains("sessions/release-review/task.md (facilitate session)"),
        "{output}"
    );
    assert_eq!(output.stderr, "");
}

#[test]
fn check_shows_each_agents_model_tools_and_reach_and_goes_on_past_an_error() {
    let project = project();
    project.write("agents/broken.md", "---\nnetwork: sometimes\n---\n");
    project.write(
        "agents/auditor.md",
        "---\ntools: Read, Bash, WebFetch\ndisallowedTools: Bash(rm:*)\nreadable: [/opt/db]\n\
         writable: target\nnetwork: true\nenv: [GH_TOKEN]\n---\n",
    );
    project.write(
        "sessions/a/task.md",
        "---\nmode: loop\nworker-profile: auditor\nbase: gone\n---\nGo.",
    );
    project.write("sessions/a/fixture/agents/x.md", "---\nnever closed");
    project.write("runbooks/good.md", "1. @reader: Write it\n2. @pass: Test it\n   - depends: 1\n");
    project.write("runbooks/cycle.md", "1. @reader: Write it\n   - depends: 1\n");
    assert_snapshot!(convene(&project, "check -- --model=haiku"), @"
    exit 1
    --- stdout
    ok  agents/auditor.md (profile)
        auditor  anthropic:claude-haiku-5-5; Read, Bash; never Bash(rm:*)
                 reads the root, /opt/db; writes target; network; sees GH_TOKEN; its Bash reads all but credential stores
    bad agents/broken.md
    ok  agents/pass.md (profile)
        pass  check: true (required)
              runs unconfined in the root
    ok  agents/reader.md (profile)
        reader  anthropic:claude-haiku-5-5; Read, Grep, Glob, Bash
                reads the root; writes nothing; no network; its Bash reads all but credential stores
    ok  sessions/a/task.md (loop session)
        manager   anthropic:claude-haiku-5-5; Read, Grep, Glob
                  reads a copy of the root; writes nothing; no network
        worker    anthropic:claude-haiku-5-5; Read, Bash; never Bash(rm:*)
                  reads a copy of the root, /opt/db; writes target; network; sees GH_TOKEN; its Bash reads all but credential stores
        reviewer  anthropic:claude-haiku-5-5; Read, Grep, Glob, Bash
                  reads a copy of the root; writes nothing; no network; its Bash also reads the system and toolchains
    bad runbooks/cycle.md
    ok  runbooks/good.md (runbook, tasks: 2)
        reader  anthropic:claude-haiku-5-5; Read, Grep, Glob, Bash, Edit, Write
                reads a copy of the root; writes a copy of the root; no network; its Bash reads all but credential stores
        pass    check: true
                runs unconfined in a copy of the root

    anthropic:claude-haiku-5-5  http://127.0.0.1:1, with ANTHROPIC_API_KEY

    7 checked, 2 invalid
    --- stderr
    warning: agents/auditor.md:2: convene has no `WebFetch`
    error: agents/broken.md:2: invalid `network`: expected `true` or `false`
    error: runbooks/cycle.md:1: these tasks wait for each other: 1 → 1
    hint: remove one of those dependencies
    ");
}

#[test]
fn check_fails_when_there_is_nothing_to_check() {
    let project = Project::new();
    project.write("docs/guide.md", "# Guide\n");
    assert_snapshot!(["check", "check docs", "check dcos"].map(|line| refusal(&project, line)).concat(), @r"
    error: this repository has no profile, session or runbook
    hint: name the files to check, or write the starter set with `convene init`
    error: docs holds no profile, session or runbook
    error: there is no session file dcos
    hint: did you mean `docs`?
    ");
}

#[test]
fn completions_know_each_modes_own_flags() {
    let project = Project::plain();
    for shell in ["bash", "zsh", "fish"] {
        let script = convene(&project, &format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("facilitator-profile"), "{shell}");
    }
}

#[test]
fn check_keeps_the_lines_of_a_command_apart() {
    let project = project();
    project.write("agents/two.md", "---\ncommand: |\n  make\n  test -f out\n---\n");
    assert!(convene(&project, "check agents/two.md").stdout.contains("make ⏎ test -f out"));
}
