//! Google's Application Default Credentials.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use reqsign_core::{Context, ProvideCredential};
use reqsign_google::{
    AuthorizedUserCredentialProvider, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, VmMetadataCredentialProvider,
};
use serde::Deserialize;

use super::{
    Credential, Secret, context,
    issuer::{Issued, Issuer},
};
use crate::{
    env::Env,
    error::{Context as _, Error, Result},
};

const VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_URI: &str = "https://oauth2.googleapis.com/token";

/// What convene itself reads of a credentials file.
#[derive(Deserialize)]
struct File {
    #[serde(rename = "type")]
    kind: FileKind,
    token_uri: Option<String>,
    project_id: Option<String>,
    quota_project_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FileKind {
    ServiceAccount,
    AuthorizedUser,
    /// Workload identity federation, which keyless CI uses.
    ExternalAccount,
    ImpersonatedServiceAccount,
}

pub(super) fn find(env: &Env, context: Context) -> Result<Option<Credential>> {
    let tokens = [("CLOUDSDK_AUTH_ACCESS_TOKEN", None), ("GOOGLE_OAUTH_ACCESS_TOKEN", None)];
    if let Some(token) = Credential::given(&tokens, env)?.filter(|_| env.get(VARIABLE).is_none()) {
        return Ok(Some(token));
    }
    if let Some((source, path)) = file_path(env) {
        return from_file(source, &path, context).map(Some);
    }
    let is_off = env.is_on("NO_GCE_CHECK") || env.get("METADATA_SERVER_DETECTION") == Some("none");
    let provider = VmMetadataCredentialProvider::new().with_scope(SCOPE);
    Ok((!is_off).then(|| {
        Credential::issued("this machine's Google service account", Source(provider), context)
    }))
}

pub(in crate::provider) fn project(env: &Env) -> Option<String> {
    let variables = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"];
    env.first_of(&variables).map(|(_, project)| project.to_owned()).or_else(|| {
        let file: File = serde_json::from_str(&context::read(&file_path(env)?.1).ok()?).ok()?;
        file.project_id.or(file.quota_project_id)
    })
}

/// The credentials file, and what to call it.
fn file_path(env: &Env) -> Option<(&'static str, PathBuf)> {
    if let Some(path) = env.get(VARIABLE) {
        return Some((VARIABLE, env.cwd.join(path)));
    }
    let in_home = || Some(Path::new(env.get("HOME")?).join(".config/gcloud"));
    let folder = env.get("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(in_home)?;
    let path = folder.join("application_default_credentials.json");
    path.is_file().then_some(("gcloud's application-default login", path))
}

/// The file is read once, here: CI keeps it in the checkout, where a later command could change it.
fn from_file(source: &str, path: &Path, context: Context) -> Result<Credential> {
    let text = context::read(path)
        .map_err(|error| error.hint(format_args!("{source} names this file")))?;
    // The parser's own message could quote a secret.
    let invalid = |error: serde_json::Error| {
        Error::new(format_args!(
            "{}:{}: not a Google credentials file",
            path.display(),
            error.line()
        ))
        .hint("use a service account's key, a workload identity file, or gcloud's own login")
    };
    let file: File = serde_json::from_str(&text).map_err(invalid)?;
    let token_uri = file.token_uri.as_deref().unwrap_or(TOKEN_URI);
    let mut credential = match file.kind {
        FileKind::ServiceAccount => {
            let provider = ServiceAccountTokenCredentialProvider::new(
                serde_json::from_str(&text).map_err(invalid)?,
            );
            let provider =
                provider.with_scope(SCOPE).with_token_uri(token_uri).context(path.display())?;
            Credential::issued(source, Source(provider), context)
        }
        FileKind::AuthorizedUser => {
            let provider = AuthorizedUserCredentialProvider::new(
                serde_json::from_str(&text).map_err(invalid)?,
            );
            let provider = provider.with_token_uri(token_uri).context(path.display())?;
            Credential::issued(source, Source(provider), context)
        }
        FileKind::ExternalAccount | FileKind::ImpersonatedServiceAccount => Credential::issued(
            source,
            Source(StaticCredentialProvider::new(text).with_scope(SCOPE)),
            context,
        ),
    };
    credential.companion = file.quota_project_id.map(|project| ("x-goog-user-project", project));
    Ok(credential)
}

struct Source<P>(P);

#[async_trait(?Send)]
impl<P: ProvideCredential<Credential = reqsign_google::Credential>> Issuer for Source<P> {
    async fn issue(&self, context: &Context) -> reqsign_core::Result<Issued> {
        let token = self.0.provide_credential(context).await?.and_then(|found| found.token);
        let token =
            token.ok_or_else(|| reqsign_core::Error::credential_invalid("no token was issued"))?;
        let expires = token.expires_at.map(|end| end.as_system_time());
        Ok(Issued { secret: Secret::Bearer(token.access_token), expires })
    }
}
