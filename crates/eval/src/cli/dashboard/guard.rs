//! Admits only requests that have the token and come from the dashboard's own page.

use std::fmt;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use sha2::{Digest, Sha256};

/// Browsers honour this part of the content policy only as a header; the page holds the rest.
const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

#[derive(Clone, Copy)]
pub(super) struct Token(u128);

impl Token {
    pub(super) fn random() -> Result<Self, getrandom::Error> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Self(u128::from_ne_bytes(bytes)))
    }

    /// Digests are compared, so that the time taken tells nothing of the token.
    fn is(self, given: &str) -> bool {
        Sha256::digest(self.to_string()) == Sha256::digest(given)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

pub(super) async fn guard(State(token): State<Token>, request: Request, next: Next) -> Response {
    let admitted = admit(token, request.method(), request.headers(), request.uri().query());
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn admit(
    token: Token,
    method: &Method,
    headers: &HeaderMap,
    query: Option<&str>,
) -> Result<(), &'static str> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let host = host.filter(|host| is_loopback(host));
    let host = host.ok_or("The dashboard answers only to 127.0.0.1 and localhost.\n")?;
    // Browsers omit Origin on a same-origin GET, but always send it on a POST.
    let is_own = match headers.get(header::ORIGIN) {
        Some(origin) => *origin == format!("http://{host}"),
        None => method == Method::GET || method == Method::HEAD,
    };
    if !is_own {
        return Err("The dashboard takes requests only from its own page.\n");
    }
    let given = query.unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("token="));
    match given {
        Some(given) if token.is(given) => Ok(()),
        _ => Err("Open the whole address that convene printed, with its token.\n"),
    }
}

/// Any port will do, since a tunnel may give another. The name is what stops DNS rebinding.
fn is_loopback(host: &str) -> bool {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    matches!(with_port.map_or(host, |(name, _)| name), "127.0.0.1" | "localhost" | "[::1]")
}
