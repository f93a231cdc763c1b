//! Waiving a finding by a comment.

use insta::assert_snapshot;

use super::{GO, INJECTION, Pull, SERVICES, Service, forge::Answer};
use crate::support::team::assert_has;

fn blocked(service: Service) -> (Pull, String) {
    let pull = Pull::open(service);
    pull.review(INJECTION, &[]).exits(1);
    pull.published(&[]);
    let id = pull.blocker_id();
    (pull, id)
}

#[test]
fn a_maintainers_reply_turns_the_gate_green_and_the_result_says_who_and_why() {
    for service in SERVICES {
        let (pull, id) = blocked(service);
        let comment =
            format!("/convene waive `{}` Only we set the host.\r\nThanks!", id.to_uppercase());
        pull.forge.comment("maintainer", Some(0), &comment);
        pull.project.write("../waivers", pull.project.convene(&["waivers"]).exits(0).stdout);
        let said = "maintainer, in a comment: Only we set the host.";
        assert_has(&pull.review_again(GO, &["--waiver-file=../waivers"]).exits(0).stdout, said);
        assert_has(&pull.published(&[]), "**Waived**");
        assert_has(&pull.forge.summary(), said);
        assert!(pull.forge.pull().threads[0].is_resolved);

        // Its comment is deleted.
        pull.review_again(GO, &[]).exits(1);
        pull.published(&[]);
        assert!(!pull.forge.pull().threads[0].is_resolved);
    }
}

#[test]
fn no_other_comment_waives() {
    for service in SERVICES {
        let (pull, id) = blocked(service);
        let command = format!("/convene waive {id}");
        for (author, body) in [
            ("stranger", format!("{command} It is mine.")),
            ("reader", format!("{command} I may read.")),
            ("maintainer", command.clone()),
            ("maintainer", format!("> {command} Quoted.\nNo.")),
            ("maintainer", format!("You could write\n```\n{command} Example.\n```")),
        ] {
            pull.forge.comment(author, None, &body);
        }
        let output = pull.project.convene(&["waivers"]).exits(0);
        let reasons = output.stderr.lines().map(|line| line.split_once("count: ").unwrap().1);
        insta::allow_duplicates! {
            assert_snapshot!(reasons.collect::<Vec<_>>().join("\n"), @r"
            stranger has no write access
            reader has no write access
            write it as `/convene waive ID REASON`
            it must stand at the start of its comment
            ");
        }
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn a_waiver_counts_only_if_it_is_its_authors_words_and_their_access_is_known() {
    let (mut pull, id) = blocked(Service::GitHub);
    pull.project.set_env("GITHUB_REF", "refs/heads/gh-readonly-queue/main/pr-7-0a1b2c");
    pull.forge.comment(
        "maintainer",
        Some(0),
        &format!("/convene waive {id} Ours.\n/convene waive 0a Too."),
    );
    assert_eq!(pull.project.convene(&["waivers"]).exits(0).stdout.lines().count(), 2);

    pull.forge.fail("/permission", false, Answer::error(403, "Must have push access"));
    assert_eq!(pull.project.convene(&["waivers"]).exits(1).stdout, "");
    pull.forge.pull().threads[0].comments[1].editor = Some("bot");
    assert_eq!(pull.project.convene(&["waivers"]).exits(0).stdout, "");
}

#[test]
fn a_waiver_of_a_small_flaw_does_not_accept_a_later_blocker_on_its_lines() {
    for service in SERVICES {
        let pull = Pull::open(service);
        let small = INJECTION.replace("critical", "low").replace("no-go", "go");
        pull.review(&small, &[]).exits(0);
        pull.published(&[]);
        let rerun = || {
            pull.project.write("../waivers", pull.project.convene(&["waivers"]).exits(0).stdout);
            pull.review(INJECTION, &["--waiver-file=../waivers"])
        };
        pull.review(INJECTION, &[]).exits(1);
        let command = format!(" /Convene  waive {}, 0123456789ab Fine.", pull.blocker_id());
        pull.forge.comment("maintainer", None, &command);
        for _ in 0..2 {
            rerun().exits(1);
            pull.published(&[]);
        }
        pull.forge.comment("maintainer", None, &command);
        assert_has(&rerun().exits(0).stdout, "maintainer, in a comment: Fine.");
    }
}
