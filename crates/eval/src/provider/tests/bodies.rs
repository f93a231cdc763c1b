use std::num::NonZeroU32;

use convene_trace::event::{Image, ToolResult, ToolSpec};

use super::*;

fn text(text: &str) -> Block {
    Block::Text { text: text.into() }
}

fn call(id: &str) -> Block {
    Block::ToolUse(ToolUse::new(id.into(), "Read".into(), json!({"z": 1, "a": 2})))
}

fn history() -> Vec<Entry> {
    let thinking = Block::Thinking { thinking: "Hm".into(), signature: "sig".into() };
    let mut picture = ToolResult::new("b".into(), "logo.png".into(), false);
    picture.image = Some(Image::new("image/png".into(), "AAAA".into()));
    vec![
        Entry::Prompt("Task".into()),
        Entry::Prompt("Mail".into()),
        Entry::Reply(vec![thinking.clone(), text(" \n"), call("a"), call("b")]),
        Entry::Result(ToolResult::new("a".into(), String::new(), true)),
        Entry::Result(picture),
        Entry::Prompt("Last turn".into()),
        Entry::Reply(vec![thinking, text("")]),
        Entry::Prompt(" ".into()),
        Entry::Reply(vec![text("Done")]),
        Entry::Prompt("More".into()),
    ]
}

fn messages(body: &mut Value) -> Vec<Value> {
    let body = body.as_object_mut().unwrap();
    let messages = body.shift_remove("messages").or(body.shift_remove("input"));
    serde_json::from_value(messages.unwrap()).unwrap()
}

/// The settings, and then a line for each message.
fn shown(api: Api) -> String {
    let tools = [ToolSpec::new("Read".into(), "Reads.".into(), json!({"type": "object"}))];
    let history = history();
    let mut body = body(api, Request { tools: &tools, effort: Some("high"), ..request(&history) });
    let messages = messages(&mut body);
    [body].iter().chain(&messages).map(|line| format!("{line}\n")).collect()
}

#[test]
fn anthropic() {
    insta::assert_snapshot!(shown(Api::Messages), @r#"
    {"model":"model","max_tokens":32000,"stream":true,"output_config":{"effort":"high"},"tools":[{"name":"Read","description":"Reads.","input_schema":{"type":"object"}}],"system":[{"type":"text","text":"Review.","cache_control":{"type":"ephemeral"}}]}
    {"role":"user","content":[{"type":"text","text":"Task"},{"type":"text","text":"Mail"}]}
    {"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"sig"},{"type":"tool_use","id":"a","name":"Read","input":{"z":1,"a":2}},{"type":"tool_use","id":"b","name":"Read","input":{"z":1,"a":2}}]}
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"(no output)","is_error":true},{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"logo.png"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]},{"type":"text","text":"Last turn"}]}
    {"role":"assistant","content":[{"type":"text","text":"(no reply)"}]}
    {"role":"user","content":[{"type":"text","text":"Go on.","cache_control":{"type":"ephemeral"}}]}
    {"role":"assistant","content":[{"type":"text","text":"Done"}]}
    {"role":"user","content":[{"type":"text","text":"More","cache_control":{"type":"ephemeral"}}]}
    "#);
}

#[test]
fn chat_completions() {
    insta::assert_snapshot!(shown(Api::Chat), @r#"
    {"model":"model","stream":true,"stream_options":{"include_usage":true},"reasoning_effort":"high","tools":[{"type":"function","function":{"name":"Read","description":"Reads.","parameters":{"type":"object"}}}]}
    {"role":"system","content":"Review."}
    {"role":"user","content":"Task\n\nMail"}
    {"role":"assistant","content":null,"tool_calls":[{"type":"function","id":"a","function":{"name":"Read","arguments":"{\"z\":1,\"a\":2}"}},{"type":"function","id":"b","function":{"name":"Read","arguments":"{\"z\":1,\"a\":2}"}}]}
    {"role":"tool","tool_call_id":"a","content":"Error: (no output)"}
    {"role":"tool","tool_call_id":"b","content":"logo.png"}
    {"role":"user","content":[{"type":"text","text":"The image from call b:"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},{"type":"text","text":"Last turn"}]}
    {"role":"assistant","content":"(no reply)"}
    {"role":"user","content":"Go on."}
    {"role":"assistant","content":"Done"}
    {"role":"user","content":"More"}
    "#);
}

#[test]
fn responses() {
    insta::assert_snapshot!(shown(Api::Responses), @r#"
    {"model":"model","stream":true,"store":false,"include":["reasoning.encrypted_content"],"reasoning":{"effort":"high"},"tools":[{"type":"function","name":"Read","description":"Reads.","parameters":{"type":"object"},"strict":false}],"instructions":"Review."}
    {"type":"message","role":"user","content":"Task"}
    {"type":"message","role":"user","content":"Mail"}
    {"type":"function_call","call_id":"a","name":"Read","arguments":"{\"z\":1,\"a\":2}"}
    {"type":"function_call","call_id":"b","name":"Read","arguments":"{\"z\":1,\"a\":2}"}
    {"type":"function_call_output","call_id":"a","output":"Error: (no output)"}
    {"type":"function_call_output","call_id":"b","output":[{"type":"input_text","text":"logo.png"},{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}
    {"type":"message","role":"user","content":"Last turn"}
    {"type":"message","role":"assistant","content":"(no reply)"}
    {"type":"message","role":"user","content":"Go on."}
    {"type":"message","role":"assistant","content":"Done"}
    {"type":"message","role":"user","content":"More"}
    "#);
}

#[test]
fn ollama() {
    insta::assert_snapshot!(shown(Api::Ollama), @r#"
    {"model":"model","stream":true,"truncate":false,"shift":false,"think":"high","options":{},"tools":[{"type":"function","function":{"name":"Read","description":"Reads.","parameters":{"type":"object"}}}]}
    {"role":"system","content":"Review."}
    {"role":"user","content":"Task\n\nMail"}
    {"role":"assistant","content":"","thinking":"Hm","tool_calls":[{"id":"a","function":{"name":"Read","arguments":{"z":1,"a":2}}},{"id":"b","function":{"name":"Read","arguments":{"z":1,"a":2}}}]}
    {"role":"tool","tool_call_id":"a","tool_name":"Read","content":"Error: (no output)"}
    {"role":"tool","tool_call_id":"b","tool_name":"Read","content":"logo.png"}
    {"role":"user","content":"Last turn","images":["AAAA"]}
    {"role":"assistant","content":"(no reply)"}
    {"role":"user","content":"Go on."}
    {"role":"assistant","content":"Done"}
    {"role":"user","content":"More"}
    "#);
}

#[test]
fn what_was_answered_is_never_written_differently() {
    let history = history();
    let unmarked = |api, entries| {
        let messages = messages(&mut body(api, request(entries)));
        let lines = messages.iter().map(|message| format!("{message}\n"));
        lines.collect::<String>().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
    };
    let turns = (0..history.len()).filter(|&turn| matches!(history[turn], Entry::Reply(_)));
    for (turn, api) in turns.flat_map(|turn| APIS.map(|api| (turn, api))) {
        assert!(unmarked(api, &history).starts_with(&unmarked(api, &history[..turn])), "{api:?}");
    }
}

#[test]
fn settings_that_a_server_would_refuse_are_left_out() {
    let older =
        Request { model: "anthropic:claude-haiku-4-5", effort: Some("low"), ..request(&[]) };
    assert_eq!(body(Api::Messages, older).get("output_config"), None);
    assert_eq!(body(Api::Messages, Request { system: "\n", ..older }).get("system"), None);

    let limit = |options| {
        let options = BodyOptions { output_tokens: NonZeroU32::new(9), ..options };
        let body = body_with(Api::Chat, request(&[]), options);
        (body["max_tokens"].as_u64(), body["max_completion_tokens"].as_u64())
    };
    let limits = [BodyOptions::default(), having(Quirk::MaxCompletionTokens)].map(limit);
    assert_eq!(limits, [(Some(9), None), (None, Some(9))]);
}
