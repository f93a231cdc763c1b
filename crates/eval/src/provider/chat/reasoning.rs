//! A model's reasoning, which each server streams in a form of its own and wants back in that form.

use convene_trace::event::Block;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::provider::raw_reply::Part;

/// Where the text of the reasoning came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Field {
    /// A `thinking` part of the content, as Mistral has it.
    Content,
    Reasoning,
    ReasoningContent,
}

/// What is kept beside the text of the reasoning, in `provider_data` blocks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reasoning_field: Option<Field>,
    /// OpenRouter's signed reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) reasoning_details: Vec<Value>,
    /// LiteLLM's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) thinking_blocks: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Reasoning {
    pub(super) text: String,
    pub(super) form: Form,
}

impl Reasoning {
    /// What an earlier reply holds of reasoning.
    pub(super) fn of(blocks: &[&Block]) -> Self {
        let mut reasoning = Self::default();
        for block in blocks {
            match block {
                Block::Thinking { thinking, .. } => reasoning.text.push_str(thinking),
                Block::ProviderData { data } => {
                    let (whole, part) =
                        (&mut reasoning.form, Form::deserialize(data).unwrap_or_default());
                    whole.reasoning_field = whole.reasoning_field.or(part.reasoning_field);
                    whole.reasoning_details.extend(part.reasoning_details);
                    whole.thinking_blocks.extend(part.thinking_blocks);
                }
                _ => {}
            }
        }
        reasoning
    }

    pub(super) fn into_parts(self) -> impl Iterator<Item = Part> {
        let text = (!self.text.is_empty()).then(|| Part::thinking(self.text));
        let form = Some(json!(self.form)).filter(|form| *form != json!({}));
        text.into_iter().chain(form.map(Part::provider_data))
    }

    /// An empty piece counts too: DeepSeek wants the field back even then.
    pub(super) fn add_text(&mut self, field: Field, piece: &str) {
        self.form.reasoning_field = self.form.reasoning_field.max(Some(field));
        self.text.push_str(piece);
    }

    /// LiteLLM streams a block's text in pieces, and then its signature, which closes it.
    pub(super) fn add_block(&mut self, block: Value) {
        let is_thinking = |block: &Value| block["type"] == "thinking";
        let is_signed = |block: &Value| block["signature"].as_str().is_some_and(|s| !s.is_empty());
        match self.form.thinking_blocks.last_mut() {
            Some(last) if is_thinking(last) && is_thinking(&block) && !is_signed(last) => {
                // Some versions repeat the whole text with the signature.
                if is_signed(&block) && block["thinking"] == last["thinking"] {
                    *last = block;
                } else {
                    merge(last, block, "thinking");
                }
            }
            _ => self.form.thinking_blocks.push(block),
        }
    }

    /// OpenRouter streams the text of a detail in pieces, and its signature covers the whole.
    pub(super) fn add_detail(&mut self, detail: Value) {
        let details = &mut self.form.reasoning_details;
        let field = match detail["type"].as_str() {
            Some("reasoning.text") => "text",
            Some("reasoning.summary") => "summary",
            _ => return details.push(detail),
        };
        match details.last_mut() {
            Some(last) if last["type"] == detail["type"] && last["index"] == detail["index"] => {
                merge(last, detail, field);
            }
            _ => details.push(detail),
        }
    }
}

/// Appends the text in `field`, and takes over the piece's other fields unless they are empty.
fn merge(whole: &mut Value, piece: Value, field: &str) {
    let (Value::Object(whole), Value::Object(piece)) = (whole, piece) else { return };
    for (key, value) in piece {
        match (whole.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(more)) if key == field => {
                text.push_str(&more)
            }
            (Some(_), value) if value.is_null() || value == "" => {}
            (_, value) => drop(whole.insert(key, value)),
        }
    }
}
