//! Builds the request body.

use std::{borrow::Cow, collections::HashMap, num::NonZeroU32};

use convene_trace::event::Block;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    config::provider::Api,
    provider::{Request, chat::Tool, history, model::Effort, request::BodyOptions},
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// Whether a prompt that is too long is shortened.
    truncate: bool,
    /// Whether the prompt is shortened to make room for a long reply.
    shift: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Value>,
    options: Options,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    num_ctx: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<NonZeroU32>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<&'a str>,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        tool_name: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a Value,
}

pub(in crate::provider) fn body(
    request: Request<'_>,
    options: BodyOptions<'_>,
) -> serde_json::Result<Vec<u8>> {
    let think = |effort| if effort == Effort::None { json!(false) } else { json!(effort) };
    serde_json::to_vec(&Body {
        model: options.model,
        stream: true,
        truncate: false,
        shift: false,
        think: Effort::of(request, Api::Ollama, options.quirks).map(think),
        options: Options { num_ctx: options.context_tokens, num_predict: options.output_tokens },
        tools: request.tools.iter().map(Tool::from).collect(),
        messages: messages(request),
    })
}

fn messages(request: Request<'_>) -> Vec<Message<'_>> {
    let mut messages = Vec::new();
    if !history::is_blank(request.system) {
        messages.push(Message::System { content: request.system });
    }
    let mut tool_names = HashMap::new();
    for message in history::messages(request.history) {
        match message {
            history::Message::User { results, prompts } => {
                messages.extend(results.iter().map(|result| Message::Tool {
                    tool_call_id: result.tool_use_id.as_str(),
                    tool_name: tool_names.get(&result.tool_use_id).copied().unwrap_or_default(),
                    content: history::flagged_result_text(result),
                }));
                let images = results.iter().filter_map(|result| result.image.as_ref());
                let images: Vec<_> = images.map(|image| image.data.as_str()).collect();
                if !(prompts.is_empty() && images.is_empty()) {
                    messages.push(Message::User { content: prompts.join("\n\n"), images });
                }
            }
            history::Message::Assistant(blocks) => {
                tool_names
                    .extend(history::calls(&blocks).map(|call| (&call.id, call.name.as_str())));
                messages.push(assistant(&blocks));
            }
        }
    }
    messages
}

fn assistant<'a>(blocks: &[&'a Block]) -> Message<'a> {
    let thinking = blocks.iter().find_map(|&block| match block {
        Block::Thinking { thinking, .. } => Some(thinking.as_str()),
        _ => None,
    });
    let calls = history::calls(blocks).map(|call| Call {
        id: call.id.as_str(),
        function: Function { name: &call.name, arguments: &call.input },
    });
    let content = history::words(blocks).unwrap_or_default();
    Message::Assistant { content, thinking, tool_calls: calls.collect() }
}
