//! The stream. Each item comes whole when it is done, so the pieces before it only show progress.

use convene_trace::event::{Refusal, StopReason, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::provider::{
    attempt_error::{AttemptError, ending},
    estimate, history,
    raw_reply::{BillingFields, Call, Part, RawReply, arguments_text, usage_from_totals},
    stream::{Decoder, Step},
};

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type", default)]
    kind: String,
    delta: Option<Value>,
    item: Option<Value>,
    response: Option<Response>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Response {
    id: Option<String>,
    status: Option<String>,
    output: Option<Vec<Value>>,
    incomplete_details: Option<Incomplete>,
    error: Option<Value>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<CacheCounts>,
    #[serde(flatten)]
    billing: BillingFields,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct CacheCounts {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        id: Option<String>,
        phase: Option<String>,
        content: Option<Vec<Text>>,
    },
    FunctionCall {
        id: Option<String>,
        call_id: Option<String>,
        name: Option<String>,
        arguments: Option<Value>,
        status: Option<String>,
    },
    Reasoning {
        encrypted_content: Option<String>,
        summary: Option<Vec<Text>>,
        content: Option<Vec<Text>>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Text {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Default)]
pub(in crate::provider) struct Events {
    items: Vec<Value>,
    streamed_bytes: usize,
    usage: Usage,
    raw_reply: Option<RawReply>,
}

impl Decoder for Events {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError> {
        if data == "[DONE]" {
            return Ok(Step::Done);
        }
        let event: Event = serde_json::from_str(data)?;
        let mut response = event.response.unwrap_or_default();
        let counts = response.usage.take();
        self.usage = counts.as_ref().map_or(self.usage, Counts::usage);
        if let Some(error) = event.error.as_ref().or(response.error.as_ref()) {
            return Err(AttemptError::from_event(error));
        }
        let reason = response.incomplete_details.take().and_then(|details| details.reason);
        let stop = match event.kind.as_str() {
            "error" => return Err(AttemptError::from_event(&serde_json::from_str(data)?)),
            "response.failed" => return Err(AttemptError::from_event(&Value::Null)),
            "response.output_item.added" => return Ok(Step::Progress),
            "response.output_item.done" => {
                self.items.extend(event.item);
                return Ok(Step::Progress);
            }
            // Gateways close every reply with this event, and tell the truth in its status.
            "response.completed" if reason.is_none() => match response.status.as_deref() {
                None | Some("completed") => StopReason::EndTurn,
                Some("incomplete") => StopReason::MaxTokens,
                Some(other) => ending(other)?,
            },
            "response.completed" | "response.incomplete" => {
                match reason.as_deref().map(ending).transpose()? {
                    Some(StopReason::Refusal) => StopReason::Refusal,
                    _ => StopReason::MaxTokens,
                }
            }
            _ => {
                let delta = event.delta.unwrap_or_else(|| "".into());
                self.streamed_bytes += delta.as_str().map_or(0, str::len);
                return Ok(Step::progress_if(delta != ""));
            }
        };
        let mut raw_reply = self.close(response, stop)?;
        raw_reply.refusal = (stop == StopReason::Refusal).then(|| Refusal::new(reason, None));
        if let Some(counts) = counts {
            raw_reply.billing.note(&counts.billing);
        }
        self.raw_reply = Some(raw_reply);
        Ok(Step::Done)
    }

    fn usage(&self) -> Usage {
        estimate::with_output(self.usage, self.streamed_bytes)
    }

    fn finish(self) -> Option<RawReply> {
        self.raw_reply
    }
}

impl Events {
    fn close(&mut self, response: Response, stop: StopReason) -> Result<RawReply, AttemptError> {
        let mut raw_reply =
            RawReply::new(response.id.unwrap_or_default(), Vec::new(), stop, self.usage);
        // The closing event lists the items again, including any that were never finished.
        let rest = response.output.into_iter().flatten().skip(self.items.len());
        for item in self.items.drain(..).chain(rest) {
            add(&mut raw_reply, item)?;
        }
        Ok(raw_reply)
    }
}

fn add(raw_reply: &mut RawReply, item: Value) -> Result<(), AttemptError> {
    match Item::deserialize(&item)? {
        Item::Message { id, phase, content } => {
            let content = content.unwrap_or_default();
            if content.iter().any(|part| part.refusal.is_some()) {
                raw_reply.stop = StopReason::Refusal;
            }
            let text = join(content);
            if !history::is_blank(&text) {
                let label = json!({"type": "message", "id": id, "phase": phase});
                raw_reply.parts.extend([Part::provider_data(label), Part::text(text)]);
            }
        }
        Item::FunctionCall { id, call_id, name, arguments, status } => {
            raw_reply.parts.push(Part::Call(Call {
                id: call_id.unwrap_or_default(),
                name: name.unwrap_or_default(),
                arguments: arguments_text(arguments),
                unfinished: status.is_some_and(|status| status != "completed"),
                provider_data: id.map(|id| json!({"id": id})),
            }));
        }
        Item::Reasoning { encrypted_content, summary, content } => {
            let thinking = join(summary.into_iter().chain(content).flatten());
            if !thinking.is_empty() {
                raw_reply.parts.push(Part::thinking(thinking));
            }
            // Without its encrypted content the server would look the item up by id, and nothing is
            // stored.
            if encrypted_content.is_some_and(|sealed| !sealed.is_empty()) {
                raw_reply.parts.push(Part::provider_data(item));
            }
        }
        Item::Other => {}
    }
    Ok(())
}

fn join(parts: impl IntoIterator<Item = Text>) -> String {
    let texts: Vec<_> = parts.into_iter().filter_map(|part| part.text.or(part.refusal)).collect();
    texts.join("\n\n")
}

impl Counts {
    fn usage(&self) -> Usage {
        let cache = self.input_tokens_details.unwrap_or_default();
        usage_from_totals(
            self.input_tokens.unwrap_or(0),
            cache.cached_tokens.unwrap_or(0),
            cache.cache_write_tokens.unwrap_or(0),
            self.output_tokens.unwrap_or(0),
        )
    }
}
