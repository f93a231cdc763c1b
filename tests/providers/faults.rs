//! A failing API is tried again where that can help, and never ends in success.

use serde_json::json;

use super::{conclude, retries, run, served, without_ports};
use crate::support::{
    project::Project,
    server::{MODELS, Reply, Server},
    team::TRACE,
};

/// The summary of a run that must fail, with the server's port masked.
#[track_caller]
fn failure(project: &Project, model: &str) -> String {
    run(project, model).exits(1);
    let summary = project.summary();
    assert_eq!(summary["success"], false);
    without_ports(summary["summary"].as_str().unwrap())
}

#[test]
fn passing_faults_are_retried_on_the_record() {
    for model in MODELS {
        let (project, server) = served(|request| match request.attempt {
            0 => Reply::status(429).header("retry-after", "0.001"),
            1 => Reply::status(529),
            2 => conclude().cut(),
            3 => conclude().broken_json(),
            4 => conclude().stream_error(),
            _ => conclude(),
        });
        let output = run(&project, model).exits(0);
        let seen = retries(&project).into_iter();
        let seen = seen
            .map(|retry| json!([retry["attempt"], retry["error_status"], retry["retry_delay_ms"]]));
        assert_eq!(
            json!(seen.collect::<Vec<_>>()),
            json!([[1, 429, 1], [2, 529, 0], [3, null, 0], [4, null, 0], [5, null, 0]])
        );
        assert_eq!((server.requests().len(), project.events(TRACE, "assistant").len()), (6, 1));
        assert!(output.stderr.contains("answered 529"), "{output}");
    }
}

#[test]
fn a_reset_connection_is_retried_after_a_pause() {
    let (project, _server) =
        served(|request| if request.attempt == 0 { Reply::reset() } else { conclude() });
    run(&project, MODELS[0]).exits(0);
    assert!((375..=500).contains(&retries(&project)[0]["retry_delay_ms"].as_u64().unwrap()));
}

#[test]
fn a_bad_key_fails_at_once_and_is_never_shown() {
    let wrong = ["wrong", "5d41402abc4b"].join("-");
    let summaries = MODELS[..3].iter().map(|model| {
        let (mut project, server) = served(|_| conclude());
        project.set_env("ANTHROPIC_API_KEY", &wrong);
        project.set_env("OPENAI_API_KEY", &wrong);
        let summary = failure(&project, model);
        assert_eq!(server.take_refusals().len(), 1);
        assert!(!project.read(TRACE).contains(&wrong));
        summary
    });
    insta::assert_snapshot!(summaries.collect::<Vec<_>>().join("\n"), @r"
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered 401 (authentication_error): incorrect API key provided: [key]. Check ANTHROPIC_API_KEY
    facilitator's model failed: openai:chat: [HOST] answered 401 (invalid_api_key): incorrect API key provided: [key]. Check OPENAI_API_KEY
    facilitator's model failed: openai-responses:responses: [HOST] answered 401 (invalid_api_key): incorrect API key provided: [key]. Check OPENAI_API_KEY
    ");
}

#[test]
fn a_dead_api_fails_with_the_variable_to_check() {
    for (model, variable) in MODELS.into_iter().zip([
        "ANTHROPIC_BASE_URL",
        "OPENAI_BASE_URL",
        "OPENAI_BASE_URL",
        "OLLAMA_HOST",
    ]) {
        // The project's own addresses lead to a closed port.
        let mut project = Project::plain();
        for (name, value) in
            [("ANTHROPIC_API_KEY", "x"), ("OPENAI_API_KEY", "x"), ("CONVENE_MAX_RETRIES", "0")]
        {
            project.set_env(name, value);
        }
        let summary = failure(&project, model);
        assert!(summary.contains("cannot be reached") && summary.contains(variable), "{summary}");
    }
}

#[test]
fn a_success_in_a_stream_cut_short_is_no_success() {
    for model in MODELS {
        let (project, _server) = served(|_| conclude().cut());
        let summary = failure(&project, model);
        assert!(summary.contains("cut its reply short (tried 6 times)"), "{summary}");
    }
}

#[test]
fn a_stream_that_stops_growing_is_given_up() {
    for (model, reply, cause) in [
        (MODELS[0], conclude().silent(), "went silent"),
        (MODELS[0], conclude().keep_alives(), "keep-alives"),
        (MODELS[1], conclude().delay(std::time::Duration::from_secs(600)), "went silent"),
    ] {
        let (mut project, _server) = served(move |_| reply.clone());
        project.set_env("CONVENE_MAX_RETRIES", "0");
        let mut summary = String::new();
        // On a busy machine even keep-alives come late, so the limit grows until they are on time.
        for limit in ["100ms", "1s", "5s"] {
            project.set_env("CONVENE_IDLE_TIMEOUT", limit);
            summary = failure(&project, model);
            if summary.contains(cause) {
                break;
            }
        }
        assert!(summary.contains(cause), "{summary}");
        assert!(summary.contains("CONVENE_IDLE_TIMEOUT"), "{summary}");
    }
}

#[test]
fn what_waiting_cannot_cure_is_not_retried() {
    let elsewhere = Server::start(|_| conclude());
    let summaries = [
        Reply::status(429).header("retry-after", "86400"),
        Reply::status_with(
            429,
            json!({"error": {"type": "insufficient_quota", "message": "No credit."}}),
        ),
        Reply::status(404).header("request-id", "req_1"),
        Reply::status(307).header("location", &format!("{}/v1/messages", elsewhere.url())),
        Reply::raw("<html>").header("content-type", "text/html"),
    ]
    .map(|reply| {
        let (project, server) = served(move |_| reply.clone());
        let summary = failure(&project, MODELS[0]);
        assert_eq!(server.requests().len(), 1);
        summary
    });
    assert!(elsewhere.requests().is_empty());
    insta::assert_snapshot!(summaries.join("\n"), @r"
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered 429 (rate_limit_error): scripted failure. It asks for a wait of 1day; try again then
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered 429 (insufficient_quota): No credit. Check the account's credit and spending limits
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered 404 to request req_1 (not_found_error): scripted failure. Check the model's name and ANTHROPIC_BASE_URL
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered 307 Temporary Redirect, and a key is never sent on to another address. Check the model's name and ANTHROPIC_BASE_URL
    facilitator's model failed: anthropic:claude-sonnet-5-6: [HOST] answered with something other than an event stream. Check the model's name and ANTHROPIC_BASE_URL
    ");
}

#[test]
fn an_overflow_is_known_on_every_api() {
    for model in MODELS {
        let (project, _server) = served(|request| match request.number {
            0 => Reply::call("RollCall", json!({})).thinking("Who is here?"),
            1 => Reply::overflow(),
            _ => conclude(),
        });
        run(&project, model).exits(0);
        assert_eq!(project.events(TRACE, "digest").len(), 1);
    }
}

#[test]
fn a_verdict_from_an_ollama_that_dropped_messages_does_not_count() {
    let (project, _server) = served(|_| conclude().usage(5, 5));
    assert!(failure(&project, "ollama:local").contains("OLLAMA_CONTEXT_LENGTH"));
}
