//! The stream, in which almost any field may be missing.

use convene_trace::event::{Refusal, StopReason, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::{
    calls::{CallDelta, Calls},
    reasoning::{Field, Reasoning},
};
use crate::provider::{
    attempt_error::{AttemptError, ending},
    estimate,
    raw_reply::{Billing, BillingFields, Part, RawReply, usage_from_totals},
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
    /// The vendor's own word, which OpenRouter passes on.
    native_finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta {
    /// Text, or a list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    thinking_blocks: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheCounts>,
    /// LiteLLM's name for the tokens written to the cache.
    cache_creation_input_tokens: Option<u64>,
    #[serde(flatten)]
    billing: BillingFields,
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
    reasoning: Reasoning,
    calls: Calls,
    stop: Option<StopReason>,
    refusal: Option<Refusal>,
    usage: Usage,
    billing: Billing,
}

impl Decoder for Events {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError> {
        if data.trim() == "[DONE]" {
            return Ok(Step::Done);
        }
        let chunk: Chunk = serde_json::from_str(data)?;
        if let Some(counts) = chunk.usage {
            self.billing.note(&counts.billing);
            self.usage =
                Some(counts.usage()).filter(|usage| usage.total_tokens() > 0).unwrap_or(self.usage);
        }
        let choice = chunk.choices.into_iter().flatten().next();
        if let Some(error) = chunk.error.as_ref().or(choice.as_ref().and_then(|c| c.error.as_ref()))
        {
            return Err(AttemptError::from_event(error));
        }
        if self.id.is_empty() {
            self.id = chunk.id.unwrap_or_default();
        }
        let Some(choice) = choice else { return Ok(Step::Nothing) };
        let step = Step::progress_if(choice.delta.is_some_and(|delta| self.extend(delta)));
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.end(&reason)?;
            // A gateway may say "stop" for an ending that it has no word for.
            let native = choice.native_finish_reason.filter(|native| !native.is_empty());
            native.map_or(Ok(()), |native| self.end(&native))?;
        }
        Ok(step)
    }

    fn usage(&self) -> Usage {
        let bytes = self.text.len() + self.reasoning.text.len() + self.calls.bytes();
        estimate::with_output(self.usage, bytes)
    }

    fn finish(self) -> Option<RawReply> {
        let Self { id, text, reasoning, calls, stop, refusal, usage, billing } = self;
        let stop = stop.map(|stop| if refusal.is_some() { StopReason::Refusal } else { stop })?;
        let parts = reasoning.into_parts().chain([Part::text(text)]);
        let parts = parts.chain(calls.finish().map(Part::Call)).collect();
        Some(RawReply { id, parts, stop, refusal, usage, billing })
    }
}

impl Events {
    fn end(&mut self, reason: &str) -> Result<(), AttemptError> {
        let stop = ending(reason)?;
        if stop == StopReason::Refusal {
            self.refusal = Some(Refusal::new(Some(reason.to_lowercase()), None));
        }
        // A later "stop" does not undo an earlier "length" or "tool_calls".
        self.stop = match (self.stop, stop) {
            (Some(earlier @ (StopReason::MaxTokens | StopReason::Refusal)), _)
            | (Some(earlier), StopReason::EndTurn) => Some(earlier),
            _ => Some(stop),
        };
        Ok(())
    }

    /// Says whether the reply grew.
    fn extend(&mut self, delta: Delta) -> bool {
        let before = self.text.len() + self.reasoning.text.len();
        self.add_content(&delta.content.unwrap_or_default());
        if let Some(words) = delta.refusal.filter(|words| !words.is_empty()) {
            self.refusal.get_or_insert(Refusal::new(None, None));
            self.text.push_str(&words);
        }
        // vLLM sends the same text under both names.
        match (delta.reasoning_content, delta.reasoning) {
            (Some(piece), other) if !piece.is_empty() || other.is_none() => {
                self.reasoning.add_text(Field::ReasoningContent, &piece);
            }
            (_, Some(piece)) => self.reasoning.add_text(Field::Reasoning, &piece),
            (_, None) => {}
        }
        let mut grew = self.text.len() + self.reasoning.text.len() > before;
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.reasoning.add_detail(detail);
            grew = true;
        }
        for block in delta.thinking_blocks.into_iter().flatten() {
            self.reasoning.add_block(block);
            grew = true;
        }
        for call in delta.tool_calls.into_iter().flatten() {
            grew |= self.calls.extend(call);
        }
        grew
    }

    fn add_content(&mut self, content: &Value) {
        match content["type"].as_str() {
            Some("thinking") => {
                self.reasoning.add_text(Field::Content, &text_in(&content["thinking"]))
            }
            Some("reasoning") => self.reasoning.text.push_str(&text_in(&content["summary"])),
            _ => match content {
                Value::Array(parts) => parts.iter().for_each(|part| self.add_content(part)),
                part => self.text.push_str(&text_in(part)),
            },
        }
    }
}

/// The text of a string, of a part, or of a list of those.
fn text_in(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(text_in).collect(),
        part => part.get("text").unwrap_or(part).as_str().unwrap_or_default().to_owned(),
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
            cache.cache_write_tokens.or(self.cache_creation_input_tokens).unwrap_or(0),
            self.completion_tokens.max(rest).unwrap_or(0),
        )
    }
}
