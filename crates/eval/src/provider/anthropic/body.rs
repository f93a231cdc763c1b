//! Builds the request body.

use std::num::NonZeroU32;

use convene_trace::event::{Block, ToolResult, ToolSpec};
use serde::Serialize;
use serde_json::Value;

use crate::provider::{Request, history};

/// The default output limit. Thinking counts against it, and every current model allows this many.
const MAX_TOKENS: u32 = 32_000;
/// Models that refuse a request that names an effort.
const WITHOUT_EFFORT: [&str; 3] = ["claude-3", "claude-haiku-4", "claude-sonnet-4-5"];

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [ToolSpec],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Cache>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Cache {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Output<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Source<'a> {
    Base64 { media_type: &'a str, data: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Blocks(Vec<Content<'a>>),
}

pub(in crate::provider) fn body(
    request: Request<'_>,
    output_tokens: Option<NonZeroU32>,
) -> serde_json::Result<Vec<u8>> {
    let model = request.model_name();
    let mut system = Vec::new();
    if !history::is_blank(request.system) {
        let content = Content::Text { text: request.system };
        system.push(Marked { content, cache_control: Some(Cache::Ephemeral) });
    }
    let mut messages: Vec<_> =
        history::messages(request.history).into_iter().map(message).collect();
    // One cache breakpoint writes the cache. The other is where the last call wrote it, since the
    // server looks back only 20 blocks and one turn can add more.
    for message in messages.iter_mut().rev().step_by(2).take(2) {
        if let Some(last) = message.content.last_mut() {
            last.cache_control = Some(Cache::Ephemeral);
        }
    }
    let takes_effort = !WITHOUT_EFFORT.iter().any(|family| model.starts_with(family));
    serde_json::to_vec(&Body {
        model,
        max_tokens: output_tokens.map_or(MAX_TOKENS, NonZeroU32::get),
        stream: true,
        output_config: if takes_effort {
            request.effort.map(|effort| OutputConfig { effort })
        } else {
            None
        },
        tools: request.tools,
        system,
        messages,
    })
}

fn message(message: history::Message<'_>) -> Message<'_> {
    let unmarked = |content| Marked { content, cache_control: None };
    match message {
        history::Message::User { results, prompts } => {
            let prompts = prompts.into_iter().map(|text| Content::Text { text });
            let content = results.into_iter().map(result).chain(prompts).map(unmarked).collect();
            Message { role: "user", content }
        }
        history::Message::Assistant(blocks) => {
            let content = blocks.into_iter().filter_map(said).map(unmarked).collect();
            Message { role: "assistant", content }
        }
    }
}

fn said(block: &Block) -> Option<Content<'_>> {
    Some(match block {
        Block::Text { text } => Content::Text { text },
        Block::Thinking { thinking, signature } if !signature.is_empty() => {
            Content::Thinking { thinking, signature }
        }
        Block::RedactedThinking { data } => Content::RedactedThinking { data },
        Block::ToolUse(call) => {
            Content::ToolUse { id: call.id.as_str(), name: &call.name, input: &call.input }
        }
        _ => return None,
    })
}

fn result(result: &ToolResult) -> Content<'_> {
    let text = history::result_text(result);
    let content = match &result.image {
        None => Output::Text(text),
        Some(image) => {
            let source = Source::Base64 { media_type: &image.media_type, data: &image.data };
            Output::Blocks(vec![Content::Text { text }, Content::Image { source }])
        }
    };
    let tool_use_id = result.tool_use_id.as_str();
    Content::ToolResult { tool_use_id, content, is_error: result.is_error }
}
