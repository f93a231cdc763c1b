//! Builds the request body.

use std::{borrow::Cow, num::NonZeroU32};

use convene_trace::event::{Block, ToolResult};
use serde::Serialize;
use serde_json::Value;

use crate::provider::{Request, history};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "snake_case")]
enum Tool<'a> {
    Function { name: &'a str, description: &'a str, parameters: &'a Value },
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: &'a str },
    User { content: UserContent<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: Cow<'a, str> },
}

#[derive(Serialize)]
#[serde(untagged)]
enum UserContent<'a> {
    Text(String),
    Parts(Vec<UserPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum UserPart<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: String,
}

/// No limit on output is sent unless the user sets one: vLLM and OpenRouter count it against the
/// context. OpenAI refuses its old name, and the others ignore the new.
pub(in crate::provider) fn body(
    request: Request<'_>,
    output_tokens: Option<NonZeroU32>,
    is_openai: bool,
) -> serde_json::Result<Vec<u8>> {
    let mut messages = Vec::new();
    if !history::is_blank(request.system) {
        messages.push(Message::System { content: request.system });
    }
    for message in history::messages(request.history) {
        match message {
            history::Message::User { results, prompts } => {
                messages.extend(results.iter().map(|result| Message::Tool {
                    tool_call_id: result.tool_use_id.as_str(),
                    content: history::flagged_result_text(result),
                }));
                messages.extend(user(&results, &prompts).map(|content| Message::User { content }));
            }
            history::Message::Assistant(blocks) => {
                messages.push(Message::Assistant(assistant(&blocks)));
            }
        }
    }
    let tools = request.tools.iter().map(|tool| Tool::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.input_schema,
    });
    serde_json::to_vec(&Body {
        model: request.model_name(),
        stream: true,
        stream_options: StreamOptions { include_usage: true },
        max_tokens: if is_openai { None } else { output_tokens },
        max_completion_tokens: if is_openai { output_tokens } else { None },
        reasoning_effort: request.effort,
        tools: tools.collect(),
        messages,
    })
}

/// One message for all prompts, since some chat templates refuse two in a row. It also carries the
/// results' pictures, which a tool message cannot hold.
fn user<'a>(results: &[&ToolResult], prompts: &[&'a str]) -> Option<UserContent<'a>> {
    let mut parts = Vec::new();
    for result in results {
        if let Some(image) = &result.image {
            let text = format!("The image from call {}:", result.tool_use_id).into();
            let image_url = ImageUrl { url: history::data_url(image) };
            parts.extend([UserPart::Text { text }, UserPart::ImageUrl { image_url }]);
        }
    }
    if parts.is_empty() {
        return (!prompts.is_empty()).then(|| UserContent::Text(prompts.join("\n\n")));
    }
    parts.extend(prompts.iter().map(|&text| UserPart::Text { text: text.into() }));
    Some(UserContent::Parts(parts))
}

fn assistant<'a>(blocks: &[&'a Block]) -> Assistant<'a> {
    let mut message = Assistant::default();
    let mut wants_reasoning = false;
    for block in blocks {
        match block {
            Block::Text { text } => {
                message.content = Some(match message.content {
                    Some(earlier) => format!("{earlier}\n\n{text}").into(),
                    None => text.into(),
                });
            }
            Block::Thinking { thinking, .. } => message.reasoning_content = Some(thinking),
            Block::ProviderData { data } => {
                message.reasoning_details =
                    data.get("reasoning_details").or(message.reasoning_details);
                wants_reasoning |= data["reasoning_field"] == "reasoning_content";
            }
            Block::ToolUse(call) => message.tool_calls.push(Call {
                id: call.id.as_str(),
                function: Function { name: &call.name, arguments: call.input.to_string() },
                extra_content: call
                    .provider_data
                    .as_ref()
                    .and_then(|data| data.get("extra_content")),
            }),
            _ => {}
        }
    }
    // Servers that send this field want it back, and others refuse it.
    if !wants_reasoning {
        message.reasoning_content = None;
    }
    message
}
