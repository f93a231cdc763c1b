//! Turns a call to Review into its event: places the new findings, and settles the earlier ones.

use convene_trace::{
    event::{CodeFinding, Event, Filing, Finding, FindingKind, ReviewResult, SentBack, ToolUse},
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
        reported::{
            Locator, failing_repro, findings_in, is_filed_again, is_named, keep_earlier,
            keep_unsettled, problem_with, ruling_as_fixed, text, texts,
        },
        repro::{ReproRunner, Rerun},
    },
    workspace::{Keep, Workspace},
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
        let filed = self.file(call, &reported, &state).await;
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
        state: &ReviewState,
    ) -> Result<(Filing, Vec<String>)> {
        let (mut filing, sent_back) = (Filing::default(), state.sent_back_in(&self.conversation));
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
        let earlier = sent_back.map(|sent| sent.filing.findings.clone()).unwrap_or_default();
        for reported in reported {
            let mut finding = locator.place(reported, None);
            if state.findings.would_block(finding.severity)
                && let Some(command) = text(&reported["repro"])
            {
                let others = earlier.iter().chain(&filing.findings);
                finding.repro = Some(self.reproduce_once(&command, others).await);
            }
            filing.findings.push(finding);
        }
        let mut problems: Vec<_> = filing.findings.iter().filter_map(problem_with).collect();
        keep_earlier(&mut filing, earlier);
        problems.extend(
            self.settle_earlier(&mut filing, &texts(&call.input["fixed"]), &index, state).await,
        );
        Ok((filing, problems))
    }

    /// Rules on the standing findings that were not filed again. Returns a line for each that the
    /// reviewer has yet to settle.
    async fn settle_earlier(
        &self,
        filing: &mut Filing,
        fixed: &[String],
        index: &CodeIndex,
        state: &ReviewState,
    ) -> Vec<String> {
        let own = state.standing_in(self.task, self.review_task);
        let (mut unsettled, mut problems) = (Vec::new(), Vec::new());
        for old in state.findings.standing() {
            let is_own = own.contains(&old);
            // A loop's later task may mend an earlier one.
            let is_in_view = is_own || self.review_task.is_none();
            // Its diff lacks what that one deleted.
            let can_be_found = is_own || !old.deleted;
            if !is_in_view
                || !self.is_new
                || filing.findings.iter().any(|new| is_filed_again(new, old))
            {
                continue;
            }
            let reason = if is_named(old, fixed) {
                Some("The work has changed, and its reviewer calls it fixed.")
            } else if can_be_found && index.relocate(old).has_changed {
                Some("Its code has changed, and it was not filed again.")
            } else if old.blocker {
                None
            } else {
                continue;
            };
            let sent_back = state.sent_back_in(&self.conversation);
            let settled = match (self.rerun(old, fixed, sent_back).await, reason) {
                (Rerun::Fails(objection), _) => Err(objection),
                (_, Some(reason)) => Ok(reason),
                (Rerun::Passes, None) => Ok("Its repro passes now, and it was not filed again."),
                (Rerun::NotRun, None) => Err(format!(
                    "- The code of the earlier finding {} is unchanged. File it again, or name it in `fixed`.",
                    old.id
                )),
            };
            match settled {
                Ok(reason) => filing.rulings.push(ruling_as_fixed(old, reason)),
                Err(problem) => {
                    unsettled.push(old.id.clone());
                    // Another task's blocker may stand untouched, and that is worth no model call.
                    problems.extend((is_own || reason.is_some()).then_some(problem));
                }
            }
        }
        keep_unsettled(filing, &unsettled);
        problems
    }

    /// The work under review, without what the reviewer's commands have done to it.
    async fn index(&self) -> Result<CodeIndex> {
        let [copy, base, proposal] = [self.copy, self.base, self.proposal].map(str::to_owned);
        let redactor = self.run.context.redactor.clone();
        let read = move |workspace: &Workspace| {
            workspace.check_out(&copy, &base, Some(&proposal), Keep::Ignored)?;
            let git = workspace.copy(&copy).git()?;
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
        self.workspace.with(read).await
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
    evidence.extend(failing_repro(found).map(|command| format!(". This fails: {command}")));
    Finding::new(FindingKind::Bug, found.severity, found.description.clone() + &fix, evidence)
}
