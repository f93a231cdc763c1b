//! The trace page, served live.

use std::path::Path;

use crate::{
    config::Env,
    error::{Error, Result},
};

pub(super) struct Dashboard(String);

impl Dashboard {
    pub(super) fn address(&self) -> &str {
        &self.0
    }
}

pub(super) fn start(_: &Path, _: &Env) -> Result<Dashboard> {
    Err(Error::new("this version has no dashboard"))
}
