//! The HTTP clients of one run. Each is built when it is first needed.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use reqwest::{Client, Response, Url, redirect};

use super::{attempt_error::root_cause, limits};
use crate::{
    env::Env,
    error::{Error, Result},
};

#[derive(Debug)]
pub(super) struct Clients {
    built: Mutex<HashMap<Kind, Client>>,
    has_tls_proxy: bool,
    /// How long a server may send nothing at all.
    silence: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Kind {
    uses_proxy: bool,
    /// The system's roots are slow to load, and a small container has none.
    needs_roots: bool,
}

impl Clients {
    pub(super) fn new(env: &Env, silence: Duration) -> Self {
        let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
        let mut proxies = variables.iter().filter_map(|name| env.get(name));
        let has_tls_proxy = proxies.any(|proxy| proxy.starts_with("https:"));
        Self { built: Mutex::default(), has_tls_proxy, silence }
    }

    pub(super) fn for_url(&self, url: &Url) -> Result<Client> {
        let uses_proxy = !is_local(url) && !is_metadata_service(url);
        let needs_roots = url.scheme() != "http" || (uses_proxy && self.has_tls_proxy);
        let kind = Kind { uses_proxy, needs_roots };
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let client = built.get(&kind).cloned().map_or_else(|| self.build(kind), Ok)?;
        built.insert(kind, client.clone());
        Ok(client)
    }

    fn build(&self, kind: Kind) -> Result<Client> {
        // This fails only if a TLS crypto provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("convene/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key and the conversation to wherever it points.
            .redirect(redirect::Policy::none())
            .connect_timeout(limits::CONNECT)
            .read_timeout(self.silence);
        if !kind.uses_proxy {
            builder = builder.no_proxy();
        }
        if !kind.needs_roots {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            Error::new(format_args!("cannot set up TLS: {}", root_cause(&error)))
                .hint("install the system's CA certificates, or name a bundle in SSL_CERT_FILE")
        })
    }
}

/// The start of a body that is no stream: as much as comes in time, up to a limit.
pub(super) async fn document(response: &mut Response, timeout: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < limits::DOCUMENT_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = tokio::time::timeout(timeout, read).await;
    body
}

/// The host and port alone: the rest of an address can hold a credential.
pub(super) fn host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether it is where a cloud's machine asks for its own credentials.
pub(super) fn is_metadata_service(url: &Url) -> bool {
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
