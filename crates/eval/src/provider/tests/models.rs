use super::*;

#[test]
fn effort_is_clamped_to_what_each_model_takes() {
    let lines = [
        (Api::Messages, "claude-sonnet-5-6"),
        (Api::Messages, "us.anthropic.claude-sonnet-4-6"),
        (Api::Messages, "claude-opus-4-5@20251101"),
        (Api::Messages, "claude-haiku-4-5-20251001"),
        (Api::Messages, "my-deployment"),
        (Api::Responses, "gpt-4.1"),
        (Api::Responses, "o3-mini"),
        (Api::Responses, "gpt-5-mini"),
        (Api::Responses, "gpt-5.6-sol"),
        (Api::Responses, "gpt-6.1-terra"),
        (Api::Chat, "google/gemini-4-neon"),
        (Api::Chat, "gpt-oss-20b"),
        (Api::Ollama, "qwen3:8b"),
    ]
    .map(|(api, name)| {
        let model = format!("provider:{name}");
        let sent = ["none", "minimal", "low", "medium", "high", "xhigh", "max"].map(|effort| {
            let body = body(api, Request { model: &model, effort: Some(effort), ..request(&[]) });
            let places =
                ["/output_config/effort", "/reasoning/effort", "/reasoning_effort", "/think"];
            places.iter().find_map(|place| body.pointer(place)).map_or("-".into(), Value::to_string)
        });
        format!("{name}: {}", sent.join(" ").replace('"', ""))
    });
    insta::assert_snapshot!(lines.join("\n"), @r"
    claude-sonnet-5-6: low low low medium high xhigh max
    us.anthropic.claude-sonnet-4-6: low low low medium high high max
    claude-opus-4-5@20251101: low low low medium high high high
    claude-haiku-4-5-20251001: - - - - - - -
    my-deployment: low low low medium high xhigh max
    gpt-4.1: - - - - - - -
    o3-mini: low low low medium high high high
    gpt-5-mini: minimal minimal low medium high high high
    gpt-5.6-sol: none low low medium high xhigh xhigh
    gpt-6.1-terra: low low low medium high xhigh max
    google/gemini-4-neon: none minimal low medium high high high
    gpt-oss-20b: none minimal low medium high xhigh max
    qwen3:8b: false low low medium high high high
    ");
}

#[test]
fn claude_gets_room_for_its_output_and_shows_its_thinking() {
    for (name, effort, max_tokens, thinks) in [
        ("claude-opus-5-6", Some("none"), 128_000, true),
        ("claude-sonnet-5-6", None, 64_000, true),
        ("claude-opus-4-8", None, 128_000, true),
        ("claude-opus-4-8", Some("none"), 128_000, false),
        ("claude-opus-4-5", None, 64_000, false),
        ("claude-opus-4-20250514", None, 32_000, false),
        ("claude-3-5-haiku-20241022", None, 8_192, false),
        ("my-deployment", None, 32_000, false),
    ] {
        let body = body(
            Api::Messages,
            Request { model: &format!("anthropic:{name}"), effort, ..request(&[]) },
        );
        let thinking = json!(thinks.then(|| json!({"type": "adaptive", "display": "summarized"})));
        assert_eq!(
            (&body["max_tokens"], &body["thinking"]),
            (&json!(max_tokens), &thinking),
            "{name}"
        );
    }
}
