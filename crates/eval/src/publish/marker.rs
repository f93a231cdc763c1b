//! The hidden first line of each comment, by which convene knows what it has posted.

use std::{fmt, str::FromStr};

use convene_trace::event::{CodeFinding, FindingId, FindingStatus, Severity};

use super::forge::Comment;

/// Keeps the comments of several reviews of one pull request apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReviewName(String);

impl ReviewName {
    pub(crate) const USUAL: &str = "review";

    pub(super) fn is_usual(&self) -> bool {
        self.0 == Self::USUAL
    }
}

impl FromStr for ReviewName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = if name.is_empty() { Self::USUAL } else { name };
        let is_word =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        (is_word && name.len() <= 64)
            .then(|| Self(name.to_owned()))
            .ok_or("expected at most 64 letters, digits, dots, hyphens and underscores")
    }
}

impl fmt::Display for ReviewName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a thread last said of its finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Blocker,
    Open,
    Fixed,
    Dismissed,
    Waived,
    /// A later run does not have it.
    Gone,
}

impl State {
    const ALL: [Self; 6] =
        [Self::Blocker, Self::Open, Self::Fixed, Self::Dismissed, Self::Waived, Self::Gone];

    pub(super) fn of(finding: &CodeFinding) -> Self {
        match finding.status {
            _ if finding.blocker => Self::Blocker,
            FindingStatus::Fixed => Self::Fixed,
            FindingStatus::Dismissed => Self::Dismissed,
            FindingStatus::Waived => Self::Waived,
            _ => Self::Open,
        }
    }

    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Blocker | Self::Open)
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::Dismissed => "dismissed",
            Self::Waived => "waived",
            Self::Gone => "gone",
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Marker {
    /// `head` is the commit that the summary is about, if that was then the pull request's newest.
    Summary { head: Option<String> },
    Finding {
        id: FindingId,
        state: State,
        /// Given while the finding is open and does not block.
        severity: Option<Severity>,
    },
}

impl Marker {
    /// Anyone can write a marker, and a model can quote one. So it counts only at the very start of
    /// a comment of our own.
    pub(super) fn of(comment: &Comment, name: &ReviewName) -> Option<Self> {
        Self::with_name(comment)
            .filter(|(written, _)| comment.is_ours && *written == name.0)
            .map(|(_, marker)| marker)
    }

    /// The marker that a comment begins with, whoever wrote it, and the name of its review.
    pub(super) fn with_name(comment: &Comment) -> Option<(&str, Self)> {
        let line = comment.body.lines().next()?;
        let (name, words) =
            line.strip_prefix("<!-- convene ")?.strip_suffix(" -->")?.split_once(' ')?;
        Some((name, Self::parse(words)?))
    }

    fn parse(words: &str) -> Option<Self> {
        match words.split(' ').collect::<Vec<_>>()[..] {
            ["summary"] => Some(Self::Summary { head: None }),
            ["summary", head] => Some(Self::Summary { head: Some(head.to_owned()) }),
            ["finding", id, state, ref rest @ ..] => {
                let severity =
                    rest.first().and_then(|word| serde_json::from_value((*word).into()).ok());
                let state = State::ALL.into_iter().find(|known| known.word() == state)?;
                Some(Self::Finding { id: id.into(), state, severity })
            }
            _ => None,
        }
    }

    pub(super) fn line(&self, name: &ReviewName) -> String {
        let words = match self {
            Self::Summary { head: None } => "summary".to_owned(),
            Self::Summary { head: Some(head) } => format!("summary {head}"),
            Self::Finding { id, state, severity } => {
                let severity = severity.map(|severity| format!(" {severity}")).unwrap_or_default();
                format!("finding {id} {}{severity}", state.word())
            }
        };
        format!("<!-- convene {name} {words} -->\n")
    }
}
