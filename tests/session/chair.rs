//! Checks and the chair.

use insta::assert_snapshot;

use crate::support::{
    project::Project,
    team::{TRACE, assert_has},
};

fn chaired() -> Project {
    let project = Project::new();
    project.profile("lead", "model: rules");
    project.profile("passes", "command: cat");
    project.profile("fails", "command: echo 'src/a.rs:3 is wrong'; exit 2");
    project
}

#[test]
fn checks_alone_need_no_key() {
    let project = chaired();
    assert_snapshot!(project.session("passes", &[]).result(), @r"
    exit 0
    success: Every participant is go.

      go       passes  Go or no-go? Give your verdict and the evidence for it.

    note: No model review ran: this result rests on checks alone.

    0 model calls · [TIME]
    trace: trace.ndjson
    ");
    assert_snapshot!(project.session("passes,fails", &[]).result(), @r"
    exit 1
    failure: Not all are go: fails voted no-go.

      go       passes  Go or no-go? Give your verdict and the evidence for it.
      no-go    fails   src/a.rs:3 is wrong

    note: No model review ran: this result rests on checks alone.

    0 model calls · [TIME]
    trace: trace.ndjson
    next:  convene trace why trace.ndjson
    ");
}

#[test]
fn a_check_that_cannot_start_or_finish_is_an_error_and_never_a_go() {
    for front_matter in
        ["command: ./no-such-script", "command: sleep 30\ntimeout: 100ms", "command: kill -9 $$"]
    {
        let project = chaired();
        project.profile("broken", front_matter);
        project.session("passes,broken", &["--detailed-exit-codes"]).exits(5);
        assert_has(project.summary()["votes"][1]["message"].as_str().unwrap(), "[no answer: ");
    }
}

#[test]
fn a_checks_earlier_go_does_not_outlive_its_error() {
    let project = Project::new();
    project.profile("flaky", "command: test ! -e ran || kill -9 $$; touch ran");
    let script = "facilitator: [Ask: {question: Once}, Ask: {question: Twice}, Conclude: {success: true, summary: x}]";
    project.scripted("flaky", script, &[]).exits(1);
    assert_has(&project.given_to("facilitator").join("\n"), "flaky gave no answer");
}

#[test]
fn those_who_said_go_hear_the_blockers_and_may_revise_once() {
    let project = chaired();
    let script = "
a: [Ask: {question: Which version?}, Answer: {message: Fine., verdict: go}, Answer: {message: Then no., verdict: no-go}]
b: [Answer: {message: Never., verdict: no-go}]
";
    project.scripted("a,b,fails", script, &[]).exits(1);
    assert_snapshot!(project.given_to("a").join("\n---\n"), @r#"
    # Task

    Ship it?

    [ask#1] facilitator: Go or no-go? Give your verdict and the evidence for it.
    ---
    {"askIds":[4]}
    ---
    [answer#4] facilitator: The chair follows fixed rules and cannot answer questions. Decide on the evidence that you have, and say what you could not verify.
    ---
    Answered.
    ---
    [shared] facilitator: Blockers:
      | - b: Never.
      | - fails: src/a.rs:3 is wrong

    [ask#5] facilitator: You said go before these blockers were announced. Does your verdict stand?
    ---
    Answered.
    "#);
    assert_eq!(project.summary()["turns"], 4);
    assert_eq!(project.events(TRACE, "check_start").len(), 1);
}

#[test]
fn with_no_blocker_nobody_is_called_twice() {
    let project = chaired();
    project.scripted("a,passes", "a: [Answer: {message: Fine., verdict: go}]", &[]).exits(0);
    assert_eq!(project.summary()["turns"], 1);
}

#[test]
fn a_later_step_does_not_hide_a_failing_one() {
    for front_matter in ["command: |\n  false\n  true", "command: set -o pipefail; false | cat"] {
        let project = chaired();
        project.profile("steps", front_matter);
        assert_has(&project.session("steps", &[]).exits(1).stdout, "steps voted no-go");
    }
}

#[test]
fn a_pipe_means_what_it_means_in_a_shell_and_one_that_hides_a_failure_gets_a_warning() {
    let project = Project::new();
    project.profile("lead", "model: rules");
    project.profile("finds", "command: if yes TODO | grep -q TODO; then exit 1; fi");
    project.profile("hides", "command: false | tail -n 5");
    let output = project.session("finds,hides", &[]).exits(1);
    assert_has(&output.stdout, "finds voted no-go");
    assert_has(&output.stderr, "hides: a pipe has the exit code of `tail`");
}
