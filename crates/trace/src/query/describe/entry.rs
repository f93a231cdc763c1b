//! One entry of a timeline, and its line of text.

use std::{borrow::Cow, fmt};

use crate::{
    event::{AgentName, Block},
    text::OneLine,
};

/// One thing that happened. It displays as one printable line, with its text cut to the
/// format's precision (`{entry:.80}`) or else to 160 characters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Who acted.
    pub who: &'a AgentName,
    /// The recipients, if any.
    pub to: &'a [AgentName],
    /// The kind of entry, in a word, such as `ask`, `call` or `gate`.
    pub kind: &'static str,
    /// What the entry is about, such as a tool, a vote or a task. It may be empty.
    pub subject: Cow<'a, str>,
    /// The whole text, with control characters not yet escaped.
    pub text: Cow<'a, str>,
    /// How to highlight the entry.
    pub tone: Tone,
    /// The block of a message that the entry describes.
    pub(crate) block: Option<&'a Block>,
}

/// How an entry is highlighted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// Bookkeeping, or a repetition of another entry. A timeline leaves it out.
    Quiet,
    /// An agent's own text and tool calls, shown dimmed.
    Aside,
    /// The conversation and the run's progress.
    Plain,
    /// A go, a pass, a success.
    Good,
    /// Something that needs attention.
    Caution,
    /// A no-go, an error, a failure.
    Bad,
}

impl<'a> Entry<'a> {
    pub(super) fn new(
        who: &'a AgentName,
        kind: &'static str,
        text: impl Into<Cow<'a, str>>,
    ) -> Self {
        let (text, tone) = (text.into(), Tone::Plain);
        Self { who, to: &[], kind, subject: "".into(), text, tone, block: None }
    }

    pub(super) fn about(self, subject: impl fmt::Display) -> Self {
        Self { subject: subject.to_string().into(), ..self }
    }

    pub(super) fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(super) fn good_if(self, is_good: bool) -> Self {
        self.tone(if is_good { Tone::Good } else { Tone::Bad })
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        OneLine(self.who.as_str(), 80).fmt(f)?;
        for (at, name) in self.to.iter().enumerate() {
            f.write_str(if at == 0 { " → " } else { ", " })?;
            OneLine(name.as_str(), 80).fmt(f)?;
        }
        f.write_str("  ")?;
        f.write_str(self.kind)?;
        let width = f.precision().unwrap_or(160);
        for (joint, text, width) in [(" ", &self.subject, 80), (": ", &self.text, width)] {
            if width > 0 && !text.trim_start().is_empty() {
                f.write_str(joint)?;
                OneLine(text, width).fmt(f)?;
            }
        }
        Ok(())
    }
}
