//! The `repro` of a finding in a loop or a plan.

use super::{
    dependencies::{NODE, PYTHON},
    *,
};
use crate::support::team::assert_has;

const NO_WRONG_LINE: &str = "test -e deps && ! grep -qi wrong list.txt";

const LESSER: &str = "{file: list.txt, quote: wrong, severity: low, description: A poor name}";

fn passes_with(finding: &str) -> String {
    format!("Review: {{result: pass, summary: Good., findings: [{finding}]}}")
}

fn shows(command: &str) -> String {
    finds("fail", "list.txt", "wrong")
        .replace("severity:", &format!("repro: {command:?}, severity:"))
}

#[test]
fn a_blocker_stands_while_its_repro_fails_though_its_line_has_changed() {
    let project = team();
    let work = [
        "echo wrong >> list.txt",
        "sed -i s/wrong/WRONG/ list.txt",
        "sed -i s/WRONG/two/ list.txt",
    ];
    let script = format!(
        "ann: [{}]\nbob: [{}, {PASS}, {PASS}, {PASS}]",
        work.map(runs).join(", "),
        shows(NO_WRONG_LINE)
    );
    project.runbook(REVIEWED, &script, &[UNATTENDED, "--prepare=touch deps"]).exits(0);
    assert_eq!(project.fields("review", &["result"]), "fail, fail, pass");
    let repro = &project.summary()["findings"][0]["repro"];
    assert_eq!([&repro["head"]["exit_code"], &repro["base"]["exit_code"]], [1, 0]);
    assert_has(&project.prompt_of("task/1/2"), &format!("This fails: {NO_WRONG_LINE}"));
    assert_has(&project.given_to("bob").concat(), "still does not pass");
    assert_eq!(
        (project.changed(), project.on_branch("list.txt")),
        ("list.txt".into(), "one\ntwo".into())
    );
    project.assert_replays(0);
}

#[test]
fn a_reviewer_who_was_told_may_call_a_failing_repro_out_of_date() {
    let project = team();
    let work = ["echo wrong >> list.txt", "echo more >> list.txt"].map(runs);
    let (work, finding) = (work.each_ref().map(String::as_str), shows("! grep -q wrong list.txt"));
    project.cycles([&[ASSIGN, FIX, STOP], &work, &[&finding]], &[]).exits(1);
    let id = &project.events(TRACE, "review")[0]["filing"]["findings"][0]["id"];
    let fixed = format!("Review: {{result: pass, summary: Meant., fixed: [{id}]}}");
    project.cycles([&[ASSIGN, FIX, STOP], &work, &[&finding, &fixed, &fixed]], &[]).exits(0);
    assert_has(&project.given_to("reviewer").concat(), "only if that command is out of date");
}

#[test]
fn a_blocker_stands_if_its_repro_crashes_or_its_reviewer_was_not_told_that_it_fails() {
    let project = team();
    project.write("test.sh", "! grep -q wrong list.txt");
    project.commit("Add a test");
    let (spoils, finding) = (runs("echo wrong >> list.txt"), shows("exec sh test.sh"));
    project.cycles([&[ASSIGN], &[&spoils], &[&finding]], &[]).exits(1);
    let id = &project.events(TRACE, "review")[0]["filing"]["findings"][0]["id"];
    let fixed = format!("Review: {{result: pass, summary: Good., fixed: [{id}]}}");

    let crashes = runs("sed -i s/wrong/two/ list.txt; echo 'kill -KILL $$' > test.sh");
    for work in [crashes, runs("touch a")] {
        let reviews = [&finding, PASS, PASS];
        project.cycles([&[ASSIGN, FIX], &[&spoils, &work], &reviews], &[]).exits(1);
        assert_eq!(project.fields("review", &["result"]), "fail, fail");
        assert_has(&project.given_to("reviewer").concat(), "still does not pass");
    }
    // On its last turn a Review cannot be sent back.
    let reviews = [&finding, "Glob: {pattern: a}", &fixed];
    project
        .cycles([&[ASSIGN, FIX], &[&spoils, &runs("touch a")], &reviews], &["--max-turns=2"])
        .exits(1);
    assert_eq!(project.fields("review", &["result"]), "fail, fail");
}

#[test]
fn a_repro_sees_no_ignored_file_but_those_that_prepare_made() {
    let project = team();
    let work = runs("echo wrong >> list.txt; touch left.ndjson");
    let finding =
        shows(&format!("test -e left.ndjson && exit; touch left.ndjson; {NO_WRONG_LINE}"));
    let again = shows(&format!("test -e left.ndjson && exit 0; {NO_WRONG_LINE}"));
    let replies: [&[&str]; 3] = [&[ASSIGN, FIX], &[&work, &runs("touch a")], &[&finding, &again]];
    project.cycles(replies, &["--prepare=touch deps"]).exits(1);
    let codes = project.events(TRACE, "review").into_iter().map(|review| {
        let repro = &review["filing"]["findings"][0]["repro"];
        format!("{} {}", repro["head"]["exit_code"], repro["base"]["exit_code"])
    });
    // The second cycle starts from the first one's flaw.
    assert_eq!(codes.collect::<Vec<_>>(), ["1 0", "1 1"]);
}

#[test]
fn a_finding_whose_repro_passes_may_be_withdrawn_and_the_repro_leaves_nothing() {
    let project = team();
    let work = [runs("echo wrong >> list.txt"), runs("touch a")];
    let looks = "Bash: {command: git status --short}";
    let reviews = [&shows("touch mess; rm README.md"), looks, PASS, PASS];
    project.cycles([&[ASSIGN, ASSIGN, STOP], &[&work[0], &work[1]], &reviews], &[]).exits(0);
    let given = project.given_to("reviewer");
    assert_has(&given[1], "passes on the code under review");
    assert_eq!(given[2].trim(), "M list.txt");
    assert_eq!(project.fields("review", &["result"]), "pass, pass");
    assert_eq!(project.changed(), "a list.txt");
}

#[test]
fn a_lesser_finding_on_the_same_code_does_not_close_a_blocker() {
    let project = team();
    let work = ["echo wrong >> list.txt", "sed -i s/wrong/WRONG/ list.txt"].map(runs);
    let both = shows("! grep -qi wrong list.txt").replace("}]", &format!("}}, {LESSER}]"));
    project.cycles([&[ASSIGN, FIX], &[&work[0], &work[1]], &[&both, PASS, PASS]], &[]).exits(1);
    assert_eq!(project.fields("review", &["result"]), "fail, fail");

    // The Review is sent back for a bad quote, and the next has only the corrected finding.
    let (first, lesser) = (both.replace("quote: wrong", "quote: wrnog"), passes_with(LESSER));
    project.cycles([&[ASSIGN], &[&work[0]], &[&first, &lesser]], &[]).exits(1);
    assert_eq!(project.fields("review", &["result"]), "fail");
}

#[test]
fn a_blocker_is_fixed_once_its_repro_passes_though_its_line_is_unchanged() {
    let project = team();
    let work = ["echo wrong >> list.txt", "touch guard"].map(runs);
    let finding = shows("test -e guard || ! grep -q wrong list.txt");
    // A reviewer who files it again is told that it passes, and withdraws it.
    for reviews in [&[&*finding, PASS][..], &[&finding, &finding, PASS]] {
        project.cycles([&[ASSIGN, FIX, STOP], &[&work[0], &work[1]], reviews], &[]).exits(0);
        assert_eq!(project.summary()["findings"][0]["status"], "fixed");
    }
    let reviews = [&*finding, &passes_with(LESSER)];
    project.cycles([&[ASSIGN, FIX, STOP], &[&work[0], &work[1]], &reviews], &[]).exits(0);

    // Later tasks: one that leaves the flaw, which costs no second Review, and one that mends it.
    let other = |title: &str| {
        format!(
            "Decide: {{action: assign, reason: On., task: {{title: {title}, acceptance: [Done]}}}}"
        )
    };
    let manager = [ASSIGN, &other("Second"), &other("Third"), STOP];
    let work = [&*work[0], &runs("touch a"), &work[1]];
    project.cycles([&manager, &work, &[&finding, PASS, PASS]], &[]).exits(0);
    assert!(project.events(TRACE, "sent_back").is_empty());
}

#[test]
fn a_repro_never_sees_what_prepare_built_from_other_work() {
    let project = team();
    let work = ["echo wrong >> list.txt", "sed -i s/wrong/two/ list.txt"].map(runs);
    let reviews = [&shows("! grep -q wrong built"), PASS];
    let replies: [&[&str]; 3] = [&[ASSIGN, FIX, STOP], &[&work[0], &work[1]], &reviews];
    project.cycles(replies, &["--prepare=cat l*.txt > built"]).exits(0);
    assert_eq!(project.fields("review", &["result"]), "fail, pass");
}

#[test]
fn a_repro_that_loads_the_checkout_s_code_cannot_withdraw_a_blocker() {
    let spoils_package = "sed -i s/Upper/Lower/ vendor/shout/index.js";
    let cases = [
        (PYTHON, PYTHON.spoil, "python test_app.py"),
        (PYTHON, PYTHON.spoil, "PYTHONPATH=. python test_app.py"),
        // The code is the same, but it could read data that is not.
        (PYTHON, "touch src/data", "python test_app.py"),
        (PYTHON, PYTHON.spoil, "grep hi! $CONVENE_CHECKOUT/src/app.py"),
        (NODE, spoils_package, NODE.test),
    ];
    for (stack, spoil, command) in cases {
        let mut project = stack.project();
        let bin = project.path(".venv/bin");
        project.set_env("PATH", &format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        let work = runs(&format!("{spoil}; echo wrong > list.txt"));
        project.cycles([&[ASSIGN], &[&work], &[&shows(command), PASS]], &[]).exits(1);
        let review = &project.events(TRACE, "review")[0];
        let head = &review["filing"]["findings"][0]["repro"]["head"];
        assert_eq!((review["result"].as_str(), head["exit_code"].as_i64()), (Some("fail"), None));
        assert_has(head["output"].as_str().unwrap(), "of your checkout");
    }
}
