//! Has a reviewer answer each part of a large change in a conversation of its own.

use std::collections::HashSet;

use async_trait::async_trait;
use convene_trace::{
    event::{
        ConversationId, Event, Member, PartAnswer, Record, StandIn, ToolSpec, ToolUse, Verdict,
    },
    state::part_conversation,
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::{AnswerCall, Filed, Review, add_findings_to_schema, diff_tool, prompts};
use crate::{
    engine::{Halt, describe_limit},
    modes::facilitate::tools::{check_length, read_verdict},
    participant::{
        self, Assignment, ModeTools, REMINDER_CUE, Reminder, ToolOutcome, WakeOutcome, read_input,
        tool,
    },
    review::Part,
};

/// Why a reviewer has no answer, as the runtime then gives it in the reviewer's name.
type Failure = (StandIn, String);

impl Review<'_> {
    pub(super) fn is_answered(&self, member: &Member, part: &Part) -> bool {
        let key = (member.name.clone(), part.id.clone());
        self.session.borrow().review.part_answers.contains_key(&key)
    }

    /// How many conversations may be open at once. More would only wait, each holding its prompt.
    pub(super) fn concurrency(&self) -> usize {
        self.run.start.concurrency.unwrap_or(1).max(1) as usize
    }

    /// Gets an answer to every part, unless the reviewer's diff fits its conversation on the bus.
    /// One part with no answer leaves the reviewer without a vote.
    pub(in crate::modes::facilitate) async fn answer_parts(
        &self,
        member: &Member,
    ) -> Result<Option<Failure>, Halt> {
        let loaded = self.change();
        let parts @ [_, _, ..] = loaded.parts_of(member) else { return Ok(None) };
        // Parts with the same text, as in a file of like lines, share one conversation.
        let mut seen = HashSet::new();
        let answers =
            stream::iter(parts.iter().enumerate().filter(|(_, part)| seen.insert(&part.id)))
                .map(|(index, part)| async move { (index, self.answer_part(member, part).await) });
        // A call in flight is paid for, so one part's halt does not cut the others short.
        let mut outcomes: Vec<_> = answers.buffer_unordered(self.concurrency()).collect().await;
        outcomes.sort_by_key(|(index, _)| *index);
        let mut failures = Vec::new();
        for (index, outcome) in outcomes {
            failures.extend(outcome?.map(|failure| (index, failure)));
        }
        Ok(failures.first().map(|(index, (why, reason))| {
            let (failed, all, first) = (failures.len(), parts.len(), index + 1);
            (*why, format!("{failed} of its {all} parts got no answer; part {first}: {reason}"))
        }))
    }

    async fn answer_part(&self, member: &Member, part: &Part) -> Result<Option<Failure>, Halt> {
        let (run, id) = (self.run, part_conversation(&member.name, &part.id));
        // A kill can leave a part answered, and its call without a result.
        if self.is_answered(member, part) && !self.is_awake(&id) {
            run.release(&id);
            return Ok(None);
        }
        let (prompt, briefing) =
            (prompts::part(&run.start, part), prompts::part_briefing(&run.start, member));
        let mut assignment =
            Assignment::new(run, member, id.clone(), "part".into(), prompt, briefing);
        assignment.files = Some(part.files.clone());
        let tools = PartTools { review: *self, member, part, conversation: &id };
        let failure = match self.wake_for_call(assignment, &tools, "Answer").await? {
            WakeOutcome::OutOfTurns(limit) => (StandIn::Budget, describe_limit(&limit)),
            WakeOutcome::Failed { cause, .. } => (StandIn::Error, cause),
            _ if self.is_answered(member, part) => {
                run.release(&id);
                return Ok(None);
            }
            _ => (StandIn::Silence, "stopped without answering, even when reminded".to_owned()),
        };
        Ok(Some(failure))
    }

    /// Wakes a conversation that must end in a call to `tool`, and reminds it once.
    pub(super) async fn wake_for_call(
        &self,
        assignment: Assignment<'_>,
        tools: &dyn ModeTools,
        tool: &str,
    ) -> Result<WakeOutcome, Halt> {
        let (mut assignment, mut grants) = (assignment, Default::default());
        self.move_to_copy(&mut assignment, &mut grants).await?;
        let id = assignment.conversation.as_str();
        let was_sent =
            self.run.state().conversation(id).is_some_and(|open| open.cue() == Some(REMINDER_CUE));
        let reminder = Reminder {
            text: &format!("You stopped too early. Call {tool} now; plain text reaches nobody."),
            was_sent,
            is_due: &|outcome| matches!(outcome, WakeOutcome::Stopped { .. }),
        };
        participant::wake_with_reminder(self.run, assignment, tools, reminder).await
    }
}

struct PartTools<'a> {
    review: Review<'a>,
    member: &'a Member,
    part: &'a Part,
    conversation: &'a ConversationId,
}

#[derive(Deserialize)]
struct AnswerInput {
    message: String,
    verdict: Option<String>,
}

fn read_answer(call: &ToolUse) -> Result<(String, Verdict), String> {
    let AnswerInput { message, verdict } = read_input(call)?;
    let verdict = read_verdict(verdict.as_deref())?.ok_or("Set `verdict` to go or no-go.")?;
    check_length(&message)?;
    Ok((message, verdict))
}

#[async_trait(?Send)]
impl ModeTools for PartTools<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let mut input = json!({
            "message": { "type": "string" },
            "verdict": { "type": "string", "enum": ["go", "no-go"] },
        });
        add_findings_to_schema(&mut input, false);
        vec![
            tool("Answer", "End your review of this part.", input, &["message", "verdict"]),
            diff_tool(),
        ]
    }

    async fn handle(&self, call: &ToolUse) -> Result<ToolOutcome, String> {
        let Self { review, member, part, conversation } = *self;
        if call.name == "Diff" {
            return review.diff(member, call).map(ToolOutcome::Reply);
        }
        let answer = AnswerCall { member, conversation, call, part: Some(part) };
        let (message, verdict) = match read_answer(call) {
            Ok((message, verdict)) => (message, Some(verdict)),
            Err(why) => return review.refuse(answer, why).await,
        };
        let mut filing = match review.file(answer, Vec::new()).await {
            Filed::SentBack(event) => return Ok(ToolOutcome::Effect(Event::SentBack(event))),
            Filed::Accepted(filing) => filing,
        };
        filing.covers = Some(part.id.clone());
        let (agent, conversation, call) =
            (member.name.clone(), conversation.clone(), call.id.clone());
        let event =
            PartAnswer::new(agent, conversation, call, part.id.clone(), message, verdict, filing);
        Ok(ToolOutcome::Effect(Event::PartAnswer(event)))
    }

    fn result_of(&self, effect: &Record) -> Option<String> {
        Some(match &effect.event {
            Event::SentBack(answer) => answer.reason.clone(),
            _ => "Answered.".to_owned(),
        })
    }

    fn is_finished(&self) -> bool {
        self.review.is_answered(self.member, self.part)
    }
}
