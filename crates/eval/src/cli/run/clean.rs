//! `convene clean`.

use std::path::{Path, PathBuf};

use convene_trace::one_line;

use crate::{
    cli::{console, exit::Exit},
    env::Env,
    error::Result,
    git::find_root,
    lifecycle::RecordedRun,
    workspace::clean::{Cleaned, Leftovers},
};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Clean up after these runs only [default: every finished run of this repository]
    #[arg(value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(args: &Args, env: &Env) -> Result<Exit> {
    let load = |trace: &Path| {
        RecordedRun::load(trace, env)
            .map(|run| (run.state.start.run.to_string(), run.can_be_cleaned()))
    };
    let named: Vec<_> = args.traces.iter().map(|trace| load(trace)).collect::<Result<_>>()?;
    let removed = if args.dry_run { "would remove" } else { "removed" };
    let mut lines = Vec::new();
    for left in Leftovers::list(&find_root(&env.cwd, env), env) {
        let is_finished = match named.iter().find(|(run, _)| *run == left.run) {
            Some((_, is_finished)) => *is_finished,
            None if !named.is_empty() => continue,
            None => {
                left.is_marked_finished()
                    || load(&left.default_trace()) == Ok((left.run.clone(), true))
            }
        };
        if !is_finished {
            lines.push(format!(
                "kept run {}: it may be running, paused or in the middle of a task",
                left.run
            ));
            continue;
        }
        lines.extend(left.clean(args.dry_run)?.into_iter().map(|cleaned| match cleaned {
            Cleaned::Removed(what) => format!("{removed} {what}"),
            Cleaned::Kept { what, why } => format!("kept {what}: {why}"),
        }));
    }
    let text: String = lines.iter().map(|line| one_line(line, usize::MAX) + "\n").collect();
    console::print(if text.is_empty() { "There is nothing to clean.\n" } else { &text })?;
    Ok(Exit::Success)
}
