//! A call to an API over HTTP: one attempt after another, for as long as that may help.

mod attempt;
mod connections;

use std::{borrow::Cow, cell::Cell, ops::ControlFlow, rc::Rc, time::Duration};

use convene_trace::{
    event::{Assistant, CallId, Refusal, StopReason, Usage},
    one_line,
};
use reqwest::Client;

pub(super) use self::connections::Connections;
use super::{
    Entry, Failure, FailureKind, Request, Retry, Setback,
    attempt_error::{AttemptError, Cause},
    compat::{Quirk, Quirks},
    credential::Credential,
    endpoint::Endpoint,
    hint::hint,
    history, http,
    limits::Limits,
    model::Claude,
    prices::{Price, REGIONAL_PREMIUM},
    raw_reply::{Billing, RawReply},
};
use crate::http::{LONGEST_WAIT, backoff};

const RETRIES: u32 = 5;
/// Retries for what waiting seldom mends, or what is billed in full each time.
const FEW_RETRIES: u32 = 2;

/// One model at its provider.
pub(super) struct Remote {
    pub(super) endpoint: Endpoint,
    pub(super) credential: Rc<Credential>,
    client: Client,
    limits: Limits,
    price: Option<Price>,
    /// What earlier calls have shown the server to need.
    quirks: Cell<Quirks>,
}

/// A change to a request that answers the server's objection to it. Each is made at most once, and
/// uses up no retry.
enum Correction {
    Quirk(Quirk),
    /// No API says beforehand which models take pictures, so each is offered and may be refused.
    WithoutImages(Vec<CallId>),
    NewToken,
}

impl Remote {
    pub(super) async fn complete(
        &self,
        request: Request<'_>,
        on_setback: &dyn Fn(Setback) -> ControlFlow<()>,
    ) -> Result<Assistant, Failure> {
        let mut history = Cow::Borrowed(request.history);
        let mut quirks = self.quirks.get();
        let (mut retries, mut corrections, mut has_renewed) = (0_u32, 0, false);
        loop {
            let request = Request { history: &history, ..request };
            let mut error = match self.attempt(request, quirks).await {
                Ok(raw_reply) => {
                    // Only now is it certain that these quirks were the cause.
                    self.quirks.set(self.quirks.get().union(quirks));
                    return Ok(self.finish(raw_reply, request));
                }
                Err(error) => error,
            };
            let lost = error.spent.map(|usage| Setback::Lost {
                usage,
                cost_usd: self.cost(&usage, Billing::default()),
            });
            let may_go_on = lost.is_none_or(|lost| on_setback(lost).is_continue());
            if let Cause::Refusal(category) = error.cause {
                return Ok(self.finish(self.refusal(category, &error), request));
            }
            let correction = self.correction(&mut error, request, quirks, has_renewed);
            corrections += u32::from(correction.is_some());
            let (max_retries, delay) = match correction {
                Some(_) => (self.allowed_retries(Cause::Transient), Duration::ZERO),
                None => (
                    self.allowed_retries(error.cause),
                    error.retry_after.unwrap_or_else(|| backoff(retries - corrections)),
                ),
            };
            let max_retries = max_retries.saturating_add(corrections);
            let give_up = || Err(self.failure(request, &error, retries));
            if !may_go_on || retries >= max_retries || delay > LONGEST_WAIT {
                return give_up();
            }
            let withheld_images = match &correction {
                Some(Correction::WithoutImages(calls)) => calls.clone(),
                _ => Vec::new(),
            };
            let (attempt, status, error) = (retries + 1, error.status, self.describe(&error));
            let retry = Retry { attempt, max_retries, delay, status, error, withheld_images };
            if on_setback(Setback::Retry(retry)).is_break() {
                return give_up();
            }
            retries = attempt;
            match correction {
                Some(Correction::Quirk(quirk)) => quirks = quirks.with(quirk),
                Some(Correction::WithoutImages(calls)) => {
                    history::withhold_images(history.to_mut(), &calls)
                }
                Some(Correction::NewToken) => has_renewed = true,
                None => tokio::time::sleep(delay).await,
            }
        }
    }

    /// In US dollars, if the gateway states it or the price is known.
    pub(super) fn cost(&self, usage: &Usage, billing: Billing) -> Option<f64> {
        let is_dearer = (self.endpoint.is_regional || billing.is_regional)
            && Claude::named(&self.endpoint.model).is_some_and(Claude::has_regional_price);
        let listed = self.price.map(|price| {
            price.cost(usage) * if is_dearer && price.is_built_in { REGIONAL_PREMIUM } else { 1.0 }
        });
        // A gateway states zero for a model whose price it does not know.
        billing.stated_usd.filter(|stated| *stated > 0.0).or(listed).or(billing.stated_usd)
    }

    fn finish(&self, mut raw_reply: RawReply, request: Request<'_>) -> Assistant {
        let (cost_usd, refusal) =
            (self.cost(&raw_reply.usage, raw_reply.billing), raw_reply.refusal.take());
        let mut reply = Assistant::new(request.conversation.clone(), raw_reply.into_reply(request));
        reply.cost_usd = cost_usd;
        reply.refusal =
            refusal.filter(|refusal| refusal.category.is_some() || refusal.explanation.is_some());
        reply
    }

    /// Some providers refuse with an error and others with a reply. Callers see only the second.
    fn refusal(&self, category: &str, error: &AttemptError) -> RawReply {
        let refusal = Refusal::new(Some(category.to_owned()), Some(self.describe(error)));
        let blank = RawReply::new(String::new(), Vec::new(), StopReason::Refusal, Usage::default());
        // It used no tokens, so its cost is known even where the model's price is not.
        let billing = Billing { stated_usd: Some(0.0), ..blank.billing };
        RawReply { refusal: Some(refusal), billing, ..blank }
    }

    /// An error that only seemed to be about images is given its other cause.
    fn correction(
        &self,
        error: &mut AttemptError,
        request: Request<'_>,
        quirks: Quirks,
        has_renewed: bool,
    ) -> Option<Correction> {
        if error.cause == Cause::Image {
            let calls = images_to_withhold(request.history);
            if !calls.is_empty() {
                return Some(Correction::WithoutImages(calls));
            }
            let is_transient = error.status.is_none_or(|status| status >= 500);
            error.cause = if is_transient { Cause::Transient } else { Cause::Rejected };
        }
        if error.cause == Cause::Key && error.status.is_some() {
            return (!has_renewed && self.credential.is_renewable())
                .then_some(Correction::NewToken);
        }
        let candidates = Some(error.quirks()).filter(|candidates| !candidates.is_empty())?;
        let body = |quirks| self.body(request, quirks).ok();
        let sent = body(quirks);
        candidates
            .into_iter()
            .find(|quirk| body(quirks.with(*quirk)) != sent)
            .map(Correction::Quirk)
    }

    fn allowed_retries(&self, cause: Cause) -> u32 {
        match cause {
            Cause::Transient => self.limits.retries.unwrap_or(RETRIES),
            Cause::Unreachable | Cause::Silent | Cause::BadSample => {
                self.limits.retries.unwrap_or(FEW_RETRIES)
            }
            _ => 0,
        }
    }

    fn describe(&self, error: &AttemptError) -> String {
        let url = &self.endpoint.address.url;
        let secrets =
            self.credential.secrets().into_iter().chain(url.password().map(str::to_owned));
        // A dummy key such as `x`, for a server that needs none, would match inside words.
        let secrets = secrets.filter(|secret| secret.len() >= 6);
        // Scrubbed first, or the cut could leave half a key.
        let what = secrets.fold(error.what.clone(), |text, secret| text.replace(&secret, "[key]"));
        format!("{} {}", http::host(url), one_line(&what, 400))
    }

    fn failure(&self, request: Request<'_>, error: &AttemptError, retries: u32) -> Failure {
        let cause = self.describe(error);
        let mut message = format!("{}: {}", request.model, cause.trim_end_matches('.'));
        if retries > 0 {
            message += &format!(" (tried {} times)", u64::from(retries) + 1);
        }
        if let Some(hint) = hint(error, request, &self.endpoint, &self.credential) {
            message += &format!(". {hint}");
        }
        let kind = match error.cause {
            Cause::Overflow => FailureKind::Overflow,
            Cause::History => FailureKind::History,
            Cause::Transient | Cause::Unreachable | Cause::Silent | Cause::Quota => {
                FailureKind::Outage
            }
            _ => FailureKind::Other,
        };
        Failure { kind, message }
    }
}

/// The calls that brought an image since the last reply, or else all that brought one.
fn images_to_withhold(history: &[Entry]) -> Vec<CallId> {
    let unseen = history.rsplit(|entry| matches!(entry, Entry::Reply(_))).next();
    let unseen = unseen.filter(|entries| history::pictures(entries).next().is_some());
    history::pictures(unseen.unwrap_or(history))
        .map(|(result, _)| result.tool_use_id.clone())
        .collect()
}
