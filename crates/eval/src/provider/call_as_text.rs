//! Recognises a tool call that a server failed to parse, and passed on as the reply's text.

use std::{cell::LazyCell, ops::Range};

use convene_trace::event::ToolSpec;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Deserializer, Value};

use super::compat::{ARGUMENT_MARKUP, CALL_MARKUP};

/// How far after the markup the tool's name and its arguments may start, in characters.
const DISTANCE: usize = 80;

/// Where in a reply something stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Prose,
    /// In backticks or a fence, which is how a report quotes code.
    Quote,
    /// In a fence that ends the reply, which is where small models put a call.
    LastFence,
}

/// Whether `text` is meant as a call to a tool.
pub(crate) fn holds_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim_end();
    let is_tool = |name: &str| tools.iter().any(|tool| tool.name == name);
    let code = LazyCell::new(|| code_in(text));
    let setting = |at: usize| {
        let next = code.get(code.partition_point(|(span, _)| span.end <= at));
        next.filter(|(span, _)| span.contains(&at)).map_or(Setting::Prose, |(_, setting)| *setting)
    };
    let mut whole_calls = json_calls(text, &is_tool).chain(python_calls(text, &is_tool));
    has_markup(text, &is_tool, &setting) || whole_calls.any(|at| setting(at) != Setting::Quote)
}

fn code_in(text: &str) -> Vec<(Range<usize>, Setting)> {
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
            let is_last = span.end == text.len();
            Some((span, if is_last { Setting::LastFence } else { Setting::Quote }))
        }
        Event::Code(_) => Some((span, Setting::Quote)),
        _ => None,
    });
    code.collect()
}

fn has_markup(
    text: &str,
    is_tool: &impl Fn(&str) -> bool,
    setting: &impl Fn(usize) -> Setting,
) -> bool {
    let lower = text.to_ascii_lowercase();
    CALL_MARKUP.iter().flat_map(|markup| lower.match_indices(markup)).any(|(at, markup)| {
        let after = text.get(at + markup.len()..).unwrap_or_default();
        let after: String = after.chars().take(DISTANCE).collect();
        let names_tool =
            after.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').any(is_tool);
        let has_arguments = ARGUMENT_MARKUP.iter().any(|markup| after.contains(markup));
        match setting(at) {
            // A model that invents a tool has done no more work than one that names a real one.
            Setting::Prose => names_tool || has_arguments,
            Setting::LastFence => names_tool && has_arguments,
            Setting::Quote => false,
        }
    })
}

/// Where each `{"name": …, "arguments": …}` starts.
fn json_calls(text: &str, is_tool: &impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
    let is_call = move |call: Value| {
        call["name"].as_str().is_some_and(is_tool)
            && ["arguments", "parameters", "input"].iter().any(|key| call.get(key).is_some())
    };
    text.match_indices('{').map(|(at, _)| at).filter(move |at| {
        let mut values =
            Deserializer::from_str(text.get(*at..).unwrap_or_default()).into_iter::<Value>();
        values.next().is_some_and(|value| value.is_ok_and(is_call))
    })
}

/// Where each line of the form `[Write(file_path=…)]` starts, as Llama and Gemma write a call.
fn python_calls(text: &str, is_tool: &impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let is_call = move |line: &str| {
        let Some((tool, arguments)) = line.trim_start_matches('[').split_once('(') else {
            return false;
        };
        is_tool(tool)
            && line.trim_end().ends_with([')', ']'])
            && arguments.split_once('=').is_some_and(|(name, _)| is_name(name))
    };
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.zip(text.split('\n')).filter(move |(_, line)| is_call(line)).map(|(at, _)| at)
}
