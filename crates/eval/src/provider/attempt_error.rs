//! A failed attempt: what the server meant by it, and whether another is worth making.

use std::{sync::LazyLock, time::Duration};

use convene_trace::event::{StopReason, Usage};
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{
    compat::{self, Quirk},
    limits::MIB,
};
use crate::http::{header, root_cause};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct AttemptError {
    pub(super) cause: Cause,
    pub(super) status: Option<u16>,
    /// What the server did, as the rest of a sentence that begins with its name.
    pub(super) what: String,
    /// The wait that the server asked for.
    pub(super) retry_after: Option<Duration>,
    /// Whether the server said so in its stream, which withdraws the reply.
    pub(super) is_reported: bool,
    /// What the reply had used, if it had begun.
    pub(super) spent: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Overload, a rate limit, a broken stream: the same request may well work next time.
    Transient,
    /// The model wrote something unusable, and may not the next time.
    BadSample,
    Unreachable,
    /// The server cannot prove who it is.
    Certificate,
    Silent,
    Overflow,
    /// The model takes no pictures, or not this one.
    Image,
    /// Reasoning in the history is no longer accepted.
    History,
    Key,
    /// The key is known, and may not do this.
    Denied,
    /// Whatever is at the address is not this API, or lacks this model.
    Address,
    Quota,
    /// The provider's policy forbids the request, under this category.
    Refusal(&'static str),
    /// The request is wrong as it stands.
    Rejected,
}

impl AttemptError {
    pub(super) fn new(cause: Cause, what: impl Into<String>) -> Self {
        Self {
            cause,
            status: None,
            what: what.into(),
            retry_after: None,
            is_reported: false,
            spent: None,
        }
    }

    pub(super) fn cut_short() -> Self {
        Self::new(Cause::Transient, "cut its reply short")
    }

    pub(super) fn too_large(what: &str, limit: usize) -> Self {
        Self::new(Cause::Rejected, format!("sent {what} of more than {} MiB", limit / MIB))
    }

    /// A response that is not a stream.
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let error = match serde_json::from_slice(body) {
            Ok(body) => ApiError::read(&body),
            Err(_) => ApiError::plain(String::from_utf8_lossy(body).trim()),
        };
        let cause = match (error.cause(status), header(headers, "x-should-retry")) {
            (Cause::Transient, Some("false")) => Cause::Rejected,
            (Cause::Rejected | Cause::Address | Cause::Key | Cause::Denied, Some("true")) => {
                Cause::Transient
            }
            (cause, _) => cause,
        };
        let names = ["request-id", "x-request-id", "x-amzn-requestid"];
        let id = names.iter().find_map(|name| header(headers, name));
        let id = id.map(|id| format!(" to request {id}")).unwrap_or_default();
        let what = format!("answered {status}{id}{}", error.detail());
        Self { status: Some(status), retry_after: error.wait, ..Self::new(cause, what) }
    }

    /// An error that came under HTTP 200.
    pub(super) fn from_event(event: &Value) -> Self {
        let error = ApiError::read(event);
        let what = format!("reported an error{}", error.detail());
        let cause = error.cause(error.implied_status());
        Self { retry_after: error.wait, is_reported: true, ..Self::new(cause, what) }
    }

    /// The quirks of the server that could have caused this, the likeliest first.
    pub(super) fn quirks(&self) -> Vec<Quirk> {
        match (self.cause, self.status) {
            // llama.cpp answers 500 when a chat template rejects the messages.
            (Cause::Rejected, _) | (Cause::Transient, Some(500)) => compat::quirks_in(&self.what),
            (Cause::Address, Some(404 | 405)) if !self.what.contains("model") => {
                vec![Quirk::ChatOnly]
            }
            _ => Vec::new(),
        }
    }
}

/// What a server means by the reason that it gives for the end of a reply.
pub(super) fn ending(reason: &str) -> Result<StopReason, AttemptError> {
    let word = reason.to_lowercase();
    let known = compat::ENDINGS.iter().find(|(_, words)| words.contains(&word.as_str()));
    known.map(|(stop, _)| *stop).ok_or_else(|| {
        let has_failed = compat::FAILED_ENDINGS.contains(&word.as_str());
        let cause = if has_failed { Cause::Transient } else { Cause::BadSample };
        AttemptError::new(cause, format!("ended its reply with `{reason}`"))
    })
}

impl From<serde_json::Error> for AttemptError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(Cause::Transient, format!("sent an event that cannot be read: {error}"))
    }
}

impl From<reqwest::Error> for AttemptError {
    fn from(error: reqwest::Error) -> Self {
        let error = &error.without_url();
        if error.is_connect() {
            // The TLS error comes wrapped in I/O errors, which pass on only its words.
            let why = root_cause(error);
            let is_untrusted = why.contains("invalid peer certificate");
            let cause = if is_untrusted { Cause::Certificate } else { Cause::Unreachable };
            Self::new(cause, format!("cannot be reached: {why}"))
        } else if error.is_timeout() {
            Self::new(Cause::Silent, "went silent")
        } else {
            Self::new(Cause::Transient, format!("broke the connection: {}", root_cause(error)))
        }
    }
}

/// What the many shapes of error have in common.
struct ApiError {
    message: String,
    /// Its type and its codes.
    labels: Vec<String>,
    wait: Option<Duration>,
}

impl ApiError {
    fn plain(message: &str) -> Self {
        Self { message: message.to_owned(), labels: Vec::new(), wait: wait_in(message) }
    }

    fn read(body: &Value) -> Self {
        // Gemini wraps the body in an array; vLLM and the Responses stream have no wrapper at all.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let message = ["message", "Message", "detail"].iter().find_map(|key| error.get(key));
        let mut message = match message.unwrap_or(error) {
            Value::String(message) => message.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        // OpenRouter says "Provider returned error", and keeps the provider's own words here.
        if let Some(raw) = error.pointer("/metadata/raw").and_then(Value::as_str) {
            message = format!("{message}: {raw}");
        }
        let labels =
            ["/type", "/code", "/status", "/details/error_code"].into_iter().filter_map(|path| {
                match error.pointer(path)? {
                    Value::String(label) => Some(label.clone()),
                    Value::Number(code) => Some(code.to_string()),
                    _ => None,
                }
            });
        let mut details = error["details"].as_array().into_iter().flatten();
        let delay = details.find_map(|detail| detail["retryDelay"].as_str());
        let wait = delay.and_then(duration).or_else(|| wait_in(&message));
        Self { message, labels: labels.collect(), wait }
    }

    fn detail(&self) -> String {
        let is_name = |label: &&String| label.contains('_');
        let name = self.labels.iter().rfind(is_name).map(|name| format!(" ({name})"));
        let colon = if self.message.is_empty() { "" } else { ": " };
        format!("{}{colon}{}", name.unwrap_or_default(), self.message)
    }

    /// The HTTP status that the error would have had before the stream began.
    fn implied_status(&self) -> u16 {
        let status = self.labels.iter().find_map(|label| match label.as_str() {
            "authentication_error" => Some(401),
            "permission_error" | "accessDeniedException" => Some(403),
            "not_found_error" => Some(404),
            "validationException" => Some(400),
            "throttlingException" | "rate_limit_error" | "rate_limit_exceeded" => Some(429),
            label if label.starts_with("invalid_") || label.contains("_policy") => Some(400),
            label => label.parse().ok().filter(|code| (400..600).contains(code)),
        });
        status.unwrap_or(500)
    }

    fn cause(&self, status: u16) -> Cause {
        let said = format!("{} {} ", self.labels.join(" "), self.message).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let code =
            compat::REFUSAL.iter().find(|code| self.labels.iter().any(|label| label == *code));
        let phrase = compat::REFUSAL_PHRASES.iter().find(|(phrase, _)| said.contains(phrase));
        if let Some(category) = code.or(phrase.map(|(_, category)| category)) {
            return Cause::Refusal(category);
        }
        match status {
            401 => Cause::Key,
            // AWS has no 401.
            403 if says(&["security token", "signature we calculated", "api key"]) => Cause::Key,
            403 => Cause::Denied,
            402 => Cause::Quota,
            _ if says(compat::QUOTA) => Cause::Quota,
            _ if says(compat::BAD_SAMPLE) => Cause::BadSample,
            408 | 409 | 424 | 429 => Cause::Transient,
            413 => Cause::Overflow,
            _ if says(compat::OVERFLOW) => Cause::Overflow,
            _ if says(compat::STALE_HISTORY) => Cause::History,
            // OpenRouter's answer for a model that takes no images. Any other 404 that speaks of
            // them only quotes a model's name.
            404 if says(&["image input"]) => Cause::Image,
            400 | 415 | 422 | 500 if says(compat::IMAGE) => Cause::Image,
            // Gemini's answer to a bad key, and Bedrock's to an unknown model.
            400 if says(&["api key"]) => Cause::Key,
            400 if says(&["model identifier is invalid"]) => Cause::Address,
            ..400 | 404 | 405 => Cause::Address,
            400..500 => Cause::Rejected,
            500.. => Cause::Transient,
        }
    }
}

/// A wait that a message asks for, as in "retry in 55.2s" or "try again after 20 seconds".
fn wait_in(message: &str) -> Option<Duration> {
    static WAIT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:retry|try again) (?:in|after) ((?:\d+(?:\.\d+)? ?[a-z]+)+)").ok()
    });
    duration(WAIT.as_ref()?.captures(message)?.get(1)?.as_str())
}

/// A time in the form `1m2.5s`.
fn duration(text: &str) -> Option<Duration> {
    let time: jiff::SignedDuration = text.parse().ok()?;
    time.try_into().ok()
}
