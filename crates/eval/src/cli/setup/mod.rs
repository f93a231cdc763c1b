//! `init`, `check` and `completions`.

mod check;
mod init;
mod models;
mod roster;

use clap_complete::Shell;

use crate::{
    cli::{console, exit::Exit},
    env::Env,
    error::Result,
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Write a release gate into this repository, and run it once. Nothing is overwritten
    #[command(after_help = "Examples:\n  convene init\n  convene init --workflow=OWNER/convene")]
    Init(init::Args),
    /// Validate profiles, sessions and runbooks, and show what each agent may do and how its model
    /// is reached
    #[command(after_help = "Examples:
  convene check
  convene check sessions/release-review -- --model opus
  convene check --online")]
    Check(check::Args),
    /// Print a script that completes convene's commands and flags in a shell
    #[command(after_help = "Examples:
  source <(convene completions bash)
  convene completions fish > ~/.config/fish/completions/convene.fish")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

pub(super) fn run(command: Command, env: &Env) -> Result<Exit> {
    match command {
        Command::Init(args) => init::run(&args, env),
        Command::Check(args) => check::run(&args, env),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut super::command(), "convene", &mut script);
            console::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Success)
        }
    }
}
