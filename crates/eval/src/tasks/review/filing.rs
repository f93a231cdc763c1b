//! Turns a call to Review into its event: places the new findings, and settles the earlier ones.

use std::collections::HashSet;

use convene_trace::{
    event::{
        CodeFinding, Event, Filing, Finding, FindingKind, ReviewResult, Ruling, RulingResult,
        SentBack, ToolUse,
    },
    one_line,
};
use serde::Deserialize;
use serde_json::Value;

use super::{ReviewAttempt, ReviewState};
use crate::{
    config::Globs,
    error::Result,
    participant::read_input,
    review::{
        Change, CodeIndex, Source,
        reported::{Locator, findings_in, is_named, keep_earlier, problem_with, text, texts},
    },
    workspace::off_thread,
};

/// In bytes. It bounds every later prompt.
const LONGEST_REVIEW: usize = 12_000;

#[derive(Deserialize)]
struct Input {
    result: ReviewResult,
    summary: String,
}

impl ReviewAttempt<'_> {
    pub(super) async fn read(&self, call: &ToolUse) -> Result<Event, String> {
        let Input { result, summary } = read_input(call)?;
        // A fail may follow a pass, so that a late objection is not lost.
        if (self.recorded)()
            .is_some_and(|filed| filed.result != ReviewResult::Pass || result == ReviewResult::Pass)
        {
            return Err("You have reviewed this already.".to_owned());
        }
        if summary.trim().is_empty() {
            return Err("`summary` is empty.".to_owned());
        }
        let (unplaced, reported) = read_findings(call)?;
        let texts = unplaced.iter().flat_map(|found| [&found.description, &found.evidence]);
        let size = texts.chain([&summary]).map(String::len).sum::<usize>()
            + reported.iter().map(|found| found.to_string().len()).sum::<usize>();
        if size > LONGEST_REVIEW {
            return Err(format!(
                "Shorten the review: it has {size} bytes, and the limit is {LONGEST_REVIEW}."
            ));
        }

        let state = (self.state)();
        let earlier = state.sent_back_in(&self.conversation);
        let may_send_back =
            earlier.is_none() && !self.run.state().is_last_turn(self.reviewer, &self.conversation);
        let filed = self.file(call, &reported, earlier, may_send_back, &state).await;
        let (filing, problems) =
            filed.map_err(|error| self.run.context.tools.clean(&error.message))?;
        if may_send_back && !problems.is_empty() {
            let reason = format!(
                "Not filed yet:\n{}\nCall Review once more. Your other findings need not be repeated.",
                problems.join("\n")
            );
            let mut kept = Filing::default();
            kept.findings = filing.findings;
            let (agent, conversation) = (self.reviewer.name.clone(), self.conversation.clone());
            return Ok(Event::SentBack(SentBack::new(
                agent,
                conversation,
                call.id.clone(),
                reason,
                kept,
            )));
        }
        let mut review = self.review(result, summary, unplaced, filing);
        review.call = Some(call.id.clone());
        Ok(Event::Review(review))
    }

    /// The filing, and a line for each thing in it that its author could mend.
    async fn file(
        &self,
        call: &ToolUse,
        reported: &[Value],
        sent_back: Option<Vec<CodeFinding>>,
        may_send_back: bool,
        state: &ReviewState,
    ) -> Result<(Filing, Vec<String>)> {
        let mut filing = Filing::default();
        if reported.is_empty() && sent_back.is_none() && state.findings.standing().next().is_none()
        {
            return Ok((filing, Vec::new()));
        }
        let (index, root) = (self.index().await?, self.workspace.copy(self.copy).dir());
        let place = self.run.place_in_copy(&root, self.reviewer, &self.conversation);
        let toolbox = self.run.context.tools.toolbox(place, &self.reviewer.grants);
        let locator = Locator {
            index: &index,
            member: self.reviewer,
            toolbox,
            root: &root,
            env: &self.run.context.env,
        };
        filing.findings = reported.iter().map(|found| locator.place(found, None)).collect();
        // The index reads the copy's files, so it has been asked all before a `repro` runs there.
        let has_changed: HashSet<_> =
            (state.findings.standing().filter(|old| index.relocate(old).has_changed))
                .map(|old| &old.id)
                .collect();

        let sent_back = sent_back.unwrap_or_default();
        let mut known: Vec<_> = sent_back.iter().filter_map(|old| old.repro.clone()).collect();
        let mut has_run_commands = false;
        for (finding, reported) in filing.findings.iter_mut().zip(reported) {
            let would_block = state.findings.would_block(finding.severity);
            let Some(command) = text(&reported["repro"]).filter(|_| would_block) else { continue };
            finding.repro = known.iter().find(|repro| repro.command == command).cloned();
            if finding.repro.is_none() {
                finding.repro = Some(self.reproduce(command).await);
                known.extend(finding.repro.clone());
                has_run_commands = true;
            }
        }
        let mut problems: Vec<_> = filing.findings.iter().filter_map(problem_with).collect();
        keep_earlier(&mut filing, sent_back);

        let (own, fixed) =
            (state.standing_in(self.task, self.review_task), texts(&call.input["fixed"]));
        for old in state.findings.standing() {
            let (is_own, is_called_fixed) = (own.contains(&old), is_named(old, &fixed));
            // A loop's later task may mend an earlier one.
            let is_in_view = is_own || self.review_task.is_none();
            // Its diff lacks what that one deleted.
            let can_be_found = is_own || !old.deleted;
            if !is_in_view || !self.is_new || filing.findings.iter().any(|new| new.id == old.id) {
                continue;
            }
            let reason = if is_called_fixed {
                "The work has changed, and its reviewer calls it fixed."
            } else if can_be_found && has_changed.contains(&old.id) {
                "Its code has changed, and it was not filed again."
            } else {
                problems.extend((is_own && old.blocker).then(|| {
                    format!("- The code of the earlier finding {} is unchanged. File it again, or name it in `fixed`.", old.id)
                }));
                continue;
            };
            // A reviewer who has been told once has the last word.
            let is_overruled = is_called_fixed && !may_send_back;
            if let Some(repro) = old.repro.as_ref().filter(|_| old.is_reproduced() && !is_overruled)
            {
                has_run_commands = true;
                if !self.passes_now(repro).await {
                    problems.push(format!("- The repro of {} still does not pass: `{}`. Name it in `fixed` only if that command is out of date.", old.id, repro.command));
                    continue;
                }
            }
            filing.rulings.push(Ruling::new(
                old.id.clone(),
                old.agent.clone(),
                RulingResult::Fixed,
                reason.to_owned(),
            ));
        }
        // The reviewer may go on in its copy.
        if has_run_commands && may_send_back && !problems.is_empty() {
            self.check_out(Some(self.proposal)).await?.prepare(self.run).await?;
        }
        Ok((filing, problems))
    }

    /// The work under review, without what the reviewer's commands have done to it.
    async fn index(&self) -> Result<CodeIndex> {
        let copy = self.check_out(Some(self.proposal)).await?;
        let (base, redactor) = (self.base.to_owned(), self.run.context.redactor.clone());
        let read = move || {
            let git = copy.git()?;
            let change = Change::read(&Source {
                git: &git,
                base: Some(&base),
                exclude: &Globs::new(&[])?,
                // All of the work is in the index, so an untracked file is one that `--prepare` made.
                is_output: &|_| true,
                redactor: &redactor,
                needs_lines: true,
            })?;
            Ok(CodeIndex::new(git, redactor, Some(change)))
        };
        off_thread(read).await
    }
}

/// The findings that give evidence in words, as all did in convene 0.1.0, and those that quote code.
fn read_findings(call: &ToolUse) -> Result<(Vec<Finding>, Vec<Value>), String> {
    let is_unplaced = |found: &Value| found["evidence"].is_string() && !found["quote"].is_string();
    let (unplaced, reported): (Vec<_>, _) =
        findings_in(&call.input["findings"]).into_iter().partition(is_unplaced);
    let unplaced: Vec<Finding> = serde_json::from_value(unplaced.into())
        .map_err(|error| format!("Invalid input for {}: {error}.", call.name))?;
    if unplaced
        .iter()
        .any(|found| found.description.trim().is_empty() || found.evidence.trim().is_empty())
    {
        return Err("Each finding needs a description and evidence.".to_owned());
    }
    Ok((unplaced, reported))
}

/// A finding in the form that every review's `findings` has.
pub(super) fn in_words(found: &CodeFinding) -> Finding {
    let fix = found.fix.as_ref().map(|fix| format!(" Fix: {fix}")).unwrap_or_default();
    let mut evidence =
        format!("{}: {} (finding {})", found.place(), one_line(&found.code, 200), found.id);
    let failing = found.repro.as_ref().filter(|repro| repro.fails_at_head());
    evidence.extend(failing.map(|repro| format!(". This fails: {}", repro.command)));
    Finding::new(FindingKind::Bug, found.severity, found.description.clone() + &fix, evidence)
}
