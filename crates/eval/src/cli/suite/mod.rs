//! `convene suite`.

use crate::{cli::exit::Exit, config::Env, error::Result};

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) fn run(command: Command, _: &Env) -> Result<Exit> {
    match command {}
}
