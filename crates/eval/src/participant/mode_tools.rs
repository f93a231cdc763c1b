//! How a mode hands an agent its tools.

use async_trait::async_trait;
use convene_trace::event::{Event, Record, ToolSpec, ToolUse};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// The tools that a mode gives an agent, such as Answer or Report. They hold no state of their own
/// and read only what was folded from events, so that a resumed run behaves the same.
#[async_trait(?Send)]
pub(crate) trait ModeTools {
    /// What is offered beside the agent's own tools. They are fixed when the conversation opens.
    fn tools(&self) -> Vec<ToolSpec>;

    /// Judges a call to one of those tools, and changes nothing. An error goes back to the model.
    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String>;

    /// The result of a call whose effect is on record, or `None` to hold it back until
    /// [`settle_deferred`](super::settle_deferred). Meanwhile the agent sleeps.
    fn result_of(&self, _effect: &Record) -> Option<String> {
        Some("Recorded.".to_owned())
    }

    /// Whether the agent has done what it was woken for. If so, no further model call is made.
    fn is_finished(&self) -> bool;
}

#[expect(clippy::large_enum_variant, reason = "each is used at once, and none is stored")]
pub(crate) enum ToolOutcome {
    /// The call changes nothing, and this is its result.
    Reply(String),
    /// The call takes effect as this event. The event must carry the call's id, by which a resumed run knows
    /// not to do it again.
    Effect(Event),
}

pub(crate) fn tool(
    name: &str,
    description: &str,
    properties: Value,
    required: &[&str],
) -> ToolSpec {
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    ToolSpec::new(name.to_owned(), description.to_owned(), schema)
}

/// An argument that models write as one string or as a list.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(crate) enum Texts {
    One(String),
    Several(Vec<String>),
}

impl Texts {
    /// Without the blank ones.
    pub(crate) fn into_list(self) -> Vec<String> {
        let texts = match self {
            Self::One(text) => vec![text],
            Self::Several(texts) => texts,
        };
        texts.into_iter().filter(|text| !text.trim().is_empty()).collect()
    }
}

/// A call's arguments, or an error that the model can act on.
pub(crate) fn read_input<T: DeserializeOwned>(call: &ToolUse) -> Result<T, String> {
    T::deserialize(&call.input)
        .map_err(|error| format!("Invalid input for {}: {error}.", call.name))
}
