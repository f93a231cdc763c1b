//! The built-in tools' names, and the syntax of a rule such as `Bash(git diff:*)`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Read,
    Grep,
    Glob,
    Bash,
    Edit,
    Write,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Tool {
    pub(crate) const ALL: [Self; 6] =
        [Self::Read, Self::Grep, Self::Glob, Self::Bash, Self::Edit, Self::Write];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.to_string() == name)
    }

    /// Whether running a call twice could differ from running it once.
    pub(crate) fn has_side_effects(self) -> bool {
        !matches!(self, Self::Read | Self::Grep | Self::Glob)
    }

    /// Whether the tool exists to change files.
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Edit | Self::Write)
    }
}

/// One entry of `tools` or `disallowedTools`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ToolRule<'a> {
    pub(crate) tool: Tool,
    pub(super) pattern: Pattern<'a>,
}

/// What follows the tool's name in a rule.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern<'a> {
    Absent,
    /// The text between the parentheses.
    Text(&'a str),
    /// The parentheses are empty or unbalanced.
    Malformed,
}

impl<'a> ToolRule<'a> {
    /// `None` if `text` names no built-in tool. The name's letter case is ignored.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (name, rest) = split_name(text.trim());
        let tool = Tool::ALL
            .into_iter()
            .find(|tool| tool.to_string().eq_ignore_ascii_case(name.trim()))?;
        let is_balanced = rest.matches('(').count() == rest.matches(')').count();
        let pattern = match rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(pattern) if is_balanced && !pattern.is_empty() => Pattern::Text(pattern),
            _ if rest.is_empty() => Pattern::Absent,
            _ => Pattern::Malformed,
        };
        Some(Self { tool, pattern })
    }

    /// The rule as a trace records it, unless it is malformed.
    pub(super) fn canonical(self) -> Option<String> {
        match self.pattern {
            Pattern::Absent => Some(self.tool.to_string()),
            Pattern::Text(pattern) => Some(format!("{}({pattern})", self.tool)),
            Pattern::Malformed => None,
        }
    }
}

/// A rule's tool name, and the rest from the opening parenthesis on.
pub(super) fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find('(').unwrap_or(text.len()))
}
