//! The stream, in which almost any field may be missing.

use std::collections::HashMap;

use convene_trace::event::{StopReason, Usage};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::provider::{
    attempt_error::{AttemptError, Cause},
    raw_reply::{Call, Part, RawReply, usage_from_totals},
    stream::{Decoder, Step},
};

#[derive(Deserialize)]
struct Chunk {
    id: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// A piece of JSON text or, from some builds of llama.cpp, the whole object.
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheCounts>,
}

#[derive(Default, Deserialize)]
struct CacheCounts {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::provider) struct Events {
    id: String,
    text: String,
    refused: bool,
    reasoning: String,
    came_as_reasoning_content: bool,
    reasoning_details: Vec<Value>,
    calls: Vec<Call>,
    /// The place in `calls` of the latest call with each index.
    by_index: HashMap<i64, usize>,
    stop: Option<StopReason>,
    usage: Usage,
}

impl Decoder for Events {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError> {
        if data.trim() == "[DONE]" {
            return Ok(Step::Done);
        }
        let chunk: Chunk = serde_json::from_str(data)?;
        let choice = chunk.choices.into_iter().flatten().next();
        if let Some(error) = chunk.error.as_ref().or(choice.as_ref().and_then(|c| c.error.as_ref()))
        {
            return Err(AttemptError::from_event(error));
        }
        if self.id.is_empty() {
            self.id = chunk.id.unwrap_or_default();
        }
        if let Some(usage) = chunk.usage.map(Counts::usage).filter(|usage| usage.total_tokens() > 0)
        {
            self.usage = usage;
        }
        let Some(choice) = choice else { return Ok(Step::Nothing) };
        let step = Step::progress_if(choice.delta.is_some_and(|delta| self.extend(delta)));
        self.stop = match choice.finish_reason.as_deref() {
            None | Some("") => self.stop,
            Some("length" | "model_length") => Some(StopReason::MaxTokens),
            Some("content_filter") => Some(StopReason::Refusal),
            Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => {
                return Err(AttemptError::new(
                    Cause::Transient,
                    format!("ended its reply with `{reason}`"),
                ));
            }
            // A later "stop" does not undo an earlier "length".
            Some(_) => self.stop.or(Some(StopReason::EndTurn)),
        };
        Ok(step)
    }

    fn finish(self) -> Option<RawReply> {
        let stop = self.stop.map(|stop| if self.refused { StopReason::Refusal } else { stop })?;
        let mut parts = Vec::new();
        if !self.reasoning.is_empty() {
            parts.push(Part::thinking(self.reasoning));
        }
        if self.came_as_reasoning_content {
            parts.push(Part::provider_data(json!({"reasoning_field": "reasoning_content"})));
        }
        if !self.reasoning_details.is_empty() {
            parts.push(Part::provider_data(json!({"reasoning_details": self.reasoning_details})));
        }
        parts.push(Part::text(self.text));
        parts.extend(self.calls.into_iter().map(Part::Call));
        Some(RawReply { id: self.id, parts, stop, usage: self.usage })
    }
}

impl Events {
    /// Says whether the reply grew.
    fn extend(&mut self, delta: Delta) -> bool {
        let given = |piece: Option<String>| piece.filter(|piece| !piece.is_empty());
        let (refusal, reasoning_content) = (given(delta.refusal), given(delta.reasoning_content));
        self.refused |= refusal.is_some();
        self.came_as_reasoning_content |= reasoning_content.is_some();

        let before = self.text.len() + self.reasoning.len();
        self.text.extend(delta.content.into_iter().chain(refusal));
        // vLLM sends the same text under both names.
        self.reasoning.extend(reasoning_content.or(delta.reasoning));
        let mut grew = self.text.len() + self.reasoning.len() > before;
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.add_detail(detail);
            grew = true;
        }
        for call in delta.tool_calls.into_iter().flatten() {
            grew |= self.extend_call(call);
        }
        grew
    }

    /// OpenRouter streams the text of a detail in pieces, and its signature covers the whole.
    fn add_detail(&mut self, detail: Value) {
        let field = match detail["type"].as_str() {
            Some("reasoning.text") => "text",
            Some("reasoning.summary") => "summary",
            _ => return self.reasoning_details.push(detail),
        };
        let continued = self
            .reasoning_details
            .last_mut()
            .filter(|last| last["type"] == detail["type"] && last["index"] == detail["index"]);
        match (continued, detail) {
            (Some(Value::Object(whole)), Value::Object(piece)) => {
                for (key, value) in piece {
                    match (whole.get_mut(&key), value) {
                        (Some(Value::String(text)), Value::String(more)) if key == field => {
                            text.push_str(&more);
                        }
                        (Some(_), value) if value.is_null() || value == "" => {}
                        (_, value) => drop(whole.insert(key, value)),
                    }
                }
            }
            (_, detail) => self.reasoning_details.push(detail),
        }
    }

    fn extend_call(&mut self, delta: CallDelta) -> bool {
        let function = delta.function.unwrap_or_default();
        let piece = Call {
            id: delta.id.unwrap_or_default(),
            name: function.name.unwrap_or_default(),
            arguments: match function.arguments {
                Some(Value::String(text)) => text,
                other => other.as_ref().map(Value::to_string).unwrap_or_default(),
            },
            unfinished: false,
            provider_data: delta.extra_content.map(|extra| json!({"extra_content": extra})),
        };
        if piece == Call::default() {
            return false;
        }
        let last = self.calls.len().checked_sub(1);
        let place = match delta.index {
            Some(index) if !piece.is_only_a_signature() => self.by_index.get(&index).copied(),
            Some(index) => self.by_index.get(&index).copied().or(last),
            None => last,
        };
        match place.and_then(|place| self.calls.get_mut(place)) {
            Some(call) if call.is_continued_by(&piece) => call.absorb(piece),
            _ => {
                self.by_index.extend(delta.index.map(|index| (index, self.calls.len())));
                self.calls.push(piece);
                true
            }
        }
    }
}

impl Call {
    fn is_only_a_signature(&self) -> bool {
        self.id.is_empty() && self.name.is_empty() && self.arguments.is_empty()
    }

    /// Neither index nor id can be trusted alone: servers leave out or repeat each, and some repeat
    /// the name with every piece.
    fn is_continued_by(&self, piece: &Self) -> bool {
        let differs =
            |ours: &str, theirs: &str| !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let is_whole = || {
            self.arguments.trim_end().ends_with('}')
                && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
        };
        if piece.name.is_empty() || self.name.is_empty() {
            return !(differs(&self.id, &piece.id) && is_whole());
        }
        !(differs(&self.id, &piece.id)
            || differs(&self.name, &piece.name)
            || (!piece.arguments.trim().is_empty() && is_whole()))
    }

    /// Says whether the arguments grew.
    fn absorb(&mut self, piece: Self) -> bool {
        for (ours, theirs) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if ours.is_empty() {
                *ours = theirs;
            }
        }
        self.provider_data = piece.provider_data.or(self.provider_data.take());
        self.arguments.push_str(&piece.arguments);
        !piece.arguments.is_empty()
    }
}

impl Counts {
    fn usage(self) -> Usage {
        let cache = self.prompt_tokens_details.unwrap_or_default();
        // Gemini counts thinking only in the total.
        let rest =
            self.total_tokens.zip(self.prompt_tokens).map(|(all, sent)| all.saturating_sub(sent));
        usage_from_totals(
            self.prompt_tokens.unwrap_or(0),
            cache.cached_tokens.unwrap_or(0),
            cache.cache_write_tokens.unwrap_or(0),
            self.completion_tokens.max(rest).unwrap_or(0),
        )
    }
}
