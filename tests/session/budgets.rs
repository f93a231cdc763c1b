//! Limits, concurrency and provider faults, against the loopback server.

use std::time::Duration;

use serde_json::json;

use crate::support::{
    review::{self, REVIEWERS, served},
    server::Reply,
    team::{TRACE, assert_has},
};

#[test]
fn participants_work_at_once_up_to_the_concurrency() {
    for slots in [1, 2, 3] {
        let (project, server) = served(move |request| match (request.agent(), request.turn) {
            // The barrier makes the calls overlap. The delay only gives one too many time to show.
            ("a" | "b" | "c", 0) => {
                review::plain(request).after_requests(1 + slots).delay(Duration::from_millis(100))
            }
            _ => review::plain(request),
        });
        project.session(REVIEWERS, &["--concurrency", &slots.to_string()]).exits(0);
        assert_eq!(server.peak_in_flight(), slots);
    }
}

#[test]
fn no_call_begins_once_the_cost_is_spent_and_those_in_flight_are_kept() {
    let (project, server) = served(|request| review::plain(request).usage(100_000, 0));
    project.session(REVIEWERS, &["--max-cost=0.25", "--detailed-exit-codes"]).exits(4);
    assert_eq!((server.requests().len(), &project.summary()["turns"]), (4, &json!(4)));
    assert_eq!(project.events(TRACE, "limit").len(), 1);
    assert_has(project.summary()["summary"].as_str().unwrap(), "--max-cost 0.25");
}

#[test]
fn a_cost_limit_on_a_model_of_unknown_price_is_refused_at_the_start() {
    let (project, server) = served(review::plain);
    let output =
        project.session(REVIEWERS, &["--max-cost=1", "--model=openai:unheard-of"]).exits(1);
    assert_has(&output.stderr, "the price of openai:unheard-of is unknown");
    assert!(server.requests().is_empty());
    let checked = project
        .convene(&[
            "check",
            "sessions/release-review",
            "--",
            "--max-cost=1",
            "--model=openai:unheard-of",
        ])
        .exits(1);
    assert_has(&checked.to_string(), "is unknown");

    project.session(REVIEWERS, &["--model=openai:unheard-of"]).exits(0);
    assert_eq!(project.summary()["totals"]["cost_usd"], json!(null));
}

#[test]
fn the_timeout_cuts_silent_streams_and_retries() {
    let faults: [fn() -> Reply; 3] = [
        || Reply::text("Hm").silent(),
        || Reply::text("Hm").keep_alives(),
        || Reply::status(429).header("retry-after", "30"),
    ];
    for fault in faults {
        let (project, _server) = served(move |_| fault());
        project.session(REVIEWERS, &["--timeout=300ms", "--detailed-exit-codes"]).exits(4);
    }
}

#[test]
fn a_participant_whose_provider_fails_has_no_answer_and_the_session_goes_on() {
    let (project, _server) =
        served(
            |request| {
                if request.agent() == "b" { Reply::status(500) } else { review::plain(request) }
            },
        );
    project.session(REVIEWERS, &[]).exits(0);
    assert_has(&project.given_to("facilitator").concat(), "[answer#2] b: [no answer: ");
    assert_eq!(project.summary()["flags"], json!(["Success was declared with no answer from b."]));
}

#[test]
fn an_overflowing_context_starts_over_from_a_digest_three_times_at_most() {
    let (project, server) =
        served(|request| match (request.agent(), request.text.contains("digest")) {
            ("a", true) => review::answer("From memory.", "go"),
            ("a" | "b", _) if request.turn == 1 => Reply::overflow(),
            _ => review::plain(request),
        });
    project.session(REVIEWERS, &[]).exits(0);
    let votes = &project.summary()["votes"];
    assert_eq!(votes[0]["notes"], json!(["went on from a digest"]));
    assert_has(votes[1]["message"].as_str().unwrap(), "[no answer: ");
    assert_eq!(project.events(TRACE, "digest").len(), 1 + 3);

    let requests = server.requests();
    let fresh = requests.iter().find(|request| request.text.contains("digest")).unwrap();
    assert!(
        fresh.turn == 0 && fresh.prompt.contains("Ship it?") && fresh.prompt.contains("Ready?")
    );
}
