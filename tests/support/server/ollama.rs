//! Ollama's own chat API.

use serde_json::{Value, json};

use super::{
    Reply, Request, Stop, ToolResult,
    api::{Events, halves},
    reply::{Part, REASONED},
    request::{Conversation, filled, items, only_fields, require},
};

pub(super) fn read(body: &Value) -> Result<Conversation, String> {
    let fields = ["model", "stream", "truncate", "shift", "think", "options", "tools", "messages"];
    only_fields(body, &fields)?;
    require(
        body["truncate"] == false && body["shift"] == false,
        "messages would be dropped unseen",
    )?;

    let mut conversation = Conversation::default();
    for tool in items(&body["tools"]) {
        conversation.tool(&tool["function"]["name"], &tool["function"]["parameters"])?;
    }
    for message in items(&body["messages"]) {
        let content = &message["content"];
        match message["role"].as_str().unwrap_or_default() {
            "system" => conversation.system += filled(content, "system text")?,
            "user" => {
                let images = items(&message["images"]);
                images.iter().try_for_each(|_| conversation.image_after_results())?;
                if images.is_empty() || content != "" {
                    conversation.prompt(content)?;
                }
            }
            "tool" => {
                filled(&message["tool_name"], "a result's tool")?;
                let result = ToolResult::flagged(filled(content, "a result's text")?);
                conversation.result(&message["tool_call_id"], result)?;
            }
            "assistant" => read_reply(&mut conversation, message)?,
            role => return Err(format!("a message cannot have the role `{role}`")),
        }
    }
    Ok(conversation)
}

fn read_reply(conversation: &mut Conversation, message: &Value) -> Result<(), String> {
    if message["thinking"].is_string() {
        conversation.unsigned_thinking()?;
    }
    let calls = items(&message["tool_calls"]);
    if calls.is_empty() || message["content"] != "" {
        conversation.said(&message["content"])?;
    }
    calls.iter().try_for_each(|call| {
        conversation.call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    })
}

pub(super) fn events(request: &Request, reply: &Reply) -> Events {
    let thinking = reply.thinking.as_deref().unwrap_or_default();
    let mut messages =
        halves(thinking).map(|piece| json!({"content": "", "thinking": piece})).to_vec();
    for (position, part) in reply.parts.iter().enumerate() {
        match part {
            Part::Text(text) => {
                messages.extend(halves(text).map(|piece| json!({"content": piece})))
            }
            Part::Call { name, arguments } => {
                // Empty thinking leaves no trace on this API, so it cannot be asked back.
                let id = reply.id_of_call(request, position);
                let id = if thinking.is_empty() { id.trim_end_matches(REASONED) } else { &id };
                let arguments =
                    serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
                let call = json!({"id": id, "function": {"name": name, "arguments": arguments}});
                messages.push(json!({"content": "", "tool_calls": [call]}));
            }
        }
    }
    let reason = match reply.stop {
        Stop::Finished => "stop",
        Stop::MaxTokens => "length",
        Stop::Refusal => "content_filter",
    };
    let mut end = json!({"message": {"content": ""}, "done": true, "done_reason": reason});
    if let Some((input, output)) = reply.tokens(request) {
        (end["prompt_eval_count"], end["eval_count"]) = (input.into(), output.into());
    }
    let line = |message| format!("{}\n", json!({"message": message, "done": false}));
    Events { content: messages.into_iter().map(line).collect(), end: vec![format!("{end}\n")] }
}
