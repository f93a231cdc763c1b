//! What an event says, in a line: who, to whom, what.

use std::{borrow::Cow, fmt};

use serde_json::Value;

use crate::{
    event::{
        AgentName, Block, CheckRun, Choice, Event, Filing, Message, MessageKind, Outcome,
        ReportStatus, ReviewResult, RulingResult, StandIn, System, TaskState, ToolUse, Verdict,
        WakeEnd, WakeResult,
    },
    explain::wording,
    text::{OneLine, shortened},
};

/// Tools whose accepted calls have an event of their own, so a timeline leaves the calls out.
const TOOLS_WITH_EVENTS: &[&str] = &[
    "Ask", "Answer", "Announce", "Conclude", "Propose", "Vote", "Report", "Decide", "Review",
    "Judge",
];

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

/// What a timeline shows of an event: nothing for bookkeeping, and an entry for each part of a
/// reply. A message appears once, and not again as the call that sent it.
pub fn describe<'a>(source: &'a AgentName, event: &'a Event) -> impl Iterator<Item = Entry<'a>> {
    entries(source, event).filter(|entry| entry.tone != Tone::Quiet)
}

/// All that an event says, which is at least one entry.
pub(crate) fn entries<'a>(
    source: &'a AgentName,
    event: &'a Event,
) -> impl Iterator<Item = Entry<'a>> {
    let (blocks, is_reply) = match event {
        Event::Assistant(reply) => (&reply.message.content[..], true),
        Event::User(user) => (&user.message.content[..], false),
        _ => (&[][..], false),
    };
    let whole = blocks.is_empty().then(|| of_event(source, event));
    whole.into_iter().chain(blocks.iter().map(move |block| of_block(source, block, is_reply)))
}

impl<'a> Entry<'a> {
    fn new(who: &'a AgentName, kind: &'static str, text: impl Into<Cow<'a, str>>) -> Self {
        let (text, tone) = (text.into(), Tone::Plain);
        Self { who, to: &[], kind, subject: "".into(), text, tone, block: None }
    }

    fn about(self, subject: impl fmt::Display) -> Self {
        Self { subject: subject.to_string().into(), ..self }
    }

    fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    fn good_if(self, is_good: bool) -> Self {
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
            Entry { subject: (&call.name).into(), tone, ..Entry::new(who, "call", gist(call)) }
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
pub(crate) fn gist(call: &ToolUse) -> Cow<'_, str> {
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
            let text = format!("{} used of {}", number(limit.used), number(limit.allowed));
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
        _ => of_work(source, event)
            .or_else(|| of_review(source, event))
            .unwrap_or_else(|| quiet("unknown", String::new())),
    }
}

fn of_result<'a>(source: &'a AgentName, result: &'a WakeResult) -> Entry<'a> {
    let (kind, tone) = match result.subtype {
        WakeEnd::Success if !result.is_error => ("yield", Tone::Quiet),
        WakeEnd::Interrupted => ("interrupted", Tone::Aside),
        WakeEnd::ErrorMaxTurns => ("exhausted", Tone::Bad),
        WakeEnd::Success | WakeEnd::ErrorDuringExecution => ("failed", Tone::Bad),
    };
    Entry::new(source, kind, &result.result).tone(tone)
}

fn of_review<'a>(source: &'a AgentName, event: &'a Event) -> Option<Entry<'a>> {
    Some(match event {
        Event::Tree(change) if change.expires_votes => {
            Entry::new(source, "tree", "the working tree has changed").tone(Tone::Caution)
        }
        Event::Tree(_) => {
            Entry::new(source, "tree", "untracked files have changed").tone(Tone::Quiet)
        }
        Event::Change(change) => {
            let (files, parts) = (change.files.len(), change.parts.len());
            let mut text = format!("files: {files}; parts for the reviewers: {parts}");
            if let Some(estimate) = change.estimate.as_ref().filter(|estimate| estimate.calls > 0) {
                text += &format!("; at least {} prompt tokens", estimate.tokens);
                text.extend(estimate.cost_usd.map(|cost| format!(" and ${cost:.2}")));
            }
            Entry::new(source, "change", text)
        }
        Event::PartAnswer(answer) => {
            let verdict = answer.verdict.map(|verdict| verdict.to_string()).unwrap_or_default();
            let entry = Entry::new(&answer.agent, "part", &answer.text).about(verdict);
            let tone = if answer.verdict == Some(Verdict::NoGo) { Tone::Bad } else { Tone::Aside };
            with_findings(entry.tone(tone), Some(&answer.filing))
        }
        Event::SentBack(answer) => {
            Entry::new(&answer.agent, "sent back", &answer.reason).tone(Tone::Caution)
        }
        Event::Repro(rerun) => {
            let text = format!("`{}` {}", rerun.repro.command, wording::repro(&rerun.repro).1);
            let entry = Entry::new(source, "repro", text).about(&rerun.finding);
            entry.good_if(rerun.repro.passes_at_head())
        }
        Event::Ruling(ruling) => Entry::new(&ruling.agent, "ruling", &ruling.reason)
            .about(format_args!("{} {}", ruling.finding, ruling.result))
            .good_if(!matches!(ruling.result, RulingResult::Confirmed | RulingResult::Undecided)),
        Event::StaleReuse(reuse) => {
            let (files, more) =
                shortened(reuse.files.iter().map(|file| file.display().to_string()), 10);
            let files = [files, Vec::from_iter(more)].concat().join(", ");
            Entry::new(source, "reuse", format!("changed since the recording: {files}"))
                .tone(Tone::Caution)
        }
        _ => return None,
    })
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

/// The events of the modes that have plans, gates and tasks.
fn of_work<'a>(source: &'a AgentName, event: &'a Event) -> Option<Entry<'a>> {
    let or_source = |author: &'a Option<AgentName>| author.as_ref().unwrap_or(source);
    Some(match event {
        Event::Phase(change) => {
            Entry::new(source, "phase", change.reason.as_deref().unwrap_or("")).about(change.phase)
        }
        Event::Plan(plan) => {
            let tasks = join(plan.tasks.iter().map(|task| &task.id));
            Entry::new(or_source(&plan.author), "plan", format!("[{tasks}] {}", plan.text))
                .about(format_args!("v{}", plan.version))
        }
        Event::PlanVote(vote) => {
            let stand = if vote.agree { "for" } else { "against" };
            let entry = Entry::new(&vote.agent, "vote", &vote.reason);
            entry.about(format_args!("{stand} v{}", vote.version)).good_if(vote.agree)
        }
        Event::Recap(recap) => Entry::new(or_source(&recap.author), "recap", &recap.text)
            .about(format_args!("v{}", recap.version)),
        Event::Gate(gate) => {
            let task = gate.task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default();
            let entry = Entry::new(source, "gate", &gate.shown).tone(Tone::Caution);
            entry.about(format_args!("{} ({}{task})", gate.id, gate.kind))
        }
        Event::Decision(decision) => {
            let (choice, gate, by) = (decision.choice, decision.gate, decision.by);
            let entry = Entry::new(source, "decision", &decision.feedback);
            let tone = if choice == Choice::Approve { Tone::Good } else { Tone::Caution };
            entry.about(format_args!("{choice} gate {gate} (by {by})")).tone(tone)
        }
        Event::Workspace(workspace) => {
            Entry::new(source, "workspace", workspace.path.to_string_lossy()).about(workspace.kind)
        }
        Event::Task(change) => {
            let forced = if change.forced { " (forced)" } else { "" };
            let entry = Entry::new(&change.owner, "task", &change.reason);
            entry.about(format_args!("{} {}{forced}", change.task, change.state)).tone(match change
                .state
            {
                TaskState::Completed => Tone::Good,
                TaskState::Blocked => Tone::Bad,
                TaskState::Skipped => Tone::Caution,
                TaskState::Pending | TaskState::Running | TaskState::Proposed => Tone::Plain,
            })
        }
        Event::Report(report) => Entry::new(&report.agent, "report", &report.summary)
            .about(format_args!("{} {}", report.task, report.status))
            .good_if(report.status == ReportStatus::Completed),
        Event::Changes(changes) => {
            let files =
                changes.files.iter().map(|file| format!("{} {}", file.kind, file.path.display()));
            let text = if changes.files.is_empty() { "none".into() } else { join(files) };
            Entry::new(source, "changes", text).about(&changes.task)
        }
        Event::Cycle(cycle) => Entry::new(source, "cycle", "").about(cycle.number),
        Event::Decide(decide) => {
            let text = match &decide.task {
                Some(task) => format!("{} ({})", task.title, decide.reason),
                None => decide.reason.clone(),
            };
            Entry::new(&decide.agent, "decide", text).about(decide.action)
        }
        Event::Verification(run) => {
            let text = format!("{} {}", command_and_exit(&run.check), run.output);
            let entry = Entry::new(source, "verify", text).good_if(run.passed);
            entry.about(if run.passed { "pass" } else { "fail" })
        }
        Event::Review(review) => Entry::new(&review.agent, "review", &review.summary)
            .about(format_args!("{} {}", review.task, review.result))
            .good_if(review.result == ReviewResult::Pass),
        _ => return None,
    })
}

fn command_and_exit(check: &CheckRun) -> String {
    match check.exit_code {
        Some(code) => format!("`{}` exited {code}.", check.command),
        None => format!("`{}` did not finish.", check.command),
    }
}

fn join(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Rounds away the floating-point noise in a sum of prices.
fn number(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}
