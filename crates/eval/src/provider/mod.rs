//! Providers, retries and prices, behind one call that turns a request into a reply.
//!
//! `endpoint` and `credential` find an API from the environment, `history` puts a conversation into
//! a form that every API accepts, and `anthropic`, `chat`, `responses` and `ollama` each write a
//! request and read a stream. `remote` makes the attempts, and `raw_reply` turns what was read into
//! a safe reply. What is known of particular models is in `model`, and of servers in `compat`.

mod anthropic;
mod attempt_error;
mod call_as_text;
mod chat;
mod compat;
mod credential;
mod endpoint;
mod estimate;
mod framing;
mod hint;
mod history;
mod http;
mod limits;
mod model;
mod ollama;
mod price_list;
mod prices;
mod probe;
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
    ops::ControlFlow,
    path::Path,
};

use convene_trace::event::{Assistant, Usage};

pub(crate) use self::{
    call_as_text::holds_call,
    history::{drop_reasoning, withhold_images},
    prices::Prices,
    probe::Probe,
    request::{Entry, Failure, FailureKind, Request, Retry, Setback},
};
use self::{
    limits::Limits,
    raw_reply::Billing,
    remote::{Connections, Remote},
    script::Script,
};
use crate::{
    config::{
        ConfigRoot,
        provider::{SCRIPT, split},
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
    Remote(Box<Remote>),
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
        let mut connections = Connections::new(env);
        for model in models {
            let hash_map::Entry::Vacant(slot) = sources.entry(model.to_owned()) else { continue };
            slot.insert(match split(model) {
                (_, "") => return Err(Error::new(format_args!("`{model}` names no model"))),
                (SCRIPT, file) => {
                    Source::Script(Script::load(&files.locate(Path::new(file)), file)?)
                }
                _ => {
                    let limits = Limits::from_env(env)?;
                    Source::Remote(Box::new(connections.open(model, limits, prices.of(model))?))
                }
            });
        }
        Ok(Self { sources, prices })
    }

    /// One turn. The reply is safe to run and to send back. The call ends when `on_setback` breaks,
    /// or when the future is dropped.
    pub(crate) async fn complete(
        &self,
        request: Request<'_>,
        on_setback: &dyn Fn(Setback) -> ControlFlow<()>,
    ) -> Result<Assistant, Failure> {
        match self.sources.get(request.model) {
            Some(Source::Script(script)) => {
                let mut reply = Assistant::new(request.conversation.clone(), script.play(request)?);
                reply.cost_usd = self.cost(request.model, &reply.message.usage);
                Ok(reply)
            }
            Some(Source::Remote(remote)) => remote.complete(request, on_setback).await,
            None => Err(Failure::other(format!("{} is not a model of this run", request.model))),
        }
    }

    /// In US dollars, if the price is known.
    pub(crate) fn cost(&self, model: &str, usage: &Usage) -> Option<f64> {
        match self.sources.get(model) {
            Some(Source::Remote(remote)) => remote.cost(usage, Billing::default()),
            _ => self.prices.of(model).map(|price| price.cost(usage)),
        }
    }
}
