use std::path::Path;

use super::*;
use crate::{
    config::provider::Provider,
    provider::{Models, Prices, endpoint::Endpoint},
};

fn url_with(model: &str, variables: &[(&str, &str)]) -> String {
    let (provider, name) = model.split_once(':').unwrap();
    let endpoint =
        Endpoint::find(Provider::named(provider).unwrap(), name, &env(variables)).unwrap();
    endpoint.url(endpoint.api(Quirks::default())).to_string()
}

fn url(provider: &str, address: &str) -> String {
    let variables = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"];
    url_with(&format!("{provider}:model"), &variables.map(|variable| (variable, address)))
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
        ("ollama", "", "http://127.0.0.1:11434/api/chat"),
        ("ollama", "ollama.com", "https://ollama.com/api/chat"),
        ("ollama", "box.test", "http://box.test:11434/api/chat"),
        ("ollama", ":99", "http://127.0.0.1:99/api/chat"),
        ("ollama", "[::1]", "http://[::1]:11434/api/chat"),
        ("ollama", "https://box.test", "https://box.test/api/chat"),
    ] {
        assert_eq!(url(provider, address), expected);
    }
}

#[test]
fn each_cloud_has_its_usual_address() {
    let project = ("ANTHROPIC_VERTEX_PROJECT_ID", "demo");
    let urls = [
        url_with("bedrock:claude-sonnet-5-6", &[]),
        url_with("bedrock:claude-opus-4-6", &[("AWS_REGION", "us-gov-west-1")]),
        url_with("bedrock:claude-sonnet-4-20250514", &[("AWS_REGION", "sa-east-1")]),
        url_with("bedrock:claude-haiku-5-5", &[("CLAUDE_CODE_USE_MANTLE", "1")]),
        url_with("vertex:claude-sonnet-5-6", &[project]),
        url_with("vertex:claude-sonnet-5-6", &[project, ("CLOUD_ML_REGION", "eu")]),
        url_with(
            "vertex:claude-haiku-4-5",
            &[project, ("VERTEX_REGION_CLAUDE_HAIKU_4_5", "us-east5")],
        ),
        url_with("foundry:mine", &[("ANTHROPIC_FOUNDRY_RESOURCE", "team")]),
        url_with(
            "azure:mine",
            &[("AZURE_OPENAI_ENDPOINT", "https://team.openai.azure.com/openai/v1/")],
        ),
    ];
    insta::assert_snapshot!(urls.join("\n"), @r"
    https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-5-6/invoke-with-response-stream
    https://bedrock-runtime.us-gov-west-1.amazonaws.com/model/us-gov.anthropic.claude-opus-4-6-v1/invoke-with-response-stream
    https://bedrock-runtime.sa-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-4-20250514-v1:0/invoke-with-response-stream
    https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages
    https://aiplatform.googleapis.com/v1/projects/demo/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict
    https://aiplatform.eu.rep.googleapis.com/v1/projects/demo/locations/eu/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict
    https://us-east5-aiplatform.googleapis.com/v1/projects/demo/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict
    https://team.services.ai.azure.com/anthropic/v1/messages
    https://team.openai.azure.com/openai/v1/responses
    ");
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
        refusal("bedrock:m", &[("AWS_EC2_METADATA_DISABLED", "true")]),
        refusal("bedrock:m", &[("AWS_BEARER_TOKEN_BEDROCK", "x"), ("AWS_REGION", "x.test/")]),
        refusal("bedrock:m", &[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "")]),
        refusal("bedrock:m", &[("AWS_WEB_IDENTITY_TOKEN_FILE", "token")]),
        refusal("bedrock:m", &[("AWS_PROFILE", "typo")]),
        refusal("vertex:m", &[("NO_GCE_CHECK", "true")]),
        refusal("vertex:m", &[("GOOGLE_OAUTH_ACCESS_TOKEN", "x")]),
        refusal("vertex:m", &[("GOOGLE_APPLICATION_CREDENTIALS", "Cargo.toml")]),
        refusal("foundry:m", &[("ANTHROPIC_FOUNDRY_API_KEY", "x")]),
        refusal("azure:m", &[("AZURE_OPENAI_API_KEY", "x")]),
        refusal(
            "anthropic:m",
            &[("ANTHROPIC_API_KEY", "x"), ("ANTHROPIC_CUSTOM_HEADERS", "a: b\nc d: e")],
        ),
    ];
    insta::assert_snapshot!(refusals.join("\n\n"), @"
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
    hint: write provider:name, as in `ollama:qwen3:8b`; the providers are anthropic, bedrock, vertex, foundry, openai, openai-chat, openai-responses, azure, azure-chat, ollama, script

    bedrock:m needs a key: set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE
    hint: `convene facilitate sessions/release-checks` runs without a key, and so does any session with `--model script:FILE`

    the AWS region is `x.test/`
    hint: it may hold only letters, digits and hyphens

    AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not
    hint: set both, or neither

    AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not
    hint: set both, or neither

    AWS_PROFILE names the AWS profile `typo`, which is missing or has no credentials
    hint: `aws configure list-profiles` lists the profiles

    vertex:m needs a key: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`
    hint: `convene facilitate sessions/release-checks` runs without a key, and so does any session with `--model script:FILE`

    vertex:m needs a project: set ANTHROPIC_VERTEX_PROJECT_ID

    Cargo.toml:1: not a Google credentials file
    hint: use a service account's key, a workload identity file, or gcloud's own login

    Foundry needs an address: set ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL

    Azure OpenAI needs an address: set AZURE_OPENAI_ENDPOINT
    hint: it should look like https://RESOURCE.openai.azure.com

    line 2 of ANTHROPIC_CUSTOM_HEADERS does not start with a header's name
    hint: write one `Name: value` on each line
    ");
}
