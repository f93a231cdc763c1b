//! Has the verifier confirm or dismiss each model's blocker that was not reproduced.

use std::collections::BTreeMap;

use async_trait::async_trait;
use convene_trace::{
    event::{
        CodeFinding, ConversationId, Event, FindingId, Member, Role, Ruling, RulingResult,
        ToolSpec, ToolUse,
    },
    state::{Votes, needs_verifier},
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::{Review, diff_tool, prompts};
use crate::{
    engine::{Halt, describe_limit},
    modes::facilitate::tools::check_length,
    participant::{Assignment, ModeTools, ToolOutcome, WakeOutcome, read_input, tool},
    review::short_hash,
};

const TOOL: &str = "Judge";

impl Review<'_> {
    /// Tests the blockers before the lead hears of them.
    pub(in crate::modes::facilitate) async fn test_blockers(&self) -> Result<(), Halt> {
        self.rerun_repros().await?;
        let Some(verifier) =
            self.run.start.roster.iter().find(|member| member.role == Role::Verifier)
        else {
            return Ok(());
        };
        let cases = stream::iter(self.cases(verifier)).map(|case| self.judge(verifier, case));
        // A call in flight is paid for, so one halt does not cut the others short.
        let outcomes: Vec<_> = cases.buffer_unordered(self.concurrency()).collect().await;
        outcomes.into_iter().collect()
    }

    fn cases(&self, verifier: &Member) -> Vec<Case> {
        let votes = self.votes();
        let mut cases = BTreeMap::new();
        for finding in blockers_to_test(&votes).filter(|found| needs_verifier(found)) {
            let same = votes.findings.with_id(&finding.id);
            // Where one claim has been reproduced, the line blocks whatever the verifier says.
            if same.iter().any(|other| other.blocker && other.is_reproduced()) {
                continue;
            }
            cases.entry(finding.id.clone()).or_insert_with(|| {
                let claims: Vec<_> = same.iter().filter(|claim| needs_verifier(claim)).collect();
                let loaded = self.change();
                let index = self.toolbox(verifier).may_read(&finding.file).then_some(&loaded.index);
                let prompt = prompts::case(&self.run.start, index, &claims);
                (format!("{}/{}", verifier.name, short_hash([&prompt])).into(), prompt)
            });
        }
        // A kill can leave a ruling on record, and its call without a result.
        for ruling in votes.findings.iter().filter_map(|finding| finding.ruling.as_ref()) {
            if let Some(id) = ruling.conversation.as_ref().filter(|id| self.is_awake(id)) {
                cases.entry(ruling.finding.clone()).or_insert((id.clone(), String::new()));
            }
        }
        cases
            .into_iter()
            .map(|(finding, (conversation, prompt))| Case { finding, conversation, prompt })
            .collect()
    }

    async fn judge(&self, verifier: &Member, case: Case) -> Result<(), Halt> {
        let (run, id) = (self.run, &case.conversation);
        let briefing = prompts::verifier_briefing(&run.start, verifier);
        let (cue, prompt) = ("judge".into(), case.prompt.clone());
        let assignment = Assignment::new(run, verifier, id.clone(), cue, prompt, briefing);
        let tools = JudgeTools { review: *self, verifier, case: &case };
        let reason = match self.wake_for_call(assignment, &tools, TOOL).await? {
            WakeOutcome::OutOfTurns(limit) => describe_limit(&limit),
            WakeOutcome::Failed { cause, .. } => format!("The verifier's model failed: {cause}"),
            WakeOutcome::Finished | WakeOutcome::Stopped { .. } => {
                "The verifier gave no valid ruling.".to_owned()
            }
        };
        if !tools.has_ruled() {
            run.record(Event::Ruling(tools.ruling(RulingResult::Undecided, reason)))?;
        }
        run.release(id);
        Ok(())
    }
}

/// An earlier blocker waits for its author's answer, which may settle it for nothing.
pub(super) fn blockers_to_test(votes: &Votes) -> impl Iterator<Item = &CodeFinding> {
    let has_spoken =
        |author| votes.get(author).is_none_or(|voter| voter.has_answered() || !voter.is_in_scope());
    votes.findings.iter().filter(move |finding| finding.blocker && has_spoken(&finding.agent))
}

/// The claims about one place.
struct Case {
    finding: FindingId,
    conversation: ConversationId,
    prompt: String,
}

struct JudgeTools<'a> {
    review: Review<'a>,
    verifier: &'a Member,
    case: &'a Case,
}

#[derive(Deserialize)]
struct JudgeInput {
    result: Judgement,
    reason: String,
    file: Option<String>,
    quote: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Judgement {
    Confirmed,
    Dismissed,
}

impl JudgeTools<'_> {
    fn has_ruled(&self) -> bool {
        !self.review.votes().findings.with_id(&self.case.finding).iter().any(needs_verifier)
    }

    fn has_failed_twice(&self) -> bool {
        let state = self.review.run.state();
        state
            .conversation(self.case.conversation.as_str())
            .is_some_and(|open| open.failed_calls(TOOL) > 1)
    }

    fn ruling(&self, result: RulingResult, reason: String) -> Ruling {
        let mut ruling =
            Ruling::new(self.case.finding.clone(), self.verifier.name.clone(), result, reason);
        ruling.conversation = Some(self.case.conversation.clone());
        ruling
    }
}

#[async_trait(?Send)]
impl ModeTools for JudgeTools<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let input = json!({
            "result": { "type": "string", "enum": ["confirmed", "dismissed"] },
            "reason": { "type": "string" },
            "file": { "type": "string", "description": "Needed to dismiss: where the disproof is" },
            "quote": { "type": "string", "description": "Needed to dismiss: that code, exactly" },
        });
        vec![
            tool(TOOL, "Rule on the finding. This ends your work.", input, &["result", "reason"]),
            diff_tool(),
        ]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        if call.name == "Diff" {
            return self.review.diff(self.verifier, call).map(ToolOutcome::Reply);
        }
        if self.is_finished() {
            return Err("No further ruling is taken.".to_owned());
        }
        let JudgeInput { result, reason, file, quote } = read_input(call)?;
        check_length(&reason)?;
        let mut ruling = self.ruling(RulingResult::Confirmed, reason);
        ruling.call = Some(call.id.clone());
        if let Judgement::Dismissed = result {
            let (file, quote) = (file.unwrap_or_default(), quote.unwrap_or_default());
            let change = self.review.change();
            let locator = self.review.locator(&change, self.verifier);
            // A bracket or a sign is found in any file, and shows nothing.
            let has_words = quote.contains(char::is_alphanumeric);
            let found = if has_words { locator.find_quote(&file, &quote, None) } else { None };
            let (path, code) = found.ok_or(
                "A dismissal needs `file` and a `quote` from it that disproves the finding, and that quote was not found. Copy it exactly, or confirm.",
            )?;
            ruling.result = RulingResult::Dismissed;
            let side = if code.is_deleted { ", deleted by the change" } else { "" };
            ruling.place = Some(format!("{}:{}{side}", path.display(), code.line));
            ruling.code = code.text;
        }
        Ok(ToolOutcome::Effect(Event::Ruling(ruling)))
    }

    fn is_finished(&self) -> bool {
        self.has_ruled() || self.has_failed_twice()
    }
}
