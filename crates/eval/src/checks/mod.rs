//! The built-in release checks. Each is a process of its own, which an ordinary check profile starts
//! with `convene builtin-check NAME`.

mod allowlist;
mod changelog;
mod conflict_markers;
mod credentials;
mod document;
mod finding;
mod leftovers;
mod locks;
mod packages;
mod paths;
mod pattern;
mod release;
mod repo;
mod sarif;
mod scan;
mod tree;
mod version_constant;
mod versions;

use std::{fmt, path::Path};

use clap::ValueEnum;

use self::{allowlist::Allowlist, repo::Repo};
pub(crate) use self::{
    finding::Report,
    sarif::{to_sarif, uri},
};
use crate::{env::Env, error::Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Name {
    Versions,
    Changelog,
    LockFile,
    Leftovers,
    ConflictMarkers,
    Credentials,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// Runs a check on the current directory, against `CONVENE_BASE` if that is set.
pub(crate) fn run(name: Name, env: &Env) -> Result<Report> {
    let repo = Repo::open(env)?;
    let config_root = env.get("CONVENE_CONFIG_ROOT").map_or(repo.root(), Path::new);
    let allowlist = Allowlist::read(config_root)?;
    let report = match name {
        Name::Versions => versions::check(&repo)?,
        Name::Changelog => changelog::check(&repo)?,
        Name::LockFile => locks::check(&repo)?,
        Name::Leftovers => leftovers::check(&repo)?,
        Name::ConflictMarkers => conflict_markers::check(&repo)?,
        Name::Credentials => credentials::check(&repo)?,
    };
    Ok(allowlist.apply(name, report))
}
