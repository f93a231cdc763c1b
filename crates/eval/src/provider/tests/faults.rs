use std::time::SystemTime;

use reqwest::header::HeaderMap;

use super::*;
use crate::{http::retry_after, provider::attempt_error::Cause};

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn cause(status: u16, body: impl ToString) -> Cause {
    AttemptError::from_response(status, &HeaderMap::new(), body.to_string().as_bytes()).cause
}

fn saying(message: &str) -> Value {
    json!({"error": {"message": message, "code": null}})
}

#[test]
fn every_server_s_overflow_is_known() {
    for body in [
        saying("prompt is too long: 201000 tokens > 200000 maximum"),
        json!({"error": {"message": "Too much", "code": "context_length_exceeded"}}),
        json!({"object": "error", "message": "This model's maximum context length is 4096", "code": 400}),
        saying("This endpoint's maximum context length is 8192 tokens"),
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}),
        json!([saying("The input token count (2000000) exceeds the maximum number allowed")]),
        json!({"error": "the input length exceeds the context length"}),
        json!({"message": "Input is too long for requested model."}),
        json!({"message": "Too many input tokens. Max input tokens: 200000"}),
        saying("prompt tokens (300000) exceed model maximum (200000)"),
        saying("input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000"),
        json!({"error": {"type": "request_too_large"}}),
        saying("Your input exceeds the context window of this model."),
        saying("Input tokens exceed the configured limit of 272000 tokens."),
        saying("The prompt (length 9000) is longer than the maximum model length of 8192."),
        saying("The input (9000 tokens) is longer than the model's context length (8192 tokens)."),
        saying("Context size has been exceeded."),
        saying("Input does not fit in context length. The input has 9100 tokens."),
        saying(
            "The number of tokens to keep from the initial prompt is greater than the context length",
        ),
        saying("Trying to keep the first 9000 tokens when context the overflows."),
        saying("Please reduce the length of the messages or completion."),
        saying(
            "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
        ),
        saying("Invalid request: Your request exceeded model token limit: 262144"),
        saying("invalid params, context window exceeds limit"),
        saying("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."),
    ] {
        assert_eq!(cause(400, &body), Cause::Overflow, "{body}");
    }
    for status in [400, 500] {
        assert_eq!(cause(status, recording("b7880-openai-context-overflow")), Cause::Overflow);
    }
    assert_eq!(cause(413, "<html>"), Cause::Overflow);
    assert_eq!(cause(400, saying("tools.0.name: string too long, exceeds 64")), Cause::Rejected);
    assert_eq!(cause(429, saying("input token count exceeds your rate limit")), Cause::Transient);
}

#[test]
fn only_what_may_pass_is_tried_again() {
    for status in [408, 409, 429, 500, 502, 529] {
        assert_eq!(cause(status, ""), Cause::Transient);
    }
    let spend_cap = json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}});
    assert_eq!(cause(429, spend_cap), Cause::Quota);
    assert_eq!(cause(429, json!({"error": {"type": "insufficient_quota"}})), Cause::Quota);
    assert_eq!(cause(400, json!([saying("API key not valid.")])), Cause::Key);
    assert_eq!(cause(400, recording("b7880-openai-bad-request")), Cause::Rejected);
    assert_eq!(cause(404, saying("model: claude-x")), Cause::Address);
    assert_eq!(cause(404, saying("The model `llama-vision ` does not exist")), Cause::Address);
    assert_eq!(cause(404, saying("No endpoints found that support image input")), Cause::Image);
    assert_eq!(cause(403, saying("Request not allowed")), Cause::Denied);
    let expired = json!({"Message": "The security token included in the request is expired"});
    assert_eq!(cause(403, expired), Cause::Key);
    assert_eq!(cause(500, json!({"error": "error parsing tool call: raw='{'"})), Cause::BadSample);
    assert_eq!(
        cause(400, saying("messages.1.content.0: Invalid `signature` in `thinking` block")),
        Cause::History
    );
    let modified = "`thinking` blocks in the latest assistant message cannot be modified";
    assert_eq!(cause(400, saying(modified)), Cause::History);
    let told = |status, retry| {
        AttemptError::from_response(status, &headers(&[("x-should-retry", retry)]), b"")
    };
    assert_eq!(
        [told(500, "false").cause, told(400, "true").cause],
        [Cause::Rejected, Cause::Transient]
    );
}

#[test]
fn a_refusal_with_no_code_is_known_by_its_words() {
    for (status, words, category) in [
        (400, "Output blocked by content filtering policy", "content_filter"),
        (403, "It requires moderation. Your input was flagged for \"illicit\".", "moderation"),
        (400, "litellm.ContentPolicyViolationError: AzureException", "content_policy_violation"),
    ] {
        assert_eq!(cause(status, saying(words)), Cause::Refusal(category));
    }
}

#[test]
fn errors_under_a_200_are_read_like_any_other() {
    let data = |event: Value| sse(&[event]);
    for (api, stream, cause) in [
        (
            Api::Messages,
            data(json!({"type": "error", "error": {"type": "overloaded_error"}})),
            Cause::Transient,
        ),
        (
            Api::Messages,
            data(json!({"type": "error", "error": {"type": "invalid_request_error"}})),
            Cause::Rejected,
        ),
        (
            Api::Messages,
            data(json!({"error": {"type": "exceed_context_size_error"}})),
            Cause::Overflow,
        ),
        (
            Api::Chat,
            data(json!({"error": {"code": 402, "message": "Out of credits"}})),
            Cause::Quota,
        ),
        (Api::Chat, data(json!({"choices": [{"finish_reason": "error"}]})), Cause::Transient),
        (Api::Chat, "event: error\ndata: prompt is too long\n\n".into(), Cause::Overflow),
        (
            Api::Responses,
            data(json!({"type": "error", "code": "context_length_exceeded", "message": ""})),
            Cause::Overflow,
        ),
        (
            Api::Responses,
            data(
                json!({"type": "response.failed", "response": {"error": {"code": "invalid_prompt"}}}),
            ),
            Cause::Refusal("invalid_prompt"),
        ),
        (
            Api::Ollama,
            "{\"error\": \"llama runner process has terminated\"}\n".into(),
            Cause::Transient,
        ),
    ] {
        assert_eq!(decode(api, [stream.as_bytes()]).unwrap_err().cause, cause, "{stream}");
    }
}

#[test]
fn a_wait_is_read_in_each_spelling() {
    let wait = |value| retry_after(&headers(&[("retry-after", value)]));
    let both = headers(&[("retry-after", "9"), ("retry-after-ms", "0")]);
    assert_eq!(retry_after(&both), Some(Duration::ZERO));
    assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
    assert_eq!(wait("1e300"), Some(Duration::MAX));
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((3500..=3600).contains(&wait(&in_an_hour).unwrap().as_secs()));
    for useless in ["-1", "NaN", "soon", "Thu, 01 Jan 1970 00:00:00 GMT"] {
        assert_eq!(wait(useless), None);
    }
}

#[test]
fn a_wait_is_read_from_the_body_too() {
    let millis = |body: Value| {
        let error =
            AttemptError::from_response(429, &HeaderMap::new(), body.to_string().as_bytes());
        error.retry_after.map(|wait| wait.as_millis())
    };
    let gemini = json!([{"error": {"message": "Please retry in 54.2s.", "details": [{}, {"retryDelay": "55s"}]}}]);
    assert_eq!(millis(gemini), Some(55_000));
    assert_eq!(millis(saying("Please retry in 54.200001s.")), Some(54_200));
    assert_eq!(
        millis(saying("Limit 6000, Used 5000. Please try again in 1m2.5s. Need more?")),
        Some(62_500)
    );
    assert_eq!(millis(saying("Please try again in 120ms.")), Some(120));
    assert_eq!(millis(saying("Please retry after 20 seconds.")), Some(20_000));
    assert_eq!(millis(saying("Retry in 3 tries, or try again in a while")), None);
}
