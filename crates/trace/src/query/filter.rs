//! Which rows a listing has.

use std::ops::Range;

use super::{Entry, Pattern, Tone};
use crate::{
    event::{AgentName, Block, Event, Outcome, System, WakeEnd},
    read::{BUS_PREFIX, Detail, Line, Origin, Prefilter, ScanOptions},
};

/// A listing: a view, narrowed by every filter that is set.
#[derive(Clone, Debug, derive_new::new)]
#[non_exhaustive]
pub struct Query {
    /// The kind of rows to list.
    pub view: View,
    /// Only what this agent did or was sent.
    #[new(default)]
    pub agent: Option<AgentName>,
    /// Only calls to this tool, and their results.
    #[new(default)]
    pub tool: Option<String>,
    /// Only entries with this role.
    #[new(default)]
    pub role: Option<Role>,
    /// Only what went wrong.
    #[new(default)]
    pub errors_only: bool,
    /// Only rows whose text matches this pattern.
    #[new(default)]
    pub matching: Option<Pattern>,
    /// Only lines whose `seq` is in this range.
    #[new(default)]
    pub seqs: Option<Range<u64>>,
    /// At most this many rows, from the start.
    #[new(default)]
    pub first: Option<usize>,
}

/// What the rows of a listing are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum View {
    /// Every entry but bookkeeping and repetitions.
    Timeline,
    /// Every entry.
    Entries,
    /// What models wrote and thought.
    Reasoning,
    /// Tool calls, each with its result.
    Calls,
    /// Shell commands, of agents and of checks.
    Commands,
    /// Whole lines.
    Lines,
    /// The given number of whole lines from the end.
    LastLines(usize),
    /// The line on which each agent first woke.
    Inits,
    /// The entries that match a pattern, with the given number of lines of context around each.
    Search(Pattern, usize),
}

/// The part that an entry plays in a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// What the runtime did or noted.
    System,
    /// Text given to a model.
    User,
    /// What a model said, thought or called.
    Assistant,
    /// The result of a tool call.
    ToolResult,
}

impl Query {
    pub(super) fn scan_options(&self) -> ScanOptions {
        let detail = match self.view {
            View::Lines | View::LastLines(_) | View::Inits | View::Search(..) => Detail::Full,
            View::Timeline => Detail::Timeline,
            _ => Detail::Text,
        };
        let prefilter = match &self.view {
            View::Search(pattern, 0) => Prefilter::for_pattern(pattern.0.as_str()),
            View::Calls => self.tool_name().and_then(Prefilter::for_tool),
            _ => None,
        };
        let ends_early = matches!(self.view, View::Lines) && self.first.is_some();
        ScanOptions { detail, prefilter, ends_early }
    }

    fn tool_name(&self) -> Option<&str> {
        self.tool.as_deref().map(|name| name.strip_prefix(BUS_PREFIX).unwrap_or(name))
    }

    pub(super) fn is_about(&self, entry: &Entry<'_>) -> bool {
        self.agent.as_ref().is_none_or(|agent| entry.who == agent || entry.to.contains(agent))
    }

    /// Whether `entry`, which is a part of `line` and concerns `tool`, passes every filter.
    pub(super) fn admits(&self, line: &Line, entry: &Entry<'_>, tool: Option<&str>) -> bool {
        let is_in_view = match self.view {
            View::Timeline => entry.tone != Tone::Quiet,
            View::Reasoning => {
                matches!(entry.kind, "text" | "thinking") && !entry.text.trim_start().is_empty()
            }
            View::Calls => entry.kind == "call",
            View::Commands => {
                entry.kind == "check" || (entry.kind == "call" && tool == Some("Bash"))
            }
            _ => true,
        };
        is_in_view
            && self.is_about(entry)
            && self.tool_name().is_none_or(|name| tool == Some(name))
            && self.role.is_none_or(|role| role == role_of(line, entry))
            && (!self.errors_only || self.is_trouble(line, entry))
            && self.matching.as_ref().is_none_or(|pattern| pattern.is_in(&entry.text))
    }

    /// A no-go or a failed review is an answer, not an error.
    fn is_trouble(&self, line: &Line, entry: &Entry<'_>) -> bool {
        match &line.event {
            // A denied call is listed by its `denial` event, so its result would repeat it.
            Event::User(_) => {
                entry.tone == Tone::Bad || (entry.kind == "error" && self.role.is_some())
            }
            // In convene's traces, a `limit` event already reports this.
            Event::Result(result) if result.subtype == WakeEnd::ErrorMaxTurns => {
                line.origin != Origin::Convene
            }
            Event::Result(_) => entry.tone == Tone::Bad,
            Event::Message(message) => {
                message.check.as_ref().is_some_and(|check| check.exit_code.is_none())
            }
            Event::Summary(summary) => summary.outcome == Outcome::Error,
            Event::System(System::ApiRetry(_) | System::Fallback(_))
            | Event::Denial(_)
            | Event::ProtocolViolation(_)
            | Event::Limit(_) => true,
            _ => false,
        }
    }
}

fn role_of(line: &Line, entry: &Entry<'_>) -> Role {
    match (&line.event, entry.block) {
        (_, Some(Block::ToolResult(_))) => Role::ToolResult,
        (Event::Assistant(_), _) => Role::Assistant,
        (Event::User(_), _) => Role::User,
        _ => Role::System,
    }
}
