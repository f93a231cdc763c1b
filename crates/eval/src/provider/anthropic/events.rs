//! Decodes the stream of events.

use std::collections::BTreeMap;

use convene_trace::event::{Block, Refusal, StopReason, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::provider::{
    attempt_error::{AttemptError, Cause, ending},
    estimate,
    raw_reply::{Billing, BillingFields, Call, Part, RawReply},
    stream::{Decoder, Step},
};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Opening,
    },
    ContentBlockStart {
        index: u64,
        content_block: Start,
    },
    ContentBlockDelta {
        index: u64,
        delta: Delta,
    },
    ContentBlockStop {
        index: u64,
    },
    MessageDelta {
        delta: Closing,
        usage: Option<Counts>,
    },
    MessageStop,
    Error {
        error: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Opening {
    id: Option<String>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Closing {
    stop_reason: Option<String>,
    stop_details: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Start {
    Text {
        text: Option<String>,
    },
    Thinking {
        thinking: Option<String>,
        signature: Option<String>,
    },
    RedactedThinking {
        data: String,
    },
    ToolUse {
        id: Option<String>,
        name: Option<String>,
        input: Option<Value>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Json { partial_json: String },
    #[serde(other)]
    Other,
}

/// Running totals, of which any may be left out.
#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    #[serde(flatten)]
    billing: BillingFields,
}

#[derive(Default)]
pub(in crate::provider) struct Events {
    id: String,
    /// `None` for a kind of block that is skipped.
    blocks: BTreeMap<u64, Option<Part>>,
    /// Each call's initial input, which is used unless deltas follow.
    opening_inputs: BTreeMap<u64, Value>,
    stop: Option<StopReason>,
    refusal: Option<Refusal>,
    usage: Usage,
    billing: Billing,
    stopped: bool,
}

impl Decoder for Events {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError> {
        // Gateways that translate from Chat Completions can leave its last line in.
        if data == "[DONE]" {
            return Ok(Step::Done);
        }
        let event = serde_json::from_str(data).map_err(|unreadable| {
            // llama.cpp sends its errors in OpenAI's shape, with no type.
            match serde_json::from_str::<Value>(data) {
                Ok(body) if body.get("error").is_some() => AttemptError::from_event(&body),
                _ => AttemptError::from(unreadable),
            }
        });
        match event? {
            Event::MessageStart { message } => {
                // A gateway that tries again upstream starts over on the same stream.
                *self = Self { id: message.id.unwrap_or_default(), ..Self::default() };
                self.count(message.usage);
            }
            Event::ContentBlockStart { index, content_block } => {
                let part = self.open(index, content_block);
                if self.blocks.insert(index, part).is_some() {
                    return Err(out_of_order());
                }
                return Ok(Step::Progress);
            }
            Event::ContentBlockDelta { index, delta } => return self.extend(index, delta),
            Event::ContentBlockStop { index } => {
                if let Some(Some(Part::Call(call))) = self.blocks.get_mut(&index) {
                    call.unfinished = false;
                    if let Some(input) = self.opening_inputs.remove(&index)
                        && call.arguments.is_empty()
                    {
                        call.arguments = input.to_string();
                    }
                }
            }
            Event::MessageDelta { delta, usage } => {
                self.count(usage);
                self.stop = delta.stop_reason.as_deref().map(ending).transpose()?.or(self.stop);
                if let Some(details) = delta.stop_details {
                    self.refusal = serde_json::from_value(details).ok();
                }
            }
            Event::MessageStop => {
                self.stopped = true;
                return Ok(Step::Done);
            }
            Event::Error { error } => return Err(AttemptError::from_event(&error)),
            Event::Other => {}
        }
        Ok(Step::Nothing)
    }

    fn usage(&self) -> Usage {
        let bytes = self.blocks.values().flatten().map(Part::bytes).sum();
        estimate::with_output(self.usage, bytes)
    }

    fn finish(self) -> Option<RawReply> {
        if !self.stopped {
            return None;
        }
        let stop = self.stop?;
        let parts = self.blocks.into_values().flatten().collect();
        let refusal = self.refusal.filter(|_| stop == StopReason::Refusal);
        Some(RawReply {
            id: self.id,
            parts,
            stop,
            refusal,
            usage: self.usage,
            billing: self.billing,
        })
    }
}

impl Events {
    fn open(&mut self, index: u64, start: Start) -> Option<Part> {
        Some(match start {
            Start::Text { text } => Part::text(text.unwrap_or_default()),
            Start::Thinking { thinking, signature } => Part::Block(Block::Thinking {
                thinking: thinking.unwrap_or_default(),
                signature: signature.unwrap_or_default(),
            }),
            Start::RedactedThinking { data } => Part::Block(Block::RedactedThinking { data }),
            Start::ToolUse { id, name, input } => {
                self.opening_inputs.extend(input.map(|input| (index, input)));
                let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
                Part::Call(Call { id, name, unfinished: true, ..Call::default() })
            }
            Start::Other => return None,
        })
    }

    fn extend(&mut self, index: u64, delta: Delta) -> Result<Step, AttemptError> {
        let Some(part) = self.blocks.get_mut(&index).ok_or_else(out_of_order)? else {
            return Ok(Step::Nothing);
        };
        // Thinking that is not shown comes as empty pieces, and is billed like any other.
        let is_thinking = matches!(delta, Delta::Thinking { .. });
        let (whole, piece) = match (part, delta) {
            (Part::Block(Block::Text { text }), Delta::Text { text: piece }) => (text, piece),
            (
                Part::Block(Block::Thinking { thinking, .. }),
                Delta::Thinking { thinking: piece },
            ) => (thinking, piece),
            (
                Part::Block(Block::Thinking { signature, .. }),
                Delta::Signature { signature: piece },
            ) => (signature, piece),
            (Part::Call(call), Delta::Json { partial_json }) => (&mut call.arguments, partial_json),
            (_, Delta::Other) => return Ok(Step::Nothing),
            _ => return Err(out_of_order()),
        };
        whole.push_str(&piece);
        Ok(Step::progress_if(is_thinking || !piece.is_empty()))
    }

    fn count(&mut self, counts: Option<Counts>) {
        let Some(counts) = counts else { return };
        self.billing.note(&counts.billing);
        let usage = &mut self.usage;
        for (total, count) in [
            (&mut usage.input_tokens, counts.input_tokens),
            (&mut usage.cache_creation_input_tokens, counts.cache_creation_input_tokens),
            (&mut usage.cache_read_input_tokens, counts.cache_read_input_tokens),
            (&mut usage.output_tokens, counts.output_tokens),
        ] {
            *total = count.unwrap_or(*total);
        }
    }
}

fn out_of_order() -> AttemptError {
    AttemptError::new(Cause::Transient, "sent events that do not fit together")
}
