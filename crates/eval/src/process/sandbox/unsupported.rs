//! Systems on which commands run unconfined.

use std::io;

use super::SandboxRules;

pub(crate) struct Sandbox;

pub(crate) struct Confinement;

impl Sandbox {
    pub(crate) fn probe() -> Self {
        Self
    }

    pub(crate) fn enforces_grants(&self) -> bool {
        false
    }

    pub(crate) fn confines_writes(&self) -> bool {
        false
    }

    pub(crate) fn supervises(&self) -> bool {
        false
    }

    pub(crate) fn allows_unix_sockets(&self) -> bool {
        true
    }

    pub(crate) fn gaps(&self) -> Vec<String> {
        let system = std::env::consts::OS;
        vec![format!(
            "on {system}, Bash can read and write anywhere, use the network and inspect other processes"
        )]
    }

    pub(crate) fn confine(&self, _: &SandboxRules) -> io::Result<Confinement> {
        Ok(Confinement)
    }
}

impl Confinement {
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        Ok(())
    }
}
