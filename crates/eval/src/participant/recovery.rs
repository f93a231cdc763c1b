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

impl Turns<'_> {
    /// `None` if the agent can go on.
    pub(super) fn recover(&self, failure: &Failure) -> Result<Option<WakeOutcome>> {
        let (may_shorten, has_replies) = self.inspect(|conversation| {
            let has_replies =
                conversation.history.iter().any(|entry| matches!(entry, Entry::Reply(_)));
            (!conversation.has_overflowed && conversation.turns > 0, has_replies)
        })?;
        match failure.kind {
            FailureKind::Overflow if may_shorten => {
                self.digest(DigestReason::Overflow).map(|()| None)
            }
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

    fn failed(&self, cause: &str) -> WakeOutcome {
        WakeOutcome::Failed(self.run.context.tools.clean(cause))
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
