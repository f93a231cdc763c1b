//! The way out of a call that failed for good.

use std::time::Duration;

use super::{
    Request,
    attempt_error::{AttemptError, Cause},
    credential::Credential,
    endpoint::Endpoint,
};
use crate::config::provider::Provider;
use crate::http::LONGEST_WAIT;

pub(super) fn hint(
    error: &AttemptError,
    request: Request<'_>,
    endpoint: &Endpoint,
    credential: &Credential,
) -> Option<String> {
    let (address, source) = (endpoint.address.variable, &credential.source);
    let says = |phrase| error.what.contains(phrase);
    let long_wait = error.retry_after.filter(|wait| *wait > LONGEST_WAIT);
    let name = request.model_name();
    Some(match (error.cause, endpoint.provider) {
        (Cause::Key, Provider::Ollama) => "Check OLLAMA_API_KEY".into(),
        (Cause::Key, _) => format!("Check {source}"),
        (Cause::Denied | Cause::Rejected, _) if says("retention") => {
            "This model needs data retention to be switched on for the account; do that, or use another".into()
        }
        (Cause::Denied, _) => {
            format!("Check that {source} is granted this model, and that the model is offered in this region")
        }
        (Cause::Quota, _) => "Check the account's credit and spending limits".into(),
        (Cause::Address, Provider::Bedrock) => format!(
            "Check that the region has `{}`; ANTHROPIC_BEDROCK_REGION_PREFIX chooses the id's prefix",
            endpoint.model
        ),
        (Cause::Address, Provider::Vertex) => {
            "Check the model's name and CLOUD_ML_REGION, and that the project has enabled the model".into()
        }
        (Cause::Address, Provider::Foundry | Provider::Azure(_)) => {
            format!("Check {address}, and that a deployment is named `{name}`")
        }
        (Cause::Address, _) => format!("Check the model's name and {address}"),
        (Cause::Unreachable, _) => format!("Check {address}, and that the server is up"),
        (Cause::Certificate, _) => {
            format!("Check {address}; for a private authority, name its certificate in SSL_CERT_FILE")
        }
        (Cause::Silent, _) => "If the model is only slow, raise CONVENE_IDLE_TIMEOUT".into(),
        (Cause::Overflow, Provider::Ollama) => "Set a larger OLLAMA_CONTEXT_LENGTH".into(),
        (Cause::Overflow, _) => "Narrow the task, or use a model with more context".into(),
        (Cause::Transient, _) => match long_wait {
            Some(wait) => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                format!("It asks for a wait of {wait}; try again then")
            }
            None => "Try again later, or raise CONVENE_MAX_RETRIES".into(),
        },
        (Cause::Rejected, Provider::Azure(_)) if says("/v1/responses") => format!("Use azure:{name}"),
        (Cause::Rejected, _) if says("/v1/responses") => format!("Use openai-responses:{name}"),
        (Cause::Rejected, _) if says("max_tokens") => "Set CONVENE_MAX_OUTPUT_TOKENS to what the model allows".into(),
        (Cause::Rejected | Cause::BadSample | Cause::History | Cause::Image | Cause::Refusal(_), _) => return None,
    })
}
