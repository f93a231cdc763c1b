//! What a reader gives: lines, and a count of those that it could not read.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use super::decode;
use crate::event::{AgentName, Event, Record, Seq};

/// One event of a trace, in convene's types whoever wrote it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Line {
    /// The agent that wrote the event, or `orchestrator`; `agent` in a stream without envelopes.
    pub source: AgentName,
    /// The line's `seq`. In a stream without envelopes, its index among the non-blank lines.
    pub seq: Seq,
    /// When the line was written, if it has a time.
    pub time: Option<Timestamp>,
    /// What happened. For [`Event::Unknown`], see [`Self::raw`].
    pub event: Event,
    pub(crate) origin: Origin,
    /// Whether the reply is no new turn: an earlier line began it, or no model wrote it.
    pub(crate) continues_reply: bool,
    /// Whether the event has a known type, but fields that do not fit that type.
    pub(crate) is_malformed: bool,
    pub(crate) raw: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// In convene's envelope, which has a time.
    Convene,
    /// In fit-eval's envelope.
    Enveloped,
    /// Without an envelope, in Claude Code's stream-json.
    Bare,
    /// Without an envelope, in the log that Claude Code keeps of a session.
    SessionLog,
    /// Not in the file, but inferred from another program's lines.
    Rebuilt,
}

impl Origin {
    /// Whether Claude Code wrote the line, and no program put an envelope around it.
    pub(crate) fn is_claude_code(self) -> bool {
        matches!(self, Self::Bare | Self::SessionLog)
    }
}

impl Line {
    pub(crate) fn new(source: AgentName, seq: Seq, origin: Origin, event: Event) -> Self {
        Self {
            source,
            seq,
            time: None,
            event,
            origin,
            continues_reply: false,
            is_malformed: false,
            raw: String::new(),
        }
    }

    /// The line's JSON as it was written, with the events and fields that have no type here.
    /// It is empty for a line that was rebuilt, or made from a [`Record`].
    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// The event in [`Self::raw`], without its envelope.
    pub(crate) fn raw_event(&self) -> Option<Value> {
        let mut line = decode::parse(&self.raw).ok()?;
        if self.origin.is_claude_code() {
            Some(line)
        } else {
            line.get_mut("event").map(Value::take)
        }
    }

    /// Whether this is a message, delivery, conclusion or denial that was inferred from another
    /// program's trace, and is not in the file. It has the `seq` of the line that implies it.
    pub fn is_rebuilt(&self) -> bool {
        self.origin == Origin::Rebuilt
    }
}

impl From<Record> for Line {
    fn from(record: Record) -> Self {
        let line = Self::new(record.source, record.seq, Origin::Convene, record.event);
        Self { time: Some(record.ts), ..line }
    }
}

/// The lines that were torn, were no events, or were events whose fields could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    count: u64,
    first: Vec<u64>,
    /// Whether a cut-off record follows the last whole one.
    pub(crate) ends_torn: bool,
}

impl Skipped {
    const NUMBERS_KEPT: usize = 10;

    /// How many lines were skipped.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The line numbers, from 1, of the first ten.
    pub fn numbers(&self) -> &[u64] {
        &self.first
    }

    pub(crate) fn add(&mut self, number: u64) {
        self.count += 1;
        if self.first.len() < Self::NUMBERS_KEPT {
            self.first.push(number);
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = self.first.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        let more = if self.count > self.first.len() as u64 { ", …" } else { "" };
        match self.count {
            0 => write!(f, "skipped no line"),
            1 => write!(f, "skipped 1 line that is torn or no event: line {numbers}"),
            n => write!(f, "skipped {n} lines that are torn or no events: lines {numbers}{more}"),
        }
    }
}
