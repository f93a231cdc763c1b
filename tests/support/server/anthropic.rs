//! Anthropic's Messages API.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Reply, Request, Stop, ToolResult,
    api::{Events, halves, named_event},
    reply::Part,
    request::{Conversation, filled, items, only_fields, require},
};

pub(super) fn read(headers: &HeaderMap, body: &Value) -> Result<Conversation, String> {
    require(headers.contains_key("anthropic-version"), "anthropic-version is required")?;
    let fields = [
        "model",
        "max_tokens",
        "stream",
        "system",
        "tools",
        "messages",
        "output_config",
        "thinking",
    ];
    only_fields(body, &fields)?;
    require(body["max_tokens"].as_u64() > Some(0), "max_tokens is required")?;

    let mut conversation = Conversation::default();
    let mut marks = 0;
    // A mark may move from one request to the next, so no signature covers it.
    let mut unmarked = |block: &Value| {
        let mut block = block.clone();
        let mark = block.as_object_mut().and_then(|block| block.shift_remove("cache_control"));
        marks += usize::from(mark.is_some());
        block
    };
    conversation.seal.add(&body["model"]);
    for tool in items(&body["tools"]) {
        let tool = unmarked(tool);
        only_fields(&tool, &["name", "description", "input_schema"])?;
        conversation.tool(&tool["name"], &tool["input_schema"])?;
        conversation.seal.add(&tool);
    }
    for block in blocks(&body["system"]) {
        conversation.system += filled(&block["text"], "system text")?;
        conversation.seal.add(&unmarked(&block));
    }
    for message in items(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        let content = blocks(&message["content"]);
        let last = content.last().ok_or("a message's content must be non-empty")?;
        require(last["type"] != "thinking", "a message cannot end with thinking")?;
        for block in &content {
            read_block(&mut conversation, role, block)?;
            conversation.seal.add(&unmarked(block));
        }
        if role == "user" {
            conversation.end_calls()?;
        }
    }
    require(marks <= 4, "at most 4 blocks may have cache_control")?;
    Ok(conversation)
}

fn blocks(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        blocks => items(blocks).to_vec(),
    }
}

fn read_block(conversation: &mut Conversation, role: &str, block: &Value) -> Result<(), String> {
    match (role, block["type"].as_str().unwrap_or_default()) {
        ("user", "text") => conversation.prompt(&block["text"]),
        ("user", "tool_result") => {
            only_fields(block, &["type", "tool_use_id", "content", "is_error", "cache_control"])?;
            let mut result =
                ToolResult { is_error: block["is_error"] == true, ..Default::default() };
            for part in blocks(&block["content"]) {
                if part["type"] == "image" {
                    filled(&part["source"]["data"], "an image")?;
                    result.has_image = true;
                } else {
                    result.text += filled(&part["text"], "a result's text")?;
                }
            }
            conversation.result(&block["tool_use_id"], result)
        }
        ("assistant", "text") => conversation.said(&block["text"]),
        ("assistant", "thinking") => {
            only_fields(block, &["type", "thinking", "signature"])?;
            let thinking = block["thinking"].as_str().ok_or("thinking is required")?;
            conversation.thinking(thinking, &block["signature"])
        }
        ("assistant", "tool_use") => {
            only_fields(block, &["type", "id", "name", "input", "cache_control"])?;
            conversation.call(&block["id"], &block["name"], &block["input"])
        }
        (role, kind) => Err(format!("a message from `{role}` cannot hold `{kind}`")),
    }
}

pub(super) fn events(request: &Request, reply: &Reply) -> Events {
    let pieces = |kind: &str, field: &str, text: &str| {
        halves(text).map(|piece| json!({"type": kind, field: piece})).to_vec()
    };
    let mut blocks = Vec::new();
    if let Some(thinking) = &reply.thinking {
        let mut deltas = pieces("thinking_delta", "thinking", thinking);
        deltas.push(json!({"type": "signature_delta", "signature": request.seal.sign(thinking)}));
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
    }
    blocks.extend(reply.parts.iter().enumerate().map(|(position, part)| match part {
        Part::Text(text) => {
            (json!({"type": "text", "text": ""}), pieces("text_delta", "text", text))
        }
        Part::Call { name, arguments } => {
            let id = reply.id_of_call(request, position);
            let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            (start, pieces("input_json_delta", "partial_json", arguments))
        }
    }));

    let tokens = reply.tokens(request);
    let mut content = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{:016x}", request.hash),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "usage": tokens.map(|(input, _)| json!({"input_tokens": input, "output_tokens": 1})),
    }})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        content
            .push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            content.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        content.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop_reason = match reply.stop {
        Stop::Finished if reply.has_calls() => "tool_use",
        Stop::Finished => "end_turn",
        Stop::MaxTokens => "max_tokens",
        Stop::Refusal => "refusal",
    };
    let usage = tokens.map(|(_, output)| json!({"output_tokens": output}));
    let details = (reply.stop == Stop::Refusal)
        .then(|| json!({"type": "refusal", "category": "cyber", "explanation": "Declined."}));
    let delta = json!({"stop_reason": stop_reason, "stop_details": details});
    let end = [
        json!({"type": "message_delta", "delta": delta, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    Events {
        content: content.into_iter().map(named_event).collect(),
        end: end.map(named_event).to_vec(),
    }
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
