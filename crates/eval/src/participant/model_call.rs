//! Gets one reply: from a recording if it has the request, and else from the model.

use std::{
    cell::RefCell,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use convene_trace::event::{ApiRetry, Assistant, DigestReason, Event, LostReply, System};

use super::{redacted, turns::Turns};
use crate::{
    engine::{Halt, Replies, conversation::Fingerprint, recording::RecordedOutcome},
    error::Result,
    provider::{Failure, Models, Request, Setback},
};

pub(super) enum Response {
    Reply(Box<Assistant>),
    Failure(Failure),
    /// The history cannot be sent as it is.
    NeedsDigest(DigestReason),
}

impl Turns<'_> {
    pub(super) async fn respond(&self, fingerprint: Fingerprint) -> Result<Response, Halt> {
        // A provider refuses reasoning that was changed after it signed it.
        let redacted = Response::NeedsDigest(DigestReason::Redacted);
        Ok(match &self.run.context.replies {
            Replies::Replay(recording) => match recording.outcome(fingerprint) {
                Some(RecordedOutcome::Digested) => redacted,
                Some(RecordedOutcome::Reply(reply)) if self.can_use(reply) => {
                    Response::Reply(reply.clone())
                }
                Some(RecordedOutcome::Reply(_)) => {
                    return Err(redacted::cannot_replay(self.agent()).into());
                }
                Some(RecordedOutcome::Failure(failure)) => Response::Failure(failure.clone()),
                _ => {
                    return Err(self
                        .inspect(|conversation| recording.explain_miss(conversation))?
                        .into());
                }
            },
            Replies::Live { models, reuse } => match reuse.outcome(fingerprint) {
                Some(RecordedOutcome::Reply(reply)) if self.can_use(reply) => {
                    Response::Reply(reply.clone())
                }
                _ if self.inspect(|conversation| conversation.is_tainted)? => redacted,
                _ => self.call(models).await?,
            },
        })
    }

    fn can_use(&self, recorded: &Assistant) -> bool {
        redacted::is_usable(recorded, &self.mode_tools.tools())
    }

    async fn call(&self, models: &Models) -> Result<Response, Halt> {
        let _slot = self.run.call_slots.acquire().await;
        self.check_budget()?;
        let (opening, history, conversation_turns) = self.inspect(|conversation| {
            (conversation.opening.clone(), conversation.history.clone(), conversation.turns)
        })?;
        let request = Request {
            model: &opening.start.model,
            effort: opening.effort.as_deref(),
            system: &opening.system,
            tools: &opening.start.tools,
            history: &history,
            agent: self.agent(),
            agent_turns: self.run.state().spend_of(self.agent().as_str()).turns,
            conversation: self.id(),
            conversation_turns,
        };
        let halt = RefCell::new(None);
        let on_setback = |setback| match self.note(setback) {
            Ok(()) => ControlFlow::Continue(()),
            Err(reason) => {
                halt.replace(Some(reason));
                ControlFlow::Break(())
            }
        };
        let began = Instant::now();
        let reply = models.complete(request, &on_setback).await;
        halt.into_inner().map_or(Ok(()), Err)?;
        Ok(reply.map_or_else(Response::Failure, |mut reply| {
            reply.duration_ms = milliseconds(began.elapsed());
            Response::Reply(Box::new(reply))
        }))
    }

    pub(super) fn check_budget(&self) -> Result<(), Halt> {
        let limit = self.run.state().limit_on_calls();
        limit.map_or(Ok(()), |limit| Err(self.run.reach(limit)))
    }

    fn note(&self, setback: Setback) -> Result<(), Halt> {
        let id = self.id().clone();
        let event = match setback {
            Setback::Lost { usage, cost_usd } => {
                System::LostReply(LostReply::new(id, usage, cost_usd))
            }
            Setback::Retry(retry) => {
                // A retry is billed like any other call.
                self.check_budget()?;
                let delay = milliseconds(retry.delay);
                let mut event =
                    ApiRetry::new(id, retry.attempt, retry.max_retries, delay, retry.error);
                event.error_status = retry.status;
                event.withheld_images = retry.withheld_images;
                System::ApiRetry(event)
            }
        };
        self.run.record_from(self.agent(), Event::System(event))?;
        Ok(())
    }
}

pub(super) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
