//! One line of the page's list, worded as the timeline words it.

use serde::Serialize;

use super::parts::{self, Part};
use crate::{
    event::{AgentName, Block, Change, Choice, Event, Gate, GateKind, Seq, TaskId},
    one_line,
    query::{Entry, Tone},
    read::Line,
};

/// How much of an entry's text the list gets. The rest is in the row's parts.
const TEXT_WIDTH: usize = 200;

/// A row's place among all rows. An event can make several, so this is not its `seq`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct RowId(pub(super) u64);

#[derive(Debug, Serialize)]
pub(super) struct Row {
    pub(super) seq: Seq,
    /// Milliseconds since the first line that has a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) at: Option<u64>,
    pub(super) agent: AgentName,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) to: Vec<AgentName>,
    pub(super) kind: &'static str,
    pub(super) group: Group,
    pub(super) label: String,
    /// A word or two for a badge, such as a vote.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tone: Option<Colour>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) problem: bool,
    pub(super) text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<Part>,
    /// The call, the check or the wake-ups that end here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) closes: Vec<RowId>,
    /// The Ask that this settles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) answers: Option<RowId>,
    /// The tool calls that led up to this answer or ruling.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<RowId>,
    /// Which of its reviewer's parts this belongs to, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) part: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) change: Option<Box<Change>>,
}

/// What the page's filters tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Group {
    Message,
    Tool,
    Thought,
    Work,
    /// Bookkeeping, listed only on request or when it is a problem.
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Colour {
    Good,
    Warn,
    Bad,
}

impl Row {
    /// `decided` is the gate that the line decides.
    pub(super) fn new(line: &Line, entry: &Entry, at: Option<u64>, decided: Option<&Gate>) -> Self {
        let mut row = Self {
            seq: line.seq,
            at,
            agent: entry.who.clone(),
            to: entry.to.to_vec(),
            kind: entry.kind,
            group: group(&line.event, entry),
            label: capitalised(entry.kind),
            status: entry.subject.to_string(),
            tone: match entry.tone {
                Tone::Good => Some(Colour::Good),
                Tone::Caution => Some(Colour::Warn),
                Tone::Bad => Some(Colour::Bad),
                Tone::Quiet | Tone::Aside | Tone::Plain => None,
            },
            problem: is_problem(&line.event, entry),
            text: one_line(&entry.text, TEXT_WIDTH),
            parts: parts::of(line, entry),
            closes: Vec::new(),
            answers: None,
            calls: Vec::new(),
            part: None,
            change: None,
        };
        row.fit_columns(&line.event, entry.block, decided);
        row
    }

    /// Moves text between columns where the timeline's subject does not work as a badge.
    fn fit_columns(&mut self, event: &Event, block: Option<&Block>, decided: Option<&Gate>) {
        match (event, block) {
            (_, Some(Block::ToolUse(_))) => self.label = std::mem::take(&mut self.status),
            (_, Some(Block::ToolResult(result))) => {
                (self.kind, self.label) = ("result", "Result".into());
                if result.is_error {
                    self.status = if result.denied { "denied" } else { "error" }.into();
                    (self.tone, self.problem) = (Some(Colour::Bad), true);
                }
            }
            (Event::Report(report), _) => self.name_task(&report.task, report.status),
            (Event::Review(review), _) => self.name_task(&review.task, review.result),
            (Event::Changes(changes), _) => self.name_task(&changes.task, ""),
            (Event::Task(change), _) => {
                let forced = if change.forced { " (forced)" } else { "" };
                self.name_task(&change.task, format_args!("{}{forced}", change.state));
            }
            (Event::Gate(gate), _) => {
                let is_question = gate.kind == GateKind::AskHuman;
                self.label = if is_question { "Question" } else { "Approval" }.into();
            }
            (Event::Decision(decision), _) => {
                self.status = decision.choice.to_string();
                if decided.is_some_and(|gate| gate.kind == GateKind::AskHuman)
                    && decision.choice != Choice::Cancel
                {
                    let answer =
                        if decision.feedback.is_empty() { "no answer" } else { "answered" };
                    (self.status, self.tone) = (answer.into(), None);
                }
                self.text = format!("(by {}) {}", decision.by, self.text).trim_end().into();
            }
            _ => {}
        }
    }

    fn name_task(&mut self, task: &TaskId, status: impl std::fmt::Display) {
        let colon = if self.text.is_empty() { "" } else { ": " };
        self.text = format!("task {task}{colon}{}", self.text);
        self.status = status.to_string();
    }
}

fn group(event: &Event, entry: &Entry) -> Group {
    match (event, entry.block) {
        (_, Some(Block::Thinking { thinking, .. })) if !thinking.is_empty() => Group::Thought,
        _ if entry.tone == Tone::Quiet => Group::Runtime,
        (Event::User(_), Some(Block::Text { .. })) => Group::Message,
        (_, Some(Block::Text { .. })) => Group::Thought,
        (_, Some(_)) | (Event::CheckStart(_), _) => Group::Tool,
        (Event::Message(_) | Event::Conclusion(_) | Event::Tell(_) | Event::Reminder(_), _) => {
            Group::Message
        }
        (
            Event::System(_)
            | Event::Result(_)
            | Event::Denial(_)
            | Event::ProtocolViolation(_)
            | Event::Limit(_)
            | Event::Warning(_),
            _,
        ) => Group::Runtime,
        _ => Group::Work,
    }
}

/// A pause or a request for changes calls for attention, but nothing has gone wrong.
fn is_problem(event: &Event, entry: &Entry) -> bool {
    let is_routine = matches!(event, Event::Gate(_) | Event::Decision(_) | Event::Summary(_));
    entry.tone == Tone::Bad || (entry.tone == Tone::Caution && !is_routine)
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
