//! `convene publish` and `convene waivers`: the two commands that talk to a forge.

use std::path::PathBuf;

use clap::ValueHint;

use super::{console, exit::Exit, finished};
use crate::{
    env::Env,
    error::Result,
    publish::{self, Log, Publication, ReviewName, Target},
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Post a finished run to its pull request, on GitHub or GitLab
    #[command(
        after_help = "The token is GH_TOKEN, GITHUB_TOKEN or GITLAB_TOKEN. The exit code says \
        whether posting worked, whatever the run's verdict.\n\nExamples:
  convene publish trace.ndjson
  convene publish trace.ndjson --pull-request https://github.com/OWNER/NAME/pull/7 --dry-run"
    )]
    Publish(PublishArgs),
    /// Print the waivers that people with write access gave in a pull request's comments
    #[command(
        after_help = "Such a comment begins with `/convene waive ID REASON`. The token is as for \
        `publish`, and need only read.\n\nExample:
  convene waivers > /tmp/waivers && convene facilitate sessions/pull-request --waiver-file /tmp/waivers"
    )]
    Waivers(PullRequestArg),
}

#[derive(clap::Args)]
pub(super) struct PublishArgs {
    /// The trace of the run
    #[arg(value_hint = ValueHint::FilePath)]
    trace: PathBuf,
    #[command(flatten)]
    to: PullRequestArg,
    /// Keeps this review's comments apart from those of another review
    #[arg(long, default_value = ReviewName::USUAL)]
    name: ReviewName,
    /// Tell readers how to waive by comment. For a gate that runs `convene waivers`
    #[arg(long)]
    comment_waivers: bool,
    /// Read the pull request, and print what would be sent
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(super) struct PullRequestArg {
    /// Its address, or its number in the CI job's repository [default: the CI job's own]
    #[arg(long, visible_alias = "merge-request", value_name = "URL|NUMBER")]
    pull_request: Option<String>,
}

const LOG: Log = Log { say, warn: console::warning };

/// A log that cannot be written is no reason to stop posting.
fn say(line: &str) {
    let _ = console::print(&format!("{line}\n"));
}

pub(super) fn run(command: Command, env: &Env) -> Result<Exit> {
    match command {
        Command::Publish(args) => {
            let (report, revision) = finished::read(&args.trace)?;
            let target = Target::find(args.to.pull_request.as_deref(), env)?;
            let publication = Publication {
                report,
                revision,
                name: args.name,
                link: publish::run_address(env),
                takes_comment_waivers: args.comment_waivers,
                is_dry_run: args.dry_run,
            };
            publish::publish(&publication, &target, LOG, env)?;
        }
        Command::Waivers(args) => {
            let target = Target::find(args.pull_request.as_deref(), env)?;
            let waivers = publish::read_waivers(&target, LOG, env)?.into_iter();
            let lines = waivers.map(|waiver| crate::config::waiver_line(&waiver) + "\n");
            console::print(&lines.collect::<String>())?;
        }
    }
    Ok(Exit::Success)
}
