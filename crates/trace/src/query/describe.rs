//! What an event says, in a line: who, to whom, what.

mod entry;
mod review;
mod work;

use std::{borrow::Cow, fmt};

use serde_json::Value;

use crate::{
    event::{
        AgentName, Block, Event, Filing, Message, MessageKind, Outcome, StandIn, System, ToolUse,
        Verdict, WakeEnd, WakeResult,
    },
    explain::wording,
    read::{Line, TOOLS_WITH_EVENTS},
    state::end_of,
};
pub use entry::{Entry, Tone};

/// What a timeline shows of an event: nothing for bookkeeping, and an entry for each part of a
/// reply. A message appears once, and not again as the call that sent it.
pub fn describe<'a>(source: &'a AgentName, event: &'a Event) -> impl Iterator<Item = Entry<'a>> {
    entries(source, event).filter(|entry| entry.tone != Tone::Quiet)
}

/// All that an event says, which is at least one entry.
fn entries<'a>(source: &'a AgentName, event: &'a Event) -> impl Iterator<Item = Entry<'a>> {
    let (blocks, is_reply) = match event {
        Event::Assistant(reply) => (&reply.message.content[..], true),
        Event::User(user) => (&user.message.content[..], false),
        _ => (&[][..], false),
    };
    let whole = blocks.is_empty().then(|| of_event(source, event));
    whole.into_iter().chain(blocks.iter().map(move |block| of_block(source, block, is_reply)))
}

impl Line {
    /// All that the line says. Claude Code's prompts repeat no message, so a timeline shows them.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        entries(&self.source, &self.event).map(|entry| {
            let is_shown = self.origin.is_claude_code() && entry.kind == "prompt";
            if is_shown && !entry.text.is_empty() { entry.tone(Tone::Plain) } else { entry }
        })
    }
}

fn of_block<'a>(who: &'a AgentName, block: &'a Block, is_reply: bool) -> Entry<'a> {
    let aside_unless = |is_quiet| if is_quiet { Tone::Quiet } else { Tone::Aside };
    let entry = match block {
        Block::Text { text } if is_reply => {
            Entry::new(who, "text", text).tone(aside_unless(text.trim_start().is_empty()))
        }
        Block::Text { text } => Entry::new(who, "prompt", text).tone(Tone::Quiet),
        Block::Thinking { thinking, .. } => Entry::new(who, "thinking", thinking).tone(Tone::Quiet),
        Block::RedactedThinking { .. } | Block::ProviderData { .. } => {
            Entry::new(who, "data", "").tone(Tone::Quiet)
        }
        Block::ToolUse(call) => {
            let tone = aside_unless(TOOLS_WITH_EVENTS.contains(&call.name.as_str()));
            Entry {
                subject: (&call.name).into(),
                tone,
                ..Entry::new(who, "call", main_argument(call))
            }
        }
        Block::ToolResult(result) if result.is_error => {
            // A denial has an event of its own.
            let tone = if result.denied { Tone::Quiet } else { Tone::Bad };
            Entry::new(who, "error", &result.content).tone(tone)
        }
        Block::ToolResult(result) => Entry::new(who, "result", &result.content).tone(Tone::Quiet),
    };
    Entry { block: Some(block), ..entry }
}

/// The argument that says most about a call.
fn main_argument(call: &ToolUse) -> Cow<'_, str> {
    const MAIN_ARGUMENTS: &[&str] =
        &["command", "file_path", "question", "message", "summary", "pattern", "url", "query"];
    let Value::Object(input) = &call.input else { return call.input.to_string().into() };
    let text = |wanted: &str| input.iter().find(|(key, _)| *key == wanted)?.1.as_str();
    match (MAIN_ARGUMENTS.iter().find_map(|key| text(key)), text("path")) {
        (Some(what), Some(place)) => format!("{what} in {place}").into(),
        (Some(what), None) | (None, Some(what)) => what.into(),
        (None, None) if input.is_empty() => "".into(),
        (None, None) => call.input.to_string().into(),
    }
}

fn of_event<'a>(source: &'a AgentName, event: &'a Event) -> Entry<'a> {
    let quiet = |kind, text: String| Entry::new(source, kind, text).tone(Tone::Quiet);
    match event {
        Event::SessionStart(start) => Entry::new(source, "start", &start.task).about(start.mode),
        Event::Resumed(_) => Entry::new(source, "resumed", ""),
        Event::Warning(warning) => Entry::new(source, "warning", &warning.text).tone(Tone::Caution),
        Event::AgentStart(start) => match &start.route {
            Some(route) => Entry::new(&start.agent, "route", &start.model).about(route),
            None => Entry::new(&start.agent, "join", &start.model).tone(Tone::Quiet),
        },
        Event::System(System::Init(init)) => {
            quiet("init", format!("{} in {}", init.model, init.cwd.display()))
        }
        Event::System(System::ApiRetry(retry)) => {
            let status = retry.error_status.map(|code| format!(" ({code})")).unwrap_or_default();
            let text = format!("{}{status}, after {} ms", retry.error, retry.retry_delay_ms);
            let attempt = format_args!("{}/{}", retry.attempt, retry.max_retries);
            Entry::new(source, "retry", text).about(attempt).tone(Tone::Caution)
        }
        Event::System(System::LostReply(lost)) => {
            quiet("lost", format!("{} tokens of a reply that broke off", lost.usage.total_tokens()))
        }
        Event::System(System::Fallback(fallback)) => {
            Entry::new(source, "fallback", &fallback.error)
                .about(&fallback.model)
                .tone(Tone::Caution)
        }
        Event::System(System::ToolStart(start)) => quiet("running", start.tool_use_id.to_string()),
        Event::Assistant(_) => quiet("text", String::new()),
        Event::User(_) => quiet("prompt", String::new()),
        Event::Result(result) => of_result(source, result),
        Event::Digest(digest) => {
            Entry::new(&digest.agent, "digest", &digest.text).about(digest.reason).tone(Tone::Aside)
        }
        Event::Denial(denial) => {
            Entry::new(&denial.agent, "denied", &denial.reason).about(&denial.tool).tone(Tone::Bad)
        }
        Event::CheckStart(check) => {
            Entry::new(&check.agent, "check", &check.command).tone(Tone::Aside)
        }
        Event::Round(round) => quiet("round", join(&round.woken)).about(round.number),
        Event::Message(message) => of_message(message),
        Event::Delivery(delivery) => {
            let asks = delivery.asks.iter().map(|ask| format!("#{} to {}", ask.ask_id, ask.to));
            quiet("delivery", join(asks))
        }
        Event::Reminder(reminder) => Entry {
            to: std::slice::from_ref(&reminder.agent),
            ..Entry::new(source, "reminder", &reminder.text).tone(Tone::Caution)
        },
        Event::ProtocolViolation(violation) => {
            Entry::new(&violation.agent, "violation", &violation.reason).tone(Tone::Bad)
        }
        Event::Conclusion(end) => Entry::new(&end.agent, "conclude", &end.summary)
            .about(if end.success { Outcome::Success } else { Outcome::Failure })
            .good_if(end.success),
        Event::Limit(limit) => {
            let [used, allowed] = [limit.used, limit.allowed].map(wording::rounded);
            let text = format!("{used} used of {allowed}");
            let who = limit.agent.as_ref().unwrap_or(source);
            Entry::new(who, "limit", text).about(limit.limit).tone(Tone::Bad)
        }
        Event::Tell(tell) => Entry::new(source, "tell", &tell.text).about(tell.kind),
        Event::Summary(end) => {
            let entry = Entry::new(source, "summary", &end.summary).about(end.outcome);
            match end.outcome {
                Outcome::Paused => entry.tone(Tone::Caution),
                outcome => entry.good_if(outcome == Outcome::Success),
            }
        }
        _ => work::entry(source, event)
            .or_else(|| review::entry(source, event))
            .unwrap_or_else(|| quiet("unknown", String::new())),
    }
}

fn of_result<'a>(source: &'a AgentName, result: &'a WakeResult) -> Entry<'a> {
    let (kind, tone) = match end_of(result) {
        WakeEnd::Success => ("yield", Tone::Quiet),
        WakeEnd::Interrupted => ("interrupted", Tone::Aside),
        WakeEnd::ErrorMaxTurns => ("exhausted", Tone::Bad),
        WakeEnd::ErrorDuringExecution => ("failed", Tone::Bad),
    };
    Entry::new(source, kind, &result.result).tone(tone)
}

fn of_message(message: &Message) -> Entry<'_> {
    let kind = match message.kind {
        MessageKind::Ask => "ask",
        MessageKind::Answer => "answer",
        MessageKind::Announce => "announce",
    };
    let mut entry = Entry { to: &message.to, ..Entry::new(&message.from, kind, &message.text) };
    match (message.verdict, message.stand_in) {
        (_, Some(StandIn::NotApplicable)) => entry = entry.about(wording::SKIPPED),
        (Some(verdict), _) => entry = entry.about(verdict).good_if(verdict == Verdict::Go),
        // Asking the checks first is routine.
        (None, None | Some(StandIn::ChecksFirst)) => {}
        (None, Some(_)) => entry = entry.about("(by the runtime)").tone(Tone::Caution),
    }
    with_findings(entry, message.filing.as_deref())
}

/// A go with findings may count as a no-go, so it is not shown as good.
fn with_findings<'a>(entry: Entry<'a>, filing: Option<&Filing>) -> Entry<'a> {
    let count = filing.map_or(0, |filing| filing.findings.len());
    if count == 0 {
        return entry;
    }
    let comma = if entry.subject.is_empty() { "" } else { ", " };
    let subject = format!("{}{comma}{}", entry.subject, wording::counted(count as u64, "finding"));
    let tone = if entry.tone == Tone::Bad { Tone::Bad } else { Tone::Caution };
    entry.about(subject).tone(tone)
}

fn join(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
