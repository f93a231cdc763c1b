//! Providers, retries and prices, behind one call that turns a request into a reply.
//!
//! `endpoint` finds an API from the environment, `history` puts a conversation into a form that
//! every API accepts, and `anthropic`, `chat` and `responses` each write a request and read a
//! stream. `remote` makes the attempts, and `raw_reply` turns what was read into a safe reply.

mod anthropic;
mod attempt_error;
mod chat;
mod endpoint;
mod history;
mod limits;
mod prices;
mod raw_reply;
mod remote;
mod request;
mod responses;
mod script;
mod stream;
mod table;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, hash_map},
    path::Path,
    rc::Rc,
};

use convene_trace::event::{Reply, Usage};

pub(crate) use self::{
    history::{drop_reasoning, withhold_images},
    prices::Prices,
    request::{Entry, Failure, FailureKind, Request, Retry},
};
use self::{remote::Remote, script::Script};
use crate::{
    config::{
        ConfigRoot,
        provider::{Provider, SCRIPT},
    },
    env::Env,
    error::{Error, Result},
};

/// The models of one run, by `provider:name`.
pub(crate) struct Models {
    sources: HashMap<String, Source>,
    prices: Prices,
}

enum Source {
    Script(Script),
    Remote(Rc<Remote>),
}

impl Models {
    /// Checks every key, address and script, and calls nothing.
    pub(crate) fn connect<'a>(
        models: impl IntoIterator<Item = &'a str>,
        env: &Env,
        files: &ConfigRoot,
        prices: Prices,
    ) -> Result<Self> {
        let mut sources = HashMap::new();
        let mut remotes = HashMap::new();
        for model in models {
            let hash_map::Entry::Vacant(slot) = sources.entry(model.to_owned()) else { continue };
            slot.insert(match split(model) {
                (_, "") => return Err(Error::new(format_args!("`{model}` names no model"))),
                (SCRIPT, file) => {
                    Source::Script(Script::load(&files.locate(Path::new(file)), file)?)
                }
                (provider, _) => {
                    let provider = Provider::named(provider)?;
                    let remote = match remotes.entry(provider) {
                        hash_map::Entry::Occupied(known) => known.into_mut(),
                        hash_map::Entry::Vacant(new) => {
                            new.insert(Rc::new(Remote::connect(provider, model, env)?))
                        }
                    };
                    Source::Remote(Rc::clone(remote))
                }
            });
        }
        Ok(Self { sources, prices })
    }

    /// One turn. The reply is safe to run and to send back. Dropping the future cancels the call.
    pub(crate) async fn complete(
        &self,
        request: Request<'_>,
        on_retry: &dyn Fn(Retry),
    ) -> Result<Reply, Failure> {
        match self.sources.get(request.model) {
            Some(Source::Script(script)) => script.play(request),
            Some(Source::Remote(remote)) => remote.complete(request, on_retry).await,
            None => Err(Failure::other(format!("{} is not a model of this run", request.model))),
        }
    }

    /// In US dollars, if the price is known.
    pub(crate) fn cost(&self, model: &str, usage: &Usage) -> Option<f64> {
        self.prices.of(model).map(|price| price.cost(usage))
    }
}

/// A model's provider and name. The name may hold more colons, as in `ollama:qwen3:8b`.
fn split(model: &str) -> (&str, &str) {
    model.split_once(':').unwrap_or(("anthropic", model))
}
