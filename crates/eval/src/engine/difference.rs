//! Explains where a replay first differs from its recording.

use convene_trace::{event::ToolResult, one_line};
use similar::TextDiff;

use super::{Conversation, Recording, conversation::calls_in};
use crate::{error::Error, provider::Entry};

const DIFF_LINES: usize = 30;
const LINE_WIDTH: usize = 200;

impl Recording {
    /// Why there is no recorded reply for this conversation as it stands.
    pub(crate) fn explain_miss(&self, conversation: &Conversation) -> Error {
        let agent = &conversation.opening.start.agent;
        let mut fingerprint = conversation.opening.fingerprint();
        for entry in conversation.history.iter() {
            let next = fingerprint.then(entry);
            let recorded = self.entries.get(&fingerprint);
            let is_known = self.entries.contains_key(&next)
                || recorded.is_some_and(|recorded| fingerprint.then(recorded) == next);
            if !is_known {
                let what = match entry {
                    Entry::Result(result) => {
                        format!("result for {}", describe_call(&conversation.history, result))
                    }
                    Entry::Prompt(_) | Entry::Reply(_) => "prompt".to_owned(),
                };
                let diff = short_diff(recorded.map_or("", text_of), text_of(entry));
                return Error::new(format_args!(
                    "The replay differs: {agent} would be sent another {what}.\n{diff}"
                ));
            }
            fingerprint = next;
        }
        Error::new(format_args!(
            "The replay cannot go on: the recorded run ended before {agent} replied."
        ))
    }
}

fn text_of(entry: &Entry) -> &str {
    match entry {
        Entry::Prompt(text) | Entry::Result(ToolResult { content: text, .. }) => text,
        Entry::Reply(_) => "",
    }
}

fn describe_call(history: &[Entry], result: &ToolResult) -> String {
    let replies = history.iter().filter_map(|entry| match entry {
        Entry::Reply(content) => Some(content),
        _ => None,
    });
    let Some(call) =
        replies.flat_map(|content| calls_in(content)).find(|call| call.id == result.tool_use_id)
    else {
        return "a tool".to_owned();
    };
    let subject =
        ["file_path", "command", "pattern"].iter().find_map(|key| call.input.get(key)?.as_str());
    one_line(&format!("{} {}", call.name, subject.unwrap_or_default()), LINE_WIDTH)
}

/// The start of a unified diff, short enough for a build log.
pub(crate) fn short_diff(recorded: &str, now: &str) -> String {
    let diff = TextDiff::from_lines(recorded, now);
    let diff = diff
        .unified_diff()
        .context_radius(1)
        .missing_newline_hint(false)
        .header("recorded", "now")
        .to_string();
    let mut lines: Vec<String> =
        diff.lines().take(DIFF_LINES).map(|line| line.chars().take(LINE_WIDTH).collect()).collect();
    if let (_, Some(more)) = convene_trace::shortened(diff.lines(), DIFF_LINES) {
        lines.push(format!("… {more} lines"));
    }
    lines.join("\n")
}
