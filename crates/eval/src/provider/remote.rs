//! A call to an API over HTTP, retried while that may help.

use std::{borrow::Cow, cell::RefCell, collections::HashSet, time::Duration};

use convene_trace::{
    event::{CallId, ConversationId, Reply},
    one_line,
};
use futures_util::TryStreamExt;
use reqwest::{Client, Response};

use super::{
    Entry, Failure, FailureKind, Request, Retry, anthropic,
    attempt_error::{self, AttemptError, Cause},
    chat,
    endpoint::Endpoint,
    history,
    limits::{ERROR_BYTES, LONGEST_WAIT, Limits},
    raw_reply::{Part, RawReply},
    responses,
};
use crate::{
    config::provider::{Api, Provider},
    env::Env,
    error::Result,
};

const RETRIES: u32 = 5;
/// Retries for a server that is unreachable or silent, which waiting seldom fixes.
const RETRIES_WITHOUT_ANSWER: u32 = 2;
/// Fewer than in most text, so that an estimate errs against the budget.
const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_IMAGE: usize = 1_600;
const IMAGE_NOTE: &str = "\n[The image is left out: this model does not take it.]";

pub(super) struct Remote {
    endpoint: Endpoint,
    client: Client,
    limits: Limits,
    /// No API says beforehand which models take pictures, so each is offered and may be refused.
    refused_images: RefCell<HashSet<(ConversationId, CallId)>>,
}

impl Remote {
    pub(super) fn connect(provider: Provider, model: &str, env: &Env) -> Result<Self> {
        let endpoint = Endpoint::find(provider, model, env)?;
        let limits = Limits::from_env(env)?;
        let client = endpoint.client(env, &limits)?;
        Ok(Self { endpoint, client, limits, refused_images: RefCell::default() })
    }

    pub(super) async fn complete(
        &self,
        request: Request<'_>,
        on_retry: &dyn Fn(Retry),
    ) -> Result<Reply, Failure> {
        let mut retries = 0;
        loop {
            let history = self.without_refused_images(request);
            let request = Request { history: &history, ..request };
            let mut attempt_error = match self.attempt(request).await {
                Ok(raw_reply) => return Ok(raw_reply.into_reply(request)),
                Err(attempt_error) => attempt_error,
            };
            if attempt_error.cause == Cause::Image {
                if self.withhold_images(request) {
                    attempt_error.retry_after = Some(Duration::ZERO);
                } else {
                    let is_transient = attempt_error.status.is_some_and(|status| status >= 500);
                    attempt_error.cause =
                        if is_transient { Cause::Transient } else { Cause::Refused };
                }
            }
            let max_retries = match attempt_error.cause {
                Cause::Transient | Cause::Image => self.limits.retries.unwrap_or(RETRIES),
                Cause::Unreachable | Cause::Silent => {
                    self.limits.retries.unwrap_or(RETRIES_WITHOUT_ANSWER)
                }
                _ => 0,
            };
            let delay = attempt_error.retry_after.unwrap_or_else(|| backoff(retries));
            if retries >= max_retries || delay > LONGEST_WAIT {
                return Err(self.failure(request, &attempt_error, retries));
            }
            retries += 1;
            let error = self.describe(&attempt_error);
            on_retry(Retry {
                attempt: retries,
                max_retries,
                delay,
                status: attempt_error.status,
                error,
            });
            tokio::time::sleep(delay).await;
        }
    }

    async fn attempt(&self, request: Request<'_>) -> Result<RawReply, AttemptError> {
        let output_tokens = self.limits.output_tokens;
        let body = match self.endpoint.api {
            Api::Messages => anthropic::body(request, output_tokens),
            Api::Chat => chat::body(request, output_tokens, self.endpoint.is_openai()),
            Api::Responses => responses::body(request, output_tokens),
        };
        let body = body.map_err(|error| {
            AttemptError::new(Cause::Refused, format!("was not asked: {error}"))
        })?;
        let body_bytes = body.len();
        let sent = self.client.post(self.endpoint.url.clone()).body(body).send().await;
        let response = sent.map_err(|error| AttemptError::from(&error.without_url()))?;
        let retry_after = attempt_error::retry_after(response.headers());
        let mut raw_reply = self
            .read(response)
            .await
            .map_err(|attempt_error| AttemptError { retry_after, ..attempt_error })?;
        if self.endpoint.provider == Provider::Ollama && lost_messages(request, &raw_reply) {
            return Err(AttemptError::new(Cause::Overflow, "dropped messages to fit its context"));
        }
        estimate_missing_usage(&mut raw_reply, request, body_bytes);
        Ok(raw_reply)
    }

    async fn read(&self, response: Response) -> Result<RawReply, AttemptError> {
        let kind = attempt_error::text(response.headers(), "content-type").unwrap_or_default();
        let is_document = kind.contains("application/json") || kind.contains("text/html");
        if !response.status().is_success() || is_document {
            return Err(refusal(response, self.limits.silence).await);
        }
        let chunks =
            response.bytes_stream().map_err(|error| AttemptError::from(&error.without_url()));
        self.endpoint.api.read(chunks, self.limits.stall()).await
    }

    fn without_refused_images<'a>(&self, request: Request<'a>) -> Cow<'a, [Entry]> {
        let refused = self.refused_images.borrow();
        let mut history = Cow::Borrowed(request.history);
        for (index, entry) in request.history.iter().enumerate() {
            if let Entry::Result(result) = entry
                && result.image.is_some()
                && refused.contains(&(request.conversation.clone(), result.tool_use_id.clone()))
                && let Some(Entry::Result(result)) = history.to_mut().get_mut(index)
            {
                result.image = None;
                result.content.push_str(IMAGE_NOTE);
            }
        }
        history
    }

    /// Marks the images since the last reply as refused, or else all images. False if there are
    /// none.
    fn withhold_images(&self, request: Request<'_>) -> bool {
        let unseen = request.history.rsplit(|entry| matches!(entry, Entry::Reply(_))).next();
        let unseen = unseen.filter(|entries| history::pictures(entries).next().is_some());
        let mut refused = self.refused_images.borrow_mut();
        let before = refused.len();
        refused.extend(
            history::pictures(unseen.unwrap_or(request.history))
                .map(|(result, _)| (request.conversation.clone(), result.tool_use_id.clone())),
        );
        refused.len() > before
    }

    fn describe(&self, attempt_error: &AttemptError) -> String {
        // Scrubbed first, or the cut could leave half a key.
        format!(
            "{} {}",
            self.endpoint.host(),
            one_line(&self.endpoint.scrub(&attempt_error.what), 400)
        )
    }

    fn failure(&self, request: Request<'_>, attempt_error: &AttemptError, retries: u32) -> Failure {
        let cause = self.describe(attempt_error);
        let mut message = format!("{}: {}", request.model, cause.trim_end_matches('.'));
        if retries > 0 {
            message += &format!(" (tried {} times)", u64::from(retries) + 1);
        }
        if let Some(hint) = self.hint(request, attempt_error) {
            message += &format!(". {hint}");
        }
        let overflow = attempt_error.cause == Cause::Overflow;
        Failure { kind: if overflow { FailureKind::Overflow } else { FailureKind::Other }, message }
    }

    fn hint(&self, request: Request<'_>, attempt_error: &AttemptError) -> Option<String> {
        let address = self.endpoint.provider.address_variable();
        let long_wait = attempt_error.retry_after.filter(|wait| *wait > LONGEST_WAIT);
        Some(match (attempt_error.cause, long_wait) {
            (Cause::Key, _) => format!("Check {}", self.endpoint.key_variable()),
            (Cause::Quota, _) => "Check the account's credit and spending limits".to_owned(),
            (Cause::Address, _) => format!("Check the model's name and {address}"),
            (Cause::Unreachable, _) => format!("Check {address}, and that the server is up"),
            (Cause::Certificate, _) => {
                format!(
                    "Check {address}; for a private authority, name its certificate in SSL_CERT_FILE"
                )
            }
            (Cause::Silent, _) => {
                "If the model is only slow, raise CONVENE_IDLE_TIMEOUT".to_owned()
            }
            (Cause::Overflow, _) if self.endpoint.provider == Provider::Ollama => {
                "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH".to_owned()
            }
            (Cause::Overflow, _) => "Narrow the task, or use a model with more context".to_owned(),
            (Cause::Transient, Some(wait)) => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                format!("It asks for a wait of {wait}; try again then")
            }
            (Cause::Transient | Cause::Image, _) => {
                "Try again later, or raise CONVENE_MAX_RETRIES".to_owned()
            }
            (Cause::Refused, _) if attempt_error.what.contains("/v1/responses") => {
                format!("Use openai-responses:{}", request.model_name())
            }
            (Cause::Refused, _)
                if request.effort.is_some() && attempt_error.what.contains("effort") =>
            {
                "Change or remove the profile's `effort`".to_owned()
            }
            (Cause::Refused, _) if attempt_error.what.contains("max_tokens") => {
                "Set CONVENE_MAX_OUTPUT_TOKENS to what the model allows".to_owned()
            }
            (Cause::Refused, _) => return None,
        })
    }
}

/// The vendors' own schedule: from half a second, doubling up to eight, less up to a quarter.
fn backoff(retries: u32) -> Duration {
    Duration::from_millis(500 << retries.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Reads a response that is not a stream.
async fn refusal(mut response: Response, timeout: Duration) -> AttemptError {
    let mut body = Vec::new();
    let read = async {
        while body.len() < ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    // The status is enough if the body never ends.
    let _ = tokio::time::timeout(timeout, read).await;
    let status = response.status();
    if status.is_redirection() {
        let what = format!("answered {status}, and a key is never sent on to another address");
        return AttemptError {
            status: Some(status.as_u16()),
            ..AttemptError::new(Cause::Address, what)
        };
    }
    if !status.is_success() {
        return AttemptError::from_response(status.as_u16(), response.headers(), &body);
    }
    match serde_json::from_slice::<serde_json::Value>(&body) {
        Ok(body) if !body["error"].is_null() => AttemptError::from_event(&body),
        _ => {
            AttemptError::new(Cause::Address, "answered with something other than an event stream")
        }
    }
}

/// Ollama drops old messages without a word, and a model that has lost the evidence still votes.
/// A word is at least one token, so a count below the words sent proves the loss.
fn lost_messages(request: Request<'_>, raw_reply: &RawReply) -> bool {
    let texts = request.history.iter().filter_map(|entry| match entry {
        Entry::Prompt(text) => Some(text.as_str()),
        Entry::Result(result) => Some(result.content.as_str()),
        Entry::Reply(_) => None,
    });
    let words = texts.chain([request.system]).flat_map(str::split_whitespace).count();
    (1..words as u64).contains(&raw_reply.usage.prompt_tokens())
}

/// Budgets rest on usage, so a server that reports none must not make a run free.
fn estimate_missing_usage(raw_reply: &mut RawReply, request: Request<'_>, body_bytes: usize) {
    if raw_reply.usage.prompt_tokens() == 0 {
        let (images, image_bytes) = history::pictures(request.history)
            .fold((0, 0), |(count, bytes), (_, image)| (count + 1, bytes + image.data.len()));
        let text = body_bytes.saturating_sub(image_bytes).div_ceil(BYTES_PER_TOKEN);
        raw_reply.usage.input_tokens = (text + images * TOKENS_PER_IMAGE) as u64;
    }
    if raw_reply.usage.output_tokens == 0 {
        let bytes: usize = raw_reply.parts.iter().map(Part::bytes).sum();
        raw_reply.usage.output_tokens = bytes.div_ceil(BYTES_PER_TOKEN) as u64;
    }
}
