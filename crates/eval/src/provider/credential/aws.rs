//! AWS credentials, from where the SDKs look for them, and Signature Version 4.

use async_trait::async_trait;
use futures_util::FutureExt;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, DefaultCredentialProvider, ECSCredentialProvider,
    EnvCredentialProvider, IMDSv2CredentialProvider, PercentEncodingMode,
    ProcessCredentialProvider, RequestSigner, SharedConfig,
};
use reqsign_core::{Context, Error, ProvideCredential, SignRequest};
use reqwest::{Request, header::HeaderValue};
use sha2::{Digest, Sha256};

use super::{
    Credential, Secret, context,
    crypto::Ring,
    issuer::{Issued, Issuer},
};
use crate::{
    env::Env,
    error::{Context as _, Result},
    provider::endpoint::Endpoint,
};

const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";

/// The settings by which a profile has credentials, and not only a region.
const PROFILE_KEYS: [&str; 4] = ["aws_access_key_id", "role_arn", "sso_session", "sso_start_url"];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Keys {
    id: String,
    pub(super) secret: String,
    pub(super) session_token: Option<String>,
}

/// Chooses one source. The library's own chain would hide why a source failed, and go on to
/// another identity.
pub(super) fn find(env: &Env, context: Context) -> Result<Option<Credential>> {
    if has_both(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], env)? {
        return Ok(Some(from("AWS_ACCESS_KEY_ID", EnvCredentialProvider::new(), context)));
    }
    // A role's name alone is left behind by other ways of logging in.
    if env.get(TOKEN_FILE).is_some() && has_both([TOKEN_FILE, "AWS_ROLE_ARN"], env)? {
        let provider = AssumeRoleWithWebIdentityCredentialProvider::default();
        return Ok(Some(from(TOKEN_FILE, provider, context)));
    }
    // Reading a file never waits.
    let profile = SharedConfig::new().load(&context).now_or_never().transpose();
    if let Some(profile) = profile.context("cannot read the AWS profile")? {
        let source = format!("the AWS profile `{}`", profile.name());
        // The library sends this kind of request to AWS's own address, whatever is set.
        if profile.get("source_profile").is_some()
            && let Some((variable, _)) = env.first_of(&["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"])
        {
            return Err(crate::error::Error::new(format_args!(
                "{source} assumes a role, which convene cannot do at the address in {variable}"
            ))
            .hint("run `eval \"$(aws configure export-credentials --format env)\"` first"));
        }
        if PROFILE_KEYS.iter().any(|key| profile.get(key).is_some()) {
            let provider = DefaultCredentialProvider::builder().no_ecs().no_imds().build();
            return Ok(Some(from(source, provider, context)));
        }
        if profile.get("credential_process").is_some() {
            return Ok(Some(from(source, ProcessCredentialProvider::default(), context)));
        }
        // A profile may hold only settings, and leave the credentials to the machine.
        if profile.name() != "default" && profile.get("region").is_none() {
            return Err(crate::error::Error::new(format_args!(
                "AWS_PROFILE names {source}, which is missing or has no credentials"
            ))
            .hint("`aws configure list-profiles` lists the profiles"));
        }
    }
    let of_container =
        ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
    if let Some((variable, _)) = env.first_of(&of_container) {
        return Ok(Some(from(variable, ECSCredentialProvider::default(), context)));
    }
    Ok((!env.is_on("AWS_EC2_METADATA_DISABLED"))
        .then(|| from("this machine's EC2 role", IMDSv2CredentialProvider::default(), context)))
}

/// Half a pair is a mistake, and passing over it would use the machine's own identity instead.
fn has_both(pair: [&str; 2], env: &Env) -> Result<bool> {
    let (set, unset): (Vec<_>, Vec<_>) = pair.into_iter().partition(|name| env.get(name).is_some());
    match (set.first(), unset.first()) {
        (Some(set), Some(unset)) => {
            Err(crate::error::Error::new(format_args!("{set} is set, but {unset} is not"))
                .hint("set both, or neither"))
        }
        _ => Ok(unset.is_empty()),
    }
}

/// From the variables, or else from the profile.
pub(in crate::provider) fn region(env: &Env) -> Option<String> {
    SharedConfig::new().resolve_region(&context::new(env, None)).now_or_never()?.ok()?
}

fn from(
    source: impl Into<String>,
    provider: impl ProvideCredential<Credential = reqsign_aws_v4::Credential>,
    context: Context,
) -> Credential {
    Credential::issued(source, Source(provider), context)
}

struct Source<P>(P);

#[async_trait(?Send)]
impl<P: ProvideCredential<Credential = reqsign_aws_v4::Credential>> Issuer for Source<P> {
    async fn issue(&self, context: &Context) -> reqsign_core::Result<Issued> {
        let found = self.0.provide_credential(context).await?;
        let found = found.ok_or_else(|| Error::credential_invalid("none was found"))?;
        let keys = Keys {
            id: found.access_key_id,
            secret: found.secret_access_key,
            session_token: found.session_token,
        };
        Ok(Issued {
            secret: Secret::Aws(keys),
            expires: found.expires_in.map(|end| end.as_system_time()),
        })
    }
}

pub(super) async fn sign(
    request: &mut Request,
    keys: Keys,
    endpoint: &Endpoint,
) -> reqsign_core::Result<()> {
    let invalid = |error: http::Error| Error::request_invalid(error.to_string());
    let (service, region) = endpoint
        .signing_scope
        .as_ref()
        .ok_or_else(|| Error::request_invalid("the address is not AWS's"))?;
    let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
    let hash = HeaderValue::try_from(format!("{:x}", Sha256::digest(body)))
        .map_err(|error| invalid(error.into()))?;
    let (mut parts, ()) =
        http::Request::post(request.url().as_str()).body(()).map_err(invalid)?.into_parts();
    parts.headers = std::mem::take(request.headers_mut());
    // Without this header the signer would leave the body unsigned, which only S3 allows.
    parts.headers.insert("x-amz-content-sha256", hash);
    let credential = reqsign_aws_v4::Credential {
        access_key_id: keys.id,
        secret_access_key: keys.secret,
        session_token: keys.session_token,
        expires_in: None,
    };
    RequestSigner::new(service, region)
        .with_percent_encoding_mode(PercentEncodingMode::Double)
        .sign_request(&Context::new().with_crypto(Ring), &mut parts, Some(&credential), None)
        .await?;
    *request.headers_mut() = parts.headers;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_is_never_assumed_at_another_address_than_the_one_that_is_set() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let profile = "[default]\nrole_arn = arn:aws:iam::1:role/ci\nsource_profile = keys\n";
        std::fs::write(&file, profile).unwrap();
        let variables = [
            ("AWS_CONFIG_FILE".into(), file.path().into()),
            ("AWS_ENDPOINT_URL_STS".into(), "http://127.0.0.1:1".into()),
        ];
        let env = Env { variables: variables.into(), ..Env::default() };
        let refusal = find(&env, context::new(&env, None)).err().unwrap();
        assert!(refusal.message.contains("AWS_ENDPOINT_URL_STS"), "{refusal}");
    }
}
