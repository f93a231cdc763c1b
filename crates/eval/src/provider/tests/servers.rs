//! What particular servers send and want back, rebuilt from their sources and from bug reports.

use convene_trace::event::{StopReason, ToolResult, ToolSpec};

use super::*;
use crate::provider::{attempt_error::Cause, holds_call};

fn call_delta(id: &str) -> Value {
    json!({"tool_calls": [{"id": id, "function": {"name": "Read", "arguments": "{}"}}]})
}

/// The messages that follow the first prompt, after a reply for each list of deltas.
fn sent_back(replies: &[&[Value]], options: BodyOptions<'_>) -> Vec<Value> {
    let mut history = vec![Entry::Prompt("Go".into())];
    for deltas in replies {
        let stream = chat_stream(deltas, "stop");
        let reply = decode(Api::Chat, [stream.as_bytes()]).unwrap().into_reply(request(&history));
        let results = calls(&reply)
            .into_iter()
            .map(|call| ToolResult::new(call.id.clone(), "ok".into(), false));
        let results: Vec<_> = results.map(Entry::Result).collect();
        history.extend([Entry::Reply(reply.content)].into_iter().chain(results));
    }
    body_with(Api::Chat, request(&history), options)["messages"].as_array().unwrap()[2..].to_vec()
}

fn first_sent_back(deltas: &[Value]) -> Value {
    sent_back(&[deltas], BodyOptions::default()).remove(0)
}

#[test]
fn an_ending_that_is_not_known_is_never_a_whole_reply() {
    for reason in ["pause_turn", "MALFORMED_FUNCTION_CALL", "other", "unload"] {
        let incomplete = json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
        for (api, stream) in [
            (Api::Messages, recording("b7880-anthropic-text").replace("max_tokens", reason)),
            (Api::Chat, chat_stream(&[json!({"content": "Fine"})], reason)),
            (Api::Responses, sse(&[incomplete])),
            (Api::Ollama, format!("{}\n", json!({"done": true, "done_reason": reason}))),
        ] {
            assert_eq!(
                decode(api, [stream.as_bytes()]).unwrap_err().cause,
                Cause::BadSample,
                "{stream}"
            );
        }
    }
}

#[test]
fn a_call_that_was_announced_but_dropped_is_never_a_whole_reply() {
    let then_stop =
        chat_stream(&[json!({"content": "I will."})], "tool_calls") + &chat_stream(&[], "stop");
    for (api, stream) in [
        (Api::Messages, recording("b7880-anthropic-text").replace("max_tokens", "tool_use")),
        (Api::Chat, chat_stream(&[json!({"content": "I will.", "tool_calls": []})], "tool_calls")),
        (
            Api::Chat,
            chat_stream(
                &[json!({"content": "I will.", "function_call": {"name": "Read"}})],
                "function_call",
            ),
        ),
        (Api::Chat, then_stop),
    ] {
        let error = decode(api, [stream.as_bytes()]).unwrap_err();
        assert_eq!((error.cause, error.spent.is_some()), (Cause::BadSample, true), "{stream}");
    }
    let cut = chat_stream(&[call_delta("a")], "tool_calls") + &chat_stream(&[], "length");
    assert_eq!(outline(&reply(Api::Chat, &cut)), ["a Read {} !"]);
}

#[test]
fn a_completed_event_does_not_hide_the_response_s_status() {
    let ended_by = |status| {
        let event = json!({"type": "response.completed", "response": {"status": status}});
        let read = decode(Api::Responses, [sse(&[event]).as_bytes()]);
        read.map(|reply| reply.stop).map_err(|error| error.cause)
    };
    assert_eq!(
        ["completed", "incomplete", "failed", "queued"].map(ended_by),
        [
            Ok(StopReason::EndTurn),
            Ok(StopReason::MaxTokens),
            Err(Cause::Transient),
            Err(Cause::BadSample)
        ]
    );
}

#[test]
fn a_gateway_s_stop_does_not_hide_the_vendor_s_own_ending() {
    let ended_by = |native| {
        let choice = json!({"finish_reason": "stop", "native_finish_reason": native});
        let read = decode(Api::Chat, [sse(&[json!({"choices": [choice]})]).as_bytes()]);
        read.map(|reply| reply.stop).map_err(|error| error.cause)
    };
    assert_eq!(["STOP", "completed"].map(ended_by), [Ok(StopReason::EndTurn); 2]);
    assert_eq!(ended_by("network_error"), Err(Cause::Transient));
    assert_eq!(ended_by("refusal"), Ok(StopReason::Refusal));
    assert_eq!(["MALFORMED_FUNCTION_CALL", "OTHER"].map(ended_by), [Err(Cause::BadSample); 2]);
}

#[test]
fn mistral_s_list_of_parts_is_read_and_returned() {
    let thinking = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let text = |text| json!({"type": "text", "text": text});
    let deltas = [
        json!({"content": [thinking("H")]}),
        json!({"content": [thinking("m"), text("Fi")]}),
        json!({"content": "ne"}),
    ];
    assert_eq!(first_sent_back(&deltas)["content"], json!([thinking("Hm"), text("Fine")]));
}

#[test]
fn reasoning_goes_back_under_the_name_that_it_came_with() {
    let vllm = [json!({"reasoning": "Hm", "reasoning_content": null}), json!({"content": "Fine"})];
    assert_eq!(
        first_sent_back(&vllm),
        json!({"role": "assistant", "content": "Fine", "reasoning": "Hm"})
    );
    let unwanted = sent_back(&[&vllm], having(Quirk::NoReasoning)).remove(0);
    assert_eq!(unwanted, json!({"role": "assistant", "content": "Fine"}));

    let deepseek: [&[Value]; 2] =
        [&[json!({"reasoning_content": ""}), call_delta("a")], &[call_delta("b")]];
    let messages = sent_back(&deepseek, BodyOptions::default());
    assert_eq!([&messages[0]["reasoning_content"], &messages[2]["reasoning_content"]], ["", ""]);
}

#[test]
fn litellm_s_signed_blocks_are_put_together_and_returned() {
    let block =
        |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
    let delta = |block| json!({"thinking_blocks": [block]});
    for closing in [block("", "sig"), block("Hm", "sig")] {
        let deltas = [
            delta(block("H", "")),
            delta(block("m", "")),
            delta(closing),
            delta(block("", "next")),
            call_delta("a"),
        ];
        assert_eq!(
            first_sent_back(&deltas)["thinking_blocks"],
            json!([block("Hm", "sig"), block("", "next")])
        );
    }
}

#[test]
fn an_id_that_carries_a_signature_goes_back_whole_and_only_once() {
    let id = format!("call_1__thought__{}==", "A".repeat(200));
    let messages = sent_back(&[&[call_delta(&id)], &[call_delta(&id)]], BodyOptions::default());
    assert_eq!([&messages[0]["tool_calls"][0]["id"], &messages[1]["tool_call_id"]], [&id, &id]);
    assert_eq!(
        [&messages[2]["tool_calls"][0]["id"], &messages[3]["tool_call_id"]],
        ["call_1_0"; 2]
    );
}

#[test]
fn gemini_is_told_when_a_call_is_not_its_own() {
    let words = "Function call is missing a thought_signature in functionCall parts.";
    assert_eq!(crate::provider::compat::quirks_in(words), [Quirk::SignatureRequired]);
    let message = sent_back(&[&[call_delta("a")]], having(Quirk::SignatureRequired)).remove(0);
    assert_eq!(
        message["tool_calls"][0]["extra_content"]["google"]["thought_signature"],
        "skip_thought_signature_validator"
    );
}

#[test]
fn a_call_in_text_is_told_from_talk_about_one() {
    let tools = [ToolSpec::new("Write".into(), String::new(), json!({}))];
    for call in [
        "I will.\n\n<function=Write>\n<parameter=file_path>",
        "<tool_call>\n{\"name\": \"Write\", \"arguments\": {}}\n</tool_call>",
        "See `x`.\n\n    <tool_call>Write<arg_key>path</arg_key>",
        "[TOOL_CALLS]Write[ARGS]{}",
        "[TOOL_REQUEST]{\"name\": \"Write\"}",
        "<|python_tag|>{\"name\": \"Write\", \"parameters\": {}}",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.Write:0",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>Write",
        "<function_call> {\"name\": \"Write\"}",
        "<invoke name=\"Write\">",
        "<|channel|>commentary to=functions.Write json",
        "{\"name\": \"Write\", \"parameters\": {\"file_path\": \"a\"}}",
        "Next:\n```json\n{\n  \"name\": \"Write\",\n  \"arguments\": {}\n}\n```\n",
        "I will call {\"name\": \"Write\", \"parameters\": {}} and be done.",
        "<tools>\n[{\"type\": \"function\", \"function\": {\"name\": \"Write\", \"arguments\": \"{}\"}}]\n</tools>",
        "<tool_call>\n{\"name\": \"write_file\", \"arguments\": {}}\n</tool_call>",
        "<function=create>\n<parameter=path>",
        "I will.\n```xml\n<function=Write>\n<parameter=file_path>\n```",
        "[Write(file_path=\"a\", content=\"b\")]",
        r#"{"name": "write", "arguments": {"content": "say "hi""#,
        r#"{"tool": "Write", "args": {}}"#,
        r#"{"arguments": "{}", "name": "Write"}"#,
        r#"{"id": "1", "input": {}, "name": "Write"}"#,
        r#"{"arguments": {"file_path": "a"}, "name": "Write"}"#,
        r#"Write({"file_path": "a"})"#,
        "<Write>\n<file_path>a</file_path>\n</Write>",
        "```tool_code\nprint(default_api.Write(file_path='a'))\n```",
        "```json\n{\"name\": \"Write\", \"input\": {}}\n```\nI will wait for the result.",
        "I will.\n```tool_code\nWrite(file_path=\"a\")\n```",
    ] {
        assert!(holds_call(call, &tools), "{call}");
    }
    for talk in [
        "I used Write on out.txt.",
        "Use:\n```python\nf.write(data=text)\nwrite(data=text)\n```",
        "```json\n{\"name\": \"Write\", \"input\": {}}\n```\nLet me know if that helps.",
        "The parser misses `<function=Write>`.",
        "It fails on:\n```xml\n<tool_call>Write</tool_call>\n```",
        "Qwen wraps calls in <tool_call> tags.",
        "<function=Rewrite>",
        "The fixture is:\n```json\n{\"name\": \"Write\", \"input\": {}}\n```\nIt passes.",
        "It sends `{\"name\": \"Write\", \"input\": {}}`",
        "Write(2) may return early, so n=0 is possible.",
        "{\"name\": \"Write\", \"version\": 2}",
    ] {
        assert!(!holds_call(talk, &tools), "{talk}");
    }
}
