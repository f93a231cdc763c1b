//! `convene check` says how each model is reached, and `--online` proves it.

use super::{served, set_all, without_ports};
use crate::support::{
    project::Project,
    server::{Reply, Stop, key},
};

fn models_in(project: &Project, args: &[&str], code: i32) -> String {
    let output = project.convene(args).exits(code);
    without_ports(&format!("{}{}", output.stdout.split_once("\n\n").unwrap().1, output.stderr))
}

fn write_team(project: &Project) {
    for (name, model) in
        [("a", "bedrock:haiku"), ("b", "openai:gone"), ("c", "vertex:opus"), ("d", "sonnet")]
    {
        project.profile(name, &format!("model: {model}"));
    }
}

#[test]
fn check_names_each_address_and_credential_and_calls_nothing() {
    let (mut project, server) = served(|_| Reply::status(500));
    write_team(&project);
    set_all(
        &mut project,
        &[
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/token/task", server.url())),
            ("OPENAI_BASE_URL", "http://user:hunter22@127.0.0.1:1/path-with-a-key/v1?key=also"),
        ],
    );
    insta::assert_snapshot!(models_in(&project, &["check", "agents", "--", "--fallback-model=ollama:spare"], 0), @r"
    anthropic:claude-sonnet-5-6  http://[HOST], with ANTHROPIC_API_KEY
    bedrock:claude-haiku-5-5     http://[HOST] as us.anthropic.claude-haiku-5-5, with AWS_CONTAINER_CREDENTIALS_FULL_URI
    ollama:spare                 http://[HOST], with no key
    openai:gone                  http://[HOST], with OPENAI_API_KEY
    vertex:claude-opus-5-6       needs a key: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`

    4 checked, 0 invalid
    ");
    assert!(server.requests().is_empty() && server.token_requests().is_empty());
}

#[test]
fn check_online_makes_one_tiny_call_to_each_model() {
    let (mut project, server) = served(|request| match &*request.model {
        "gone" => Reply::status(404),
        _ => Reply::blank().thinking("Hm").stop(Stop::MaxTokens),
    });
    write_team(&project);
    project.profile("e", "model: sonnet");
    project.set_env("AWS_BEARER_TOKEN_BEDROCK", &key());
    insta::assert_snapshot!(models_in(&project, &["check", "agents", "--online"], 1), @r"
    ok  anthropic:claude-sonnet-5-6  http://[HOST], with ANTHROPIC_API_KEY
    ok  bedrock:claude-haiku-5-5     http://[HOST] as us.anthropic.claude-haiku-5-5, with AWS_BEARER_TOKEN_BEDROCK
    bad openai:gone                  http://[HOST], with OPENAI_API_KEY
    bad vertex:claude-opus-5-6       needs a key: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`

    5 checked, 0 invalid; models that failed: 2
    error: openai:gone: [HOST] answered 404 (invalid_request_error): scripted failure. Check the model's name and OPENAI_BASE_URL
    error: vertex:claude-opus-5-6 needs a key: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`
    hint: `convene facilitate sessions/release-checks` runs without a key, and so does any session with `--model script:FILE`
    ");
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests.iter().all(|request| request.bytes < 300 && request.body["max_tokens"] == 16));
    project.convene(&["check", "agents/a.md", "--online"]).exits(0);
}
