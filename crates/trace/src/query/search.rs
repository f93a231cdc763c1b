//! Finds a pattern in what an entry holds.

use std::ops::Range;

use serde_json::Value;

use super::{Entry, Pattern};
use crate::{
    event::{Block, Event, System},
    read::{BUS_PREFIX, Line},
};

/// Characters shown before a match. The row's width decides how many follow.
const LEAD_IN: usize = 40;
const LEAD_OUT: usize = 100;

/// A text that matched.
pub(super) struct Hit {
    pub(super) text: String,
    found: Range<usize>,
}

impl Hit {
    fn all_of(entry: &Entry<'_>) -> Self {
        Self { text: entry.text.to_string(), found: 0..0 }
    }

    /// The whole text, or else the match and what is around it.
    pub(super) fn shown(&self, is_full: bool) -> String {
        if is_full {
            return self.text.clone();
        }
        let (before, after) = (&self.text[..self.found.start], &self.text[self.found.end..]);
        let start = before.char_indices().nth_back(LEAD_IN).map_or(0, |(at, _)| at);
        let end =
            self.found.end + after.char_indices().nth(LEAD_OUT).map_or(after.len(), |(at, _)| at);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        [mark(start > 0), &self.text[start..end], mark(end < self.text.len())].concat()
    }
}

impl Pattern {
    /// The first match in the texts of `entry`, which is a part of `line`.
    pub(super) fn search(&self, line: &Line, entry: &Entry<'_>) -> Option<Hit> {
        match (entry.block, &line.event) {
            (Some(Block::ToolUse(call)), _) => {
                let prefixed = format!("{BUS_PREFIX}{}", call.name);
                let name = if line.raw().contains(&prefixed) { &prefixed } else { &call.name };
                self.in_value(&call.input).or_else(|| self.is_in(name).then(|| Hit::all_of(entry)))
            }
            (Some(_), _) => self.in_text(&entry.text),
            // These repeat the list of tools, or the last reply, at every wake-up.
            (None, Event::System(System::Init(_)) | Event::AgentStart(_)) => None,
            (None, Event::Result(_)) if entry.kind == "yield" => None,
            (None, _) => {
                let hit = self.in_value(&line.raw_event()?)?;
                // When only a tag or a name matches, the entry's text is more useful to show.
                let is_one_word = !hit.text.contains([' ', '/', '.', '\n']);
                let words = self.in_text(&entry.text).unwrap_or_else(|| Hit::all_of(entry));
                Some(if is_one_word && !entry.text.is_empty() { words } else { hit })
            }
        }
    }

    fn in_text(&self, text: &str) -> Option<Hit> {
        self.0.find(text).map(|found| Hit { text: text.to_owned(), found: found.range() })
    }

    fn in_value(&self, value: &Value) -> Option<Hit> {
        match value {
            Value::String(text) => self.in_text(text),
            Value::Array(items) => items.iter().find_map(|item| self.in_value(item)),
            Value::Object(fields) => fields.values().find_map(|item| self.in_value(item)),
            Value::Null | Value::Bool(_) | Value::Number(_) => None,
        }
    }
}
