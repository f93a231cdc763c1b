//! Turns what an Answer or a check reports into findings that have a place and an id.

use std::{collections::BTreeMap, path::PathBuf};

use convene_trace::event::{
    CodeFinding, ConversationId, Event, Filing, Member, Ruling, RulingResult, SentBack, ToolUse,
};
use serde_json::{Value, json};

use super::Review;
use crate::participant::ToolOutcome;
use crate::review::{
    Part, finding_id,
    linter::Diagnostic,
    reported::{
        self, cut, findings_in, is_named, keep_earlier, mark_correction, problem_with, text, texts,
    },
};

const MOST_CHECK_FINDINGS: usize = 5_000;

pub(in crate::modes::facilitate) enum Filed {
    Accepted(Filing),
    SentBack(SentBack),
}

pub(in crate::modes::facilitate) fn add_findings_to_schema(answer: &mut Value, is_on_bus: bool) {
    let text = |about: &str| json!({ "type": "string", "description": about });
    let mut finding = reported::schema();
    finding["properties"]["replacement"] = text(
        "The code to put in place of the quote, indented as in the file. Only if that is the whole fix",
    );
    finding["properties"]["repro"] = text("A shell command that fails because of it");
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
            let mut finding = self.locator(&self.change(), member).place(&reported, part);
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
        let may_send_back =
            earlier.is_none() && !self.run.state().is_last_turn(member, conversation);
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

    fn would_block(&self, finding: &CodeFinding) -> bool {
        self.session.borrow().votes.latest.findings.would_block(finding.severity)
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
