//! What follows a call that brought no reply: a digest, another model, or the end of the wake-up.

use convene_trace::{
    event::{Digest, DigestReason, Event, Fallback, FallbackReason, Refusal, System},
    one_line,
};

use super::{WakeOutcome, digest, turns::Turns};
use crate::{
    error::Result,
    provider::{Entry, Failure, FailureKind},
};

/// An agent that keeps reading too much would otherwise spend all its turns on digests.
const MOST_OVERFLOWS: u32 = 3;

impl Turns<'_> {
    /// `None` if the agent can go on.
    pub(super) fn recover(&self, failure: &Failure) -> Result<Option<WakeOutcome>> {
        let has_replies = self.inspect(|conversation| {
            conversation.history.iter().any(|entry| matches!(entry, Entry::Reply(_)))
        })?;
        // A recording holds an overflow only where a digest followed it.
        let may_shorten = self.run.replaying().is_some()
            || (has_replies
                && self.inspect(|conversation| conversation.overflows)? < MOST_OVERFLOWS);
        let too_long = |cause: &str| {
            let cause = self.run.context.tools.clean(cause);
            Ok(Some(WakeOutcome::Failed { cause, is_too_long: true }))
        };
        match failure.kind {
            FailureKind::Overflow if may_shorten => {
                self.digest(DigestReason::Overflow).map(|()| None)
            }
            FailureKind::Overflow => {
                too_long(&format!("its conversation does not fit the model: {}", failure.message))
            }
            FailureKind::TooLong => too_long(&failure.message),
            FailureKind::History if has_replies => {
                self.digest(DigestReason::Rejected).map(|()| None)
            }
            FailureKind::Outage => self.fall_back(FallbackReason::Outage, &failure.message),
            _ => Ok(Some(self.failed(&failure.message))),
        }
    }

    pub(super) fn recover_from_refusal(&self, refusal: &Refusal) -> Result<Option<WakeOutcome>> {
        let model = self.inspect(|conversation| conversation.opening.start.model.clone())?;
        let clean = |text: &str, width| one_line(&self.run.context.tools.clean(text), width);
        let mut cause = format!("{model} refused the request");
        cause.extend(refusal.category.iter().map(|category| format!(" ({})", clean(category, 60))));
        cause.extend(refusal.explanation.iter().map(|why| format!(": {}", clean(why, 400))));
        let ending = self.fall_back(FallbackReason::Refusal, &cause)?;
        let hint = "Reword the task, or name another model in --fallback-model";
        Ok(ending.map(|_| self.failed(&format!("{}. {hint}", cause.trim_end_matches('.')))))
    }

    /// Hands the conversation to the next fallback model. One model's no-go is never put to
    /// another, which might only be easier to please.
    fn fall_back(&self, reason: FallbackReason, cause: &str) -> Result<Option<WakeOutcome>> {
        let used = self.inspect(|conversation| conversation.fallbacks)?;
        let next =
            self.assignment.member.persona().and_then(|persona| persona.fallback_models.get(used));
        let Some(model) = next.filter(|_| !self.run.state().says_no_go(self.agent().as_str()))
        else {
            return Ok(Some(self.failed(cause)));
        };
        let cause = self.run.context.tools.clean(cause);
        let fallback = Fallback::new(self.id().clone(), model.clone(), reason, cause);
        self.run.record_from(self.agent(), Event::System(System::Fallback(fallback)))?;
        Ok(None)
    }

    pub(super) fn failed(&self, cause: &str) -> WakeOutcome {
        WakeOutcome::Failed { cause: self.run.context.tools.clean(cause), is_too_long: false }
    }

    pub(super) fn digest(&self, reason: DigestReason) -> Result<()> {
        let text = self.inspect(|conversation| {
            digest::write(&conversation.history, &|text| self.run.context.tools.clean(text))
        })?;
        self.run
            .record(Event::Digest(Digest::new(
                self.agent().clone(),
                self.id().clone(),
                reason,
                text,
            )))
            .map(drop)
    }
}
