//! The stream: one JSON object a line. Text comes in pieces, and each call whole.

use convene_trace::event::{StopReason, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::provider::{
    attempt_error::{AttemptError, ending},
    estimate,
    raw_reply::{Call, Part, RawReply, arguments_text, usage_from_totals},
    stream::{Decoder, Step},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Message,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: u64,
    eval_count: u64,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: String,
    thinking: String,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<Value>,
}

#[derive(Default)]
pub(in crate::provider) struct Events {
    thinking: String,
    text: String,
    calls: Vec<Part>,
    stop: Option<StopReason>,
    usage: Usage,
}

impl Decoder for Events {
    fn feed(&mut self, data: &str) -> Result<Step, AttemptError> {
        let line: Line = serde_json::from_str(data)?;
        if let Some(error) = &line.error {
            return Err(AttemptError::from_event(error));
        }
        let Message { content, thinking, tool_calls } = line.message;
        let grew = !content.is_empty() || !thinking.is_empty() || tool_calls.is_some();
        self.text.push_str(&content);
        self.thinking.push_str(&thinking);
        self.calls.extend(tool_calls.into_iter().flatten().map(|ToolCall { id, function }| {
            let (id, arguments) = (id.unwrap_or_default(), arguments_text(function.arguments));
            Part::Call(Call { id, name: function.name, arguments, ..Call::default() })
        }));
        if !line.done {
            return Ok(Step::progress_if(grew));
        }
        self.usage = usage_from_totals(line.prompt_eval_count, 0, 0, line.eval_count);
        self.stop = line.done_reason.as_deref().map(ending).transpose()?;
        Ok(Step::Done)
    }

    fn usage(&self) -> Usage {
        let calls: usize = self.calls.iter().map(Part::bytes).sum();
        estimate::with_output(self.usage, self.thinking.len() + self.text.len() + calls)
    }

    fn finish(self) -> Option<RawReply> {
        let thinking = (!self.thinking.is_empty()).then(|| Part::thinking(self.thinking));
        let parts = thinking.into_iter().chain([Part::text(self.text)]).chain(self.calls);
        Some(RawReply::new(String::new(), parts.collect(), self.stop?, self.usage))
    }
}
