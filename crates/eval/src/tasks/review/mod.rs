//! The Review: how an agent judges a task's work, in a loop or in a plan.

mod filing;
mod repro;

use std::collections::HashSet;

use convene_trace::{
    event::{
        CodeFinding, ConversationId, Event, Filing, Finding, FindingId, FindingStatus, LimitKind,
        Member, Review, ReviewResult, SentBack, SessionStart, TaskId, ToolSpec, ToolUse,
    },
    state::Findings,
};
use futures_util::FutureExt;
use serde_json::json;

use super::{has_first_prompts, required_call::RequiredCall};
use crate::{
    engine::{Halt, Run, describe_limit},
    participant::{Assignment, tool},
    review::{self, reported},
    workspace::Workspace,
};

/// What a reviewer's briefing says of findings.
pub(crate) const RULES: &str = "Report each flaw in Review's `findings`, with the code that you \
    quote. One of severity high or above fails the review. You can run tests in your copy, and \
    whatever you change there is thrown away.";

/// The findings of a run's reviews, folded from its events.
#[derive(Clone, Default)]
pub(crate) struct ReviewState {
    pub(crate) findings: Findings,
    /// Each finding with the task that it is about, and the review task that filed it.
    filed: HashSet<(FindingId, TaskId, Option<TaskId>)>,
    /// A Review that was sent back, until the next is filed.
    sent_back: Option<SentBack>,
}

impl ReviewState {
    pub(crate) fn new(start: &SessionStart) -> Self {
        Self { findings: Findings::new(start), ..Self::default() }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            // Its findings count from the Review on, which says what task they are about.
            Event::SentBack(answer) => return self.sent_back = Some(answer.clone()),
            Event::Review(review) => {
                let ids = review
                    .filing
                    .iter()
                    .flat_map(|filing| &filing.findings)
                    .map(|found| found.id.clone());
                self.filed
                    .extend(ids.map(|id| (id, review.task.clone(), review.review_task.clone())));
                self.sent_back = None;
            }
            _ => {}
        }
        self.findings.apply(event);
    }

    /// What `review_task`, or a loop's Reviewer, has found in `task` that is not fixed.
    pub(crate) fn standing_in(
        &self,
        task: &TaskId,
        review_task: Option<&TaskId>,
    ) -> Vec<&CodeFinding> {
        let is_filed = |found: &&CodeFinding| {
            self.filed.contains(&(found.id.clone(), task.clone(), review_task.cloned()))
        };
        let mut standing: Vec<_> = self.findings.standing().filter(is_filed).collect();
        standing.sort_by_key(|found| std::cmp::Reverse(found.severity));
        standing
    }

    /// The blockers that stand in a loop's tasks other than `task`, in words.
    pub(crate) fn describe_blockers_outside(&self, task: Option<&TaskId>) -> String {
        let own = task.map(|task| self.standing_in(task, None)).unwrap_or_default();
        let others = self.findings.standing().filter(|found| found.blocker && !own.contains(found));
        others
            .map(|found| describe_finding(&filing::in_words(found)))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The findings for a result, less those that are only about work that was left out.
    pub(crate) fn for_result(&self, is_left_out: impl Fn(&TaskId) -> bool) -> Vec<CodeFinding> {
        let kept = self.filed.iter().filter(|(_, task, _)| !is_left_out(task));
        let kept: HashSet<_> = kept.map(|(id, ..)| id).collect();
        self.findings.merged().into_iter().filter(|found| kept.contains(&found.id)).collect()
    }

    fn sent_back_in(&self, conversation: &ConversationId) -> Option<&SentBack> {
        self.sent_back.as_ref().filter(|sent| sent.conversation == *conversation)
    }
}

/// One agent's review of one attempt at a task.
pub(crate) struct ReviewAttempt<'a> {
    pub(crate) run: &'a Run,
    pub(crate) workspace: &'a Workspace,
    pub(crate) reviewer: &'a Member,
    pub(crate) conversation: ConversationId,
    pub(crate) task: &'a TaskId,
    /// In a plan, the task that the review is part of.
    pub(crate) review_task: Option<&'a TaskId>,
    /// The copy that holds `proposal` on top of `base`.
    pub(crate) copy: &'a str,
    pub(crate) base: &'a str,
    pub(crate) proposal: &'a str,
    /// Whether the work differs from what was last reviewed. If not, no finding can be fixed.
    pub(crate) is_new: bool,
    /// These read the mode's state.
    pub(crate) state: &'a dyn Fn() -> ReviewState,
    pub(crate) recorded: &'a dyn Fn() -> Option<Review>,
    pub(crate) was_reminded: &'a dyn Fn() -> bool,
}

impl ReviewAttempt<'_> {
    /// Has the reviewer make its call, in the copy. It cannot edit, but its commands can write there.
    /// Returns why there is no review, if it ran out of turns.
    pub(crate) async fn ask(&self, assignment: Assignment<'_>) -> Result<Option<String>, Halt> {
        let mut grants = self.reviewer.grants.clone();
        grants.disallowed_tools.extend(["Edit", "Write"].map(String::from));
        grants.writable.push(assignment.place.root.clone());
        let required_call = RequiredCall {
            run: self.run,
            conversation: self.conversation.clone(),
            tool: review_tool(&self.run.start),
            read: &|call: ToolUse| async move { self.read(&call).await }.boxed_local(),
            is_recorded: &|| (self.recorded)().is_some(),
            was_reminded: self.was_reminded,
        };
        match required_call.demand(Assignment { grants: &grants, ..assignment }).await {
            Err(Halt::Limit(limit)) if limit.limit == LimitKind::MaxTurns => {
                Ok(Some(describe_limit(&limit)))
            }
            filed => filed.map(|()| self.run.release(&self.conversation)).map(|()| None),
        }
    }

    /// Records a fail, unless the reviewer has filed its review.
    pub(crate) fn fail_if_missing(&self, cause: &str) -> Result<(), Halt> {
        if (self.recorded)().is_none() {
            let summary = format!("There is no review, which counts as a fail: {cause}");
            let sent_back = (self.state)().sent_back_in(&self.conversation).cloned();
            let filing = sent_back.map(|sent| sent.filing).unwrap_or_default();
            let mut review = self.review(ReviewResult::Fail, summary, Vec::new(), filing);
            review.result = ReviewResult::Fail;
            self.run.record(Event::Review(review))?;
        }
        Ok(())
    }

    /// The event, whose result is a fail while a blocker stands, and a pass once all are waived.
    fn review(
        &self,
        said: ReviewResult,
        summary: String,
        unplaced: Vec<Finding>,
        filing: Filing,
    ) -> Review {
        let mut review = Review::new(self.reviewer.name.clone(), self.task.clone(), said, summary);
        review.review_task = self.review_task.cloned();
        review.filing = (filing != Filing::default()).then(|| Box::new(filing));

        let mut after = (self.state)();
        after.apply(&Event::Review(review.clone()));
        let standing = after.standing_in(self.task, self.review_task);
        let would_block = |severity| after.findings.would_block(severity);
        let blocks_unplaced = !has_first_prompts(&self.run.start)
            && unplaced.iter().any(|found| would_block(found.severity));
        let is_waived = |found: &&CodeFinding| found.status == FindingStatus::Waived;
        let mut filed_now = review.filing.iter().flat_map(|filing| &filing.findings);
        let rests_on_waived = filed_now.any(|new| {
            would_block(new.severity)
                && standing.iter().any(|found| found.id == new.id && is_waived(found))
        });
        if blocks_unplaced || standing.iter().any(|found| found.blocker) {
            review.result = ReviewResult::Fail;
        } else if rests_on_waived {
            review.result = ReviewResult::Pass;
        }
        let open = standing.into_iter().filter(|found| !is_waived(found));
        review.findings = open.map(filing::in_words).chain(unplaced).collect();
        review
    }
}

fn review_tool(start: &SessionStart) -> ToolSpec {
    let text = json!({ "type": "string" });
    let mut input = json!({
        "result": { "type": "string", "enum": ["pass", "fail"] },
        "summary": text,
        "findings": { "type": "array", "items": reported::schema() },
    });
    if has_first_prompts(start) {
        input["findings"]["items"] = json!({
            "type": "object",
            "properties": {
                "kind": { "type": "string", "enum": ["bug", "usability", "risk"] },
                "severity": { "type": "string", "enum": ["low", "medium", "high", "critical"] },
                "description": text,
                "evidence": text,
            },
            "required": ["kind", "severity", "description", "evidence"],
        });
    } else {
        input["findings"]["items"]["properties"]["repro"] = review::repro::schema();
        input["fixed"] = json!({
            "type": "array", "items": text, "description": "Ids of earlier findings that are mended",
        });
    }
    tool("Review", "File your review. This ends your turn.", input, &["result", "summary"])
}

/// A review in words, for a prompt or a person.
pub(crate) fn describe(review: &Review) -> String {
    let findings = review.findings.iter().map(|found| format!("\n{}", describe_finding(found)));
    review.summary.clone() + &findings.collect::<String>()
}

fn describe_finding(Finding { severity, kind, description, evidence, .. }: &Finding) -> String {
    format!("- {severity} {kind}: {description}\n  Evidence: {evidence}")
}
