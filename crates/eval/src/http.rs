//! What every HTTP client of convene's shares: its set-up, and how long it waits to try again.

use std::{
    net::IpAddr,
    time::{Duration, SystemTime},
};

use reqwest::{Client, Url, header::HeaderMap, redirect};

use crate::{
    env::Env,
    error::{Error, Result},
};

const CONNECT: Duration = Duration::from_secs(10);
/// Rate limits are per minute. A longer wait means a quota, which a command cannot sit out.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A client for the server at `url`, which may send nothing for as long as `silence`.
pub(crate) fn client(
    url: &Url,
    headers: HeaderMap,
    silence: Duration,
    env: &Env,
) -> Result<Client> {
    Route::to(url, has_tls_proxy(env)).client(headers, silence)
}

/// How a server is reached. Servers with the same route can share a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    uses_proxy: bool,
    /// The system's roots are slow to load, and a small container has none.
    needs_roots: bool,
}

impl Route {
    pub(crate) fn to(url: &Url, has_tls_proxy: bool) -> Self {
        let uses_proxy = !is_local(url) && !is_metadata_service(url);
        Self { uses_proxy, needs_roots: url.scheme() != "http" || (uses_proxy && has_tls_proxy) }
    }

    pub(crate) fn client(self, headers: HeaderMap, silence: Duration) -> Result<Client> {
        // This fails only if a TLS crypto provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("convene/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            // A redirect would carry the key and the request to wherever it points.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT)
            .read_timeout(silence);
        if !self.uses_proxy {
            builder = builder.no_proxy();
        }
        if !self.needs_roots {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            Error::new(format_args!("cannot set up TLS: {}", root_cause(&error)))
                .hint("install the system's CA certificates, or name a bundle in SSL_CERT_FILE")
        })
    }
}

/// Whether it is where a cloud's machine asks for its own credentials.
pub(crate) fn is_metadata_service(url: &Url) -> bool {
    match ip_address(url) {
        Some(IpAddr::V4(address)) => address.is_link_local(),
        Some(IpAddr::V6(address)) => matches!(address.segments(), [0xfd00, 0xec2, ..]),
        None => url.domain() == Some("metadata.google.internal"),
    }
}

fn is_local(url: &Url) -> bool {
    match ip_address(url) {
        Some(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => {
            url.domain().is_some_and(|host| host == "localhost" || host.ends_with(".localhost"))
        }
    }
}

fn ip_address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn has_tls_proxy(env: &Env) -> bool {
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    variables.iter().filter_map(|name| env.get(name)).any(|proxy| proxy.starts_with("https:"))
}

/// The vendors' own schedule: from half a second, doubling up to eight, less up to a quarter.
pub(crate) fn backoff(retries: u32) -> Duration {
    Duration::from_millis(500 << retries.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// The wait that a response asks for, in any of its three spellings.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        let count = header(headers, name)?.parse::<f64>().ok().filter(|count| *count >= 0.0)?;
        Some(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX))
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The outer errors say only that a request failed, and quote its address.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
