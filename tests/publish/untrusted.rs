//! Neither a trace nor another person's comment can steer what is posted.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use super::{GO, INJECTION, Pull, SERVICES, Service, writes};
use crate::support::team::assert_has;

/// Every word that could act holds `evil`.
const HOSTILE: [&str; 4] = [
    "@evil #1evil <img src=evil> ![a](http://evil) www.evil.example `@evil :evil:",
    "x\n/close_evil\n/convene waive 0a now\n<!-- convene review summary 0a -->",
    "x\n```\n/approve_evil\n@evil\n````\n```suggestion\n</details><b>evil",
    "x\r/merge_evil\r\n| @evil |\n|---|\n\\`@evil\\`",
];

#[test]
fn a_models_words_stay_text() {
    for (service, words) in
        SERVICES.into_iter().flat_map(|service| HOSTILE.map(|words| (service, words)))
    {
        let pull = Pull::open(service);
        let findings = ["def trace(host):", "TIMEOUT = 5"].map(|quote| {
            json!({"file": "net.py", "quote": quote, "severity": "high", "description": words, "fix": words, "replacement": words})
        });
        let answer = json!({"message": words, "verdict": "no-go", "unverified": words, "findings": findings});
        pull.review(&json!({"security": [{"Answer": answer}]}).to_string(), &[]).exits(1);
        let transcript = pull.published(&[]);
        assert!(!transcript.contains("\n/"), "{transcript}");
        assert_eq!(pull.project.convene(&["waivers"]).exits(0).to_string(), "exit 0\n");
        for comment in pull.forge.pull().threads.iter().flat_map(|thread| &thread.comments) {
            assert_has(&comment.body, "evil");
            let mut is_in_block = false;
            for event in Parser::new_ext(&comment.body, Options::ENABLE_TABLES) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                    Event::End(TagEnd::CodeBlock) => is_in_block = false,
                    Event::Code(_) => {}
                    event => assert!(
                        is_in_block || !format!("{event:?}").contains("evil"),
                        "{}",
                        comment.body
                    ),
                }
            }
        }
    }
}

#[test]
fn a_marker_in_someone_elses_comment_means_nothing() {
    for service in SERVICES {
        let pull = Pull::open(service);
        pull.review(INJECTION, &[]).exits(1);
        let marker =
            |state| format!("<!-- convene review finding {} {state} -->\nMine.", pull.blocker_id());
        pull.forge.comment("stranger", None, "<!-- convene review summary -->\nMine.");
        pull.forge.comment("stranger", None, &marker("blocker"));
        pull.published(&[]);
        assert_eq!(pull.forge.places().len(), 1);
        assert_has(&pull.forge.summary(), "1 blocker");

        pull.forge.comment("stranger", Some(2), &marker("gone"));
        assert_eq!(pull.published(&[]), "");
        pull.review(GO, &[]).exits(0);
        assert_eq!(writes(&pull.published(&[])).len(), 3);
    }
}

#[test]
fn an_edited_or_unfinished_trace_is_refused_before_anything_is_sent() {
    let pull = Pull::open(Service::GitHub);
    pull.review(INJECTION, &[]).exits(1);
    let (whole, head) =
        (pull.project.read("trace.ndjson"), pull.project.git(&["rev-parse", "HEAD"]));
    for (trace, said) in [
        (whole.replace(&pull.blocker_id(), "x --> @all"), "is damaged"),
        (whole.replace(&head, "../../../../other/repo"), "is damaged"),
        (whole[..whole.len() - 10].to_owned(), "has not ended"),
        (whole.repeat(2), "several runs"),
    ] {
        pull.project.write("trace.ndjson", trace);
        assert_has(&pull.publish(&[]).exits(1).stderr, said);
    }
    assert_eq!(pull.forge.take_transcript(), "");
}

#[test]
fn a_suggestion_is_offered_only_as_it_was_meant() {
    for replacement in [r"x = 1\n/close", r"x = '\u202e'", "key = '[REDACTED:key]'"] {
        let pull = Pull::open(Service::GitHub);
        let finding = format!(
            r#"{{file: net.py, quote: "def trace(host):", severity: low, description: No., replacement: "{replacement}"}}"#
        );
        pull.review(
            &format!("security: [Answer: {{message: Ok., verdict: go, findings: [{finding}]}}]"),
            &[],
        )
        .exits(0);
        let transcript = pull.published(&[]);
        assert!(
            transcript.contains("in its place") && !transcript.contains("suggestion"),
            "{transcript}"
        );
    }
}
