//! A provider's address and key, from its usual environment variables.

use std::net::IpAddr;

use reqwest::{
    Client, Url,
    header::{self, HeaderMap, HeaderValue},
    redirect,
};

use super::limits::{self, Limits};
use crate::{
    config::provider::{Api, Provider},
    env::Env,
    error::{Error, Result},
};

impl Provider {
    pub(super) fn address_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::OpenAi(_) => "OPENAI_BASE_URL",
            Self::Ollama => "OLLAMA_HOST",
        }
    }

    fn default_address(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi(_) => "https://api.openai.com/v1",
            Self::Ollama => "http://127.0.0.1:11434",
        }
    }

    /// The first that is set is used.
    fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::OpenAi(_) => &["OPENAI_API_KEY"],
            Self::Ollama => &["OLLAMA_API_KEY"],
        }
    }
}

/// Not `Debug`, since it holds a key.
pub(super) struct Endpoint {
    pub(super) provider: Provider,
    pub(super) api: Api,
    pub(super) url: Url,
    /// The variable that the key came from, and the key.
    key: Option<(&'static str, String)>,
}

impl Endpoint {
    pub(super) fn find(provider: Provider, model: &str, env: &Env) -> Result<Self> {
        let mut variables = provider.key_variables().iter();
        let key = variables.find_map(|name| Some((*name, env.get(name)?.to_owned())));
        if key.is_none() && provider != Provider::Ollama {
            return Err(missing_key(provider, model, env));
        }
        let mut url = base_url(provider, env)?;
        let api = match provider {
            Provider::Anthropic => Api::Messages,
            Provider::OpenAi(Some(api)) => api,
            Provider::OpenAi(None) if is_openai(&url) => Api::Responses,
            Provider::OpenAi(None) | Provider::Ollama => Api::Chat,
        };
        let base = url.path().trim_end_matches('/');
        let base = match provider {
            Provider::OpenAi(_) => base.to_owned(),
            _ => format!("{}/v1", base.strip_suffix("/v1").unwrap_or(base)),
        };
        url.set_path(&match api {
            Api::Messages => base + "/messages",
            Api::Chat => base + "/chat/completions",
            Api::Responses => base + "/responses",
        });
        Ok(Self { provider, api, url, key })
    }

    pub(super) fn client(&self, env: &Env, limits: &Limits) -> Result<Client> {
        // This fails only if a TLS crypto provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("convene/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.headers(env)?)
            // A redirect would carry the key and the conversation to wherever it points.
            .redirect(redirect::Policy::none())
            .connect_timeout(limits::CONNECT)
            .read_timeout(limits.silence);
        let local = is_local(&self.url);
        if local {
            builder = builder.no_proxy();
        }
        if self.url.scheme() == "http" && (local || !has_tls_proxy(env)) {
            // The system's roots are slow to load, and a small container has none.
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            Error::new(format_args!(
                "cannot set up TLS: {}",
                super::attempt_error::root_cause(&error)
            ))
            .hint("install the system's CA certificates, or name a bundle in SSL_CERT_FILE")
        })
    }

    fn headers(&self, env: &Env) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut set = |name: &'static str, variable: &str, value: &str| {
            let mut value = HeaderValue::from_str(value).map_err(|_| {
                Error::new(format!("{variable} holds a line break or a control character"))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok::<_, Error>(())
        };
        match &self.key {
            Some((variable @ "ANTHROPIC_API_KEY", key)) => set("x-api-key", variable, key)?,
            Some((variable, key)) => set("authorization", variable, &format!("Bearer {key}"))?,
            None => {}
        }
        let others: &[_] = match self.provider {
            Provider::Anthropic => {
                &[("anthropic-version", "CONVENE_ANTHROPIC_VERSION", Some("2023-06-01"))]
            }
            Provider::OpenAi(_) => &[
                ("openai-organization", "OPENAI_ORG_ID", None),
                ("openai-project", "OPENAI_PROJECT_ID", None),
            ],
            Provider::Ollama => &[],
        };
        for &(name, variable, default) in others {
            if let Some(value) = env.get(variable).or(default) {
                set(name, variable, value)?;
            }
        }
        Ok(headers)
    }

    pub(super) fn is_openai(&self) -> bool {
        is_openai(&self.url)
    }

    /// The host and port alone: the rest of an address can hold a credential.
    pub(super) fn host(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        self.url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }

    pub(super) fn key_variable(&self) -> &'static str {
        let usual = || self.provider.key_variables().first().copied().unwrap_or_default();
        self.key.as_ref().map_or_else(usual, |(variable, _)| variable)
    }

    /// `text` without the key, which some servers quote in their errors.
    pub(super) fn scrub(&self, text: &str) -> String {
        let secrets = [self.key.as_ref().map(|(_, key)| key.as_str()), self.url.password()];
        // A dummy key such as `x`, for a server that needs none, would match inside words.
        let secrets = secrets.into_iter().flatten().filter(|secret| secret.len() >= 6);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"))
    }
}

fn missing_key(provider: Provider, model: &str, env: &Env) -> Error {
    let variables = provider.key_variables().join(" or ");
    let mut error = Error::new(format_args!("{model} needs a key: set {variables}"));
    let address = provider.address_variable();
    if env.get(address).is_some() {
        error =
            error.hint(format_args!("if the server at {address} needs none, any value will do"));
    }
    error.hint(
        "`convene facilitate sessions/release-checks` runs without a key, \
         and so does any session with `--model script:FILE`",
    )
}

fn base_url(provider: Provider, env: &Env) -> Result<Url> {
    let variable = provider.address_variable();
    let address = env.get(variable).unwrap_or(provider.default_address());
    let url = match provider {
        Provider::Ollama if !address.contains("://") => ollama_url(address),
        _ => Url::parse(address).ok(),
    };
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::new(format_args!("{variable} is not an http or https address"))
            .hint(format_args!("it should look like {}", provider.default_address()))
    })
}

/// Ollama's own short forms: `host`, `host:port` and `:port`.
fn ollama_url(address: &str) -> Option<Url> {
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let host = if authority.starts_with(':') { "127.0.0.1" } else { "" };
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    let port = if has_port { "" } else { ":11434" };
    Url::parse(&format!("http://{host}{authority}{port}/{path}")).ok()
}

fn is_openai(url: &Url) -> bool {
    url.domain().is_some_and(|host| host == "api.openai.com" || host.ends_with(".api.openai.com"))
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

fn has_tls_proxy(env: &Env) -> bool {
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    variables.iter().filter_map(|name| env.get(name)).any(|proxy| proxy.starts_with("https:"))
}

/// Whether the model is reached through a gateway that puts its cost in every reply.
pub(super) fn states_costs(model: &str, env: &Env) -> bool {
    let url = Provider::named(super::split(model).0).and_then(|provider| base_url(provider, env));
    url.is_ok_and(|url| url.domain() == Some("openrouter.ai"))
}
