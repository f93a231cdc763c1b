//! One service for every kind of short-lived credential. Each token is the key and a number.

use std::time::Duration;

use jiff::{Timestamp, Unit};
use serde_json::json;

use super::key;

/// A request for a credential.
#[derive(Clone, Debug)]
pub struct TokenRequest {
    /// With its query.
    pub path: String,
    pub body: String,
}

impl TokenRequest {
    pub(super) fn is_at(path: &str) -> bool {
        path.starts_with("/token/") || path == "/v1/oauth/token"
    }

    /// Each client finds its own fields in this.
    pub(super) fn answer(&self, number: usize, lifetime: Duration) -> String {
        let (secret, token) = (key(), format!("{}-{number}", key()));
        let end = (Timestamp::now() + lifetime).round(Unit::Second).unwrap();
        if self.path.starts_with("/token/sts") {
            return format!(
                "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
                 <AccessKeyId>id</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>\
                 <SessionToken>{token}</SessionToken><Expiration>{end}</Expiration>\
                 </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
            );
        }
        json!({
            "access_token": token, "token_type": "Bearer", "expires_in": lifetime.as_secs(),
            "AccessKeyId": "id", "SecretAccessKey": secret, "Token": token, "Expiration": end,
        })
        .to_string()
    }
}
