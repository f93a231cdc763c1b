//! Where a model is reached and under which id, from its provider's usual variables.

mod clouds;
mod headers;

use reqwest::{Url, header::HeaderMap};

pub(super) use self::headers::header_value;
use super::{
    compat::{Quirk, Quirks},
    framing::Framing,
    request::Envelope,
    split,
};
use crate::{
    config::provider::{Api, Provider},
    env::Env,
    error::{Error, Result},
};

/// Not `Debug`, since its address and headers may hold a key.
pub(super) struct Endpoint {
    pub(super) provider: Provider,
    /// The model's id here.
    pub(super) model: String,
    pub(super) address: Address,
    pub(super) headers: HeaderMap,
    pub(super) route: Route,
    /// Whether it keeps the data in one region, which costs more.
    pub(super) is_regional: bool,
    /// The service and region that an AWS signature names.
    pub(super) signing_scope: Option<(&'static str, String)>,
}

/// A base address, and the variable that sets it.
pub(super) struct Address {
    pub(super) url: Url,
    pub(super) variable: &'static str,
}

/// What follows the base address.
pub(super) enum Route {
    /// The API's usual path.
    Plain(Api),
    /// Bedrock's runtime, which takes in the body what others take as the header `anthropic-beta`.
    Bedrock {
        betas: String,
    },
    Vertex,
}

impl Endpoint {
    pub(super) fn find(provider: Provider, name: &str, env: &Env) -> Result<Self> {
        let plain = |api, address| Self::plain(provider, api, name, address);
        let mut endpoint = match provider {
            Provider::Anthropic => plain(Api::Messages, Address::anthropic(env)?),
            Provider::OpenAi(api) => {
                let address = Address::of("OPENAI_BASE_URL", "https://api.openai.com/v1", env)?;
                let usual =
                    if address.is_under("api.openai.com") { Api::Responses } else { Api::Chat };
                plain(api.unwrap_or(usual), address)
            }
            Provider::Ollama => plain(Api::Ollama, ollama_address(env)?.without("/v1")),
            Provider::Bedrock => clouds::bedrock(name, env)?,
            Provider::Vertex => clouds::vertex(name, env)?,
            Provider::Foundry => plain(Api::Messages, clouds::foundry(env)?),
            Provider::Azure(api) => plain(api, clouds::azure(api, name, env)?),
        };
        endpoint.add_headers(env)?;
        Ok(endpoint)
    }

    fn plain(provider: Provider, api: Api, model: &str, address: Address) -> Self {
        Self {
            provider,
            model: model.to_owned(),
            address,
            headers: HeaderMap::new(),
            route: Route::Plain(api),
            is_regional: false,
            signing_scope: None,
        }
    }

    /// The quirks that the address alone gives away.
    pub(super) fn known_quirks(&self) -> Quirks {
        let is_openai = matches!(self.provider, Provider::Azure(_))
            || ["api.openai.com", "openai.azure.com"]
                .iter()
                .any(|host| self.address.is_under(host));
        if is_openai {
            Quirks::default().with(Quirk::MaxCompletionTokens)
        } else {
            Quirks::default()
        }
    }

    pub(super) fn api(&self, quirks: Quirks) -> Api {
        match (self.provider, &self.route) {
            (Provider::OpenAi(None), _) if quirks.has(Quirk::ResponsesOnly) => Api::Responses,
            (Provider::Ollama, _) if quirks.has(Quirk::ChatOnly) => Api::Chat,
            (_, Route::Plain(api)) => *api,
            (_, Route::Bedrock { .. } | Route::Vertex) => Api::Messages,
        }
    }

    pub(super) fn url(&self, api: Api) -> Url {
        let model = clouds::path_segment(&self.model);
        let path = match (&self.route, api) {
            (Route::Bedrock { .. }, _) => &format!("/model/{model}/invoke-with-response-stream"),
            (Route::Vertex, _) => &format!("/publishers/anthropic/models/{model}:streamRawPredict"),
            (_, Api::Messages) => "/v1/messages",
            (_, Api::Chat) if self.provider == Provider::Ollama => "/v1/chat/completions",
            (_, Api::Chat) => "/chat/completions",
            (_, Api::Responses) => "/responses",
            (_, Api::Ollama) => "/api/chat",
        };
        joined(&self.address.url, path)
    }

    pub(super) fn envelope(&self) -> Envelope<'_> {
        match &self.route {
            Route::Plain(_) => Envelope::Plain,
            Route::Bedrock { betas } => Envelope::Bedrock { betas },
            Route::Vertex => Envelope::Vertex,
        }
    }

    pub(super) fn framing(&self, api: Api, content_type: &str) -> Framing {
        match (&self.route, api) {
            (Route::Bedrock { .. }, _) if !content_type.contains("text/event-stream") => {
                Framing::AwsFrames
            }
            (_, Api::Ollama) => Framing::JsonLines,
            _ => Framing::Sse,
        }
    }
}

impl Address {
    pub(super) fn anthropic(env: &Env) -> Result<Self> {
        Ok(Self::of("ANTHROPIC_BASE_URL", "https://api.anthropic.com", env)?.without("/v1"))
    }

    /// The address in `variable`, or else the usual one.
    pub(super) fn of(variable: &'static str, usual: &str, env: &Env) -> Result<Self> {
        Self::parse(variable, env.get(variable).unwrap_or(usual), usual)
    }

    fn parse(variable: &'static str, address: &str, example: &str) -> Result<Self> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(|url| Self { url, variable }).ok_or_else(|| {
            Error::new(format_args!("{variable} is not an http or https address"))
                .hint(format_args!("it should look like {example}"))
        })
    }

    /// Takes off an end of the path that some people write and others leave out.
    fn without(mut self, end: &str) -> Self {
        let path = self.url.path().trim_end_matches('/');
        let path = path.strip_suffix(end).unwrap_or(path).to_owned();
        self.url.set_path(&path);
        self
    }

    pub(super) fn join(self, path: &str) -> Self {
        Self { url: joined(&self.url, path), ..self }
    }

    fn is_under(&self, domain: &str) -> bool {
        let below = self.url.domain().and_then(|host| host.strip_suffix(domain));
        below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
    }
}

/// Keeps the base's own path and query, unlike [`Url::join`].
fn joined(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

/// Ollama's own short forms are `host`, `host:port` and `:port`.
fn ollama_address(env: &Env) -> Result<Address> {
    const USUAL: &str = "http://127.0.0.1:11434";
    let written = env.get("OLLAMA_HOST").unwrap_or(USUAL);
    let (authority, path) = written.split_once('/').unwrap_or((written, ""));
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    let address = match authority {
        _ if written.contains("://") => written.to_owned(),
        "ollama.com" => format!("https://{written}"),
        _ if authority.starts_with(':') => format!("http://127.0.0.1{written}"),
        _ if has_port => format!("http://{written}"),
        _ => format!("http://{authority}:11434/{path}"),
    };
    Address::parse("OLLAMA_HOST", &address, USUAL)
}

/// Whether the model is reached through a gateway that puts its cost in every reply.
pub(super) fn states_costs(model: &str, env: &Env) -> bool {
    let (provider, name) = split(model);
    let endpoint =
        Provider::named(provider).and_then(|provider| Endpoint::find(provider, name, env));
    endpoint.is_ok_and(|endpoint| endpoint.address.is_under("openrouter.ai"))
}
