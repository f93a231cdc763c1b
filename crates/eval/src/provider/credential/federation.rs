//! Anthropic's own API with no stored key: CI's identity token is traded for a short-lived one.

use async_trait::async_trait;
use reqsign_core::Context;
use reqwest::Url;
use serde_json::{Map, Value};

use super::{
    Credential,
    issuer::{Assertion, Issued, Issuer, request_token},
};
use crate::{env::Env, error::Result, provider::endpoint::Address};

const OAUTH_BETA: &str = "oauth-2025-04-20";
const FEDERATION_BETA: &str = "oidc-federation-2026-04-01";
const TOKEN_FILE: &str = "ANTHROPIC_IDENTITY_TOKEN_FILE";

/// The fields of the request, and their variables. The first two are required.
const FIELDS: [(&str, &str); 4] = [
    ("federation_rule_id", "ANTHROPIC_FEDERATION_RULE_ID"),
    ("organization_id", "ANTHROPIC_ORGANIZATION_ID"),
    ("service_account_id", "ANTHROPIC_SERVICE_ACCOUNT_ID"),
    ("workspace_id", "ANTHROPIC_WORKSPACE_ID"),
];

pub(super) fn find(env: &Env, context: Context) -> Result<Option<Credential>> {
    let has_rule = FIELDS.iter().take(2).all(|(_, variable)| env.get(variable).is_some());
    let token = env.first_of(&[TOKEN_FILE, "ANTHROPIC_IDENTITY_TOKEN"]).filter(|_| has_rule);
    let Some((variable, value)) = token else { return Ok(None) };
    let set = FIELDS
        .iter()
        .filter_map(|(field, variable)| Some(((*field).into(), env.get(variable)?.into())));
    let federation = Federation {
        token_url: Address::anthropic(env)?.join("/v1/oauth/token").url,
        fields: set.collect(),
        assertion: match variable {
            TOKEN_FILE => Assertion::File(value.to_owned()),
            _ => Assertion::Text(value.to_owned()),
        },
    };
    let companion = Some(("anthropic-beta", OAUTH_BETA.to_owned()));
    Ok(Some(Credential { companion, ..Credential::issued(variable, federation, context) }))
}

struct Federation {
    token_url: Url,
    fields: Map<String, Value>,
    assertion: Assertion,
}

#[async_trait(?Send)]
impl Issuer for Federation {
    async fn issue(&self, context: &Context) -> reqsign_core::Result<Issued> {
        let mut body = self.fields.clone();
        body.insert("grant_type".into(), "urn:ietf:params:oauth:grant-type:jwt-bearer".into());
        body.insert("assertion".into(), self.assertion.read(context).await?.into());
        let request = http::Request::builder()
            .uri(self.token_url.as_str())
            .header("content-type", "application/json")
            .header("anthropic-beta", format!("{OAUTH_BETA},{FEDERATION_BETA}"));
        request_token(request, Value::Object(body).to_string(), context).await
    }
}
