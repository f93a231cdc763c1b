//! Credentials that expire: how one is fetched, and when it is fetched again.

use std::{
    cell::RefCell,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use reqsign_core::{Context, Error, Result};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::Secret;

/// How long before its end a credential is renewed.
const MARGIN: Duration = Duration::from_secs(120);

#[async_trait(?Send)]
pub(super) trait Issuer {
    async fn issue(&self, context: &Context) -> Result<Issued>;
}

#[derive(Clone)]
pub(super) struct Issued {
    pub(super) secret: Secret,
    pub(super) expires: Option<SystemTime>,
}

pub(super) struct Renewing {
    issuer: Box<dyn Issuer>,
    context: Context,
    /// Held while a credential is fetched, so that agents who start together fetch one.
    fetching: Mutex<()>,
    current: RefCell<Option<Issued>>,
    /// A call that is in flight may still carry it.
    previous: RefCell<Option<Secret>>,
}

impl Renewing {
    pub(super) fn new(issuer: Box<dyn Issuer>, context: Context) -> Self {
        Self {
            issuer,
            context,
            fetching: Mutex::new(()),
            current: RefCell::default(),
            previous: RefCell::default(),
        }
    }

    pub(super) async fn current(&self) -> Result<Secret> {
        let _fetching = self.fetching.lock().await;
        if let Some(secret) = self.lasting(MARGIN) {
            return Ok(secret);
        }
        match self.issuer.issue(&self.context).await {
            Ok(issued) => {
                let replaced = self.current.replace(Some(issued.clone()));
                self.previous.replace(replaced.map(|replaced| replaced.secret));
                Ok(issued.secret)
            }
            // Some identity tokens can be traded only once, so what they bought is used to its end.
            Err(error) => self.lasting(Duration::ZERO).ok_or(error),
        }
    }

    fn lasting(&self, time: Duration) -> Option<Secret> {
        let lasts =
            |issued: &Issued| issued.expires.is_none_or(|end| end > SystemTime::now() + time);
        self.current.borrow().clone().filter(lasts).map(|issued| issued.secret)
    }

    /// Ends a credential early. One that another call has replaced already leaves the new one alone.
    pub(super) fn expire(&self, secret: &Secret) {
        let mut current = self.current.borrow_mut();
        let issued = current.as_mut().filter(|issued| issued.secret == *secret);
        if let Some(end) = issued.and_then(|issued| issued.expires.as_mut()) {
            *end = SystemTime::UNIX_EPOCH;
        }
    }

    pub(super) fn expires(&self) -> bool {
        self.current.borrow().as_ref().is_some_and(|issued| issued.expires.is_some())
    }

    pub(super) fn recent(&self) -> Vec<Secret> {
        let current = self.current.borrow().clone().map(|issued| issued.secret);
        current.into_iter().chain(self.previous.borrow().clone()).collect()
    }
}

#[derive(Deserialize)]
struct TokenResponse {
    access_token: String,
    expires_in: u32,
}

/// Sends an OAuth token request, and reads the bearer token from the response.
pub(super) async fn request_token(
    request: http::request::Builder,
    body: String,
    context: &Context,
) -> Result<Issued> {
    let request = request.method(http::Method::POST).body(body.into());
    let request = request.map_err(|error| Error::request_invalid(error.to_string()))?;
    let sent = SystemTime::now();
    let response = context.http_send(request).await?;
    let status = response.status();
    if !status.is_success() {
        let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let places = ["/error_description", "/error/message", "/error"];
        let said = places.iter().find_map(|place| body.pointer(place)?.as_str());
        let message =
            format!("the token service answered {status}: {}", said.unwrap_or("no reason given"));
        return Err(Error::credential_invalid(message)
            .set_retryable(status.is_server_error() || status == 429));
    }
    let token: TokenResponse = serde_json::from_slice(response.body())
        .map_err(|_| Error::unexpected("the token service answered with no token"))?;
    let expires = sent.checked_add(Duration::from_secs(token.expires_in.into()));
    Ok(Issued { secret: Secret::Bearer(token.access_token), expires })
}

/// An identity token, which is read anew for each request since its file is rotated.
pub(super) enum Assertion {
    Text(String),
    File(String),
}

impl Assertion {
    pub(super) async fn read(&self, context: &Context) -> Result<String> {
        match self {
            Self::Text(token) => Ok(token.clone()),
            Self::File(path) => Ok(context.file_read_as_string(path).await?.trim().to_owned()),
        }
    }
}
