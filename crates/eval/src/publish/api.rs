//! Requests to a forge's JSON API: the token, paging, rate limits and retries.

use std::{
    thread,
    time::{Duration, SystemTime},
};

use convene_trace::one_line;
use reqwest::{
    Client, Method, StatusCode, Url,
    header::{self, HeaderMap, HeaderValue},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Log, Target, target::Service};
use crate::{
    env::Env,
    error::{Context, Error, Result},
    http,
};

const RETRIES: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(60);
/// What GitHub asks for when a rate limit names no wait.
const USUAL_WAIT: Duration = Duration::from_secs(60);
const MOST_BYTES: usize = 128 << 20;
/// Ends a list that a broken server would page for ever.
pub(super) const MOST_PAGES: u32 = 200;

pub(super) type Answer<T> = Result<T, Failure>;

pub(super) struct Failure {
    pub(super) kind: FailureKind,
    pub(super) error: Error,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FailureKind {
    /// The forge refuses what was sent, such as a line that is not in the diff.
    Invalid,
    Forbidden,
    NotFound,
    RateLimited(Duration),
    /// The server or the connection failed, so a write may or may not have happened.
    Uncertain,
    Other,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { kind: FailureKind::Other, error }
    }
}

/// A request that is `Once` would post a second comment if it were sent again.
#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Safe,
    Once,
}

/// Not `Debug`, since it holds the token.
pub(super) struct Api {
    runtime: Runtime,
    client: Client,
    service: Service,
    root: Url,
    variable: &'static str,
    token: String,
    log: Log,
}

impl Api {
    pub(super) fn new(target: &Target, log: Log, env: &Env) -> Result<Self> {
        let variables: &[_] = match target.service {
            Service::GitHub => &["GH_TOKEN", "GITHUB_TOKEN"],
            Service::GitLab => &["GITLAB_TOKEN"],
        };
        let found = variables.iter().find_map(|name| Some((*name, env.get(name)?.to_owned())));
        let (variable, token) = found.ok_or_else(|| {
            Error::new(format_args!("{target} needs a token: set {}", variables.join(" or ")))
        })?;
        let mut bearer = HeaderValue::from_str(&format!("Bearer {token}"))
            .context(format_args!("{variable} holds no token"))?;
        bearer.set_sensitive(true);
        let json = HeaderValue::from_static("application/json");
        let headers =
            HeaderMap::from_iter([(header::AUTHORIZATION, bearer), (header::ACCEPT, json)]);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            runtime: runtime.context("cannot start the HTTP client")?,
            client: http::client(&target.api, headers, TIMEOUT, env)?,
            service: target.service,
            root: target.api.clone(),
            variable,
            token,
            log,
        })
    }

    /// `base` with more segments, each of which is percent-encoded.
    pub(super) fn url(base: &Url, segments: &[&str]) -> Url {
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub(super) fn get<T: DeserializeOwned>(&self, url: Url) -> Answer<T> {
        self.parse(self.request(&Method::GET, &url, None, Repeat::Safe)?.1)
    }

    /// Counts the pages itself, so that no header can send the token to another address.
    pub(super) fn list<T: DeserializeOwned>(&self, url: &Url) -> Answer<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = url.clone();
            url.set_query(Some(&format!("per_page=100&page={page}")));
            let (headers, body) = self.request(&Method::GET, &url, None, Repeat::Safe)?;
            items.extend(self.parse::<Vec<T>>(body)?);
            if !http::header(&headers, "link").is_some_and(|links| links.contains("rel=\"next\"")) {
                return Ok(items);
            }
        }
        Err(self.endless_list())
    }

    pub(super) fn endless_list(&self) -> Failure {
        self.failure(FailureKind::Other, &format!("sent a list of over {MOST_PAGES} pages"))
    }

    pub(super) fn write(&self, method: Method, url: Url, body: &Value) -> Answer<()> {
        let repeat = if method == Method::POST { Repeat::Once } else { Repeat::Safe };
        self.request(&method, &url, Some(body), repeat).map(drop)
    }

    /// The `data` of a GraphQL request that can be repeated without harm.
    pub(super) fn graphql(&self, url: &Url, body: &Value) -> Answer<Value> {
        let (_, mut body) = self.request(&Method::POST, url, Some(body), Repeat::Safe)?;
        Ok(body.get_mut("data").map(Value::take).unwrap_or_default())
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, body: Value) -> Answer<T> {
        serde_json::from_value(body).map_err(|error| {
            self.failure(
                FailureKind::Other,
                &format!("gave an answer that cannot be read: {error}"),
            )
        })
    }

    fn request(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Answer<(HeaderMap, Value)> {
        let mut retries = 0;
        loop {
            let failure = match self.runtime.block_on(self.attempt(method, url, body)) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let wait = match failure.kind {
                _ if retries == RETRIES => return Err(failure),
                FailureKind::RateLimited(wait) if wait <= http::LONGEST_WAIT => wait,
                FailureKind::Uncertain if repeat == Repeat::Safe => http::backoff(retries),
                _ => return Err(failure),
            };
            let seconds = wait.as_secs_f64().ceil();
            (self.log.warn)(&format!("{}; trying again in {seconds}s", failure.error.message));
            thread::sleep(wait);
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> Answer<(HeaderMap, Value)> {
        let broken = |error: reqwest::Error| {
            let what = format!("did not answer: {}", http::root_cause(&error));
            self.failure(FailureKind::Uncertain, &what)
        };
        let mut request = self.client.request(method.clone(), url.clone()).timeout(TIMEOUT);
        if let Some(body) = body {
            request =
                request.header(header::CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let mut response = request.send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MOST_BYTES {
                let what = format!("sent more than {} MiB", MOST_BYTES >> 20);
                return Err(self.failure(FailureKind::Other, &what));
            }
        }
        // A proxy's error page is not JSON, and its status says enough.
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let (status, headers) = (response.status(), response.headers().clone());
        let Some(kind) = failure_kind(status, &headers, &body) else { return Ok((headers, body)) };
        let what =
            format!("answered {} to {method} {}{}", status.as_u16(), url.path(), reasons(&body));
        let mut failure = self.failure(kind, &what);
        failure.error.hints.extend(self.hint(kind, status, method));
        Err(failure)
    }

    fn failure(&self, kind: FailureKind, what: &str) -> Failure {
        // The token goes first, or the cut could leave half of it.
        let what = one_line(&what.replace(&self.token, "[token]"), 500);
        Failure { kind, error: Error::new(format_args!("{} {what}", self.root.authority())) }
    }

    fn hint(&self, kind: FailureKind, status: StatusCode, method: &Method) -> Option<String> {
        let variable = self.variable;
        Some(match (kind, self.service) {
            _ if status == StatusCode::UNAUTHORIZED => format!("check {variable}"),
            _ if status.is_redirection() => {
                "a token is never sent on to another address; has the repository moved?".to_owned()
            }
            (FailureKind::Forbidden, _) if method == Method::GET => {
                format!("{variable} must be able to read the repository and its pull requests")
            }
            (FailureKind::Forbidden, Service::GitHub) => {
                "posting needs `pull-requests: write`, which a job for a fork never has".to_owned()
            }
            (FailureKind::Forbidden, Service::GitLab) => {
                "posting needs a token with the `api` scope; CI_JOB_TOKEN cannot post".to_owned()
            }
            (FailureKind::NotFound, _) => {
                format!("check the repository and the number, and that {variable} can read them")
            }
            (FailureKind::RateLimited(wait), _) => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                format!("this is a rate limit; run the command again in {wait}")
            }
            _ => return None,
        })
    }
}

/// `None` for a success. GraphQL reports its errors under status 200.
fn failure_kind(status: StatusCode, headers: &HeaderMap, body: &Value) -> Option<FailureKind> {
    let status = match (status.as_u16(), &body["errors"][0]) {
        (200..300, Value::Null) => return None,
        (200..300, error) => match error["type"].as_str() {
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
            Some("NOT_FOUND") => 404,
            Some("RATE_LIMITED" | "RATE_LIMIT") => 429,
            _ => 422,
        },
        (status, _) => status,
    };
    let asked = http::retry_after(headers).or_else(|| time_to_reset(headers));
    let names_limit = body["message"].as_str().is_some_and(|said| said.contains("rate limit"));
    Some(match status {
        403 if asked.is_none() && !names_limit => FailureKind::Forbidden,
        403 | 429 => FailureKind::RateLimited(asked.unwrap_or(USUAL_WAIT)),
        400 | 422 => FailureKind::Invalid,
        404 => FailureKind::NotFound,
        408 | 500.. => FailureKind::Uncertain,
        _ => FailureKind::Other,
    })
}

/// The time until GitHub renews an hourly allowance that is spent.
fn time_to_reset(headers: &HeaderMap) -> Option<Duration> {
    http::header(headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
    let reset = Duration::from_secs(http::header(headers, "x-ratelimit-reset")?.parse().ok()?);
    Some(reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
}

/// What an error's body says, after a colon. Each reason may be a string or an object.
fn reasons(body: &Value) -> String {
    let listed = body["errors"].as_array().into_iter().flatten();
    let reasons = [&body["message"], &body["error"]].into_iter().chain(listed);
    let words = reasons.filter(|reason| !reason.is_null()).map(|reason| {
        let reason = reason.get("message").unwrap_or(reason);
        format!(": {}", reason.as_str().map_or_else(|| reason.to_string(), String::from))
    });
    words.collect()
}
