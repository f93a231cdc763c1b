//! Lists of tools. Whatever cannot be read allows nothing, and denies all that it may mean.

use crate::error::nearest;

const TOOLS: [&str; 6] = ["Read", "Grep", "Glob", "Bash", "Edit", "Write"];

/// Tools that a mode hands out, whatever a profile says.
const FROM_THE_MODE: &[&str] = &[
    "Ask", "Answer", "Announce", "RollCall", "Conclude", "Propose", "Vote", "Report", "Decide",
    "Review",
];

/// What an agent is there to do, which decides its tools when nothing else does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Job {
    Lead,
    Examine,
    Change,
}

impl Job {
    pub(super) fn tools(self) -> Vec<String> {
        let count = match self {
            Self::Lead => 3,
            Self::Examine => 4,
            Self::Change => 6,
        };
        TOOLS.iter().take(count).map(|&tool| tool.into()).collect()
    }
}

/// A list of tools, as far as it could be read.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ToolList {
    pub(super) rules: Vec<String>,
    /// What was not understood, each with the nearest tool.
    pub(super) unknown: Vec<String>,
}

/// The tools that `text` allows; `None` if it leaves the choice to the role.
pub(super) fn allowed(text: &str) -> Option<ToolList> {
    if means_all(text) {
        return None;
    }
    let mut list = ToolList::default();
    for item in split(text, |letter| matches!(letter, ',' | '\n')) {
        // `Read WebFetch` is two tools, but `no Bash` is none.
        let words: Vec<_> = split(item, char::is_whitespace).collect();
        if !words.iter().all(|word| rule(word).is_some() || is_foreign_tool(word)) {
            list.note(item);
            continue;
        }
        for word in words {
            match rule(word) {
                Some(rule) => list.add(rule),
                None => list.note(word),
            }
        }
    }
    Some(list)
}

/// The tools that `text` denies.
pub(super) fn denied(text: &str) -> ToolList {
    if means_all(text) {
        return ToolList { rules: Job::Change.tools(), unknown: Vec::new() };
    }
    let mut list = ToolList::default();
    for item in split(text, |letter| letter == ',' || letter.is_whitespace()) {
        if let Some(rule) = rule(item) {
            list.add(rule);
        } else if !item.starts_with("mcp__") {
            let words = item.split(|letter: char| !letter.is_alphanumeric());
            let meant: Vec<_> = words.filter_map(|word| nearest(word, TOOLS)).collect();
            if !meant.is_empty() {
                list.unknown.push(format!("`{item}` (taken as all of {})", meant.join(", ")));
            }
            meant.into_iter().for_each(|tool| list.add(tool.into()));
        }
    }
    list
}

/// Whether a rule lets an agent change files.
pub(super) fn writes(rule: &str) -> bool {
    matches!(tool_of(rule), "Edit" | "Write")
}

pub(super) fn tool_of(rule: &str) -> &str {
    rule.split_once('(').map_or(rule, |(tool, _)| tool)
}

impl ToolList {
    fn add(&mut self, rule: String) {
        if !self.rules.contains(&rule) {
            self.rules.push(rule);
        }
    }

    fn note(&mut self, item: &str) {
        let name = item.strip_prefix("mcp__orchestration__").unwrap_or(item);
        if FROM_THE_MODE.contains(&name) {
            return;
        }
        self.unknown.push(match nearest(name, TOOLS) {
            Some(tool) => format!("`{name}` (did you mean `{tool}`?)"),
            None => format!("`{name}`"),
        });
    }
}

/// Whether `word` is another program's tool, and cannot be English.
fn is_foreign_tool(word: &str) -> bool {
    let name = tool_of(word);
    let mut pairs = name.chars().zip(name.chars().skip(1));
    pairs.any(|(first, second)| first.is_lowercase() && second.is_uppercase())
        || name.starts_with("mcp__")
        || matches!(name, "Agent" | "LS" | "Skill" | "Task")
}

fn means_all(text: &str) -> bool {
    matches!(text.to_lowercase().as_str(), "*" | "all" | "all tools")
}

/// `text` in its proper spelling, if it is a tool, with or without a pattern.
fn rule(text: &str) -> Option<String> {
    let (name, pattern) = text.find('(').map_or((text, ""), |open| text.split_at(open));
    let tool = TOOLS.into_iter().find(|tool| tool.eq_ignore_ascii_case(name))?;
    let balanced = pattern.matches('(').count() == pattern.matches(')').count();
    let is_pattern = balanced && pattern.ends_with(')') && pattern.len() > 2;
    (pattern.is_empty() || is_pattern).then(|| format!("{tool}{pattern}"))
}

/// The items of `text`, split only outside parentheses.
fn split(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let items = text.split(move |letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(letter)
    });
    let is_wrapping = |letter: char| letter.is_whitespace() || "[]\"'“”‘’`".contains(letter);
    items.map(move |item| item.trim_matches(is_wrapping)).filter(|item| !item.is_empty())
}
