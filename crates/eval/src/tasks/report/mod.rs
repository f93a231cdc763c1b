//! The Report: how an agent ends a task, checked against what it really changed.

#[cfg(test)]
mod tests;

use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use convene_trace::{
    event::{
        AgentName, Event, FileChange, ProtocolViolation, Report, ReportStatus, StopReason, System,
        TaskId, ToolSpec, ToolUse,
    },
    one_line,
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    engine::{Halt, Run, describe_limit},
    error::Error,
    participant::{
        self, Assignment, ModeTools, REMINDER_CUE, Reminder, Texts, ToolOutcome, WakeOutcome,
        read_input, tool,
    },
    workspace::Workspace,
};

const TOOL: &str = "Report";
const REMINDER: &str =
    "You stopped without a report. Finish the task if you can, then call Report.";
/// A report goes into the prompt of each task that depends on it.
const LONGEST_REPORT: usize = 32 * 1024;
/// In characters.
const RESULT_WIDTH: usize = 600;

/// How far one conversation has come towards its report.
#[derive(Clone, Default)]
pub(crate) struct ReportProgress {
    pub(crate) report: Option<Report>,
    /// The model has replied, so its copy may hold work.
    pub(crate) has_begun: bool,
    was_reminded: bool,
}

impl ReportProgress {
    /// Takes the events of that conversation, and its task's reports.
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Assistant(_) => self.has_begun = true,
            Event::System(System::Init(init)) => {
                self.was_reminded |= init.cue.as_str() == REMINDER_CUE
            }
            Event::Report(report) => self.report = Some(report.clone()),
            _ => {}
        }
    }
}

/// One agent's attempt at one task, in a private copy that has been prepared.
pub(crate) struct TaskAttempt<'a> {
    pub(crate) run: &'a Run,
    pub(crate) workspace: &'a Workspace,
    pub(crate) copy: &'a str,
    pub(crate) base: &'a str,
    pub(crate) task: &'a TaskId,
    /// Reads the attempt's progress from the mode's state.
    pub(crate) progress: &'a dyn Fn() -> ReportProgress,
}

impl TaskAttempt<'_> {
    /// Ends with a report in the trace. An agent that gives none is reported as blocked.
    pub(crate) async fn work(&self, assignment: Assignment<'_>) -> Result<(), Halt> {
        let name = &assignment.member.name;
        // A report with no call was written below, by an earlier process.
        if (self.progress)().report.is_some_and(|report| report.call.is_none()) {
            return Ok(());
        }
        let reminder = Reminder {
            text: REMINDER,
            was_sent: (self.progress)().was_reminded,
            is_due: &|outcome| match outcome {
                WakeOutcome::Stopped { reason: StopReason::Refusal, .. } => false,
                WakeOutcome::Stopped { words, reason } => stated_status(words, *reason).is_none(),
                _ => false,
            },
        };
        let tool = ReportTool { attempt: self, assignment: &assignment };
        let outcome =
            participant::wake_with_reminder(self.run, assignment.clone(), &tool, reminder);
        let (status, summary) = match outcome.await? {
            WakeOutcome::Finished if (self.progress)().report.is_some() => return Ok(()),
            WakeOutcome::Finished => self.give_up(name, "its Report was refused twice")?,
            WakeOutcome::Stopped { reason: StopReason::Refusal, .. } => {
                self.give_up(name, "its model declined the task")?
            }
            WakeOutcome::Stopped { words, reason } => match stated_status(&words, reason) {
                Some(stated) => stated,
                None => self.give_up(name, "it stopped twice without a report")?,
            },
            WakeOutcome::OutOfTurns(limit) => (ReportStatus::Blocked, describe_limit(&limit)),
            WakeOutcome::Failed { cause, is_too_long: true } => {
                (ReportStatus::Blocked, format!("{name} did not finish: {cause}"))
            }
            // An outage says nothing of the task, which a resume takes up where it was.
            WakeOutcome::Failed { cause, .. } => {
                let task = self.task;
                return Err(Error::new(format_args!(
                    "{name}'s model failed on task {task}: {cause}"
                ))
                .into());
            }
        };
        self.run.record(Event::Report(Report::new(
            name.clone(),
            self.task.clone(),
            status,
            summary,
        )))?;
        Ok(())
    }

    fn give_up(&self, agent: &AgentName, reason: &str) -> Result<(ReportStatus, String), Halt> {
        let violation = ProtocolViolation::new(agent.clone(), reason.to_owned());
        self.run.record(Event::ProtocolViolation(violation))?;
        Ok((ReportStatus::Blocked, format!("{agent} did not finish: {reason}.")))
    }
}

/// The status in a reply that was not cut off.
fn stated_status(words: &str, reason: StopReason) -> Option<(ReportStatus, String)> {
    if reason == StopReason::EndTurn { status_line(words) } else { None }
}

struct ReportTool<'a> {
    attempt: &'a TaskAttempt<'a>,
    assignment: &'a Assignment<'a>,
}

#[derive(Deserialize)]
struct Input {
    status: ReportStatus,
    summary: String,
    files_changed: Option<Texts>,
    tests: Option<Texts>,
    known_issues: Option<Texts>,
}

fn listed(texts: Option<Texts>) -> Vec<String> {
    texts.map(Texts::into_list).unwrap_or_default()
}

#[async_trait(?Send)]
impl ModeTools for ReportTool<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let texts = json!({ "type": "array", "items": { "type": "string" } });
        let input = json!({
            "status": { "type": "string", "enum": ["completed", "blocked"] },
            "summary": { "type": "string", "description": "What you did, or what stands in the way" },
            "files_changed": texts,
            "tests": { "type": "string", "description": "What you ran, and how it went" },
            "known_issues": texts,
        });
        vec![tool(TOOL, "End your task with an account of it.", input, &["status", "summary"])]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        let Input { status, summary, files_changed, tests, known_issues } = read_input(call)?;
        if summary.trim().is_empty() {
            return Err("The summary is empty.".to_owned());
        }
        let (name, task) = (self.assignment.member.name.clone(), self.attempt.task.clone());
        let mut report = Report::new(name, task, status, summary);
        report.tests = listed(tests).join("\n");
        report.known_issues = listed(known_issues);
        if describe(&report).len() > LONGEST_REPORT {
            return Err(format!("The report is longer than {LONGEST_REPORT} bytes. Shorten it."));
        }
        report.files_changed = listed(files_changed);
        if status == ReportStatus::Completed {
            self.check_reply()?;
            self.check_claims(&report.files_changed).await?;
        }
        report.call = Some(call.id.clone());
        Ok(ToolOutcome::Effect(Event::Report(report)))
    }

    fn is_finished(&self) -> bool {
        let state = self.attempt.run.state();
        let refusals = state
            .conversation(self.assignment.conversation.as_str())
            .map(|conversation| conversation.failed_calls(TOOL));
        (self.attempt.progress)().report.is_some() || refusals > Some(1)
    }
}

impl ReportTool<'_> {
    /// Refuses a report sent together with a call that failed, since the model cannot know of that.
    fn check_reply(&self) -> Result<(), String> {
        let state = self.attempt.run.state();
        let conversation = state.conversation(self.assignment.conversation.as_str());
        conversation.and_then(|conversation| conversation.unseen_failure()).map_or(Ok(()), |tool| {
            Err(format!("Your {tool} call in this reply failed. Read its result, then report."))
        })
    }

    async fn check_claims(&self, claims: &[String]) -> Result<(), String> {
        if claims.is_empty() {
            return Ok(());
        }
        let TaskAttempt { run, workspace, copy, base, .. } = self.attempt;
        let (copy, base) = ((*copy).to_owned(), (*base).to_owned());
        let files = claims.to_vec();
        let look = move |workspace: &Workspace| {
            (!workspace.has_touched(&copy, &files))
                .then(|| workspace.changed_in(&copy, &base))
                .transpose()
        };
        let changed = workspace.with(look).await;
        let changed = changed.map_err(|error| run.context.tools.clean(&error.message))?;
        match changed
            .map(|changed| unchanged_claims(claims, &changed))
            .unwrap_or_default()
            .as_slice()
        {
            [] => Ok(()),
            unchanged_claims => Err(format!(
                "These files did not change: {}. A file that git ignores does not count. Make the \
                 changes or correct files_changed, then call Report again.",
                unchanged_claims.join(", ")
            )),
        }
    }
}

/// Reads a `TASK_STATUS:` line outside code blocks, and returns it with the rest of the text.
fn status_line(words: &str) -> Option<(ReportStatus, String)> {
    let status_of = |line: &str| match line.trim_end() {
        "TASK_STATUS: completed" => Some(ReportStatus::Completed),
        "TASK_STATUS: blocked" => Some(ReportStatus::Blocked),
        _ => None,
    };
    let mut is_quoted = false;
    let unquoted = words.lines().filter(|line| {
        let line = line.trim_start();
        is_quoted ^= line.starts_with("~~~")
            || line.starts_with("```") && !line.trim_start_matches('`').contains('`');
        !is_quoted
    });
    let mut statuses = unquoted.filter_map(status_of);
    let status = statuses.next().filter(|first| statuses.all(|other| other == *first))?;
    let rest: Vec<_> = words.lines().filter(|line| status_of(line).is_none()).collect();
    let rest = rest.join("\n");
    Some((status, if rest.trim().is_empty() { "It gave no account." } else { rest.trim() }.into()))
}

/// A report in words, for a prompt or a person.
pub(crate) fn describe(report: &Report) -> String {
    let mut text = report.summary.trim().to_owned();
    if !report.tests.is_empty() {
        text += &format!("\nTests: {}", report.tests.trim());
    }
    text.extend(report.known_issues.iter().map(|issue| format!("\nKnown issue: {}", issue.trim())));
    text
}

/// A report for a run's result, in which a long account must not crowd out the known issues.
pub(crate) fn for_result(report: &Report) -> String {
    let mut short = report.clone();
    short.summary = one_line(&report.summary, RESULT_WIDTH);
    short.tests = one_line(&report.tests, RESULT_WIDTH);
    short.known_issues =
        report.known_issues.iter().map(|issue| one_line(issue, RESULT_WIDTH)).collect();
    describe(&short)
}

/// How a report's list of files differs from the real changes. An empty list is not compared.
pub(crate) fn disagreements(report: &Report, changed: &[FileChange]) -> Vec<String> {
    let claims = &report.files_changed;
    let is_unlisted =
        |file: &&FileChange| !claims.is_empty() && !claims.iter().any(|claim| names(claim, file));
    let unlisted = changed
        .iter()
        .filter(is_unlisted)
        .map(|file| format!("{} changed, and the report leaves it out", file.path.display()));
    let unchanged = unchanged_claims(claims, changed)
        .into_iter()
        .map(|claim| format!("the report lists {claim}, which did not change"));
    unchanged.chain(unlisted).collect()
}

fn unchanged_claims<'a>(claims: &'a [String], changed: &[FileChange]) -> Vec<&'a str> {
    claims
        .iter()
        .map(String::as_str)
        .filter(|claim| !changed.iter().any(|file| names(claim, file)))
        .collect()
}

/// Whether a claim names a file. An agent writes a path from the root,
/// from its own directory, or in full, and may name a folder.
fn names(claim: &str, file: &FileChange) -> bool {
    let is_full = claim.trim().starts_with(['/', '$']);
    let parts =
        Path::new(claim.trim()).components().filter(|part| matches!(part, Component::Normal(_)));
    let claim: PathBuf = parts.collect();
    let is_named = |path: &PathBuf| match is_full {
        true => claim.ends_with(path),
        false => path.ancestors().any(|part| part.ends_with(&claim)),
    };
    !claim.as_os_str().is_empty() && [&file.path].into_iter().chain(&file.from).any(is_named)
}
