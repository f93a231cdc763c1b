//! Turns what an Answer or a check reports into findings that have a place and an id.

use std::{collections::BTreeMap, path::PathBuf};

use convene_trace::event::{
    CodeFinding, ConversationId, Event, Filing, Member, Ruling, RulingResult, SentBack, Severity,
    ToolUse,
};
use serde_json::{Value, json};

use super::Review;
use crate::participant::ToolOutcome;
use crate::review::{Part, finding_id, linter::Diagnostic, replacement_lines};

const MOST_CHECK_FINDINGS: usize = 5_000;
const MOST_TEXT_CHARS: usize = 4_000;

pub(in crate::modes::facilitate) enum Filed {
    Accepted(Filing),
    SentBack(SentBack),
}

pub(in crate::modes::facilitate) fn add_findings_to_schema(answer: &mut Value, is_on_bus: bool) {
    let text = |about: &str| json!({ "type": "string", "description": about });
    let finding = json!({
        "type": "object",
        "properties": {
            "file": { "type": "string" },
            "quote": text("The faulty line or lines, exactly, without numbers or signs. Quote the cause, not a test that shows it"),
            "line": { "type": "integer", "description": "The number beside its first line" },
            "severity": { "type": "string", "enum": ["low", "medium", "high", "critical"] },
            "description": text("What goes wrong, and for which input"),
            "fix": { "type": "string" },
            "replacement": text("The code to put in place of the quote, indented as in the file. Only if that is the whole fix"),
            "repro": text("A shell command that fails because of it"),
        },
        "required": ["file", "quote", "severity", "description"],
    });
    answer["findings"] = json!({ "type": "array", "items": finding });
    answer["unverified"] = text("What you could not check");
    if is_on_bus {
        answer["fixed"] = json!({ "type": "array", "items": { "type": "string" }, "description": "Ids of your earlier findings that are mended" });
    }
}

impl Review<'_> {
    pub(super) async fn file_in_part(
        &self,
        member: &Member,
        conversation: &ConversationId,
        call: &ToolUse,
        part: &Part,
    ) -> Result<Filed, String> {
        let mut filed = self.file(member, conversation, call, Some(part), Vec::new()).await?;
        if let Filed::Accepted(filing) = &mut filed {
            filing.covers = Some(part.id.clone());
        }
        Ok(filed)
    }

    /// With its vote, an agent must settle each of its findings whose code has changed.
    pub(in crate::modes::facilitate) async fn file_on_bus(
        &self,
        member: &Member,
        call: &ToolUse,
        is_vote: bool,
    ) -> Result<Filed, String> {
        let outdated = if is_vote { self.outdated_findings(member) } else { Vec::new() };
        let mut filed =
            self.file(member, &member.name.as_str().into(), call, None, outdated).await?;
        if let (Filed::Accepted(filing), [part]) = (&mut filed, self.change().parts_of(member)) {
            filing.covers = self.was_sent(member, &part.text).then(|| part.id.clone());
        }
        Ok(filed)
    }

    /// Refuses an Answer for `reason`. Its findings are filed, since the next one may leave them out.
    pub(in crate::modes::facilitate) async fn refuse(
        &self,
        member: &Member,
        conversation: &ConversationId,
        call: &ToolUse,
        part: Option<&Part>,
        reason: String,
    ) -> Result<ToolOutcome, String> {
        if self.run.start.review.is_none() || findings_in(&call.input["findings"]).is_empty() {
            return Err(reason);
        }
        let mut answer = match self.file(member, conversation, call, part, Vec::new()).await? {
            Filed::SentBack(answer) => answer,
            Filed::Accepted(filing) => send_back(member, conversation, call, &[], filing),
        };
        answer.reason = format!("{reason}\n{}", answer.reason);
        Ok(ToolOutcome::Effect(Event::SentBack(answer)))
    }

    pub(super) fn outdated_findings(&self, member: &Member) -> Vec<CodeFinding> {
        let session = self.session.borrow();
        let standing = session.votes.latest.findings.standing();
        standing
            .filter(|finding| finding.outdated && finding.agent == member.name)
            .cloned()
            .collect()
    }

    async fn file(
        &self,
        member: &Member,
        conversation: &ConversationId,
        call: &ToolUse,
        part: Option<&Part>,
        outdated: Vec<CodeFinding>,
    ) -> Result<Filed, String> {
        let earlier = self.session.borrow().review.sent_back.get(conversation).cloned();
        let mut filing = Filing::default();
        filing.unverified = texts(&call.input["unverified"]).iter().map(|text| cut(text)).collect();
        // Outside a review no findings are asked for, so only what has their shape is one.
        let is_finding =
            |reported: &Value| self.run.start.review.is_some() || reported["quote"].is_string();
        for reported in findings_in(&call.input["findings"]).into_iter().filter(is_finding) {
            let command = text(&reported["repro"]);
            let mut finding = self.place(member, &reported, part);
            if let Some(command) = command.filter(|_| self.would_block(&finding)) {
                let mut known = earlier
                    .iter()
                    .flatten()
                    .chain(&filing.findings)
                    .filter_map(|other| other.repro.as_ref());
                finding.repro = Some(match known.find(|repro| repro.command == command).cloned() {
                    Some(repro) => repro,
                    None => self.run_repro(member, conversation, command).await,
                });
            }
            filing.findings.push(finding);
        }
        let mut fixed = texts(&call.input["fixed"]);
        let may_send_back = earlier.is_none() && !self.is_last_turn(member, conversation);
        let mut unsettled = Vec::new();
        for old in outdated.iter().filter(|old| may_send_back && old.is_reproduced()) {
            let (Some(repro), true) = (&old.repro, is_named(old, &fixed)) else { continue };
            if self.run_repro(member, conversation, repro.command.clone()).await.is_reproduced() {
                fixed.retain(|id| !id.contains(old.id.as_str()));
                unsettled.push(format!("- The repro of {} still fails, and passes at the base: `{}`. Call it fixed only if that command is out of date.", old.id, repro.command));
            }
        }
        unsettled.extend(self.settle_outdated(&mut filing, outdated, &fixed));
        if let Some(earlier) = earlier {
            keep_earlier(&mut filing, earlier);
            return Ok(Filed::Accepted(filing));
        }
        let problems: Vec<_> =
            filing.findings.iter().filter_map(problem_with).chain(unsettled).collect();
        if problems.is_empty() || !may_send_back {
            return Ok(Filed::Accepted(filing));
        }
        Ok(Filed::SentBack(send_back(member, conversation, call, &problems, filing)))
    }

    /// Returns a line for each blocker that was neither filed again nor called fixed.
    fn settle_outdated(
        &self,
        filing: &mut Filing,
        outdated: Vec<CodeFinding>,
        fixed: &[String],
    ) -> Vec<String> {
        let mut unsettled = Vec::new();
        for old in outdated {
            let reason = if is_named(&old, fixed) {
                "Its code has changed, and its author calls it fixed."
            } else if mark_correction(&mut filing.findings, &old) {
                continue;
            } else if old.blocker {
                unsettled.push(format!("- Your earlier finding {} is not settled. File it again with the code as it is now, or name it in `fixed`.", old.id));
                continue;
            } else {
                "Its code has changed, and it was not filed again."
            };
            filing.rulings.push(Ruling::new(
                old.id,
                old.agent,
                RulingResult::Fixed,
                reason.to_owned(),
            ));
        }
        unsettled
    }

    fn place(&self, member: &Member, reported: &Value, part: Option<&Part>) -> CodeFinding {
        let loaded = self.change();
        let field = |key: &str| text(&reported[key]);
        let (written, quote) = (
            field("file").or_else(|| field("path")).unwrap_or_default(),
            field("quote").unwrap_or_default(),
        );
        let description =
            field("description").or_else(|| text(reported)).unwrap_or_else(|| reported.to_string());
        let near =
            field("line").and_then(|line| line.parse().ok()).or_else(|| part?.line_of(&quote));
        let found = self.find_quote(member, &written, &quote, near);
        let paths = self.paths_meant(&member.cwd, &written);
        let named = || paths.iter().rev().find(|path| loaded.index.has_file(path)).or(paths.last());
        let file = found.as_ref().map(|(path, _)| path).or_else(named).cloned().unwrap_or_default();
        let id = finding_id(&file, if quote.is_empty() { &description } else { &quote }, None);
        let severity = read_severity(field("severity").as_deref());
        let mut finding =
            CodeFinding::new(id, member.name.clone(), file, severity, cut(&description));
        finding.fix = field("fix").map(|fix| cut(&fix));
        match found {
            Some((_, code)) => {
                code.apply_to(&mut finding);
                finding.replacement = field("replacement")
                    .filter(|replacement| replacement.len() <= MOST_TEXT_CHARS)
                    .and_then(|replacement| replacement_lines(&finding.code, &quote, &replacement));
            }
            None => {
                (finding.code, finding.file_hash) =
                    (cut(&quote), Some(loaded.index.file_hash(&finding.file)))
            }
        }
        finding
    }

    fn would_block(&self, finding: &CodeFinding) -> bool {
        self.session.borrow().votes.latest.findings.would_block(finding.severity)
    }

    /// An Answer that is sent back on the last turn could never be given again.
    fn is_last_turn(&self, member: &Member, conversation: &ConversationId) -> bool {
        let state = self.run.state();
        let turns = state.conversation(conversation.as_str()).map_or(0, |open| open.turns);
        state.turn_allowance(member).is_some_and(|allowed| turns >= allowed)
    }

    /// A check reports all that it finds, so what it no longer reports is fixed.
    pub(in crate::modes::facilitate) fn file_for_check(
        &self,
        member: &Member,
        mut reported: Vec<Diagnostic>,
        is_complete: bool,
    ) -> Option<Box<Filing>> {
        reported.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.severity));
        let left_out = reported.split_off(reported.len().min(MOST_CHECK_FINDINGS));
        reported.extend(left_out.first().map(|worst| {
            Diagnostic::without_place(
                worst.severity,
                format!("{} more findings are left out.", left_out.len()),
            )
        }));
        let loaded = self.change();
        let mut by_file: BTreeMap<PathBuf, Vec<Diagnostic>> = BTreeMap::new();
        for diagnostic in reported {
            let mut paths = self.paths_meant(&member.cwd, &diagnostic.path);
            let known = paths.iter().position(|path| loaded.index.has_file(path));
            by_file.entry(paths.swap_remove(known.unwrap_or(0))).or_default().push(diagnostic);
        }
        let mut filing = Filing::default();
        for (file, diagnostics) in by_file {
            let ranges: Vec<_> =
                diagnostics.iter().map(|found| found.lines.unwrap_or_default()).collect();
            for (diagnostic, code) in
                diagnostics.into_iter().zip(loaded.index.lines_at(&file, &ranges))
            {
                let rule = diagnostic.rule.unwrap_or_else(|| member.name.to_string());
                let message = self.run.context.tools.clean(&diagnostic.message);
                let snippet = diagnostic.snippet.filter(|snippet| !snippet.trim().is_empty());
                let (id, code) = match (snippet, code.filter(|code| !code.text.trim().is_empty())) {
                    (Some(snippet), _) => (finding_id(&file, &snippet, Some(&rule)), snippet),
                    (None, Some(code)) => (code.id(&file, Some(&rule)), code.text),
                    (None, None) => (finding_id(&file, &message, Some(&rule)), String::new()),
                };
                let mut finding = CodeFinding::new(
                    id,
                    member.name.clone(),
                    file.clone(),
                    diagnostic.severity,
                    cut(&message),
                );
                (finding.line, finding.end_line) =
                    diagnostic.lines.filter(|(line, _)| *line > 0).unzip();
                finding.code = cut(&self.run.context.redactor.redact(&code));
                (finding.rule, finding.fix) = (Some(rule), diagnostic.fix.map(|fix| cut(&fix)));
                finding.unwaivable = !is_complete;
                filing.findings.push(finding);
            }
        }
        let session = self.session.borrow();
        let reported: std::collections::HashSet<_> =
            filing.findings.iter().map(|finding| &finding.id).collect();
        let gone =
            session.votes.latest.findings.standing().filter(|old| {
                is_complete && old.agent == member.name && !reported.contains(&old.id)
            });
        let reason = || "The check no longer reports it.".to_owned();
        filing.rulings = gone
            .map(|old| {
                Ruling::new(old.id.clone(), old.agent.clone(), RulingResult::Fixed, reason())
            })
            .collect();
        (filing != Filing::default()).then(|| Box::new(filing))
    }
}

fn send_back(
    member: &Member,
    conversation: &ConversationId,
    call: &ToolUse,
    problems: &[String],
    filing: Filing,
) -> SentBack {
    let problems: String = problems.iter().flat_map(|problem| [problem.as_str(), "\n"]).collect();
    let reason = format!(
        "Not sent yet:\n{problems}Call Answer once more. Your other findings are filed, and need not be repeated."
    );
    SentBack::new(member.name.clone(), conversation.clone(), call.id.clone(), reason, filing)
}

/// An Answer is read leniently, since refusing it for one bad field would lose its other findings.
fn findings_in(written: &Value) -> Vec<Value> {
    match written {
        Value::Array(findings) => findings.clone(),
        Value::Object(_) => vec![written.clone()],
        // Some models encode a list a second time, and some write "none".
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
            serde_json::from_str(text)
                .map_or_else(|_| vec![written.clone()], |inner| findings_in(&inner))
        }
        Value::String(text) if starts_with_severity(text) => vec![written.clone()],
        _ => Vec::new(),
    }
}

/// As in `critical: input reaches a shell`.
fn starts_with_severity(text: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphabetic());
    let first = words.find(|word| !word.is_empty()).unwrap_or_default().to_lowercase();
    ["blocker", "critical", "high"].contains(&first.as_str())
}

fn text(written: &Value) -> Option<String> {
    match written {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn texts(written: &Value) -> Vec<String> {
    written
        .as_array()
        .map_or(std::slice::from_ref(written), Vec::as_slice)
        .iter()
        .filter_map(text)
        .collect()
}

fn is_named(finding: &CodeFinding, ids: &[String]) -> bool {
    ids.iter().any(|id| id.contains(finding.id.as_str()))
}

/// A severity that is missing or unknown must not let a flaw through.
fn read_severity(written: Option<&str>) -> Severity {
    match written.unwrap_or_default().trim().to_lowercase().as_str() {
        "low" | "minor" | "info" | "nit" => Severity::Low,
        "medium" | "moderate" | "warning" => Severity::Medium,
        "critical" | "blocker" => Severity::Critical,
        _ => Severity::High,
    }
}

fn problem_with(finding: &CodeFinding) -> Option<String> {
    if finding.line.is_none() {
        let (quote, file) = (convene_trace::one_line(&finding.code, 200), finding.file.display());
        Some(format!(
            "- The quote `{quote}` is not in {file}, nor among its deleted lines. Copy the code exactly."
        ))
    } else if finding.repro.as_ref()?.passes_at_head() {
        Some(format!(
            "- The repro for {} passes on the code under review, so it shows no flaw. Give one that fails, or leave the finding out to withdraw it.",
            finding.place()
        ))
    } else {
        None
    }
}

/// Marks the finding that takes the place of one with no line, if there is one: it has nearly the
/// same words or code. A finding about something else must not erase a blocker.
fn mark_correction(findings: &mut [CodeFinding], old: &CodeFinding) -> bool {
    let is_alike = |a: &str, b: &str| strsim::sorensen_dice(a, b) > 0.7;
    let corrects = |new: &&mut CodeFinding| {
        let is_same = is_alike(&new.description, &old.description)
            || (new.file == old.file && is_alike(&new.code, &old.code));
        new.replaces.is_none() && new.severity >= old.severity && is_same
    };
    findings.iter_mut().find(corrects).map(|new| new.replaces = Some(old.id.clone())).is_some()
}

/// Adds the findings of the Answer that was sent back, unless this one corrects or withdraws them.
fn keep_earlier(filing: &mut Filing, earlier: Vec<CodeFinding>) {
    let (mut repeated, mut new): (Vec<_>, Vec<_>) = std::mem::take(&mut filing.findings)
        .into_iter()
        .partition(|new| earlier.iter().any(|old| old.id == new.id));
    for old in earlier {
        if repeated.iter().any(|again| again.id == old.id)
            || (old.line.is_none() && mark_correction(&mut new, &old))
        {
            continue;
        }
        if old.repro.as_ref().is_some_and(|repro| repro.passes_at_head()) {
            let reason =
                "Its repro passed on the code under review, and its author withdrew it.".to_owned();
            filing.rulings.push(Ruling::new(old.id, old.agent, RulingResult::Withdrawn, reason));
        } else {
            filing.findings.push(old);
        }
    }
    filing.findings.append(&mut repeated);
    filing.findings.append(&mut new);
}

fn cut(text: &str) -> String {
    text.trim_end().chars().take(MOST_TEXT_CHARS).collect()
}
