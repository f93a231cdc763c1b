//! A call that an outside agent makes to a tool of its own, in convene's terms.

use std::path::PathBuf;

use convene_trace::{
    event::{ToolSpec, ToolUse},
    one_line,
};
use serde_json::{Value, json};

use crate::{
    acp::{
        self,
        protocol::{ToolCall, ToolKind, ToolStatus},
    },
    config::Tool,
    text::shell_quote,
    tools::{Toolbox, Wish},
};

/// Far more than a result keeps.
const MOST_PRINTED_BYTES: usize = 1024 * 1024;

pub(super) struct OwnCall {
    known: ToolCall,
    printed: String,
    /// Why its request for permission was refused.
    pub(super) denial: Option<String>,
}

impl OwnCall {
    pub(super) fn new(mut known: ToolCall) -> Self {
        Self { printed: take_printed(&mut known), known, denial: None }
    }

    pub(super) fn id(&self) -> &str {
        &self.known.tool_call_id
    }

    pub(super) fn update(&mut self, mut news: ToolCall) {
        if self.printed.len() < MOST_PRINTED_BYTES {
            self.printed += &take_printed(&mut news);
        }
        let known = &mut self.known;
        known.title = news.title.or(known.title.take());
        known.kind = news.kind.or(known.kind);
        known.status = news.status.or(known.status);
        known.locations = news.locations.or(known.locations.take());
        known.content = news.content.or(known.content.take());
        known.raw_input = news.raw_input.or(known.raw_input.take());
        known.raw_output = news.raw_output.or(known.raw_output.take());
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.known.status, Some(ToolStatus::Completed | ToolStatus::Failed))
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.known.status == Some(ToolStatus::Completed) && self.denial.is_none()
    }

    /// Whether it is the agent's own report of a call to a lent tool. Only its title tells, as in
    /// `mcp__convene__Answer`, `convene/Answer` or `Answer (convene MCP Server)`.
    pub(super) fn is_to(&self, lent: &[ToolSpec]) -> bool {
        let words = |text: &str| {
            let words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
            let mut words: Vec<_> =
                words.filter(|word| !["", "mcp", "server", "tool"].contains(&&**word)).collect();
            words.sort();
            words
        };
        let title = words(self.title());
        lent.iter().any(|tool| title == words(&format!("{} {}", acp::SERVER, tool.name)))
    }

    /// An error is the reason why the profile does not allow it.
    pub(super) fn judge(&self, toolbox: &Toolbox<'_>) -> Result<(), String> {
        let paths = self.paths();
        let files = |tool| toolbox.permit(&Wish::Files(tool, &paths));
        match self.known.kind.unwrap_or(ToolKind::Other) {
            ToolKind::Read => files(Tool::Read),
            ToolKind::Search => files(Tool::Grep).or_else(|_| files(Tool::Glob)),
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                files(Tool::Edit).or_else(|_| files(Tool::Write))
            }
            ToolKind::Execute => toolbox.permit(&Wish::Command(self.command())),
            ToolKind::Fetch => toolbox.permit(&Wish::Network),
            ToolKind::Think => Ok(()),
            ToolKind::Other => Err("A profile has no grant for such a tool.".to_owned()),
        }
    }

    /// The call under the name of the built-in tool of its kind, so that every reader of a trace
    /// understands it.
    pub(super) fn tool_use(&self) -> ToolUse {
        let mut input = match &self.known.raw_input {
            Some(Value::Object(input)) if !input.is_empty() => Value::Object(input.clone()),
            _ => json!({ "description": self.title() }),
        };
        let name = match self.known.kind.unwrap_or(ToolKind::Other) {
            ToolKind::Read => Tool::Read.to_string(),
            ToolKind::Search => Tool::Grep.to_string(),
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Tool::Edit.to_string(),
            ToolKind::Execute => {
                input["command"] = self.command().unwrap_or_else(|| self.title().into()).into();
                Tool::Bash.to_string()
            }
            ToolKind::Fetch => "WebFetch".into(),
            // The prefix keeps a title from passing for one of convene's tools.
            ToolKind::Think | ToolKind::Other => format!("acp:{}", one_line(self.title(), 60)),
        };
        if let (Some(path), None) = (self.paths().first(), input.get("file_path")) {
            input["file_path"] = path.to_string_lossy().into();
        }
        ToolUse::new(self.id().into(), name, input)
    }

    pub(super) fn output(&self) -> String {
        let content = self.known.content.iter().flatten();
        let texts: Vec<_> =
            content.filter_map(|item| Some(item.content.as_ref()?.text.as_str())).collect();
        match (&self.denial, &self.known.raw_output) {
            (Some(reason), _) => reason.clone(),
            _ if !self.has_ended() => "[the agent reported no end of this call]".into(),
            (_, Some(Value::String(text))) => text.clone(),
            _ if !self.printed.is_empty() => self.printed.clone(),
            _ if !texts.is_empty() => texts.join("\n"),
            (_, Some(output)) => output.to_string(),
            (_, None) => "[the agent reported no output]".into(),
        }
    }

    /// The files that the agent's model was shown.
    pub(super) fn files_read(&self) -> Vec<PathBuf> {
        if self.known.kind == Some(ToolKind::Read) && self.has_succeeded() {
            self.paths()
        } else {
            Vec::new()
        }
    }

    fn title(&self) -> &str {
        self.known.title.as_deref().unwrap_or_default()
    }

    fn paths(&self) -> Vec<PathBuf> {
        let located = self.known.locations.iter().flatten().map(|location| &location.path);
        let changed = self.known.content.iter().flatten().filter_map(|item| item.path.as_ref());
        located.chain(changed).cloned().collect()
    }

    fn command(&self) -> Option<String> {
        let words = match self.known.raw_input.as_ref()?.get("command")? {
            Value::String(script) => return Some(script.clone()),
            words => words.as_array()?.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?,
        };
        Some(match words[..] {
            [
                "bash" | "sh" | "zsh" | "/bin/bash" | "/bin/sh" | "/bin/zsh",
                "-c" | "-lc",
                script,
            ] => script.into(),
            _ => words.into_iter().map(shell_quote).collect::<Vec<_>>().join(" "),
        })
    }
}

fn take_printed(call: &mut ToolCall) -> String {
    let output = call.extras.take().and_then(|extras| extras.terminal_output_delta);
    output.map(|output| output.data).unwrap_or_default()
}
