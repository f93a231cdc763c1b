//! A failed attempt: what the server meant by it, and whether another is worth making.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::limits::MIB;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct AttemptError {
    pub(super) cause: Cause,
    pub(super) status: Option<u16>,
    /// What the server did, as the rest of a sentence that begins with its name.
    pub(super) what: String,
    /// The wait that the server asked for.
    pub(super) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Overload, a rate limit, a broken stream: the same request may well work next time.
    Transient,
    Unreachable,
    /// The server cannot prove who it is.
    Certificate,
    Silent,
    Overflow,
    /// The model takes no pictures, or not this one.
    Image,
    Key,
    /// Whatever is at the address is not this API, or lacks this model.
    Address,
    Quota,
    Refused,
}

/// Whole phrases, since a bare "too long" or "exceeds" is said of many things.
const OVERFLOW: [&str; 12] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "prompt is too long",
    "exceed context limit",
    "maximum context length",
    "maximum model length",
    "exceeds the context window",
    "exceeds the context length",
    "exceeds the available context size",
    "context size has been exceeded",
    "input token count",
];
const QUOTA: [&str; 4] =
    ["insufficient_quota", "spend_limit_reached", "billing_error", "credit balance is too low"];
const IMAGE: [&str; 5] = ["image", "multimodal", "multi-modal", "mmproj", "vision "];

impl AttemptError {
    pub(super) fn new(cause: Cause, what: impl Into<String>) -> Self {
        Self { cause, status: None, what: what.into(), retry_after: None }
    }

    pub(super) fn cut_short() -> Self {
        Self::new(Cause::Transient, "cut its reply short")
    }

    pub(super) fn too_large(what: &str, limit: usize) -> Self {
        Self::new(Cause::Refused, format!("sent {what} of more than {} MiB", limit / MIB))
    }

    /// A response that is not a stream.
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let error = match serde_json::from_slice(body) {
            Ok(body) => ApiError::read(&body),
            Err(_) => ApiError::plain(String::from_utf8_lossy(body).trim()),
        };
        let cause = match (error.cause(status), text(headers, "x-should-retry")) {
            (Cause::Transient, Some("false")) => Cause::Refused,
            (Cause::Refused | Cause::Address | Cause::Key, Some("true")) => Cause::Transient,
            (cause, _) => cause,
        };
        let id = text(headers, "request-id").or_else(|| text(headers, "x-request-id"));
        let id = id.map(|id| format!(" to request {id}")).unwrap_or_default();
        let what = format!("answered {status}{id}{}", error.detail());
        Self { cause, status: Some(status), what, retry_after: None }
    }

    /// An error that came under HTTP 200.
    pub(super) fn from_event(event: &Value) -> Self {
        let error = ApiError::read(event);
        let what = format!("reported an error{}", error.detail());
        Self::new(error.cause(error.implied_status()), what)
    }
}

impl From<serde_json::Error> for AttemptError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(Cause::Transient, format!("sent an event that cannot be read: {error}"))
    }
}

impl From<&reqwest::Error> for AttemptError {
    fn from(error: &reqwest::Error) -> Self {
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
}

impl ApiError {
    fn plain(message: &str) -> Self {
        Self { message: message.to_owned(), labels: Vec::new() }
    }

    fn read(body: &Value) -> Self {
        // Gemini wraps the body in an array; vLLM and the Responses stream have no wrapper at all.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let mut message = match error.get("message").or(error.get("detail")).unwrap_or(error) {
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
        Self { message, labels: labels.collect() }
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
            "authentication_error" | "permission_error" => Some(401),
            "not_found_error" => Some(404),
            label if label.starts_with("invalid_") || label.contains("_policy") => Some(400),
            label => label.parse().ok().filter(|code| (400..600).contains(code)),
        });
        status.unwrap_or(500)
    }

    fn cause(&self, status: u16) -> Cause {
        let said = format!("{} {} ", self.labels.join(" "), self.message).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        match status {
            401 | 403 => Cause::Key,
            402 => Cause::Quota,
            _ if says(&QUOTA) => Cause::Quota,
            408 | 409 | 429 => Cause::Transient,
            413 => Cause::Overflow,
            _ if says(&OVERFLOW) => Cause::Overflow,
            400 | 404 | 415 | 422 | 500 if says(&IMAGE) => Cause::Image,
            // Gemini's answer to a bad key.
            400 if says(&["api key"]) => Cause::Key,
            ..400 | 404 | 405 => Cause::Address,
            400..500 => Cause::Refused,
            500.. => Cause::Transient,
        }
    }
}

/// The wait that a response asks for, in any of its three spellings.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        let count = text(headers, name)?.parse::<f64>().ok().filter(|count| *count >= 0.0)?;
        Some(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX))
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text(headers, "retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The outer errors say only that a request failed, and quote its address.
pub(super) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
