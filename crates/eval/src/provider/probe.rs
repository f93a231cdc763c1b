//! For `convene check`: how a model would be reached, and whether that works.

use std::{num::NonZeroU32, ops::ControlFlow, time::Duration};

use super::{
    Entry, Request,
    limits::Limits,
    remote::{Connections, Remote},
};
use crate::{
    env::Env,
    error::{Error, Result},
};

/// The least that every API takes.
const OUTPUT_TOKENS: Option<NonZeroU32> = NonZeroU32::new(16);
/// A person is waiting, but a local server may have to load its model first.
const SILENCE: Duration = Duration::from_secs(60);

pub(crate) struct Probe<'a> {
    model: &'a str,
    remote: Remote,
}

impl<'a> Probe<'a> {
    /// One for each model, as a run would set it up. Calls nothing.
    pub(crate) fn all(models: impl IntoIterator<Item = &'a str>, env: &Env) -> Vec<Result<Self>> {
        let mut connections = Connections::new(env);
        let probe = |model| {
            let usual = Limits::with_usual_silence(SILENCE, env)?;
            let limits = Limits { retries: Some(0), output_tokens: OUTPUT_TOKENS, ..usual };
            Ok(Self { model, remote: connections.open(model, limits, None)? })
        };
        models.into_iter().map(probe).collect()
    }

    /// The address without its path, which may hold a key, and where the credential comes from.
    pub(crate) fn describe(&self) -> String {
        let Remote { endpoint, credential, .. } = &self.remote;
        let origin = endpoint.address.url.origin().ascii_serialization();
        let is_renamed = endpoint.model != super::split(self.model).1;
        let id = if is_renamed { format!(" as {}", endpoint.model) } else { String::new() };
        format!("{origin}{id}, with {}", credential.source)
    }

    /// Makes one call of a few tokens. Any reply proves the address, the credential and the model.
    pub(crate) async fn call(&self) -> Result<()> {
        let request = Request {
            model: self.model,
            effort: None,
            system: "",
            tools: &[],
            history: &[Entry::Prompt("Say OK.".into())],
            agent: &"check".into(),
            agent_turns: 0,
            conversation: &"check".into(),
            conversation_turns: 0,
        };
        let reply = self.remote.complete(request, &|_| ControlFlow::Continue(())).await;
        reply.map(drop).map_err(|failure| Error::new(failure.message))
    }
}
