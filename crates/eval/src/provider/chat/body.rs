//! Builds the request body.

use std::{borrow::Cow, collections::HashMap, num::NonZeroU32};

use convene_trace::event::{Block, CallId, ToolResult, ToolSpec, ToolUse};
use serde::Serialize;
use serde_json::{Value, json};

use super::reasoning::{Field, Reasoning};
use crate::{
    config::provider::Api,
    provider::{
        Request,
        compat::{Quirk, Quirks},
        history::{self, CacheMark},
        model::{Claude, Effort},
        request::BodyOptions,
    },
};

/// What Gemini takes in place of a signature, for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<Effort>,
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
pub(in crate::provider) enum Tool<'a> {
    Function { name: &'a str, description: &'a str, parameters: &'a Value },
}

impl<'a> From<&'a ToolSpec> for Tool<'a> {
    fn from(tool: &'a ToolSpec) -> Self {
        Self::Function {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.input_schema,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: Content<'a> },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: Cow<'a, str>, content: Content<'a> },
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
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheMark>,
    },
    ImageUrl {
        image_url: ImageUrl,
    },
    Thinking {
        thinking: Vec<Part<'a>>,
    },
}

impl<'a> Part<'a> {
    fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text { text: text.into(), cache_control: None }
    }
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    thinking_blocks: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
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
    options: BodyOptions<'_>,
) -> serde_json::Result<Vec<u8>> {
    let BodyOptions { model, quirks, output_tokens, .. } = options;
    let has_new_name = quirks.has(Quirk::MaxCompletionTokens);
    serde_json::to_vec(&Body {
        model,
        stream: true,
        stream_options: (!quirks.has(Quirk::NoStreamOptions))
            .then_some(StreamOptions { include_usage: true }),
        max_tokens: output_tokens.filter(|_| !has_new_name),
        max_completion_tokens: output_tokens.filter(|_| has_new_name),
        reasoning_effort: Effort::of(request, Api::Chat, quirks),
        tools: request.tools.iter().map(Tool::from).collect(),
        messages: Transcript::write(request, quirks),
    })
}

/// The messages so far, and what the next ones depend on.
struct Transcript<'a> {
    messages: Vec<Message<'a>>,
    quirks: Quirks,
    /// The id under which each call was sent.
    ids: HashMap<&'a CallId, Cow<'a, str>>,
}

impl<'a> Transcript<'a> {
    fn write(request: Request<'a>, quirks: Quirks) -> Vec<Message<'a>> {
        // Other vendors cache unasked.
        let is_cached =
            Claude::named(request.model_name()).is_some() && !quirks.has(Quirk::NoCacheMarks);
        let mut transcript = Self { messages: Vec::new(), quirks, ids: HashMap::new() };
        let mut system = Some(request.system).filter(|system| !history::is_blank(system));
        if let Some(text) = system.take_if(|_| !quirks.has(Quirk::NoSystemRole)) {
            transcript.messages.push(Message::System { content: Content::Text(text.into()) });
            transcript.mark_if(is_cached);
        }
        let turns = history::messages(request.history);
        let cached = history::cached(&turns);
        for (place, turn) in turns.into_iter().enumerate() {
            match turn {
                history::Message::User { results, prompts } => {
                    let prompts: Vec<_> = system.take().into_iter().chain(prompts).collect();
                    transcript.push_user(&results, &prompts);
                }
                history::Message::Assistant(blocks) => transcript.push_reply(&blocks),
            }
            transcript.mark_if(is_cached && cached.contains(&place));
        }
        transcript.messages
    }

    /// Puts a cache mark on the last text, which only a list of parts has room for.
    fn mark_if(&mut self, is_wanted: bool) {
        let Some(
            Message::System { content } | Message::User { content } | Message::Tool { content, .. },
        ) = self.messages.last_mut().filter(|_| is_wanted)
        else {
            return;
        };
        let mut parts = match std::mem::replace(content, Content::Parts(Vec::new())) {
            Content::Text(text) => vec![Part::text(text)],
            Content::Parts(parts) => parts,
        };
        if let Some(Part::Text { cache_control, .. }) =
            parts.iter_mut().rfind(|part| matches!(part, Part::Text { .. }))
        {
            *cache_control = Some(CacheMark::Ephemeral);
        }
        *content = Content::Parts(parts);
    }

    fn push_user(&mut self, results: &[&'a ToolResult], prompts: &[&'a str]) {
        for result in results {
            let id = &result.tool_use_id;
            self.messages.push(Message::Tool {
                tool_call_id: self.ids.get(id).cloned().unwrap_or(id.as_str().into()),
                content: Content::Text(history::flagged_result_text(result)),
            });
        }
        let Some(content) = user(results, prompts) else { return };
        if !results.is_empty() && self.quirks.has(Quirk::ReplyAfterTool) {
            self.push_assistant(Some(history::NO_REPLY.into()), Reasoning::default(), Vec::new());
        }
        self.messages.push(Message::User { content });
    }

    fn push_reply(&mut self, blocks: &[&'a Block]) {
        let calls = history::calls(blocks).map(|call| self.call(call)).collect();
        self.push_assistant(history::words(blocks).map(Cow::from), Reasoning::of(blocks), calls);
    }

    fn push_assistant(
        &mut self,
        words: Option<Cow<'a, str>>,
        reasoning: Reasoning,
        tool_calls: Vec<Call<'a>>,
    ) {
        let Reasoning { text, form } =
            if self.quirks.has(Quirk::NoReasoning) { Reasoning::default() } else { reasoning };
        // A server that has sent this field once wants it on every later reply.
        if form.reasoning_field == Some(Field::ReasoningContent) {
            self.quirks = self.quirks.with(Quirk::ReasoningRequired);
        }
        let mut message = Assistant { tool_calls, ..Assistant::default() };
        match form.reasoning_field {
            Some(Field::Content) => {
                let thinking = Part::Thinking { thinking: vec![Part::text(text)] };
                let parts = [thinking].into_iter().chain(words.map(Part::text));
                message.content = Some(Content::Parts(parts.collect()));
            }
            field => {
                message.content = words.map(Content::Text);
                if self.quirks.has(Quirk::ReasoningRequired) {
                    message.reasoning_content = Some(text);
                } else if field.is_some() && form.reasoning_details.is_empty() {
                    message.reasoning = Some(text);
                }
            }
        }
        message.reasoning_details = form.reasoning_details;
        message.thinking_blocks = form.thinking_blocks;
        self.messages.push(Message::Assistant(message));
    }

    fn call(&mut self, call: &'a ToolUse) -> Call<'a> {
        let kept = |key| call.provider_data.as_ref().and_then(|data| data.get(key));
        let is_free = |id: &&str| !self.ids.values().any(|taken| taken == id);
        let id: Cow<'a, str> = if self.quirks.has(Quirk::ShortCallIds) {
            format!("call{:05}", self.ids.len()).into()
        } else {
            kept("call_id")
                .and_then(Value::as_str)
                .filter(is_free)
                .unwrap_or(call.id.as_str())
                .into()
        };
        self.ids.insert(&call.id, id.clone());
        let unsigned = || json!({"google": {"thought_signature": NO_SIGNATURE}});
        Call {
            id,
            function: Function { name: &call.name, arguments: call.input.to_string() },
            extra_content: kept("extra_content")
                .cloned()
                .or_else(|| self.quirks.has(Quirk::SignatureRequired).then(unsigned)),
        }
    }
}

/// One message for all prompts, since some chat templates refuse two in a row. It also carries the
/// results' pictures, which a tool message cannot hold.
fn user<'a>(results: &[&ToolResult], prompts: &[&'a str]) -> Option<Content<'a>> {
    let mut parts = Vec::new();
    for result in results {
        if let Some(image) = &result.image {
            let label = Part::text(format!("The image from call {}:", result.tool_use_id));
            let image_url = ImageUrl { url: history::data_url(image) };
            parts.extend([label, Part::ImageUrl { image_url }]);
        }
    }
    if parts.is_empty() {
        return (!prompts.is_empty()).then(|| Content::Text(prompts.join("\n\n").into()));
    }
    parts.extend(prompts.iter().map(|&text| Part::text(text)));
    Some(Content::Parts(parts))
}
