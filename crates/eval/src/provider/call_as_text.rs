//! Recognises a tool call that a server failed to parse, and passed on as the reply's text.

use std::{cell::LazyCell, ops::Range, sync::LazyLock};

use convene_trace::event::ToolSpec;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde_json::{Deserializer, Value};

use super::compat::{ARGUMENT_MARKUP, CALL_MARKUP};

/// How far after the markup the tool's name and its arguments may start, in characters.
const DISTANCE: usize = 80;

/// The keys under which a call in JSON has its tool, and its arguments.
const NAME_KEYS: [&str; 5] = ["name", "tool", "tool_name", "function", "action"];
const ARGUMENT_KEYS: [&str; 6] =
    ["arguments", "parameters", "input", "args", "tool_input", "action_input"];

/// Calls that are not valid JSON, each with the tool's name as its one group. A call often comes
/// as text because its JSON is broken.
static CALLS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let name =
        format!(r#"["'](?:{})["']\s*:\s*["'](?:functions\.)?([\w-]+)["']"#, NAME_KEYS.join("|"));
    let arguments = format!(r#"["'](?:{})["']\s*:"#, ARGUMENT_KEYS.join("|"));
    let shapes = [
        format!(r"{name}[^{{}}]{{0,80}}?{arguments}"),
        format!(r"(?s)\{{\s*{arguments}\s*\{{.*?\}}\s*,\s*{name}"),
        // `[Write(file_path=…)]`, `print(default_api.Write(…))` and `Write({…})`.
        r"(?m)^[ \t\[]*(?:print\()?(?:default_api\.|functions\.)?([A-Z][\w-]*|mcp__[\w-]+)\(\s*(?:\{|[a-z_]+=)".to_owned(),
        // `<Write><file_path>…` and `<Write file_path=…`.
        r#"(?m)^[ \t]*<([\w-]+)(?:>\s*[<{]|\s+[a-z_]+=")"#.to_owned(),
    ];
    shapes.iter().filter_map(|shape| Regex::new(shape).ok()).collect()
});

/// Words after a fence which show that the model waits for its result.
const WAITING: [&str; 5] = ["wait", "once i ", "once it ", "i will", "i'll"];

/// Where in a reply something stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Prose,
    /// In backticks or a fence, which is how a report quotes code.
    Quote,
    /// In a fence that ends the reply, or that the model waits on. Small models put a call there.
    LastFence,
}

/// Whether `text` is meant as a call to a tool.
pub(crate) fn holds_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim_end();
    let is_tool_in_any_case =
        |name: &str| tools.iter().any(|tool| tool.name.eq_ignore_ascii_case(name));
    let code = LazyCell::new(|| code_in(text));
    let setting = |at: usize| {
        let next = code.get(code.partition_point(|(span, _)| span.end <= at));
        next.filter(|(span, _)| span.contains(&at)).map_or(Setting::Prose, |(_, setting)| *setting)
    };
    let names =
        CALLS.iter().flat_map(|shape| shape.captures_iter(text)).filter_map(|call| call.get(1));
    let shaped = names.filter(|name| is_tool_in_any_case(name.as_str())).map(|name| name.start());
    let mut whole_calls = shaped.chain(json_calls(text, &is_tool_in_any_case));
    // Prose beside markup may well use a word such as "read".
    let is_tool = |name: &str| tools.iter().any(|tool| tool.name == name);
    has_markup(text, &is_tool, &setting) || whole_calls.any(|at| setting(at) != Setting::Quote)
}

fn code_in(text: &str) -> Vec<(Range<usize>, Setting)> {
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
            let rest = text.get(span.end..).filter(|rest| rest.len() <= 2 * DISTANCE);
            let is_last = rest.map(str::to_lowercase).is_some_and(|rest| {
                rest.is_empty() || WAITING.iter().any(|words| rest.contains(words))
            });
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

/// Where each call in valid JSON starts, whatever the order of its keys.
fn json_calls(text: &str, is_tool: &impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
    let is_call = move |call: Value| {
        NAME_KEYS.iter().any(|key| call[key].as_str().is_some_and(is_tool))
            && ARGUMENT_KEYS.iter().any(|key| call.get(key).is_some())
    };
    text.match_indices('{').map(|(at, _)| at).filter(move |at| {
        let mut values =
            Deserializer::from_str(text.get(*at..).unwrap_or_default()).into_iter::<Value>();
        values.next().is_some_and(|value| value.is_ok_and(is_call))
    })
}
