//! What conversations are made of, in the shapes of Anthropic's Messages API.

use std::{ops::AddAssign, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CallId;

event_types! {
    /// A call to a tool.
    pub struct ToolUse {
        /// The call's id.
        pub id: CallId,
        /// The tool's name.
        pub name: String,
        /// The call's arguments.
        pub input: Value,
        /// Why the arguments could not be read. Such a call is never run.
        pub malformed?: Option<String>,
        /// Provider-specific data that must be sent back with the call.
        pub provider_data?: Option<Value>,
    }

    /// The result of a tool call.
    pub struct ToolResult {
        /// The id of the tool call.
        pub tool_use_id: CallId,
        /// The text that the model saw.
        pub content: String,
        /// Whether the call failed.
        pub is_error: bool,
        /// An image that the model saw beside the text.
        pub image?: Option<Image>,
        /// Whether the output was shortened.
        pub clipped?: bool,
        /// Whether the agent's grants or the sandbox refused the call.
        pub denied?: bool,
        /// The files whose contents the result shows, relative to the run's root.
        pub looked_at?: Vec<PathBuf>,
        /// The instruction files that were added to `content`, since they bear on those files.
        pub instructions?: Vec<PathBuf>,
    }

    /// An image in a tool result.
    pub struct Image {
        /// The media type, such as `image/png`.
        pub media_type: String,
        /// The bytes, in base64.
        pub data: String,
    }

    /// The definition of a tool, as it is sent to a model.
    pub struct ToolSpec {
        /// The tool's name.
        pub name: String,
        /// What the tool does.
        pub description: String,
        /// The JSON Schema of the tool's arguments.
        pub input_schema: Value,
    }
}

/// One part of a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A model's reasoning.
    Thinking {
        /// The reasoning, which may be empty.
        thinking: String,
        /// The provider's signature over the reasoning, or empty.
        #[serde(default)]
        signature: String,
    },
    /// Reasoning that the provider has encrypted.
    RedactedThinking {
        /// The encrypted reasoning.
        data: String,
    },
    /// Provider-specific data that must be sent back unchanged.
    ProviderData {
        /// The data, as it came.
        data: Value,
    },
    /// A call to a tool.
    ToolUse(ToolUse),
    /// The result of a tool call.
    ToolResult(ToolResult),
}

/// Tokens, in four counts that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Prompt tokens that were neither read from a cache nor written to one.
    pub input_tokens: u64,
    /// Prompt tokens written to a cache.
    pub cache_creation_input_tokens: u64,
    /// Prompt tokens read from a cache.
    pub cache_read_input_tokens: u64,
    /// Tokens of the reply, reasoning included.
    pub output_tokens: u64,
}

impl Usage {
    /// Every token of the prompt.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_creation_input_tokens)
            .saturating_add(self.cache_read_input_tokens)
    }

    /// Every token, in and out.
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }

    /// Applies `each` to the two values of every count.
    pub(crate) fn combine(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
        let both = |count: fn(Self) -> u64| each(count(self), count(other));
        Self {
            input_tokens: both(|usage| usage.input_tokens),
            cache_creation_input_tokens: both(|usage| usage.cache_creation_input_tokens),
            cache_read_input_tokens: both(|usage| usage.cache_read_input_tokens),
            output_tokens: both(|usage| usage.output_tokens),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}
