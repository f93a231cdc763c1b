use insta::assert_snapshot;

use super::{blocked, foreign, masked, planned, trace};
use crate::support::{
    project::{Output, Project},
    team::{TRACE, assert_has},
};

fn assert(project: &Project, conditions: &str) -> Output {
    trace(project, "assert", &conditions.split_whitespace().collect::<Vec<_>>())
}

#[test]
fn each_condition_says_what_was_found() {
    let project = blocked();
    let met = "--outcome failure --vote ops:no-go --called sec:Grep --never-called ops:Grep \
               --never-called Write --message predict --no-message LGTM --max-cost 0 --max-turns 10";
    assert_snapshot!(masked(&assert(&project, met)), @r#"
    exit 0
    --- stdout
    ok    outcome failure: it is failure
    ok    vote ops:no-go: it is no-go (#NN)
    ok    called sec:Grep: sec called it (#NN)
    ok    never-called ops:Grep: there is none
    ok    never-called Write: there is none
    ok    message /predict/: sec said "auth.py:1 makes a predictable token. Use secrets." (#NN)
    ok    no-message /LGTM/: there is none
    ok    max-cost 0: it is 0
    ok    max-turns 10: it is 10
    "#);
    let unmet = "--outcome success --vote ops:go --vote docs:go --called ops:Grep --never-called Read \
                 --message LGTM --no-message predict --phase done --max-turns 9";
    assert_snapshot!(masked(&assert(&project, unmet)), @r#"
    exit 1
    --- stdout
    FAIL  outcome success: it is failure
    FAIL  vote docs:go: it did not vote
    FAIL  vote ops:go: it is no-go (#NN)
    FAIL  called ops:Grep: there is none
    FAIL  never-called Read: sec called it (#NN)
    FAIL  message /LGTM/: there is none
    FAIL  no-message /predict/: sec said "auth.py:1 makes a predictable token. Use secrets." (#NN)
    FAIL  phase done: it was never reached
    FAIL  max-turns 9: it is 10
    "#);

    assert(&project, "--agent sec --max-turns 2 --called Grep --message predict").exits(0);
    assert(&project, "--agent ops --message predict").exits(1);
    assert_eq!(assert(&project, "--max-turns 1 --format json").json()["holds"], false);
    assert(&planned("--approve=all"), "--phase executing --message old.schema").exits(0);
}

#[test]
fn a_slip_never_passes() {
    let project = blocked();
    assert(&project, "").exits(2);
    assert(&project, "--agent sec").exits(2);
    assert(&project, "--message=").exits(2);
    assert(&project, "--outcome failed").exits(2);
    assert(&project, "--max-cost NaN").exits(1);
    assert(&project, "--agent secc --outcome failure").exits(1);
    assert(&project, "--agent secc --no-message LGTM").exits(1);
    assert(&project, "gone.ndjson --outcome failure").exits(1);
    assert_snapshot!(assert(&project, "--never-called secc:Write --never-called write"), @r"
    exit 1
    --- stdout
    FAIL  never-called secc:Write: no agent is named `secc`; the run has facilitator, sec, ops and docs
    FAIL  never-called write: no tool has that name; there are Announce, Answer, Ask, Bash, Conclude, Decide, Diff, Edit, Glob, Grep, Judge, Propose, Read, Report, Review, RollCall, Vote and Write
    ");
}

#[test]
fn what_cannot_be_known_does_not_hold() {
    let project = blocked();
    let damaged = project.read(TRACE).replace(r#""name":"Grep","input""#, "");
    project.write(TRACE, damaged);
    assert_has(&assert(&project, "--never-called Grep").exits(1).stdout, "could not be read");

    let project = foreign("blocked");
    assert(&project, "--called mcp__orchestration__Ask --called Answer --max-cost 99").exits(0);
    let whole = project.read(TRACE);
    project.write(TRACE, whole.split_inclusive('\n').take(20).collect::<String>());
    assert(&project, "--outcome incomplete").exits(0);
    assert_has(&assert(&project, "--max-cost 99").exits(1).stdout, "at least");
}

#[test]
fn a_trace_that_is_not_one_whole_run_shows_no_absence() {
    let project = blocked();
    let whole = project.read(TRACE);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for (text, said) in [
        (lines[lines.len() - 3..].concat(), "lines are missing"),
        (lines[..3].concat(), "the run has not ended"),
        (whole.replace(r#""cost_usd":0.0"#, r#""cost_usd":"0""#), "could not be read"),
        (whole.repeat(2), "the file holds several"),
    ] {
        project.write(TRACE, text);
        assert_has(&assert(&project, "--never-called Write").exits(1).stdout, said);
    }
}

#[test]
fn a_pattern_ignores_case_and_reaches_every_text_of_a_document() {
    let project = Project::plain();
    let stored = Project::checkout().join("tests/fixtures/format-1/loop.ndjson");
    project.write(TRACE, std::fs::read(stored).unwrap());
    for text in ["WRITE.THE.SCRIPT", "fix.has.been.ordered", "Hello,.!"] {
        assert(&project, &format!("--no-message {text}")).exits(1);
    }
}
