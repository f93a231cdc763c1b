use std::path::Path;

use super::*;
use crate::{
    config::provider::Provider,
    provider::{Models, Prices, endpoint::Endpoint},
};

fn url(provider: &str, address: &str) -> String {
    let provider = Provider::named(provider).unwrap();
    let keys = ["ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"].map(|name| (name, "x"));
    let env = env(&[keys[0], keys[1], (provider.address_variable(), address)]);
    Endpoint::find(provider, "model", &env).unwrap().url.to_string()
}

fn refusal(model: &str, variables: &[(&str, &str)]) -> String {
    let models =
        Models::connect([model], &env(variables), &files_in(Path::new(".")), Prices::built_in());
    models.err().unwrap().to_string()
}

#[test]
fn each_provider_finds_its_api() {
    for (provider, address, expected) in [
        ("anthropic", "", "https://api.anthropic.com/v1/messages"),
        ("anthropic", "https://gate.test/claude/", "https://gate.test/claude/v1/messages"),
        ("anthropic", "http://localhost:8080/v1", "http://localhost:8080/v1/messages"),
        ("openai", "", "https://api.openai.com/v1/responses"),
        ("openai", "https://eu.api.openai.com/v1/", "https://eu.api.openai.com/v1/responses"),
        (
            "openai",
            "https://api.openai.com.test/v1",
            "https://api.openai.com.test/v1/chat/completions",
        ),
        ("openai-chat", "", "https://api.openai.com/v1/chat/completions"),
        ("openai-responses", "https://gate.test/v1?v=2", "https://gate.test/v1/responses?v=2"),
        ("ollama", "", "http://127.0.0.1:11434/v1/chat/completions"),
        ("ollama", "box.test", "http://box.test:11434/v1/chat/completions"),
        ("ollama", ":99", "http://127.0.0.1:99/v1/chat/completions"),
        ("ollama", "[::1]", "http://[::1]:11434/v1/chat/completions"),
        ("ollama", "https://box.test", "https://box.test/v1/chat/completions"),
    ] {
        assert_eq!(url(provider, address), expected);
    }
}

#[test]
fn what_is_wrong_is_said_before_any_call() {
    let local = ("OPENAI_BASE_URL", "http://127.0.0.1:1");
    let refusals = [
        refusal("anthropic:claude-sonnet-5-6", &[("ANTHROPIC_API_KEY", "")]),
        refusal("openai:local", &[local]),
        refusal("openai:local", &[local, ("OPENAI_API_KEY", "two\nlines")]),
        refusal("openai:local", &[("OPENAI_BASE_URL", "localhost:8080"), ("OPENAI_API_KEY", "x")]),
        refusal("ollama:local", &[("CONVENE_MAX_RETRIES", "-1")]),
        refusal("ollama:local", &[("CONVENE_IDLE_TIMEOUT", "0s")]),
        refusal("olama:local", &[]),
    ];
    insta::assert_snapshot!(refusals.join("\n\n"), @r"
    anthropic:claude-sonnet-5-6 needs a key: set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN
    hint: `convene facilitate sessions/release-checks` runs without a key, and so does any session with `--model script:FILE`

    openai:local needs a key: set OPENAI_API_KEY
    hint: if the server at OPENAI_BASE_URL needs none, any value will do
    hint: `convene facilitate sessions/release-checks` runs without a key, and so does any session with `--model script:FILE`

    OPENAI_API_KEY holds a line break or a control character

    OPENAI_BASE_URL is not an http or https address
    hint: it should look like https://api.openai.com/v1

    CONVENE_MAX_RETRIES is `-1`
    hint: set it to a whole number

    CONVENE_IDLE_TIMEOUT is `0s`
    hint: set it to a time such as 90s, up to 24h

    there is no provider `olama`
    hint: did you mean `ollama`?
    hint: write provider:name, as in `ollama:qwen3:8b`; the providers are anthropic, openai, openai-chat, openai-responses, ollama, script
    ");
}
