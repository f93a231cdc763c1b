//! Builds the request body.

use std::num::NonZeroU32;

use convene_trace::event::{Block, ToolResult, ToolSpec};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::provider::Api,
    provider::{
        Request,
        compat::Quirk,
        history::{self, CacheMark},
        model::{Claude, Effort, USUAL_OUTPUT_TOKENS},
        request::{BodyOptions, Envelope},
    },
};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    opening: Opening<'a>,
    max_tokens: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [ToolSpec],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Opening<'a> {
    Plain {
        model: &'a str,
    },
    Cloud {
        anthropic_version: &'static str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        anthropic_beta: Vec<&'a str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    Adaptive { display: &'static str },
}

#[derive(Serialize)]
struct OutputConfig {
    effort: Effort,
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
    cache_control: Option<CacheMark>,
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
    options: BodyOptions<'_>,
) -> serde_json::Result<Vec<u8>> {
    let BodyOptions { model, envelope, quirks, .. } = options;
    let cache_control = (!quirks.has(Quirk::NoCacheMarks)).then_some(CacheMark::Ephemeral);
    let mut system = Vec::new();
    if !history::is_blank(request.system) {
        system.push(Marked { content: Content::Text { text: request.system }, cache_control });
    }
    let turns = history::messages(request.history);
    let cached = history::cached(&turns);
    let mut messages: Vec<_> = turns.into_iter().map(message).collect();
    for place in cached {
        if let Some(last) = messages.get_mut(place).and_then(|message| message.content.last_mut()) {
            last.cache_control = cache_control;
        }
    }
    let claude = Claude::named(request.model_name());
    let known_limit = claude.filter(|_| !quirks.has(Quirk::SmallOutput)).map(Claude::output_tokens);
    let thinks = claude.is_some_and(|claude| claude.thinks(request.effort));
    serde_json::to_vec(&Body {
        opening: match envelope {
            Envelope::Plain => Opening::Plain { model },
            Envelope::Bedrock { betas } => Opening::Cloud {
                anthropic_version: "bedrock-2023-05-31",
                anthropic_beta: betas.split([',', ' ']).filter(|beta| !beta.is_empty()).collect(),
            },
            Envelope::Vertex => Opening::Cloud {
                anthropic_version: "vertex-2023-10-16",
                anthropic_beta: Vec::new(),
            },
        },
        max_tokens: options
            .output_tokens
            .map(NonZeroU32::get)
            .or(known_limit)
            .unwrap_or(USUAL_OUTPUT_TOKENS),
        stream: !matches!(envelope, Envelope::Bedrock { .. }),
        // By default thinking comes blank, and with it all that the model says between calls.
        thinking: (thinks && !quirks.has(Quirk::NoThinking))
            .then_some(Thinking::Adaptive { display: "summarized" }),
        output_config: Effort::of(request, Api::Messages, quirks)
            .map(|effort| OutputConfig { effort }),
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
