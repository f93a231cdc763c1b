//! What a pull request shows as it is pushed to.

use insta::assert_snapshot;

use super::{ADDED, BEFORE, GO, INJECTION, Pull, SERVICES, Service, writes};
use crate::support::team::assert_has;

fn mend(pull: &Pull) {
    let mended =
        "\n\ndef trace(host):\n    return subprocess.run([\"traceroute\", host]).returncode\n";
    pull.push("net.py", &[BEFORE, mended].concat());
    let script = format!(
        "security: [Answer: {{message: Mended., verdict: go, fixed: ['{}']}}]",
        pull.blocker_id()
    );
    pull.review_again(&script, &[]).exits(0);
}

#[test]
fn a_blocker_an_unrelated_change_and_the_fix() {
    for service in SERVICES {
        let pull = Pull::open(service);
        let published =
            |title| format!("===== {title}\n\n{}", pull.published(&["--comment-waivers"]));
        pull.review(INJECTION, &[]).exits(1);
        let mut story = published("a blocker");

        pull.push("net.py", &["\"\"\"Network tools.\"\"\"\n\n", BEFORE, ADDED].concat());
        pull.review_again(GO, &[]).exits(1);
        story += &published("an unrelated change");

        mend(&pull);
        story += &published("the fix");
        assert_snapshot!(
            format!("three_pushes_on_{service:?}").to_lowercase(),
            pull.masked(&story)
        );
    }
}

#[test]
fn a_dry_run_prints_what_is_then_sent() {
    let pull = Pull::open(Service::GitHub);
    pull.review(INJECTION, &[]).exits(1);
    let printed = pull.publish(&["--dry-run"]).exits(0).stdout;
    assert_eq!(pull.forge.take_transcript(), "");
    pull.published(&[]);
    let sent = pull.forge.pull().threads[0].comments[0].body.clone();
    assert_has(&printed.replace("\n    ", "\n"), &sent);
    assert_has(&printed, "Would post the summary:");

    mend(&pull);
    assert_has(&pull.publish(&["--dry-run"]).exits(0).stdout, "Would resolve the thread of");
    assert_eq!(pull.forge.take_transcript(), "");
}

#[test]
fn a_token_that_cannot_resolve_still_says_that_it_is_fixed() {
    for service in SERVICES {
        let pull = Pull::open(service);
        pull.forge.pull().may_resolve = false;
        pull.review(INJECTION, &[]).exits(1);
        pull.published(&[]);
        mend(&pull);
        assert_has(&pull.publish(&[]).exits(0).stderr, "this token cannot resolve threads");
        assert_has(&pull.forge.take_transcript(), "**Fixed**");
        assert_eq!(pull.published(&[]), "");
    }
}

#[test]
fn what_a_person_does_to_a_thread_stands_until_its_finding_changes() {
    let pull = Pull::open(Service::GitHub);
    pull.review(INJECTION, &[]).exits(1);
    pull.published(&[]);
    pull.forge.pull().threads[0].is_resolved = true;
    assert_eq!(pull.published(&[]), "");
    mend(&pull);
    assert_eq!(writes(&pull.published(&[])), ["reply on net.py:18-19", "edit"]);
    pull.forge.pull().threads[0].is_resolved = false;
    assert_eq!(pull.published(&[]), "");
}

#[test]
fn a_finding_that_comes_back_reopens_its_thread() {
    let pull = Pull::open(Service::GitLab);
    pull.review(INJECTION, &[]).exits(1);
    pull.published(&[]);
    mend(&pull);
    pull.published(&[]);
    pull.push("net.py", &[BEFORE, ADDED].concat());
    pull.review(INJECTION, &[]).exits(1);
    assert_eq!(writes(&pull.published(&[])), ["reopen net.py:19", "reply on net.py:19", "edit"]);
}

#[test]
fn only_a_run_that_heard_everyone_closes_a_finding_that_it_lacks() {
    let pull = Pull::open(Service::GitHub);
    pull.review(INJECTION, &[]).exits(1);
    pull.published(&[]);
    pull.review("security: []", &[]).exits(1);
    assert_eq!(writes(&pull.published(&[])), ["edit"]);
    assert_has(&pull.forge.summary(), "<details open>");

    pull.review(GO, &[]).exits(0);
    assert_eq!(writes(&pull.published(&["--name=docs"])), ["comment"]);
    let transcript = pull.published(&[]);
    assert_eq!(writes(&transcript), ["resolve net.py:18-19", "reply on net.py:18-19", "edit"]);
    assert_has(&transcript, "No longer reported");
}

#[test]
fn a_run_of_checks_alone_closes_a_models_blocker_only_once_its_file_has_left_the_change() {
    let pull = Pull::open(Service::GitHub);
    let unguarded = BEFORE.replace("        raise ValueError(host)\n", "");
    pull.push("net.py", &[&unguarded, ADDED].concat());
    let deleted =
        "{file: net.py, quote: raise ValueError(host), severity: high, description: Gone.}";
    pull.review(&format!("{INJECTION}        - {deleted}"), &[]).exits(1);
    pull.published(&[]);

    pull.project.profile("lint", "command: 'true'");
    let checks = || pull.project.session("lint", &["--base=v1", "--previous=trace.ndjson"]);
    pull.push("net.py", &[&unguarded, ADDED].concat().replace("command", "line"));
    assert_has(&checks().exits(1).stdout, "2 blockers");
    assert_eq!(writes(&pull.published(&[])), ["edit"]);

    pull.push("net.py", BEFORE);
    assert_has(&checks().exits(0).stdout, "2 fixed findings");
}

#[test]
fn a_head_that_has_moved_on_gets_no_line_comment_and_keeps_its_own_summary() {
    for service in SERVICES {
        let pull = Pull::open(service);
        pull.review(INJECTION, &[]).exits(1);
        let stale = pull.project.read("trace.ndjson");
        pull.push("notes.txt", "Later.\n");
        let transcript = pull.masked(&pull.published(&[]));
        assert_eq!(writes(&transcript), ["comment"]);
        assert_has(&transcript, "a review of [PUSH 1], and the pull request is at [PUSH 2]");
        assert_has(&transcript, "The host reaches a shell");

        pull.review(GO, &[]).exits(0);
        pull.published(&[]);
        pull.project.write("trace.ndjson", stale);
        assert_eq!(pull.published(&[]), "");
        assert_has(&pull.forge.summary(), "✅ convene: success");
    }
}
