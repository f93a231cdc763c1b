//! Reads the lists in `tools` and `disallowedTools`. An unreadable entry allows nothing, and denies
//! every tool that it may have meant.

use super::{
    copilot, mcp,
    rule::{Tool, ToolRule, split_name},
};
use crate::{config::SKILL_TOOL, error::nearest};

/// Tools that a mode provides itself. Listing one in a profile is harmless.
const FROM_THE_MODE: &[&str] = &[
    "Ask", "Answer", "Announce", "RollCall", "Conclude", "Propose", "Vote", "Report", "Decide",
    "Review",
];

/// What fit-eval puts before their names.
const FIT_EVAL_BUS: &str = "mcp__orchestration__";

/// What an agent is there to do, which decides its tools when nothing else does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    Lead,
    Examine,
    Change,
}

impl Job {
    pub(crate) fn tools(self) -> Vec<String> {
        let is_needed = |tool: &&Tool| match self {
            Self::Lead => !tool.has_side_effects(),
            Self::Examine => !tool.writes(),
            Self::Change => true,
        };
        Tool::ALL.iter().filter(is_needed).map(Tool::to_string).collect()
    }
}

/// The rules in a list of tools, and the entries that are not rules.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ToolList {
    pub(crate) rules: Vec<String>,
    /// What was not understood, each with the nearest tool.
    pub(crate) unknown: Vec<String>,
}

/// The tools that `text` allows; `None` if it leaves the choice to the role.
pub(crate) fn allowed(text: &str) -> Option<ToolList> {
    if means_all(text) {
        return None;
    }
    let mut list = ToolList::default();
    for item in split(text, |letter| matches!(letter, ',' | '\n')) {
        // `Read WebFetch` is two tools, but `no Bash` is none.
        let words: Vec<_> = split(item, char::is_whitespace).collect();
        if !words.iter().all(|word| rules(word).is_some() || is_foreign_tool(word)) {
            list.note(item);
            continue;
        }
        for word in words {
            match rules(word) {
                Some(rules) => list.add(rules),
                None => list.note(word),
            }
        }
    }
    Some(list)
}

/// The tools that `text` denies.
pub(crate) fn denied(text: &str) -> ToolList {
    if means_all(text) {
        let others = [SKILL_TOOL.to_owned(), format!("{}*", mcp::PREFIX)];
        return ToolList {
            rules: [&Job::Change.tools()[..], &others].concat(),
            unknown: Vec::new(),
        };
    }
    let mut list = ToolList::default();
    for item in split(text, |letter| letter == ',' || letter.is_whitespace()) {
        // A pattern cannot be enforced on these, so it takes the whole tool away.
        let (name, _) = split_name(item);
        let item = if name == SKILL_TOOL || name.starts_with(mcp::PREFIX) { name } else { item };
        if let Some(rules) = rules(item) {
            list.add(rules);
        } else if !item.starts_with(mcp::PREFIX) {
            let words = item.split(|letter: char| !letter.is_alphanumeric());
            let meant: Vec<_> = words.filter_map(nearest_tool).collect();
            if !meant.is_empty() {
                list.unknown.push(format!("`{item}` (taken as all of {})", meant.join(", ")));
            }
            list.add(meant);
        }
    }
    list
}

impl ToolList {
    fn add(&mut self, rules: Vec<String>) {
        for rule in rules {
            if !self.rules.contains(&rule) {
                self.rules.push(rule);
            }
        }
    }

    fn note(&mut self, item: &str) {
        let name = item.strip_prefix(FIT_EVAL_BUS).unwrap_or(item);
        if FROM_THE_MODE.contains(&name) {
            return;
        }
        self.unknown.push(match nearest_tool(name) {
            Some(tool) => format!("`{name}` (did you mean `{tool}`?)"),
            None => format!("`{name}`"),
        });
    }
}

/// Whether `word` looks like another program's tool, such as `WebFetch`, and not like English.
fn is_foreign_tool(word: &str) -> bool {
    let (name, _) = split_name(word);
    let mut pairs = name.chars().zip(name.chars().skip(1));
    pairs.any(|(first, second)| first.is_lowercase() && second.is_uppercase())
        || name.starts_with(mcp::PREFIX)
        || matches!(name, "Agent" | "LS" | "Skill" | "Task")
}

fn means_all(text: &str) -> bool {
    matches!(text.to_lowercase().as_str(), "*" | "all" | "all tools")
}

/// The rules that `text` stands for, as a trace records them, if it is well-formed.
fn rules(text: &str) -> Option<Vec<String>> {
    let is_mcp = text.starts_with(mcp::PREFIX) && !text.starts_with(FIT_EVAL_BUS);
    if text == SKILL_TOOL || (is_mcp && !text.contains('(')) {
        return Some(vec![text.to_owned()]);
    }
    copilot::rules(text).or_else(|| Some(vec![ToolRule::parse(text)?.canonical()?]))
}

/// The tool that `word` may be a typo for.
fn nearest_tool(word: &str) -> Option<String> {
    let names = Tool::ALL.map(|tool| tool.to_string());
    nearest(word, names.iter().map(String::as_str)).map(String::from)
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
