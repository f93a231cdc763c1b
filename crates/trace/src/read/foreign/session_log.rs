//! Brings the lines of a Claude Code session log into the shapes of its stream-json.

use serde_json::{Value, json};

use crate::event::{Block, User};

/// How the text begins when a person has stopped the agent.
const INTERRUPTION: &str = "[Request interrupted by user";

/// How the text begins when a person has typed a slash command or a shell command.
const COMMANDS: &[&str] = &["<command-name>", "<command-message>", "<bash-input>"];

/// How the output of such a command begins.
const OUTPUTS: &[&str] = &["<local-command-", "<bash-stdout>", "<bash-stderr>"];

/// Titles and file backups are the only lines that do not name their session.
pub(in crate::read) fn is_log_line(line: &Value) -> bool {
    line["type"].as_str().is_some_and(|kind| {
        (line["sessionId"].is_string() && !is_of_stream(kind, line))
            || (kind == "summary" && line["leafUuid"].is_string())
            || kind.starts_with("file-history-")
    })
}

/// A program that stores stream-json may add a `sessionId` to the lines that no log has.
fn is_of_stream(kind: &str, line: &Value) -> bool {
    kind == "result" || matches!(line["subtype"].as_str(), Some("init" | "api_retry"))
}

/// Whether a person typed this as a command, which may never reach the model.
pub(crate) fn is_command(user: &User) -> bool {
    matches!(user.message.content.first(), Some(Block::Text { text }) if begins(text, COMMANDS))
}

/// The event that `line` stands for. Bookkeeping gets a type that no event has.
pub(in crate::read) fn to_stream_event(mut line: Value) -> Value {
    let content = &line["message"]["content"];
    let text = content.as_str().or(content[0]["text"].as_str()).unwrap_or_default();
    let is_set = |flag: &str| line[flag] == true;
    let ending = |subtype: &str| json!({"type": "result", "subtype": subtype, "result": text});
    let bookkeeping = || json!({"type": "bookkeeping"});
    let attachment = &line["attachment"];
    let mut event = match line["type"].as_str().unwrap_or_default() {
        "assistant" if is_set("isApiErrorMessage") => ending("error_during_execution"),
        "user" if text.starts_with(INTERRUPTION) => ending("interrupted"),
        "user" if is_set("isMeta") || is_set("isCompactSummary") || begins(text, OUTPUTS) => {
            bookkeeping()
        }
        kind @ ("assistant" | "user") => {
            let mut event = json!({"type": kind});
            event["message"] = line["message"].take();
            event
        }
        // What a person types while the agent works.
        "attachment" if attachment["type"] == "queued_command" => {
            json!({"type": "user", "message": {"content": attachment["prompt"]}})
        }
        "system" if line["subtype"] == "api_error" => retry(&line),
        _ => bookkeeping(),
    };
    event["session_id"] = line["sessionId"].take();
    event
}

fn begins(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn retry(line: &Value) -> Value {
    // The message has moved between versions.
    let places = [
        "/error/formatted",
        "/error/message",
        "/error/error/error/message",
        "/error/error/message",
        "/content",
    ];
    json!({
        "type": "system",
        "subtype": "api_retry",
        "attempt": line["retryAttempt"],
        "max_retries": line["maxRetries"],
        "retry_delay_ms": line["retryInMs"],
        "error_status": line["error"]["status"],
        "error": places.iter().find_map(|place| line.pointer(place)?.as_str()),
    })
}
