//! The HTTP clients of one run. Each is built when it is first needed.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use reqwest::{Client, Response, Url, header::HeaderMap};

use super::limits;
use crate::{env::Env, error::Result, http::Route};

#[derive(Debug)]
pub(super) struct Clients {
    built: Mutex<HashMap<Route, Client>>,
    has_tls_proxy: bool,
    /// How long a server may send nothing at all.
    silence: Duration,
}

impl Clients {
    pub(super) fn new(env: &Env, silence: Duration) -> Self {
        Self { built: Mutex::default(), has_tls_proxy: crate::http::has_tls_proxy(env), silence }
    }

    pub(super) fn for_url(&self, url: &Url) -> Result<Client> {
        let route = Route::to(url, self.has_tls_proxy);
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let build = || route.client(HeaderMap::new(), self.silence);
        let client = built.get(&route).cloned().map_or_else(build, Ok)?;
        built.insert(route, client.clone());
        Ok(client)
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
