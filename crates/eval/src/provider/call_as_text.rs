//! Recognises a tool call that a server failed to parse, and passed on as the reply's text.

use convene_trace::event::ToolSpec;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::compat::CALL_MARKUP;

/// How far after the markup the tool's name may stand, in characters.
const NAME_DISTANCE: usize = 80;

/// Whether `text` is meant as a call to one of `tools`.
pub(crate) fn holds_call(text: &str, tools: &[ToolSpec]) -> bool {
    has_markup(text, tools) || ends_in_json_call(text, tools)
}

/// Markup in backticks is left alone: that is how a report quotes code.
fn has_markup(text: &str, tools: &[ToolSpec]) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut marks = CALL_MARKUP.iter().flat_map(|markup| lower.match_indices(markup)).peekable();
    if marks.peek().is_none() {
        return false;
    }
    let is_code = |event: &Event<'_>| match event {
        Event::Start(Tag::CodeBlock(kind)) => kind.is_fenced(),
        event => matches!(event, Event::Code(_)),
    };
    let events = Parser::new(text).into_offset_iter();
    let code: Vec<_> = events.filter(|(event, _)| is_code(event)).map(|(_, span)| span).collect();
    marks.any(|(at, markup)| {
        let next_span = code.get(code.partition_point(|span| span.end <= at));
        let after = text.get(at + markup.len()..).unwrap_or_default();
        let after: String = after.chars().take(NAME_DISTANCE).collect();
        let mut words = after.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        !next_span.is_some_and(|span| span.contains(&at))
            && words.any(|word| tools.iter().any(|tool| tool.name == word))
    })
}

/// Small models write `{"name": …, "arguments": …}` as their last paragraph, often in a fence.
fn ends_in_json_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim_end().trim_end_matches('`');
    let last_start = ["\n{", "\n["].iter().filter_map(|start| text.rfind(start)).max();
    let is_call = |call: &Value| {
        let call = call.get(0).unwrap_or(call);
        let call = call.get("function").unwrap_or(call);
        tools.iter().any(|tool| call["name"] == tool.name.as_str())
            && ["arguments", "parameters", "input"].iter().any(|key| call.get(key).is_some())
    };
    let candidates = [0].into_iter().chain(last_start).filter_map(|start| text.get(start..));
    candidates.filter_map(|json| serde_json::from_str(json).ok()).any(|call| is_call(&call))
}
