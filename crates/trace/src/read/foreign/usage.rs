//! Claude Code reports tokens as running totals. These give what each report adds.

use serde::Deserialize;
use serde_json::Value;

use crate::event::Usage;

/// The highest counts that have been reported.
#[derive(Default)]
pub(super) struct RunningTotal(Usage);

impl RunningTotal {
    pub(super) fn new(reported: Usage) -> Self {
        Self(reported)
    }

    /// Takes in the next report, and returns by how much it is above the earlier ones.
    pub(super) fn increase(&mut self, reported: Usage) -> Usage {
        let increase = reported.combine(self.0, u64::saturating_sub);
        self.0 += increase;
        increase
    }
}

/// A result's `modelUsage`, summed. Unlike its `usage`, that includes the calls of subagents.
pub(super) fn of_all_models(result: &Value) -> Usage {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Model {
        input_tokens: u64,
        cache_creation_input_tokens: u64,
        cache_read_input_tokens: u64,
        output_tokens: u64,
    }
    let models = result["modelUsage"].as_object().into_iter().flatten();
    let mut sum = Usage::default();
    for model in models.filter_map(|(_, model)| Model::deserialize(model).ok()) {
        sum += Usage {
            input_tokens: model.input_tokens,
            cache_creation_input_tokens: model.cache_creation_input_tokens,
            cache_read_input_tokens: model.cache_read_input_tokens,
            output_tokens: model.output_tokens,
        };
    }
    sum
}
