//! Systems on which commands run unconfined.

use std::io;

use super::SandboxRules;

pub(in crate::tools) struct Sandbox;

pub(in crate::tools) struct Confinement;

impl Sandbox {
    pub(in crate::tools) fn probe() -> Self {
        Self
    }

    pub(in crate::tools) fn keeps_grants(&self) -> bool {
        false
    }

    pub(in crate::tools) fn gaps(&self) -> Vec<String> {
        let system = std::env::consts::OS;
        vec![format!(
            "on {system}, Bash can write anywhere, use the network and inspect other processes"
        )]
    }

    pub(in crate::tools) fn fence(&self, _: &SandboxRules) -> io::Result<Confinement> {
        Ok(Confinement)
    }
}

impl Confinement {
    pub(in crate::tools) fn enter(&mut self) -> io::Result<()> {
        Ok(())
    }
}
