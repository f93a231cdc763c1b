//! Decodes one line into its event. The plain decoder here defines what the fast one must give.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Detail, Line, SOLE_AGENT,
    fast::{self, cursor::KnownValues},
    foreign::{normalize::normalize, session_log},
    line::Origin,
};
use crate::event::{AgentName, Event, FORMAT, Seq};

/// What a line turned out to be.
#[derive(Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every line is the large variant")]
pub(super) enum Decoded {
    Event {
        line: Line,
        has_seq: bool,
    },
    Blank,
    /// A record that was cut off before its end.
    Torn,
    NoEvent,
    NewerFormat(u64),
}

/// Decodes trimmed lines to the detail asked for, with the fast decoder where it can.
pub(super) struct Decoder {
    detail: Detail,
    known: KnownValues,
}

impl Decoder {
    pub(super) fn new(detail: Detail) -> Self {
        Self { detail, known: KnownValues::default() }
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) -> Decoded {
        fast::decode(bytes, self.detail, &mut self.known).unwrap_or_else(|| plain(bytes))
    }
}

/// Decodes a trimmed line in full.
pub(super) fn plain(bytes: &[u8]) -> Decoded {
    let text = String::from_utf8_lossy(bytes);
    match parse(&text) {
        Ok(value) => from_value(value, text).unwrap_or(Decoded::NoEvent),
        Err(_) if text.is_empty() => Decoded::Blank,
        Err(_) if text == "{" || text.starts_with("{\"") => Decoded::Torn,
        Err(_) => Decoded::NoEvent,
    }
}

pub(super) fn parse(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&replace_lone_surrogates(json)))
}

fn from_value(mut value: Value, raw: Cow<'_, str>) -> Option<Decoded> {
    let time = |value: &Value| value.as_str()?.parse().ok();
    let (source, seq, ts, origin, mut event) = if value["event"]["type"].is_string()
        && let Some(source) = value["source"].as_str()
    {
        let ts = time(&value["ts"]);
        let origin = if ts.is_some() { Origin::Convene } else { Origin::Enveloped };
        (AgentName::from(source), value["seq"].as_u64(), ts, origin, value["event"].take())
    } else if session_log::is_log_line(&value) {
        let ts = time(&value["timestamp"]);
        (SOLE_AGENT.into(), None, ts, Origin::SessionLog, session_log::to_stream_event(value))
    } else if is_stream_event(&value) {
        (SOLE_AGENT.into(), None, None, Origin::Bare, value)
    } else {
        return None;
    };
    if event["type"] == "session_start"
        && let Some(format) = event["format"].as_u64().filter(|&format| format > FORMAT.into())
    {
        return Some(Decoded::NewerFormat(format));
    }
    let time = ts.or_else(|| time(&event["timestamp"]));
    normalize(event.as_object_mut()?, origin);
    let must_deserialize = match event["type"].as_str()? {
        "assistant" | "user" | "result" | "summary" | "protocol_violation" => true,
        "session_start" => event.get("format").is_some(),
        _ => origin == Origin::Convene,
    };
    let event = Event::deserialize(event).ok();
    let is_malformed = event.is_none() && must_deserialize;
    let line = Line::new(source, Seq(seq.unwrap_or(0)), origin, event.unwrap_or(Event::Unknown));
    let line = Line { time, is_malformed, raw: raw.into_owned(), ..line };
    Some(Decoded::Event { line, has_seq: seq.is_some() })
}

/// Many files have a `type` on each line. Only those with more of Claude Code's shape are traces.
fn is_stream_event(value: &Value) -> bool {
    let has_session = value["session_id"].is_string();
    match value["type"].as_str() {
        Some("assistant" | "user") => has_session || value["message"].is_object(),
        Some("result") if value["total_cost_usd"].is_number() => true,
        Some("system" | "result") => has_session || value["subtype"].is_string(),
        Some(_) => has_session && value["uuid"].is_string(),
        None => false,
    }
}

/// JavaScript writes half of a surrogate pair where it cut a text inside one.
fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\\\")
            .ok()
    });
    let Some(escape) = ESCAPE.as_ref() else { return json.into() };
    escape.replace_all(json, |found: &Captures<'_>| match found.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => found[0].to_owned(),
    })
}
