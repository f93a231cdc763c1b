//! One request and its response.

use futures_util::TryStreamExt;
use reqwest::Response;

use super::Remote;
use crate::{
    config::provider::{Api, Provider},
    provider::{
        Request, anthropic,
        attempt_error::{AttemptError, Cause},
        chat,
        compat::Quirks,
        credential::Presented,
        estimate, http, ollama,
        raw_reply::{Part, RawReply},
        request::BodyOptions,
        responses,
    },
};

impl Api {
    pub(in crate::provider) fn body(
        self,
        request: Request<'_>,
        options: BodyOptions<'_>,
    ) -> serde_json::Result<Vec<u8>> {
        match self {
            Self::Messages => anthropic::body(request, options),
            Self::Chat => chat::body(request, options),
            Self::Responses => responses::body(request, options),
            Self::Ollama => ollama::body(request, options),
        }
    }
}

impl Remote {
    pub(super) fn body(&self, request: Request<'_>, quirks: Quirks) -> serde_json::Result<Vec<u8>> {
        let options = BodyOptions {
            model: &self.endpoint.model,
            envelope: self.endpoint.envelope(),
            quirks,
            output_tokens: self.limits.output_tokens,
            context_tokens: self.limits.context_tokens,
        };
        self.endpoint.api(quirks).body(request, options)
    }

    pub(super) async fn attempt(
        &self,
        request: Request<'_>,
        quirks: Quirks,
    ) -> Result<RawReply, AttemptError> {
        let api = self.endpoint.api(quirks);
        let body = self.body(request, quirks).map_err(|error| {
            AttemptError::new(Cause::Rejected, format!("was not asked: {error}"))
        })?;
        let body_bytes = body.len();
        let (response, presented) = self.send(api, body).await?;
        let retry_after = crate::http::retry_after(response.headers());
        let mut raw_reply = self.read(api, response).await.map_err(|mut error| {
            if error.cause == Cause::Key {
                self.credential.discard(&presented);
            }
            error.retry_after = retry_after.or(error.retry_after);
            error
                .spent
                .iter_mut()
                .for_each(|usage| estimate::fill_prompt(usage, request, body_bytes));
            error
        })?;
        // An Ollama from before `truncate`, or its Chat Completions route, drops old messages
        // without a word, and a model that has lost the evidence still votes.
        if self.endpoint.provider == Provider::Ollama
            && estimate::proves_loss(&raw_reply.usage, request)
        {
            return Err(AttemptError::new(Cause::Overflow, "dropped messages to fit its context"));
        }
        estimate::fill_prompt(&mut raw_reply.usage, request, body_bytes);
        if raw_reply.usage.output_tokens == 0 {
            let bytes = raw_reply.parts.iter().map(Part::bytes).sum();
            raw_reply.usage = estimate::with_output(raw_reply.usage, bytes);
        }
        Ok(raw_reply)
    }

    async fn send(&self, api: Api, body: Vec<u8>) -> Result<(Response, Presented), AttemptError> {
        let request =
            self.client.post(self.endpoint.url(api)).headers(self.endpoint.headers.clone());
        let mut request = request.body(body).build()?;
        let presented = self.credential.authorize(&mut request, &self.endpoint).await?;
        Ok((self.client.execute(request).await?, presented))
    }

    async fn read(&self, api: Api, mut response: Response) -> Result<RawReply, AttemptError> {
        let kind = crate::http::header(response.headers(), "content-type").unwrap_or_default();
        let framing = self.endpoint.framing(api, kind);
        let is_document = kind.contains("application/json") || kind.contains("text/html");
        if !response.status().is_success() || is_document {
            let body = http::document(&mut response, self.limits.silence).await;
            return Err(error_in(&response, &body));
        }
        let chunks = response.bytes_stream().map_err(AttemptError::from);
        api.read(framing, chunks, self.limits.stall()).await
    }
}

/// What a response that is not a stream means.
fn error_in(response: &Response, body: &[u8]) -> AttemptError {
    let status = response.status();
    if status.is_redirection() {
        let what = format!("answered {status}, and a key is never sent on to another address");
        return AttemptError {
            status: Some(status.as_u16()),
            ..AttemptError::new(Cause::Address, what)
        };
    }
    if !status.is_success() {
        return AttemptError::from_response(status.as_u16(), response.headers(), body);
    }
    match serde_json::from_slice::<serde_json::Value>(body) {
        Ok(body) if !body["error"].is_null() => AttemptError::from_event(&body),
        _ => {
            AttemptError::new(Cause::Address, "answered with something other than an event stream")
        }
    }
}
