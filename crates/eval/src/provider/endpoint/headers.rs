//! The headers of every request, apart from the credential.

use reqwest::header::{self, HeaderName, HeaderValue};

use super::{Endpoint, Route};
use crate::{
    config::provider::{Api, Provider},
    env::Env,
    error::{Error, Result},
};

impl Endpoint {
    pub(super) fn add_headers(&mut self, env: &Env) -> Result<()> {
        self.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let settings: &[_] = match (self.provider, &self.route) {
            (_, Route::Plain(Api::Messages)) => {
                &[("anthropic-version", "CONVENE_ANTHROPIC_VERSION", Some("2023-06-01"))]
            }
            (Provider::OpenAi(_), _) => &[
                ("openai-organization", "OPENAI_ORG_ID", None),
                ("openai-project", "OPENAI_PROJECT_ID", None),
            ],
            _ => &[],
        };
        for &(name, variable, default) in settings {
            if let Some(value) = env.get(variable).or(default) {
                self.headers.insert(name, header_value(variable, value)?);
            }
        }
        match self.provider {
            Provider::Ollama => Ok(()),
            Provider::OpenAi(_) | Provider::Azure(_) => {
                self.add_custom("OPENAI_CUSTOM_HEADERS", env)
            }
            _ => self.add_custom("ANTHROPIC_CUSTOM_HEADERS", env),
        }
    }

    /// One `Name: value` a line. As in the vendors' SDKs, a line with no colon is passed over.
    fn add_custom(&mut self, variable: &str, env: &Env) -> Result<()> {
        for (index, line) in env.get(variable).unwrap_or_default().lines().enumerate() {
            let Some((name, value)) = line.split_once(':') else { continue };
            let name = HeaderName::try_from(name.trim()).map_err(|_| {
                Error::new(format_args!(
                    "line {} of {variable} does not start with a header's name",
                    index + 1
                ))
                .hint("write one `Name: value` on each line")
            })?;
            match &mut self.route {
                Route::Bedrock { betas } if name == "anthropic-beta" => value.clone_into(betas),
                _ => drop(self.headers.insert(name, header_value(variable, value.trim())?)),
            }
        }
        Ok(())
    }
}

/// `source` names where the value came from, since an error must not quote it.
pub(in crate::provider) fn header_value(source: &str, value: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(value)
        .map_err(|_| Error::new(format!("{source} holds a line break or a control character")))?;
    value.set_sensitive(true);
    Ok(value)
}
