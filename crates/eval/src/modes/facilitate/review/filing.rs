//! Turns what an Answer or a check reports into findings that have a place and an id.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use convene_trace::event::{CodeFinding, ConversationId, Event, Filing, Member, SentBack, ToolUse};
use serde_json::{Value, json};

use super::{Review, repro::ReproCopies};
use crate::{
    participant::ToolOutcome,
    review::{
        Part, finding_id,
        linter::Diagnostic,
        reported::{
            self, cut, findings_in, is_named, keep_earlier, keep_unsettled, mark_correction,
            problem_with, ruling_as_fixed, text, texts,
        },
        repro::{self, ReproRunner, Rerun},
    },
};

const MOST_CHECK_FINDINGS: usize = 5_000;

/// A call to Answer, on the bus or about one part of a large change.
#[derive(Clone, Copy)]
pub(in crate::modes::facilitate) struct AnswerCall<'a> {
    pub(in crate::modes::facilitate) member: &'a Member,
    pub(in crate::modes::facilitate) conversation: &'a ConversationId,
    pub(in crate::modes::facilitate) call: &'a ToolUse,
    pub(in crate::modes::facilitate) part: Option<&'a Part>,
}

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
    finding["properties"]["repro"] = repro::schema();
    answer["findings"] = json!({ "type": "array", "items": finding });
    answer["unverified"] = text("What you could not check");
    if is_on_bus {
        answer["fixed"] = json!({ "type": "array", "items": { "type": "string" }, "description": "Ids of your earlier findings that are mended" });
    }
}

impl Review<'_> {
    /// With its vote, an agent must settle each of its findings whose code has changed.
    pub(in crate::modes::facilitate) async fn file_on_bus(
        &self,
        answer: AnswerCall<'_>,
        is_vote: bool,
    ) -> Filed {
        let member = answer.member;
        let outdated = if is_vote { self.outdated_findings(member) } else { Vec::new() };
        let mut filed = self.file(answer, outdated).await;
        if let (Filed::Accepted(filing), [part]) = (&mut filed, self.change().parts_of(member)) {
            filing.covers = self.was_sent(member, &part.text).then(|| part.id.clone());
        }
        filed
    }

    /// Refuses an Answer for `reason`. Its findings are filed, since the next one may leave them out.
    pub(in crate::modes::facilitate) async fn refuse(
        &self,
        answer: AnswerCall<'_>,
        reason: String,
    ) -> Result<ToolOutcome, String> {
        if self.run.start.review.is_none() || findings_in(&answer.call.input["findings"]).is_empty()
        {
            return Err(reason);
        }
        let mut sent_back = match self.file(answer, Vec::new()).await {
            Filed::SentBack(sent_back) => sent_back,
            Filed::Accepted(filing) => send_back(answer, &[], filing),
        };
        sent_back.reason = format!("{reason}\n{}", sent_back.reason);
        Ok(ToolOutcome::Effect(Event::SentBack(sent_back)))
    }

    pub(super) fn outdated_findings(&self, member: &Member) -> Vec<CodeFinding> {
        let is_own = |finding: &&CodeFinding| finding.outdated && finding.agent == member.name;
        self.votes().findings.standing().filter(is_own).cloned().collect()
    }

    pub(super) async fn file(&self, answer: AnswerCall<'_>, outdated: Vec<CodeFinding>) -> Filed {
        let AnswerCall { member, conversation, call, part } = answer;
        let copies = ReproCopies { run: self.run, author: member, conversation };
        let sent_back = self.session.borrow().review.sent_back.get(conversation).cloned();
        let earlier = sent_back.as_ref().map(|sent| sent.filing.findings.clone());
        let mut filing = Filing::default();
        filing.unverified = texts(&call.input["unverified"]).iter().map(|text| cut(text)).collect();
        // Outside a review no findings are asked for, so only what has their shape is one.
        let is_finding =
            |reported: &Value| self.run.start.review.is_some() || reported["quote"].is_string();
        for reported in findings_in(&call.input["findings"]).into_iter().filter(is_finding) {
            let mut finding = self.locator(&self.change(), member).place(&reported, part);
            let would_block = self.votes().findings.would_block(finding.severity);
            if would_block && let Some(command) = text(&reported["repro"]) {
                let others = earlier.iter().flatten().chain(&filing.findings);
                finding.repro = Some(copies.reproduce_once(&command, others).await);
            }
            filing.findings.push(finding);
        }
        let mut fixed = texts(&call.input["fixed"]);
        let may_send_back =
            earlier.is_none() && !self.run.state().is_last_turn(member, conversation);
        let mut unsettled = Vec::new();
        // Without `--prepare`, a command that also fails at the base may only lack a dependency.
        let reproduced = outdated.iter().filter(|old| old.is_reproduced());
        for old in reproduced.filter(|old| filing.findings.iter().all(|new| new.id != old.id)) {
            if let Rerun::Fails(objection) = copies.rerun(old, &fixed, sent_back.as_ref()).await {
                fixed.retain(|id| !id.contains(old.id.as_str()));
                unsettled.push(objection);
            }
        }
        unsettled.extend(settle_outdated(&mut filing, outdated, &fixed));
        if let Some(earlier) = earlier {
            keep_earlier(&mut filing, earlier);
            return Filed::Accepted(filing);
        }
        let problems: Vec<_> =
            filing.findings.iter().filter_map(problem_with).chain(unsettled).collect();
        if problems.is_empty() || !may_send_back {
            return Filed::Accepted(filing);
        }
        Filed::SentBack(send_back(answer, &problems, filing))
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
        if let Some(worst) = left_out.first() {
            let message = format!("{} more findings are left out.", left_out.len());
            reported.push(Diagnostic::without_place(worst.severity, message));
        }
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
                let id = diagnostic
                    .identity
                    .map_or(id, |identity| finding_id(&file, &identity, Some(&rule)));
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
        let reported: HashSet<_> = filing.findings.iter().map(|finding| &finding.id).collect();
        for old in self.votes().findings.standing() {
            if is_complete && old.agent == member.name && !reported.contains(&old.id) {
                filing.rulings.push(ruling_as_fixed(old, "The check no longer reports it."));
            }
        }
        (filing != Filing::default()).then(|| Box::new(filing))
    }
}

/// Returns a line for each blocker that was neither filed again nor called fixed.
fn settle_outdated(
    filing: &mut Filing,
    outdated: Vec<CodeFinding>,
    fixed: &[String],
) -> Vec<String> {
    let mut unsettled = Vec::new();
    for old in outdated {
        let reason = if is_named(&old, fixed) {
            "Its code has changed, and its reviewer calls it fixed."
        } else if mark_correction(&mut filing.findings, &old) {
            continue;
        } else if old.blocker {
            let line = format!(
                "- Your earlier finding {} is not settled. File it again with the code as it is now, or name it in `fixed`.",
                old.id
            );
            unsettled.push((old.id, line));
            continue;
        } else {
            "Its code has changed, and it was not filed again."
        };
        filing.rulings.push(ruling_as_fixed(&old, reason));
    }
    let (ids, lines): (Vec<_>, _) = unsettled.into_iter().unzip();
    keep_unsettled(filing, &ids);
    lines
}

fn send_back(answer: AnswerCall<'_>, problems: &[String], filing: Filing) -> SentBack {
    let AnswerCall { member, conversation, call, .. } = answer;
    let problems: String = problems.iter().flat_map(|problem| [problem.as_str(), "\n"]).collect();
    let reason = format!(
        "Not sent yet:\n{problems}Call Answer once more. Your other findings are filed, and need not be repeated."
    );
    SentBack::new(member.name.clone(), conversation.clone(), call.id.clone(), reason, filing)
}
