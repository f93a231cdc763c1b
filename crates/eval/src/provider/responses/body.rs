//! Builds the request body.

use std::{borrow::Cow, num::NonZeroU32};

use convene_trace::event::{Block, ToolResult};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::provider::Api,
    provider::{
        Request,
        compat::Quirk,
        history,
        model::{self, Effort},
        request::BodyOptions,
    },
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    include: [&'static str; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Reasoning {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Effort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// The API's strict mode is on by default, and would make every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
        #[serde(flatten)]
        origin: Option<Origin<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        #[serde(flatten)]
        origin: Option<Origin<'a>>,
        call_id: &'a str,
        name: &'a str,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

/// Ties an item to the reasoning that led to it.
#[derive(Serialize)]
struct Origin<'a> {
    id: &'a str,
    status: &'static str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: Cow<'a, str> },
    InputImage { image_url: String },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub(in crate::provider) fn body(
    request: Request<'_>,
    options: BodyOptions<'_>,
) -> serde_json::Result<Vec<u8>> {
    let mut input = Vec::new();
    for message in history::messages(request.history) {
        match message {
            history::Message::User { results, prompts } => {
                input.extend(results.into_iter().map(result));
                input.extend(prompts.into_iter().map(|text| Item::Message {
                    role: "user",
                    content: Content::Text(text.into()),
                    origin: None,
                    phase: None,
                }));
            }
            history::Message::Assistant(blocks) => push_reply(&mut input, &blocks),
        }
    }
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.input_schema,
        strict: false,
    });
    let effort = Effort::of(request, Api::Responses, options.quirks);
    // Without a summary, the trace shows nothing of the reasoning.
    let summary = (model::is_openai_reasoner(request.model_name())
        && effort != Some(Effort::None)
        && !options.quirks.has(Quirk::NoSummary))
    .then_some("auto");
    serde_json::to_vec(&Body {
        model: options.model,
        stream: true,
        store: false,
        include: ["reasoning.encrypted_content"],
        max_output_tokens: options.output_tokens,
        reasoning: (effort.is_some() || summary.is_some()).then_some(Reasoning { effort, summary }),
        tools: tools.collect(),
        instructions: Some(request.system).filter(|system| !history::is_blank(system)),
        input,
    })
}

fn push_reply<'a>(input: &mut Vec<Item<'a>>, blocks: &[&'a Block]) {
    // The API accepts a reasoning item and the ids of the items after it only together.
    let mut reasoned = false;
    let mut label = None;
    for block in blocks {
        let origin = |data: Option<&'a Value>| {
            if !reasoned {
                return None;
            }
            let id = data?["id"].as_str()?;
            Some(Origin { id, status: "completed" })
        };
        match block {
            Block::ProviderData { data } if data["type"] == "reasoning" => {
                reasoned = true;
                input.push(Item::Reasoning(data));
            }
            Block::ProviderData { data } if data["type"] == "message" => label = Some(data),
            Block::Text { text } => {
                let label = label.take();
                let origin = origin(label);
                let content = match origin {
                    Some(_) => Content::Parts(vec![Part::OutputText { text, annotations: [] }]),
                    None => Content::Text(text.into()),
                };
                let phase = label.and_then(|label| label["phase"].as_str());
                input.push(Item::Message { role: "assistant", content, origin, phase });
            }
            Block::ToolUse(call) => input.push(Item::FunctionCall {
                origin: origin(call.provider_data.as_ref()),
                call_id: call.id.as_str(),
                name: &call.name,
                arguments: call.input.to_string(),
            }),
            _ => {}
        }
    }
}

fn result(result: &ToolResult) -> Item<'_> {
    let text = history::flagged_result_text(result);
    let output = match &result.image {
        None => Content::Text(text),
        Some(image) => Content::Parts(vec![
            Part::InputText { text },
            Part::InputImage { image_url: history::data_url(image) },
        ]),
    };
    Item::FunctionCallOutput { call_id: result.tool_use_id.as_str(), output }
}
