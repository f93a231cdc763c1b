//! OpenAI's Chat Completions API. Reasoning is signed on the first call, as Gemini does it.

use serde_json::{Value, json};

use super::{
    Reply, Request, Stop, ToolResult,
    api::{Events, halves},
    reply::Part,
    request::{Conversation, filled, items, only_fields, parsed, require},
};

pub(super) fn read(body: &Value) -> Result<Conversation, String> {
    let fields = [
        "model",
        "stream",
        "stream_options",
        "max_tokens",
        "max_completion_tokens",
        "reasoning_effort",
        "tools",
        "messages",
    ];
    only_fields(body, &fields)?;
    require(body["tools"] != json!([]), "tools must not be an empty list")?;

    let mut conversation = Conversation::default();
    conversation.seal.add(&json!([body["model"], body["tools"]]));
    for tool in items(&body["tools"]) {
        require(tool["type"] == "function", "a tool must be a function")?;
        conversation.tool(&tool["function"]["name"], &tool["function"]["parameters"])?;
    }
    for (index, message) in items(&body["messages"]).iter().enumerate() {
        let message = &unmarked(message);
        let content = &message["content"];
        match message["role"].as_str().unwrap_or_default() {
            "system" if index == 0 => conversation.system += filled(content, "system text")?,
            "user" if content.is_array() => {
                for part in items(content) {
                    if part["type"] == "image_url" {
                        filled(&part["image_url"]["url"], "an image")?;
                        conversation.image_after_results()?;
                    } else {
                        conversation.prompt(&part["text"])?;
                    }
                }
            }
            "user" => conversation.prompt(content)?,
            "tool" => {
                let result = ToolResult::flagged(filled(content, "a result's text")?);
                conversation.result(&message["tool_call_id"], result)?;
            }
            "assistant" => read_reply(&mut conversation, message)?,
            role => return Err(format!("message {index} cannot have the role `{role}`")),
        }
        conversation.seal.add(message);
    }
    Ok(conversation)
}

/// A cache mark may move from one request to the next, so no signature covers it.
fn unmarked(message: &Value) -> Value {
    let mut message = message.clone();
    if let [part] = items(&message["content"])
        && part.get("cache_control").is_some()
    {
        message["content"] = part["text"].clone();
    }
    message
}

fn read_reply(conversation: &mut Conversation, message: &Value) -> Result<(), String> {
    require(message["tool_calls"] != json!([]), "tool_calls must not be an empty list")?;
    let calls = items(&message["tool_calls"]);
    if let Some(signature) = message.pointer("/tool_calls/0/extra_content/google/thought_signature")
    {
        conversation
            .thinking(message["reasoning_content"].as_str().unwrap_or_default(), signature)?;
    }
    if calls.is_empty() || !message["content"].is_null() {
        conversation.said(&message["content"])?;
    }
    calls.iter().try_for_each(|call| {
        require(call["type"] == "function", "a call must be of a function")?;
        let function = &call["function"];
        conversation.call(&call["id"], &function["name"], &parsed(&function["arguments"]))
    })
}

pub(super) fn events(request: &Request, reply: &Reply) -> Events {
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    if let Some(thinking) = &reply.thinking {
        deltas.extend(halves(thinking).map(|piece| json!({"reasoning_content": piece})));
    }
    let mut index = 0;
    for (position, part) in reply.parts.iter().enumerate() {
        match part {
            Part::Text(text) => deltas.extend(halves(text).map(|piece| json!({"content": piece}))),
            Part::Call { name, arguments } => {
                let mut start = json!({
                    "index": index,
                    "id": reply.id_of_call(request, position),
                    "type": "function",
                    "function": {"name": name, "arguments": ""},
                });
                if let (0, Some(thinking)) = (index, &reply.thinking) {
                    let signature = request.seal.sign(thinking);
                    start["extra_content"] = json!({"google": {"thought_signature": signature}});
                }
                let pieces = halves(arguments)
                    .map(|piece| json!({"index": index, "function": {"arguments": piece}}));
                let calls = [start].into_iter().chain(pieces);
                deltas.extend(calls.map(|call| json!({"tool_calls": [call]})));
                index += 1;
            }
        }
    }

    let chunk = |choices: Value, usage: Value| {
        let id = format!("chatcmpl-{:016x}", request.hash);
        let chunk = json!({"id": id, "model": request.model, "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    };
    let choice = |delta: Value, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let finish = match reply.stop {
        Stop::Finished if reply.has_calls() => "tool_calls",
        Stop::Finished => "stop",
        Stop::MaxTokens => "length",
        Stop::Refusal => "content_filter",
    };
    let mut end = vec![choice(json!({}), Some(finish))];
    if let Some((input, output)) = reply.tokens(request)
        && request.body["stream_options"]["include_usage"] == true
    {
        end.push(chunk(json!([]), json!({"prompt_tokens": input, "completion_tokens": output})));
    }
    end.push("data: [DONE]\n\n".to_owned());
    Events { content: deltas.into_iter().map(|delta| choice(delta, None)).collect(), end }
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("requests", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}

pub(super) fn overflow() -> Value {
    let mut body = error(400, "Your input exceeds the context window of this model.");
    body["error"]["code"] = "context_length_exceeded".into();
    body
}
