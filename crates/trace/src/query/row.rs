//! One row of a listing, for people and for scripts.

use std::{borrow::Cow, fmt::Write, path::Path};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Entry, Tone, search::Hit};
use crate::{
    event::{AgentName, Block, CallId, Event, Seq, ToolResult, Verdict},
    printable,
    read::Line,
    text::{OneLine, printable_json},
};

/// Indents a row's further lines past its number and its time.
const INDENT: &str = "                  ";
const WIDTH: usize = 160;

/// One row of a listing. Its output has control characters escaped.
pub struct Row<'a> {
    pub(super) line: &'a Line,
    pub(super) shape: Shape<'a>,
}

pub(super) enum Shape<'a> {
    /// The whole line.
    Line,
    Entry(Entry<'a>),
    Call(Entry<'a>, Option<&'a (Seq, ToolResult)>),
    Hit(Entry<'a>, Hit),
    /// An entry that is shown as context around a match.
    Context(Entry<'a>),
}

#[derive(Serialize)]
struct EntryJson<'a> {
    seq: Seq,
    ts: Option<jiff::Timestamp>,
    agent: &'a AgentName,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    to: &'a [AgentName],
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    text: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    context: bool,
}

impl Row<'_> {
    /// Whether the row is context around a search's match, and no match itself.
    pub fn is_context(&self) -> bool {
        matches!(self.shape, Shape::Context(_))
    }

    /// Appends the row as text: each entry on a line, or with its texts in full below that line.
    pub fn write_text(&self, out: &mut String, is_full: bool, is_styled: bool) {
        let mut text = Text { out, line: self.line, is_full, is_styled };
        match &self.shape {
            Shape::Line => {
                self.line.entries().for_each(|entry| text.entry(entry));
            }
            Shape::Entry(entry) => text.entry(entry.clone()),
            Shape::Context(entry) => text.entry(Entry { tone: Tone::Quiet, ..entry.clone() }),
            Shape::Hit(entry, hit) => {
                let found = hit.shown(is_full);
                let entry = Entry { text: found.into(), tone: Tone::Plain, ..entry.clone() };
                text.heading_and_text(&entry, &entry.text);
            }
            Shape::Call(entry, result) => {
                text.entry(Entry { tone: Tone::Plain, ..entry.clone() });
                text.result(*result);
            }
        }
    }

    /// Appends the row as a line of JSON, which names `file` if there is one. Texts are whole,
    /// except that a search gives excerpts unless `is_full`.
    pub fn write_json(&self, out: &mut String, is_full: bool, file: Option<&Path>) {
        let json = match &self.shape {
            Shape::Line if self.line.origin.is_claude_code() => {
                let Line { source, seq, raw, .. } = self.line;
                format!(r#"{{"source":"{source}","seq":{seq},"event":{raw}}}"#)
            }
            Shape::Line => self.line.raw.clone(),
            Shape::Entry(entry)
            | Shape::Call(entry, _)
            | Shape::Hit(entry, _)
            | Shape::Context(entry) => {
                serde_json::to_string(&self.entry_json(entry, is_full)).unwrap_or_default()
            }
        };
        let json = match (file, json.strip_prefix('{')) {
            (Some(file), Some(rest)) => {
                format!(r#"{{"file":{},{rest}"#, json!(file.to_string_lossy()))
            }
            _ => json,
        };
        out.extend([&*printable_json(&json), "\n"]);
    }

    fn entry_json<'a>(&'a self, entry: &'a Entry<'a>, is_full: bool) -> EntryJson<'a> {
        let subject = Some(&*entry.subject).filter(|subject| !subject.is_empty());
        let (id, input) = match entry.block {
            Some(Block::ToolUse(call)) => (Some(&call.id), Some(&call.input)),
            Some(Block::ToolResult(result)) => (Some(&result.tool_use_id), None),
            _ => (None, None),
        };
        let verdict = match &self.line.event {
            Event::Message(message) => message.verdict,
            _ => None,
        };
        let is_tool = id.is_some() || matches!(self.line.event, Event::Denial(_));
        EntryJson {
            seq: self.line.seq,
            ts: self.line.time,
            agent: entry.who,
            to: entry.to,
            kind: entry.kind,
            tool: if is_tool { subject } else { None },
            subject: if is_tool || verdict.is_some() { None } else { subject },
            verdict,
            text: match &self.shape {
                Shape::Hit(_, hit) => hit.shown(is_full).into(),
                _ => (&*entry.text).into(),
            },
            id,
            input,
            result: match self.shape {
                Shape::Call(_, result) => Some(json!(result.map(|(seq, result)| {
                    json!({"seq": seq, "is_error": result.is_error, "content": result.content})
                }))),
                _ => None,
            },
            context: self.is_context(),
        }
    }
}

/// Writes a row as text. Writing to a string cannot fail, so `write!` results are dropped.
struct Text<'a> {
    out: &'a mut String,
    line: &'a Line,
    is_full: bool,
    is_styled: bool,
}

impl Text<'_> {
    fn entry(&mut self, entry: Entry<'_>) {
        let details = match (entry.block, &self.line.event) {
            _ if !self.is_full => None,
            (Some(Block::ToolUse(call)), _) => Some(arguments(&call.input)),
            (Some(_), _) | (_, Event::Message(_) | Event::Conclusion(_)) => None,
            (None, _) => self.line.raw_event().map(|event| arguments(&event)),
        };
        self.heading_and_text(&entry, details.as_deref().unwrap_or(&entry.text));
    }

    fn heading_and_text(&mut self, entry: &Entry<'_>, full_text: &str) {
        if entry.kind == "unknown" {
            let event = self.line.raw_event().unwrap_or_default();
            let name = ["type", "subtype"].map(|key| event[key].as_str().unwrap_or_default());
            let named = Entry { kind: "event", subject: name.join(" ").into(), ..entry.clone() };
            return self.heading_and_text(&named, full_text);
        }
        self.margin();
        let width = if self.is_full { 0 } else { WIDTH };
        self.styled(entry.tone, format_args!("{entry:.width$}"));
        self.out.push('\n');
        if self.is_full {
            self.indented(full_text);
        }
    }

    /// The line's number, and its time of day in UTC.
    fn margin(&mut self) {
        let _ = write!(self.out, "{:>5} ", self.line.seq.0);
        let Some(time) = self.line.time else { return self.out.push_str("          ") };
        let second = time.as_second().rem_euclid(86_400);
        for (joint, part) in [(' ', second / 3600), (':', second / 60 % 60), (':', second % 60)] {
            let digit = |value: i64| char::from(b'0' + value as u8);
            self.out.extend([joint, digit(part / 10), digit(part % 10)]);
        }
        self.out.push(' ');
    }

    fn result(&mut self, result: Option<&(Seq, ToolResult)>) {
        let (tone, label, text) = match result {
            None => (Tone::Caution, "no result", ""),
            Some((_, result)) if result.is_error => (Tone::Bad, "error: ", &*result.content),
            Some((_, result)) => (Tone::Aside, "", &*result.content),
        };
        self.out.push_str(INDENT);
        let shown = OneLine(if self.is_full { "" } else { text }, WIDTH);
        self.styled(tone, format_args!("↳ {label}{shown}"));
        self.out.truncate(self.out.trim_end_matches(' ').len());
        self.out.push('\n');
        if self.is_full {
            self.indented(text);
        }
    }

    fn indented(&mut self, text: &str) {
        for line in printable(text).lines() {
            self.out.extend([if line.is_empty() { "" } else { INDENT }, line, "\n"]);
        }
    }

    fn styled(&mut self, tone: Tone, text: std::fmt::Arguments<'_>) {
        let style = match tone {
            Tone::Quiet | Tone::Aside => Style::new().dimmed(),
            Tone::Plain => Style::new(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
        };
        let _ = match self.is_styled {
            true => write!(self.out, "{style}{text}{style:#}"),
            false => self.out.write_fmt(text),
        };
    }
}

/// An object's fields, one after the other, with texts as they read and not as JSON.
fn arguments(object: &Value) -> String {
    let Value::Object(fields) = object else { return object.to_string() };
    let field = |(key, value): (&String, &Value)| match value {
        Value::String(text) => format!("{key}: {}\n", text.trim_end().replace('\n', "\n  ")),
        value => format!("{key}: {value}\n"),
    };
    fields.iter().map(field).collect()
}
