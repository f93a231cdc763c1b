//! OpenAI's Responses API, with nothing stored.

use serde_json::{Value, json};

use super::{
    Reply, Request, Stop, ToolResult,
    api::{Events, halves, named_event},
    reply::Part,
    request::{Conversation, filled, items, only_fields, parsed, require},
};

pub(super) fn read(body: &Value) -> Result<Conversation, String> {
    let fields = [
        "model",
        "stream",
        "store",
        "include",
        "max_output_tokens",
        "reasoning",
        "tools",
        "instructions",
        "input",
    ];
    only_fields(body, &fields)?;
    require(body["store"] == false, "this organisation may store nothing")?;

    let mut conversation = Conversation::default();
    conversation.seal.add(&json!([body["model"], body["instructions"], body["tools"]]));
    if let Some(instructions) = body.get("instructions") {
        conversation.system += filled(instructions, "instructions")?;
    }
    for tool in items(&body["tools"]) {
        require(tool["type"] == "function", "a tool must be a function")?;
        require(tool["strict"] == false, "a strict schema must require every property")?;
        conversation.tool(&tool["name"], &tool["parameters"])?;
    }
    let input = items(&body["input"]);
    for (index, item) in input.iter().enumerate() {
        if item["type"] == "reasoning" {
            let is_followed = input.get(index + 1).is_some_and(|next| next["id"].is_string());
            require(is_followed, "reasoning came without its required following item")?;
        }
        read_item(&mut conversation, item)?;
        conversation.seal.add(item);
    }
    Ok(conversation)
}

fn read_item(conversation: &mut Conversation, item: &Value) -> Result<(), String> {
    let content = &item["content"];
    match (item["type"].as_str().unwrap_or("message"), item["role"].as_str()) {
        ("message", Some("user")) => conversation.prompt(content),
        ("message", Some("assistant")) if content.is_array() => {
            require(content[0]["type"] == "output_text", "an assistant's text is output_text")?;
            conversation.said(&content[0]["text"])
        }
        ("message", Some("assistant")) => conversation.said(content),
        ("reasoning", None) => {
            require(item["summary"].is_array(), "reasoning needs its summary")?;
            let thinking = item["summary"][0]["text"].as_str().unwrap_or_default();
            conversation.thinking(thinking, &item["encrypted_content"])
        }
        ("function_call", None) => {
            conversation.call(&item["call_id"], &item["name"], &parsed(&item["arguments"]))
        }
        ("function_call_output", None) => {
            let output = &item["output"];
            let text = filled(output.pointer("/0/text").unwrap_or(output), "a result's text")?;
            let has_image = items(output).iter().any(|part| part["type"] == "input_image");
            conversation
                .result(&item["call_id"], ToolResult { has_image, ..ToolResult::flagged(text) })
        }
        (kind, role) => Err(format!("no item has the type `{kind}` and the role {role:?}")),
    }
}

pub(super) fn events(request: &Request, reply: &Reply) -> Events {
    let id = |prefix: &str, position: usize| format!("{prefix}_{:016x}{position}", request.hash);
    // Each item, with the kind of its deltas and their text.
    let mut output = Vec::new();
    if let Some(thinking) = &reply.thinking {
        let item = json!({
            "type": "reasoning",
            "id": id("rs", 0),
            "summary": [{"type": "summary_text", "text": thinking}],
            "encrypted_content": request.seal.sign(thinking),
        });
        output.push((item, "reasoning_summary_text", thinking));
    }
    output.extend(reply.parts.iter().enumerate().map(|(position, part)| match part {
        Part::Text(text) => {
            let item = json!({
                "type": "message",
                "id": id("msg", position),
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            });
            (item, "output_text", text)
        }
        Part::Call { name, arguments } => {
            let item = json!({
                "type": "function_call",
                "id": id("fc", position),
                "call_id": reply.id_of_call(request, position),
                "name": name,
                "arguments": arguments,
                "status": "completed",
            });
            (item, "function_call_arguments", arguments)
        }
    }));

    let mut content = vec![json!({"type": "response.created", "response": {"id": id("resp", 0)}})];
    for (index, (item, kind, text)) in output.iter().enumerate() {
        let opening = json!({"type": item["type"], "id": item["id"], "status": "in_progress"});
        content.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": opening}),
        );
        let kind = format!("response.{kind}.delta");
        content.extend(
            halves(text).map(|piece| json!({"type": kind, "output_index": index, "delta": piece})),
        );
        content.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let (status, reason) = match reply.stop {
        Stop::Finished => ("completed", None),
        Stop::MaxTokens => ("incomplete", Some("max_output_tokens")),
        Stop::Refusal => ("incomplete", Some("content_filter")),
    };
    let usage = reply.tokens(request);
    let end = json!({"type": format!("response.{status}"), "response": {
        "id": id("resp", 0),
        "status": status,
        "error": null,
        "incomplete_details": reason.map(|reason| json!({"reason": reason})),
        "output": output.into_iter().map(|(item, ..)| item).collect::<Vec<_>>(),
        "usage": usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output})),
    }});
    Events { content: content.into_iter().map(named_event).collect(), end: vec![named_event(end)] }
}

pub(super) fn failed(message: &str) -> String {
    let error = json!({"code": "server_error", "message": message});
    named_event(
        json!({"type": "response.failed", "response": {"status": "failed", "error": error}}),
    )
}
