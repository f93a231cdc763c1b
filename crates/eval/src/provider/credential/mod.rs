//! What proves to a provider who is calling: a key that is given, or a token that is fetched and
//! renewed. Finding a credential uses no network; the first call does.

mod aws;
mod azure;
mod context;
mod crypto;
mod federation;
mod google;
mod issuer;

use std::sync::Arc;

use reqsign_core::Context;
use reqwest::{
    Request,
    header::{AUTHORIZATION, HeaderName},
};

use self::issuer::{Issuer, Renewing};
pub(super) use self::{aws::region as aws_region, google::project as google_project};
use super::{
    attempt_error::{AttemptError, Cause},
    endpoint::{Endpoint, header_value},
    http::Clients,
};
use crate::{
    config::provider::Provider,
    env::Env,
    error::{Error, Result},
};

/// Not `Debug`, since it holds a key.
pub(super) struct Credential {
    /// Where it comes from, such as a variable's name.
    pub(super) source: String,
    kind: Kind,
    /// A header that must go with it.
    companion: Option<(&'static str, String)>,
}

enum Kind {
    None,
    Given(Secret),
    Issued(Box<Renewing>),
}

#[derive(Clone, PartialEq, Eq)]
enum Secret {
    Key { header: &'static str, key: String },
    Bearer(String),
    Aws(aws::Keys),
}

/// What one request carried.
pub(super) struct Presented(Option<Secret>);

/// The variables that hold a provider's key, in the order in which they are tried, each with its
/// header. `None` is a bearer token.
fn key_variables(provider: Provider) -> &'static [(&'static str, Option<&'static str>)] {
    match provider {
        Provider::Anthropic => {
            &[("ANTHROPIC_API_KEY", Some("x-api-key")), ("ANTHROPIC_AUTH_TOKEN", None)]
        }
        Provider::Bedrock => &[("AWS_BEARER_TOKEN_BEDROCK", None)],
        Provider::Vertex => &[],
        Provider::Foundry => &[
            ("ANTHROPIC_FOUNDRY_API_KEY", Some("x-api-key")),
            ("ANTHROPIC_FOUNDRY_AUTH_TOKEN", None),
        ],
        Provider::OpenAi(_) => &[("OPENAI_API_KEY", None)],
        Provider::Azure(_) => {
            &[("AZURE_OPENAI_API_KEY", Some("api-key")), ("AZURE_OPENAI_AD_TOKEN", None)]
        }
        Provider::Ollama => &[("OLLAMA_API_KEY", None)],
    }
}

impl Credential {
    pub(super) fn find(
        provider: Provider,
        model: &str,
        env: &Env,
        clients: &Arc<Clients>,
    ) -> Result<Self> {
        if let Some(key) = Self::given(key_variables(provider), env)? {
            return Ok(key);
        }
        if provider.skips_auth(env) {
            let for_gateway = Self::given(&[("ANTHROPIC_AUTH_TOKEN", None)], env)?;
            return Ok(for_gateway.unwrap_or_else(Self::none));
        }
        let context = context::new(env, Some(clients));
        let found = match provider {
            Provider::Anthropic => federation::find(env, context)?,
            Provider::Bedrock => aws::find(env, context)?,
            Provider::Vertex => google::find(env, context)?,
            Provider::Foundry => azure::find("https://ai.azure.com", env, context)?,
            Provider::Azure(_) => azure::find("https://cognitiveservices.azure.com", env, context)?,
            Provider::OpenAi(_) => None,
            Provider::Ollama => Some(Self::none()),
        };
        found.ok_or_else(|| missing(provider, model, env))
    }

    fn none() -> Self {
        Self { source: "no key".into(), kind: Kind::None, companion: None }
    }

    fn given(variables: &[(&str, Option<&'static str>)], env: &Env) -> Result<Option<Self>> {
        let mut set =
            variables.iter().filter_map(|(name, header)| Some((name, header, env.get(name)?)));
        let Some((&variable, header, value)) = set.next() else { return Ok(None) };
        header_value(variable, value)?;
        let secret = match *header {
            Some(header) => Secret::Key { header, key: value.to_owned() },
            None => Secret::Bearer(value.to_owned()),
        };
        Ok(Some(Self { source: variable.to_owned(), kind: Kind::Given(secret), companion: None }))
    }

    fn issued(source: impl Into<String>, issuer: impl Issuer + 'static, context: Context) -> Self {
        let kind = Kind::Issued(Box::new(Renewing::new(Box::new(issuer), context)));
        Self { source: source.into(), kind, companion: None }
    }

    /// Adds the credential to a request that is otherwise complete, since a signature covers it all.
    pub(super) async fn authorize(
        &self,
        request: &mut Request,
        endpoint: &Endpoint,
    ) -> Result<Presented, AttemptError> {
        let secret = match &self.kind {
            Kind::None => return Ok(Presented(None)),
            Kind::Given(secret) => secret.clone(),
            Kind::Issued(renewing) => {
                renewing.current().await.map_err(|error| self.unusable(&error))?
            }
        };
        let value = |text: &str| {
            let value = header_value("its token", text);
            value.map_err(|error| {
                self.unusable(&reqsign_core::Error::credential_invalid(error.message))
            })
        };
        if let Some((name, text)) = &self.companion {
            request.headers_mut().append(*name, value(text)?);
        }
        let presented = Presented(Some(secret.clone()));
        let (name, text) = match secret {
            Secret::Key { header, key } => (HeaderName::from_static(header), key),
            Secret::Bearer(token) => (AUTHORIZATION, format!("Bearer {token}")),
            Secret::Aws(keys) => {
                aws::sign(request, keys, endpoint).await.map_err(|error| self.unusable(&error))?;
                return Ok(presented);
            }
        };
        // A custom header, or a password in the address, is for a gateway and comes first.
        request.headers_mut().entry(name).or_insert(value(&text)?);
        Ok(presented)
    }

    /// Has the next call go without a token that the provider turned down.
    pub(super) fn discard(&self, presented: &Presented) {
        if let (Kind::Issued(renewing), Presented(Some(secret))) = (&self.kind, presented) {
            renewing.expire(secret);
        }
    }

    pub(super) fn is_renewable(&self) -> bool {
        matches!(&self.kind, Kind::Issued(renewing) if renewing.expires())
    }

    /// The texts that must not be shown, which some servers quote in their errors.
    pub(super) fn secrets(&self) -> Vec<String> {
        let secrets = match &self.kind {
            Kind::None => Vec::new(),
            Kind::Given(secret) => vec![secret.clone()],
            Kind::Issued(renewing) => renewing.recent(),
        };
        let texts = secrets.into_iter().flat_map(|secret| match secret {
            Secret::Key { key: text, .. } | Secret::Bearer(text) => [Some(text), None],
            Secret::Aws(keys) => [Some(keys.secret), keys.session_token],
        });
        texts.flatten().collect()
    }

    fn unusable(&self, error: &reqsign_core::Error) -> AttemptError {
        let cause = if error.is_retryable() { Cause::Transient } else { Cause::Key };
        let below = std::error::Error::source(error).map(crate::http::root_cause);
        let reasons: Vec<_> = [error.to_string()].into_iter().chain(below).collect();
        let what =
            format!("was not asked, as {} gave no credential: {}", self.source, reasons.join(": "));
        AttemptError::new(cause, what)
    }
}

fn missing(provider: Provider, model: &str, env: &Env) -> Error {
    let variables: Vec<_> = key_variables(provider).iter().map(|(name, _)| *name).collect();
    let variables = variables.join(" or ");
    let ways = match provider {
        Provider::Bedrock => {
            format!("{variables}, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
        }
        Provider::Vertex => {
            "GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`".into()
        }
        Provider::Foundry | Provider::Azure(_) => format!("{variables}, or run `az login`"),
        _ => variables,
    };
    let mut error = Error::new(format_args!("{model} needs a key: set {ways}"));
    let address = match provider {
        Provider::Anthropic => env.first_of(&["ANTHROPIC_BASE_URL"]),
        Provider::OpenAi(_) => env.first_of(&["OPENAI_BASE_URL"]),
        _ => None,
    };
    if let Some((address, _)) = address {
        error =
            error.hint(format_args!("if the server at {address} needs none, any value will do"));
    }
    error.hint(
        "`convene facilitate sessions/release-checks` runs without a key, \
         and so does any session with `--model script:FILE`",
    )
}
