//! A forge that fails, and a command line that names none.

use serde_json::json;

use super::{
    INJECTION, Pull, SERVICES, Service,
    forge::{Answer, TOKEN},
    writes,
};
use crate::support::{project::Project, team::assert_has};

fn reviewed(service: Service) -> Pull {
    let pull = Pull::open(service);
    pull.review(INJECTION, &[]).exits(1);
    pull
}

#[test]
fn a_write_that_fails_is_neither_lost_nor_repeated() {
    for (service, takes_effect) in
        [(Service::GitHub, true), (Service::GitHub, false), (Service::GitLab, true)]
    {
        let pull = reviewed(service);
        for text in ["convene review finding", "convene review summary"] {
            pull.forge.fail(text, takes_effect, Answer::new(502, "<html>".into()));
        }
        pull.published(&[]);
        assert_eq!(pull.forge.places().len(), 1);
        assert_has(&pull.forge.summary(), "[`net.py:18`](");
    }
}

#[test]
fn a_review_that_never_gets_through_is_in_the_summary_and_fails_the_command() {
    let pull = reviewed(Service::GitHub);
    (0..3).for_each(|_| pull.forge.fail("/reviews", false, Answer::error(500, "Server Error")));
    assert_has(&pull.publish(&[]).exits(1).stderr, "answered 500 to POST");
    assert_has(&pull.forge.summary(), "**fix:** Pass a list");
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_is_reported() {
    let pull = reviewed(Service::GitHub);
    let secondary = Answer::error(403, "You have exceeded a secondary rate limit");
    let primary =
        Answer::new(200, json!({"errors": [{"type": "RATE_LIMITED", "message": "Spent"}]}))
            .with("x-ratelimit-remaining", "0");
    pull.forge.fail("/reviews", false, secondary.with("retry-after", "0"));
    pull.forge.fail("/files", false, Answer::error(429, "Slow down").with("retry-after", "0"));
    pull.forge.fail("reviewThreads", false, primary.clone().with("x-ratelimit-reset", "1"));
    pull.forge.fail("GET", false, Answer::error(503, "Unavailable"));
    assert_eq!(writes(&pull.published(&[])), ["review", "comment on net.py:18-19", "comment"]);

    pull.forge.fail("reviewThreads", false, primary.with("x-ratelimit-reset", "9999999999"));
    assert_has(&pull.publish(&[]).exits(1).stderr, "this is a rate limit");
}

#[test]
fn each_refusal_names_the_way_out_and_no_token() {
    for service in SERVICES {
        let mut pull = reviewed(service);
        let refusal = |pull: &Pull, args: &[&str]| pull.publish(args).exits(1).stderr;
        assert_has(&refusal(&pull, &["--pull-request=8"]), "check the repository and the number");
        pull.forge.fail(
            "GET",
            false,
            Answer::error(301, "Moved").with("location", "http://127.0.0.1:1/"),
        );
        assert_has(&refusal(&pull, &[]), "never sent on to another address");
        pull.forge.pull().may_post = false;
        assert_has(&refusal(&pull, &[]), "hint: posting needs");

        let variable = format!("{service:?}_TOKEN").to_uppercase();
        pull.project.set_env(&variable, &format!("{TOKEN}-expired"));
        let said = refusal(&pull, &[]);
        assert!(
            said.contains(&format!("hint: check {variable}")) && !said.contains(TOKEN),
            "{said}"
        );
        pull.project.set_env(&variable, "");
        assert_has(&refusal(&pull, &[]), "needs a token");
        assert_eq!(pull.forge.take_transcript(), "");
    }
}

#[test]
fn outside_ci_the_pull_request_is_named_by_its_address() {
    for (service, path) in SERVICES.into_iter().zip(["pull/7/files", "-/merge_requests/7"]) {
        let (pull, mut laptop) = (reviewed(service), Project::plain());
        laptop.write("trace.ndjson", pull.project.read("trace.ndjson"));
        laptop.set_env("GH_TOKEN", TOKEN);
        laptop.set_env("GITLAB_TOKEN", TOKEN);
        assert_has(&laptop.convene(&["publish", "trace.ndjson"]).exits(1).stderr, "--pull-request");
        let address = format!("{}/acme/app/{path}", pull.forge.url);
        laptop.convene(&["publish", "trace.ndjson", "--pull-request", &address]).exits(0);
        assert_has(&pull.forge.summary(), "convene: failure");
    }
}
