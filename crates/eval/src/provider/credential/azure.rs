//! Microsoft Entra tokens, for an application or for whoever is logged in to the Azure CLI.

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqsign_core::{Context, Error};
use reqwest::Url;
use serde::Deserialize;

use super::{
    Credential, Secret,
    issuer::{Assertion, Issued, Issuer, request_token},
};
use crate::{env::Env, error::Result, provider::endpoint::Address};

const CLIENT_SECRET: &str = "AZURE_CLIENT_SECRET";
const TOKEN_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";

/// `resource` is the service that the token is for.
pub(super) fn find(
    resource: &'static str,
    env: &Env,
    context: Context,
) -> Result<Option<Credential>> {
    let ids = env.get("AZURE_TENANT_ID").zip(env.get("AZURE_CLIENT_ID"));
    if let Some(((tenant, client), (variable, value))) =
        ids.zip(env.first_of(&[CLIENT_SECRET, TOKEN_FILE]))
    {
        let authority =
            Address::of("AZURE_AUTHORITY_HOST", "https://login.microsoftonline.com", env)?;
        let application = Application {
            token_url: authority.join(&format!("/{tenant}/oauth2/v2.0/token")).url,
            client: client.to_owned(),
            proof: match variable {
                CLIENT_SECRET => Proof::Secret(value.to_owned()),
                _ => Proof::Federated(Assertion::File(value.to_owned())),
            },
            resource,
        };
        return Ok(Some(Credential::issued(variable, application, context)));
    }
    let in_home = || Some(Path::new(env.get("HOME")?).join(".azure"));
    let settings = env.get("AZURE_CONFIG_DIR").map(PathBuf::from).or_else(in_home);
    let has_login = settings.is_some_and(|folder| folder.join("azureProfile.json").is_file());
    Ok(has_login.then(|| Credential::issued("the Azure CLI's login", Cli { resource }, context)))
}

struct Application {
    token_url: Url,
    client: String,
    proof: Proof,
    resource: &'static str,
}

enum Proof {
    Secret(String),
    Federated(Assertion),
}

#[async_trait(?Send)]
impl Issuer for Application {
    async fn issue(&self, context: &Context) -> reqsign_core::Result<Issued> {
        let mut fields = vec![
            ("grant_type", "client_credentials".to_owned()),
            ("client_id", self.client.clone()),
            ("scope", format!("{}/.default", self.resource)),
        ];
        match &self.proof {
            Proof::Secret(secret) => fields.push(("client_secret", secret.clone())),
            Proof::Federated(assertion) => fields.extend([
                (
                    "client_assertion_type",
                    "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into(),
                ),
                ("client_assertion", assertion.read(context).await?),
            ]),
        }
        let pair = |(name, value): &(&str, String)| {
            format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
        };
        let request = http::Request::builder()
            .uri(self.token_url.as_str())
            .header("content-type", "application/x-www-form-urlencoded");
        request_token(request, fields.iter().map(pair).collect::<Vec<_>>().join("&"), context).await
    }
}

/// What the `azure/login` action leaves behind.
struct Cli {
    resource: &'static str,
}

#[derive(Deserialize)]
struct CliToken {
    #[serde(rename = "accessToken")]
    access_token: String,
    /// In seconds since 1970. Versions before 2.54 leave it out.
    expires_on: Option<u64>,
}

#[async_trait(?Send)]
impl Issuer for Cli {
    async fn issue(&self, context: &Context) -> reqsign_core::Result<Issued> {
        let args = ["account", "get-access-token", "--resource", self.resource, "--output", "json"];
        let output = context.command_execute("az", &args).await?;
        let token: CliToken = serde_json::from_slice(&output.stdout).map_err(|_| {
            Error::credential_invalid(format!(
                "`az` says: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))
        })?;
        // The CLI never hands out a token with less than five minutes left.
        let expires = match token.expires_on {
            Some(seconds) => SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)),
            None => Some(SystemTime::now() + Duration::from_secs(300)),
        };
        Ok(Issued { secret: Secret::Bearer(token.access_token), expires })
    }
}
