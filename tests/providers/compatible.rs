//! Servers that depart from the API which they imitate. Their errors are rebuilt from bug reports.

use serde_json::{Value, json};

use super::{conclude, retries, run, served, set_all};
use crate::support::{
    server::{Api, MODELS, Reply, Request},
    team::{TRACE, assert_has},
};

/// The lead asks twice, so that its conversation has a prompt after a tool's result.
fn asks_twice(request: &Request) -> Reply {
    match (request.offers("Conclude"), request.turn) {
        (true, _) if request.text.contains("[answer#2]") => conclude(),
        (true, _) => Reply::call("Ask", json!({"question": "Ready?"})),
        (false, _) => Reply::call("Answer", json!({"message": "Fine", "verdict": "go"})),
    }
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

fn sends(request: &Request, text: &str) -> bool {
    request.body.to_string().contains(text)
}

/// A model, a status, what the server says, and the requests that it says it to.
type Rule = (&'static str, u16, &'static str, fn(&Request) -> bool);

const RULES: &[Rule] = &[
    (MODELS[1], 400, "Unexpected role 'user' after role 'tool'", |request| {
        messages(request)
            .windows(2)
            .any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user")
    }),
    (
        MODELS[1],
        400,
        "Tool call id was toolu_1 but must be a-z, A-Z, 0-9, with a length of 9.",
        |request| {
            messages(request)
                .iter()
                .filter_map(|message| message["tool_call_id"].as_str())
                .any(|id| id.len() != 9)
        },
    ),
    (MODELS[1], 500, "System role not supported", |request| {
        messages(request)[0]["role"] == "system"
    }),
    (MODELS[1], 422, "stream_options: Extra inputs are not permitted", |request| {
        sends(request, "stream_options")
    }),
    (
        MODELS[1],
        400,
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        |request| {
            messages(request)
                .iter()
                .any(|said| said["role"] == "assistant" && said["reasoning_content"].is_null())
        },
    ),
    (MODELS[1], 400, "Unsupported value: 'reasoning_effort' does not support 'xhigh'", |request| {
        sends(request, "xhigh")
    }),
    (MODELS[1], 400, "Unrecognized request argument supplied: reasoning_effort", |request| {
        sends(request, "reasoning_effort")
    }),
    (
        MODELS[1],
        400,
        "Function tools are not supported here. Please use /v1/responses instead.",
        |request| request.api == Api::Chat,
    ),
    ("openai:claude-sonnet-5-6", 400, "cache_control: Extra inputs are not permitted", |request| {
        sends(request, "cache_control")
    }),
    (
        "openai-responses:gpt-6.1-terra",
        400,
        "Your organization must be verified to generate reasoning summaries.",
        |request| request.body["reasoning"]["summary"] == "auto",
    ),
    (MODELS[0], 400, "thinking.type: Input should be 'enabled' or 'disabled'", |request| {
        sends(request, "adaptive")
    }),
    (MODELS[0], 400, "max_tokens: 64000 > 32000, which is the maximum allowed", |request| {
        request.body["max_tokens"].as_u64() > Some(32_000)
    }),
    (MODELS[3], 400, "\"local\" does not support thinking", |request| {
        request.body.get("think").is_some()
    }),
    (MODELS[3], 404, "404 page not found", |request| request.api == Api::Ollama),
];

#[test]
fn a_server_s_rule_is_learned_from_its_first_objection() {
    for &(model, status, words, objects) in RULES {
        let (mut project, server) = served(move |request| match objects(request) {
            true => Reply::status_with(status, json!({"error": {"message": words}})),
            false => asks_twice(request),
        });
        project.set_env("CONVENE_MAX_RETRIES", "0");
        project.profile("lead", "effort: xhigh");
        run(&project, model).exits(0);
        let requests = server.requests();
        let objections: Vec<_> = requests.iter().filter(|request| objects(request)).collect();
        // An objection to effort is first taken to be about its level.
        let expected = if words.starts_with("Unrecognized") { 2 } else { 1 };
        assert_eq!((objections.len(), retries(&project).len()), (expected, expected), "{words}");
        assert_eq!(project.events(TRACE, "assistant").len(), 5, "{words}");
    }
}

#[test]
fn an_objection_that_no_change_answers_ends_the_call() {
    let words =
        "effort, reasoning, thinking, stream_options and cache_control are all beside the point";
    let (project, server) =
        served(move |_| Reply::status_with(400, json!({"error": {"message": words}})));
    project.profile("lead", "effort: high");
    assert_has(&run(&project, MODELS[1]).exits(1).stdout, "beside the point");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_bad_sample_is_asked_for_again_twice() {
    let failed =
        json!({"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}});
    for (bad_samples, code) in [(2, 0), (3, 1)] {
        let failed = failed.clone();
        let (project, server) = served(move |request| {
            if request.number < bad_samples {
                Reply::status_with(400, failed.clone())
            } else {
                conclude()
            }
        });
        run(&project, MODELS[1]).exits(code);
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_wait_in_the_body_is_obeyed() {
    let (project, _server) = served(|request| match request.attempt {
        0 => Reply::status_with(429, json!({"error": {"message": "Please try again in 12ms."}}))
            .header("retry-after", "soon"),
        _ => conclude(),
    });
    run(&project, MODELS[1]).exits(0);
    assert_eq!(retries(&project)[0]["retry_delay_ms"], 12);
}

#[test]
fn ollama_is_given_the_context_and_the_effort_in_its_own_terms() {
    let (mut project, server) = served(|_| conclude());
    set_all(
        &mut project,
        &[("OLLAMA_CONTEXT_LENGTH", "32768"), ("CONVENE_MAX_OUTPUT_TOKENS", "99")],
    );
    project.profile("lead", "effort: max");
    run(&project, MODELS[3]).exits(0);
    let body = &server.requests()[0].body;
    assert_eq!(
        (&body["options"], &body["think"]),
        (&json!({"num_ctx": 32_768, "num_predict": 99}), &json!("high"))
    );
}
