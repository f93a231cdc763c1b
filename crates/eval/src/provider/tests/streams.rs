use convene_trace::event::StopReason;
use futures_util::{StreamExt, stream::repeat};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;
use crate::provider::{attempt_error::Cause, limits::MIB};

const RECORDINGS: [(Api, &str); 8] = [
    (Api::Messages, "b7880-anthropic-text"),
    (Api::Messages, "b7880-anthropic-max-tokens"),
    (Api::Messages, "b7880-anthropic-tool-call"),
    (Api::Messages, "b9222-anthropic-tool-call"),
    (Api::Chat, "b7880-openai-text"),
    (Api::Chat, "b7880-openai-max-tokens"),
    (Api::Chat, "b7880-openai-tool-call"),
    (Api::Chat, "b9222-openai-tool-call"),
];

/// Each piece is index, id, name and arguments.
fn chat_calls(pieces: Value) -> Vec<String> {
    let deltas = pieces.as_array().unwrap().iter().map(|piece| {
        let function = json!({"name": piece[2], "arguments": piece[3]});
        json!({"tool_calls": [{"index": piece[0], "id": piece[1], "function": function}]})
    });
    let reply = reply(Api::Chat, &chat_stream(&deltas.collect::<Vec<_>>(), "stop"));
    assert_eq!(reply.stop_reason, StopReason::ToolUse);
    outline(&reply)
}

fn responses_stream() -> String {
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    sse(&[
        json!({"type": "response.output_item.added", "item": {"type": "reasoning", "encrypted_content": "se"}}),
        done(
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}),
        ),
        done(
            json!({"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Naïve ☃"}]}),
        ),
        done(
            json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "Read", "arguments": "{}"}),
        ),
        json!({"type": "response.completed", "response": {"output": [], "error": null, "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
            "output_tokens": 7,
        }}}),
    ])
}

fn streams() -> Vec<(Api, String)> {
    let recorded = RECORDINGS.into_iter().map(|(api, name)| (api, recording(name)));
    let ollama = [
        json!({"message": {"content": "Naïve ☃", "thinking": "Hm"}}),
        json!({"message": {"tool_calls": [{"function": {"name": "Read", "arguments": {"n": 1}}}]}}),
        json!({"done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 3}),
    ];
    let ollama = ollama.map(|line| format!("{line}\n\n")).concat();
    recorded.chain([(Api::Responses, responses_stream()), (Api::Ollama, ollama)]).collect()
}

/// What a reply comes back as in the next request.
fn sent_back(api: Api, reply: Reply) -> Value {
    body(api, request(&[Entry::Prompt("Go".into()), Entry::Reply(reply.content)]))
}

#[test]
fn reads_what_llama_cpp_sent() {
    let lines = RECORDINGS.map(|(api, name)| {
        let Reply { content, stop_reason, usage, .. } = reply(api, &recording(name));
        let content = content.iter().map(|block| match block {
            Block::Text { text } => convene_trace::one_line(text, 32),
            Block::ToolUse(call) => format!("{} {}", call.name, call.input),
            other => panic!("{other:?}"),
        });
        let tokens = [usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens];
        format!("{name}: {stop_reason} {tokens:?} {}", content.collect::<String>())
    });
    insta::assert_snapshot!(lines.join("\n"), @r#"
    b7880-anthropic-text: max_tokens [37, 0, 50] The capital of France is Paris.…
    b7880-anthropic-max-tokens: max_tokens [37, 0, 3] The capital of
    b7880-anthropic-tool-call: tool_use [51, 0, 39] Read {"path":"path.txt"}
    b9222-anthropic-tool-call: tool_use [1, 134, 31] Read {"path":"{path}.txt"}
    b7880-openai-text: end_turn [37, 0, 8] The capital of France is Paris.
    b7880-openai-max-tokens: max_tokens [37, 0, 3] The capital of
    b7880-openai-tool-call: tool_use [51, 0, 23] Read {"path":""}
    b9222-openai-tool-call: tool_use [1, 134, 44] To call a function, reply:Read {"path":"config.py"}
    "#);
}

#[test]
fn thinking_goes_back_as_it_came_even_when_empty() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let reply = reply(
        Api::Messages,
        &sse(&[
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 90}}}),
            start(0, json!({"type": "thinking", "thinking": ""})),
            delta(0, json!({"type": "signature_delta", "signature": "sig"})),
            start(1, json!({"type": "redacted_thinking", "data": "sealed"})),
            start(2, json!({"type": "of_the_future"})),
            delta(2, json!({"type": "text_delta", "text": "skipped"})),
            json!({"type": "ping"}),
            start(3, json!({"type": "tool_use", "id": "a", "name": "RollCall", "input": {}})),
            delta(3, json!({"type": "input_json_delta", "partial_json": ""})),
            json!({"type": "content_block_stop", "index": 3}),
            json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 2}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
            json!({"type": "message_stop"}),
        ]),
    );
    assert_eq!((reply.usage.prompt_tokens(), reply.usage.output_tokens), (95, 9));
    assert_eq!(outline(&reply), ["a RollCall {}"]);
    assert_eq!(
        sent_back(Api::Messages, reply)["messages"][1]["content"],
        json!([
            {"type": "thinking", "thinking": "", "signature": "sig"},
            {"type": "redacted_thinking", "data": "sealed"},
            {"type": "tool_use", "id": "a", "name": "RollCall", "input": {}},
        ])
    );
}

#[test]
fn a_call_that_the_stream_left_open_or_withdrew_is_not_run() {
    let whole = recording("b7880-anthropic-tool-call");
    let open = reply(Api::Messages, &whole.replace("content_block_stop", "ping"));
    assert!(calls(&open)[0].malformed.is_some());
    let withdrawn = whole.replace(r#"reason":"tool_use"#, r#"reason":"schema_enforcement_failed"#);
    assert_eq!(decode(Api::Messages, [withdrawn.as_bytes()]).unwrap_err().cause, Cause::BadSample);
}

#[test]
fn chat_calls_are_told_apart_however_a_server_labels_them() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let labelled = [r#"a Read {"n":1}"#, r#"b Read {"n":2}"#];
    for pieces in [
        json!([
            [0, "a", "Read", ""],
            [1, "b", "Read", ""],
            [0, null, null, one],
            [1, null, null, two]
        ]),
        json!([[null, "a", "Read", "{\"n\""], [null, null, null, ":1}"], [null, "b", "Read", two]]),
        json!([[0, "a", "Read", one], [0, "b", "Read", ""], [0, "", "", two]]),
        json!([[0, "a", "Read", "{\"n\""], [0, "a", "Read", ":1}"], [1, "b", "Read", two]]),
        json!([
            [0, "a", null, null],
            [0, null, "Read", one],
            [0, "b", null, null],
            [0, null, "Read", two]
        ]),
        json!([[0, "a", "Read", {"n": 1}], [1, "b", "Read", {"n": 2}]]),
    ] {
        assert_eq!(chat_calls(pieces.clone()), labelled, "{pieces}");
    }
    assert_eq!(
        chat_calls(json!([[null, "", "Read", one], [null, "", "Read", two]])),
        [r#"call_0_0 Read {"n":1}"#, r#"call_0_1 Read {"n":2}"#]
    );
    assert_eq!(
        chat_calls(json!([[0, "a", "Read", one], [1, "a", "Read", two]])),
        [r#"a Read {"n":1}"#, r#"call_0_1 Read {"n":2}"#]
    );
}

#[test]
fn chat_signatures_and_reasoning_go_back_where_they_came_from() {
    let extra = json!({"google": {"thought_signature": "sig"}});
    let detail = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let deltas = [
        json!({"reasoning": "Hm", "reasoning_details": [detail("H", "")]}),
        json!({"reasoning_details": [detail("m", "sig"), {"type": "reasoning.encrypted", "data": "x"}]}),
        json!({"tool_calls": [{"id": "a", "function": {"name": "Read", "arguments": "{}"}}]}),
        json!({"tool_calls": [{"extra_content": extra}]}),
    ];
    assert_eq!(
        sent_back(Api::Chat, reply(Api::Chat, &chat_stream(&deltas, "stop")))["messages"][2],
        json!({
            "role": "assistant",
            "content": null,
            "reasoning_details": [detail("Hm", "sig"), {"type": "reasoning.encrypted", "data": "x"}],
            "tool_calls": [{
                "type": "function",
                "id": "a",
                "function": {"name": "Read", "arguments": "{}"},
                "extra_content": extra,
            }],
        })
    );
    let deltas = [json!({"reasoning": "Hm", "reasoning_content": "Hm", "content": "Fine"})];
    assert_eq!(
        sent_back(Api::Chat, reply(Api::Chat, &chat_stream(&deltas, "stop")))["messages"][2],
        json!({"role": "assistant", "content": "Fine", "reasoning_content": "Hm"})
    );
}

#[test]
fn chat_keeps_the_last_usage_and_counts_unlisted_thinking() {
    let usage = |total| json!({"usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": total}});
    let stream = chat_stream(&[json!({"refusal": "No"})], "stop") + &sse(&[usage(12), usage(50)]);
    let reply = reply(Api::Chat, &stream);
    assert_eq!((reply.stop_reason, reply.usage.output_tokens), (StopReason::Refusal, 40));
}

#[test]
fn responses_return_sealed_reasoning_with_the_items_that_follow_it() {
    let sealed = reply(Api::Responses, &responses_stream());
    assert_eq!((sealed.usage.input_tokens, sealed.usage.prompt_tokens()), (10, 100));
    let items = |reply| sent_back(Api::Responses, reply)["input"].as_array().unwrap()[1..].to_vec();
    assert_eq!(
        items(sealed)[..3],
        [
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}),
            json!({
                "type": "message", "id": "msg_1", "status": "completed", "phase": "commentary",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "Naïve ☃", "annotations": []}],
            }),
            json!({
                "type": "function_call", "id": "fc_1", "status": "completed",
                "call_id": "a", "name": "Read", "arguments": "{}",
            }),
        ]
    );
    let unsealed = reply(Api::Responses, &responses_stream().replace("sealed", ""));
    assert_eq!(
        items(unsealed)[..2],
        [
            json!({"type": "message", "role": "assistant", "content": "Naïve ☃", "phase": "commentary"}),
            json!({"type": "function_call", "call_id": "a", "name": "Read", "arguments": "{}"}),
        ]
    );
}

#[test]
fn a_stream_cut_anywhere_gives_the_whole_reply_or_a_retry() {
    for (api, stream) in streams() {
        let whole = decode(api, [stream.as_bytes()]).unwrap();
        for (cut, _) in stream.match_indices("\n\n") {
            match decode(api, [&stream.as_bytes()[..cut]]) {
                Ok(raw_reply) => {
                    assert_eq!((&raw_reply.parts, raw_reply.stop), (&whole.parts, whole.stop))
                }
                Err(attempt_error) => assert_eq!(attempt_error.what, "cut its reply short"),
            }
        }
    }
}

#[test]
fn keep_alives_do_not_keep_a_stream_alive_but_content_does() {
    let every_second = |event: &'static str| {
        repeat(event).then(|event| async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok(event)
        })
    };
    for (api, event) in [
        (Api::Messages, "event: ping\ndata: {\"type\":\"ping\"}\n\n"),
        (Api::Chat, ": OPENROUTER PROCESSING\n\n"),
        (Api::Chat, "data: {\"choices\":[{\"delta\":{\"content\":\"\"}}]}\n\n"),
        (Api::Responses, "data: {\"type\":\"response.in_progress\"}\n\n"),
    ] {
        assert_eq!(
            block_on(api.read(Framing::Sse, every_second(event), STALL)).unwrap_err().cause,
            Cause::Silent
        );
    }
    let unseen = "data: {\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"type\":\"thinking_delta\",\"thinking\":\"\"}}\n\n";
    let start = "data: {\"type\":\"content_block_start\",\"index\":0,\"content_block\":{\"type\":\"thinking\"}}\n\n";
    let thinking = every_second(start).take(1).chain(every_second(unseen).take(100));
    let ended = block_on(Api::Messages.read(Framing::Sse, thinking, STALL)).unwrap_err();
    assert_eq!(ended.what, "cut its reply short");

    let slow = every_second("data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n").take(100);
    let end = every_second("data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n").take(1);
    assert!(block_on(Api::Chat.read(Framing::Sse, slow.chain(end), STALL)).is_ok());
}

#[test]
fn what_is_too_large_is_refused_for_good() {
    let refusal = |result: Result<RawReply, AttemptError>| {
        let attempt_error = result.map(drop).unwrap_err();
        assert_eq!(attempt_error.cause, Cause::Rejected);
        attempt_error.what
    };
    let filler = "x".repeat(MIB);
    let endless = decode(Api::Chat, std::iter::repeat(filler.as_bytes()));
    assert_eq!(refusal(endless), "sent an event of more than 8 MiB");
    let long = chat_stream(&vec![json!({"content": filler}); 5], "stop");
    assert_eq!(refusal(decode(Api::Chat, [long.as_bytes()])), "sent a reply of more than 4 MiB");
    let call = |index| json!({"tool_calls": [{"index": index, "function": {"name": "Read"}}]});
    let many = chat_stream(&(0..1001).map(call).collect::<Vec<_>>(), "stop");
    assert_eq!(
        refusal(decode(Api::Chat, [many.as_bytes()])),
        "sent a reply of more than 1000 parts"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn chunking_and_line_ends_do_not_matter(which: Index, size in 1..200_usize, crlf: bool) {
        let (api, stream) = which.get(&streams()).clone();
        let sent = if crlf { stream.replace('\n', "\r\n") } else { stream.clone() };
        prop_assert_eq!(decode(api, sent.as_bytes().chunks(size)), decode(api, [stream.as_bytes()]));
    }

    #[test]
    fn a_damaged_stream_gives_a_fault_or_a_safe_reply(
        which: Index,
        swaps in prop::collection::vec(any::<(Index, Index)>(), 0..4),
        flips in prop::collection::vec(any::<(Index, u8)>(), 0..3),
    ) {
        let (_, stream) = which.get(&streams()).clone();
        let mut events: Vec<_> = stream.split_inclusive("\n\n").collect();
        for (from, to) in swaps {
            let to = to.index(events.len());
            events[to] = *from.get(&events);
        }
        let mut bytes = events.concat().into_bytes();
        for (at, byte) in flips {
            *at.get_mut(&mut bytes) = byte;
        }
        for raw_reply in APIS.into_iter().filter_map(|api| decode(api, [&bytes[..]]).ok()) {
            replies::assert_safe(&raw_reply.into_reply(request(&[])));
        }
    }
}
