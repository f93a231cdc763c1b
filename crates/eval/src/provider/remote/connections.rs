//! Sets up the models of one run, which share what is costly to make.

use std::{cell::Cell, collections::HashMap, rc::Rc, sync::Arc};

use super::Remote;
use crate::{
    config::provider::Provider,
    env::Env,
    error::Result,
    provider::{
        credential::Credential, endpoint::Endpoint, http::Clients, limits::Limits, prices::Price,
        split,
    },
};

pub(in crate::provider) struct Connections<'a> {
    env: &'a Env,
    clients: Option<Arc<Clients>>,
    /// One token serves all of a provider's models.
    credentials: HashMap<Provider, Rc<Credential>>,
}

impl<'a> Connections<'a> {
    pub(in crate::provider) fn new(env: &'a Env) -> Self {
        Self { env, clients: None, credentials: HashMap::new() }
    }

    /// Calls nothing.
    pub(in crate::provider) fn open(
        &mut self,
        model: &str,
        limits: Limits,
        price: Option<Price>,
    ) -> Result<Remote> {
        let (provider, name) = split(model);
        let provider = Provider::named(provider)?;
        let clients =
            self.clients.get_or_insert_with(|| Arc::new(Clients::new(self.env, limits.silence)));
        let credential = match self.credentials.get(&provider) {
            Some(known) => Rc::clone(known),
            None => Rc::new(Credential::find(provider, model, self.env, clients)?),
        };
        self.credentials.insert(provider, Rc::clone(&credential));
        let endpoint = Endpoint::find(provider, name, self.env)?;
        let client = clients.for_url(&endpoint.address.url)?;
        let quirks = Cell::new(endpoint.known_quirks());
        Ok(Remote { endpoint, credential, client, limits, price, quirks })
    }
}
