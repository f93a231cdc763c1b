//! A row's full content, split into the parts that the page lays out.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use super::{row::Colour, sent_diff::SentDiff};
use crate::{
    event::{
        Block, Changes, CheckRun, Decide, Event, Filing, Finding, Mind, Plan, Report, SessionStart,
        Severity, ToolResult, ToolUse,
    },
    explain::wording,
    query::Entry,
    read::Line,
    shortened,
    state::filing_of,
};

/// Keeps one runaway event from making the page too large to open.
const MOST_BYTES: usize = 1 << 20;
const MOST_FINDINGS: usize = 100;

#[derive(Debug, Serialize)]
pub(super) struct Part {
    #[serde(skip_serializing_if = "String::is_empty")]
    label: String,
    form: Form,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tone: Option<Colour>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Prose,
    Code,
    Diff,
    /// One file's diff as a reviewer got it, with line numbers.
    Hunks,
    /// One item on each line.
    List,
}

impl Part {
    fn new(form: Form, label: impl Display, text: &str) -> Self {
        let (kept, rest) = text.split_at(text.floor_char_boundary(MOST_BYTES));
        let text = match rest.len() {
            0 => kept.to_owned(),
            more => format!("{kept}\n[{more} more bytes, which `convene trace turn` shows]"),
        };
        Self { label: label.to_string(), form, text, tone: None }
    }

    fn tone(self, tone: Colour) -> Self {
        Self { tone: Some(tone), ..self }
    }
}

fn prose(label: impl Display, text: &str) -> Part {
    Part::new(Form::Prose, label, text)
}

fn code(label: impl Display, text: &str) -> Part {
    Part::new(Form::Code, label, text)
}

fn list(label: &str, items: impl IntoIterator<Item = impl Display>) -> Part {
    let items = items.into_iter().map(|item| item.to_string().replace('\n', " "));
    Part::new(Form::List, label, &items.collect::<Vec<_>>().join("\n"))
}

pub(super) fn of(line: &Line, entry: &Entry) -> Vec<Part> {
    let mut parts = match entry.block {
        Some(Block::ToolUse(call)) => of_call(call),
        Some(Block::ToolResult(result)) => of_result(result),
        Some(_) => vec![prose("", &entry.text)],
        None => of_event(line).unwrap_or_else(|| vec![prose("", &entry.text)]),
    };
    if let Some((_, filing)) = filing_of(&line.event) {
        parts.extend(of_filing(filing));
    }
    parts.retain(|part| !part.text.trim().is_empty());
    parts
}

pub(super) fn of_sent_diff(diff: &SentDiff) -> Vec<Part> {
    let files = diff.files.iter().map(|(title, hunks)| Part::new(Form::Hunks, title, hunks));
    let after = (!diff.after.is_empty()).then(|| prose("", diff.after));
    std::iter::once(prose("", diff.before)).chain(files).chain(after).collect()
}

fn of_filing(filing: &Filing) -> Vec<Part> {
    let (findings, more) = shortened(&filing.findings, MOST_FINDINGS);
    let findings = findings.into_iter().flat_map(|finding| {
        let label = format!("{}, {}, {}", wording::place(finding), finding.severity, finding.id);
        [
            prose(label, &finding.description).tone(Colour::Warn),
            code("", &finding.code),
            prose("Fix", finding.fix.as_deref().unwrap_or_default()),
        ]
    });
    let rest = [prose("", &more.unwrap_or_default()), list("Not verified", &filing.unverified)];
    findings.chain(rest).collect()
}

fn of_call(call: &ToolUse) -> Vec<Part> {
    let argument = |name: &str, value: &Value| match value {
        Value::String(text) => code(name, text),
        other => code(name, &format!("{other:#}")),
    };
    let mut parts = match &call.input {
        Value::Object(input) => input.iter().map(|(name, value)| argument(name, value)).collect(),
        other => vec![argument("input", other)],
    };
    parts.extend(call.malformed.iter().map(|why| prose("Malformed", why).tone(Colour::Bad)));
    parts
}

fn of_result(result: &ToolResult) -> Vec<Part> {
    let label = if result.clipped { "Clipped, as the model saw it" } else { "" };
    let picture = result.image.iter().map(|image| prose("With a picture", &image.media_type));
    std::iter::once(code(label, &result.content)).chain(picture).collect()
}

/// `None` for an event that has nothing to show beyond its entry's text.
fn of_event(line: &Line) -> Option<Vec<Part>> {
    Some(match &line.event {
        Event::SessionStart(start) => of_start(start),
        Event::AgentStart(start) => vec![
            prose("Model", &start.model),
            prose("Briefing", &start.briefing),
            list("Tools", start.tools.iter().map(|tool| &tool.name)),
        ],
        Event::CheckStart(check) => vec![code("", &check.command)],
        Event::Message(message) => of_command(message.check.as_ref()?, &message.text),
        Event::Prepare(run) => of_command(&run.check, &run.output),
        Event::Verification(run) => {
            let place = run.is_final.then(|| prose("", "In a fresh checkout of the branch."));
            place.into_iter().chain(of_command(&run.check, &run.output)).collect()
        }
        Event::Ruling(ruling) => vec![
            prose("", &ruling.reason),
            code(ruling.place.as_deref().unwrap_or_default(), &ruling.code),
        ],
        Event::Plan(plan) => of_plan(plan),
        Event::Gate(gate) => of_shown(&gate.shown),
        Event::Decision(decision) => {
            vec![prose("By", &decision.by.to_string()), prose("Feedback", &decision.feedback)]
        }
        Event::Workspace(workspace) => vec![
            code("Branch", workspace.branch.as_deref().unwrap_or_default()),
            code("Workspace", &workspace.path.to_string_lossy()),
            code("Base", &workspace.base),
        ],
        Event::Report(report) => of_report(report),
        Event::Changes(changes) => of_changes(changes),
        Event::Decide(decide) => of_decide(decide),
        Event::Review(review) => std::iter::once(prose("", &review.summary))
            .chain(review.findings.iter().flat_map(of_finding))
            .collect(),
        Event::Unknown | Event::System(crate::event::System::Unknown) => {
            vec![code("As it was written", line.raw())]
        }
        _ => return None,
    })
}

fn of_start(start: &SessionStart) -> Vec<Part> {
    let changed = start.base.iter().flat_map(|base| &base.changed).map(|path| path.display());
    let minds = start.roster.iter().filter_map(|member| match &member.mind {
        Mind::Model(persona) => Some(prose(format!("Prompt of {}", member.name), &persona.prompt)),
        Mind::Check(check) => Some(code(format!("Command of {}", member.name), &check.command)),
        Mind::Rules => None,
    });
    [prose("Task", &start.task), list("Under review", changed)].into_iter().chain(minds).collect()
}

fn of_command(check: &CheckRun, output: &str) -> Vec<Part> {
    let ending = match check.exit_code {
        Some(code) => format!("Exited {code} after {} ms", check.duration_ms),
        None => "Did not finish".into(),
    };
    vec![code(ending, &check.command), code(if check.clipped { "Clipped" } else { "" }, output)]
}

fn of_plan(plan: &Plan) -> Vec<Part> {
    let tasks = plan.tasks.iter().map(|task| {
        let needs: Vec<_> = task.depends_on.iter().map(|id| id.as_str()).collect();
        let after = if needs.is_empty() { "" } else { ", after " };
        format!("{}: {} ({}{after}{})", task.id, task.title, task.owner, needs.join(", "))
    });
    vec![prose("", &plan.text), list("Tasks", tasks)]
}

/// What a gate shows may end in a diff.
fn of_shown(shown: &str) -> Vec<Part> {
    let starts_line = |at: &usize| *at == 0 || shown.as_bytes().get(at - 1) == Some(&b'\n');
    let at = shown.match_indices("diff --git ").map(|(at, _)| at).find(starts_line);
    let (words, diff) = shown.split_at(at.unwrap_or(shown.len()));
    vec![prose("", words.trim_end()), Part::new(Form::Diff, "", diff)]
}

fn of_report(report: &Report) -> Vec<Part> {
    let mut parts = match &report.check {
        Some(check) => of_command(check, &report.summary),
        None => vec![prose("", &report.summary)],
    };
    parts.extend([
        list("Files it says it changed", &report.files_changed),
        prose("Tests", &report.tests),
        list("Known issues", &report.known_issues).tone(Colour::Warn),
    ]);
    parts
}

fn of_changes(changes: &Changes) -> Vec<Part> {
    let files = changes.files.iter().map(|file| match &file.from {
        Some(from) => format!("{} {} to {}", file.kind, from.display(), file.path.display()),
        None => format!("{} {}", file.kind, file.path.display()),
    });
    vec![
        list("Where the report says otherwise", &changes.disagreements).tone(Colour::Warn),
        list("", files),
        Part::new(Form::Diff, if changes.clipped { "Clipped" } else { "" }, &changes.diff),
    ]
}

fn of_decide(decide: &Decide) -> Vec<Part> {
    let mut parts = vec![prose("", &decide.reason)];
    if let Some(task) = &decide.task {
        let words = format!("{}\n{}", task.title, task.detail);
        parts.push(prose(format!("Task {}", task.id), words.trim_end()));
        parts.push(list("Acceptance", &task.acceptance));
    }
    parts.extend([
        prose("Plan", decide.plan.as_deref().unwrap_or_default()),
        list("Todos", decide.todos.iter().flatten()),
        prose("Handoff", decide.handoff.as_deref().unwrap_or_default()),
    ]);
    parts
}

fn of_finding(finding: &Finding) -> [Part; 2] {
    let tone = if finding.severity >= Severity::High { Colour::Bad } else { Colour::Warn };
    let label = format!("{}, {}", finding.kind, finding.severity);
    [prose(label, &finding.description).tone(tone), code("", &finding.evidence)]
}
