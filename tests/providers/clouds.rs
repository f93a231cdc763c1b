//! Bedrock, Vertex, Foundry and Azure, chosen by the variables that other programs use.

use super::{conclude, header, retries, run, served, set_all, two_turns};
use crate::support::{
    project::Project,
    server::{Reply, key},
    team::{TRACE, assert_has},
};

/// Every cloud has a key, and Anthropic's own API has none.
fn with_cloud_keys(project: &mut Project) {
    for variable in [
        "AWS_BEARER_TOKEN_BEDROCK",
        "GOOGLE_OAUTH_ACCESS_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AZURE_OPENAI_API_KEY",
    ] {
        project.set_env(variable, &key());
    }
    set_all(project, &[("ANTHROPIC_API_KEY", ""), ("ANTHROPIC_VERTEX_PROJECT_ID", "demo")]);
}

#[test]
fn a_session_runs_on_each_cloud() {
    let bedrock = ("CLAUDE_CODE_USE_BEDROCK", "1");
    let vertex = ("CLAUDE_CODE_USE_VERTEX", "true");
    let arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc";
    let cases: &[(&str, &[(&str, &str)])] = &[
        ("bedrock:sonnet", &[]),
        ("opus", &[bedrock, ("AWS_REGION", "eu-west-1")]),
        ("claude-haiku-4-5", &[bedrock, ("ANTHROPIC_BEDROCK_REGION_PREFIX", "global")]),
        ("inherit", &[bedrock, ("ANTHROPIC_MODEL", arn)]),
        (
            "sonnet",
            &[bedrock, ("ANTHROPIC_DEFAULT_SONNET_MODEL", "jp.anthropic.claude-sonnet-4-6[1m]")],
        ),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", &[("ANTHROPIC_BASE_URL", "")]),
        ("haiku", &[("CLAUDE_CODE_USE_MANTLE", "1")]),
        ("sonnet", &[vertex]),
        (
            "claude-opus-4-5",
            &[vertex, ("CLOUD_ML_REGION", "eu"), ("VERTEX_REGION_CLAUDE_4_5_OPUS", "us-east5")],
        ),
        (
            "sonnet",
            &[("CLAUDE_CODE_USE_FOUNDRY", "1"), ("ANTHROPIC_DEFAULT_SONNET_MODEL", "my-sonnet")],
        ),
        ("azure:my-gpt", &[("OPENAI_API_VERSION", "2024-10-21")]),
        ("azure-chat:chat", &[]),
        ("azure-chat:chat", &[("OPENAI_API_VERSION", "2024-10-21")]),
    ];
    let lines = cases.iter().map(|(model, variables)| {
        let (mut project, server) = served(two_turns);
        with_cloud_keys(&mut project);
        set_all(&mut project, variables);
        run(&project, model).exits(0);
        let [_, second] = &server.requests()[..] else { panic!() };
        let recorded = project.events(TRACE, "agent_start")[0]["model"].clone();
        format!("{}\n  {} {}\n", recorded.as_str().unwrap(), second.path, second.model)
    });
    insta::assert_snapshot!(lines.collect::<String>(), @r"
    bedrock:claude-sonnet-5-6
      /bedrock/model/us.anthropic.claude-sonnet-5-6/invoke-with-response-stream us.anthropic.claude-sonnet-5-6
    bedrock:claude-opus-5-6
      /bedrock/model/eu.anthropic.claude-opus-5-6/invoke-with-response-stream eu.anthropic.claude-opus-5-6
    bedrock:claude-haiku-4-5
      /bedrock/model/global.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream global.anthropic.claude-haiku-4-5-20251001-v1:0
    bedrock:arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc
      /bedrock/model/arn:aws:bedrock:us-east-1:123456789012:application-inference-profile%2Fabc/invoke-with-response-stream arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc
    bedrock:jp.anthropic.claude-sonnet-4-6
      /bedrock/model/jp.anthropic.claude-sonnet-4-6/invoke-with-response-stream jp.anthropic.claude-sonnet-4-6
    bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0
      /bedrock/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream us.anthropic.claude-haiku-4-5-20251001-v1:0
    bedrock:claude-haiku-5-5
      /mantle/v1/messages anthropic.claude-haiku-5-5
    vertex:claude-sonnet-5-6
      /vertex/projects/demo/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict claude-sonnet-5-6
    vertex:claude-opus-4-5
      /vertex/projects/demo/locations/us-east5/publishers/anthropic/models/claude-opus-4-5@20251101:streamRawPredict claude-opus-4-5@20251101
    foundry:my-sonnet
      /foundry/v1/messages my-sonnet
    azure:my-gpt
      /azure/openai/v1/responses my-gpt
    azure-chat:chat
      /azure/openai/v1/chat/completions chat
    azure-chat:chat
      /azure/openai/deployments/chat/chat/completions?api-version=2024-10-21 chat
    ");
}

#[test]
fn a_command_line_that_reached_anthropic_still_does() {
    let (mut project, server) = served(|_| conclude());
    let for_bedrock = "us.anthropic.claude-sonnet-4-6";
    set_all(
        &mut project,
        &[
            ("CLAUDE_CODE_USE_BEDROCK", "1"),
            ("ANTHROPIC_MODEL", for_bedrock),
            ("ANTHROPIC_DEFAULT_SONNET_MODEL", for_bedrock),
        ],
    );
    let output = project.session("reviewer", &[]).exits(0);
    let request = &server.requests()[0];
    assert_eq!((&*request.path, &*request.model), ("/v1/messages", "claude-sonnet-5-6"));
    assert_eq!(output.stderr.matches("Anthropic's own key comes first").count(), 1, "{output}");
}

#[test]
fn a_gateway_that_holds_the_cloud_s_credentials_gets_only_its_own_token() {
    let (mut project, server) = served(|_| conclude());
    set_all(
        &mut project,
        &[
            ("ANTHROPIC_API_KEY", ""),
            ("ANTHROPIC_BASE_URL", ""),
            ("ANTHROPIC_AUTH_TOKEN", &key()),
            ("CLAUDE_CODE_USE_BEDROCK", "1"),
            ("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1"),
            ("AWS_ACCESS_KEY_ID", "id"),
            ("AWS_SECRET_ACCESS_KEY", "unused"),
        ],
    );
    run(&project, "sonnet").exits(0);
    let request = &server.requests()[0];
    assert!(request.path.starts_with("/bedrock/"));
    assert_eq!(header(request, "authorization"), format!("Bearer {}", key()));
}

#[test]
fn custom_headers_are_sent_and_their_secrets_are_not_shown() {
    let secret = ["gate", "5d41402abc4b"].join("-");
    let headers =
        format!("anthropic-workspace-id: wrk_1\r\n\nanthropic-beta: a, b\nX-Gate-Key: {secret}");
    for (model, betas) in [("anthropic:sonnet", "a, b"), ("bedrock:sonnet", r#"["a","b"]"#)] {
        let echo = format!("The header was {secret}.");
        let (mut project, server) = served(move |_| conclude().and_text(&echo));
        set_all(
            &mut project,
            &[("AWS_BEARER_TOKEN_BEDROCK", &key()), ("ANTHROPIC_CUSTOM_HEADERS", &headers)],
        );
        run(&project, model).exits(0);
        let request = &server.requests()[0];
        let sent = ["anthropic-workspace-id", "anthropic-beta", "x-gate-key"]
            .map(|name| header(request, name));
        assert_eq!(sent, ["wrk_1", betas, &secret]);
        assert!(!project.read(TRACE).contains(&secret));
    }
}

#[test]
fn bedrock_s_broken_streams_are_retried_and_its_overflow_is_known() {
    let (mut project, _server) = served(|request| match request.number {
        0 => conclude().cut(),
        1 => conclude().stream_error(),
        2 => Reply::status(424),
        3 => two_turns(request),
        4 => Reply::status_with(
            400,
            serde_json::json!({"message": "Input is too long for requested model."}),
        ),
        _ => conclude(),
    });
    with_cloud_keys(&mut project);
    run(&project, "bedrock:sonnet").exits(0);
    assert_has(
        retries(&project)[1]["error"].as_str().unwrap(),
        "modelStreamErrorException: Overloaded",
    );
    assert_eq!((retries(&project).len(), project.events(TRACE, "digest").len()), (3, 1));
}
