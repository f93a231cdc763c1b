//! `convene replay`.

use std::path::{Path, PathBuf};

use convene_trace::{
    TraceWriter,
    event::{Base, Event},
};

use super::{
    launch::Launch,
    resume::{Reopened, refusal},
    sources,
    trust::{self, Trust},
};
use crate::{
    cli::exit::Exit,
    config::{ReportFlags, RunOptions},
    engine::{Recording, Replies},
    env::Env,
    error::{Error, Result},
    git, report,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The recorded run's trace, which is not changed
    trace: PathBuf,
    /// Write the replay's own trace here
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Run the trace's commands and grants even where the local profiles differ
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    report: ReportFlags,
}

pub(crate) fn run(args: Args, env: &Env) -> Result<Exit> {
    let mut options = args.report.clone().options(env);
    // A difference is no outage: trying again would not help.
    options.detailed_exit_codes = false;
    replay(&args, options.clone(), env)
        .or_else(|error| report::never_started(&error, &options, env))
}

fn replay(args: &Args, mut options: RunOptions, env: &Env) -> Result<Exit> {
    let recorded = Reopened::load(&args.trace, env)?;
    let mut start = (*recorded.state.start).clone();
    let recording = Recording::of_run(&start, recorded.records());
    let root = git::find_root(&env.cwd, env);
    let trust = Trust::in_run(&recorded, args.trust);
    let config_root = trust::vet(&mut start, &root, trust, env)?;

    let output = args.output.as_ref().map(|path| env.cwd.join(path));
    if output
        .as_ref()
        .is_some_and(|output| output.canonicalize().ok() == recorded.path.canonicalize().ok())
    {
        return Err(Error::new("--output names the recording itself").hint("name another file"));
    }
    // The recording was one of its own run's outputs, which no model saw.
    options.reuse = vec![recorded.path.clone()];
    let outputs: Vec<&Path> = [&output, &options.junit, &options.summary_file]
        .into_iter()
        .flatten()
        .chain(&options.reuse)
        .map(PathBuf::as_path)
        .collect();
    start.base =
        start.base.take().map(|base| base_today(base, &root, &outputs, env)).transpose()?;
    start.budgets = recorded.state.budgets.clone();
    // It costs a `git status`, and only a trace has any use for it.
    start.revision = output.as_ref().and_then(|_| git::revision(&root, env));
    start.root.clone_from(&root);

    let launch = Launch::new(
        &start,
        root,
        config_root,
        Replies::Replay(recording),
        output.clone(),
        options,
        env,
    )?;
    sources::compare(&start, &launch, trust)?;
    let writer = match &output {
        Some(path) => TraceWriter::create(path, launch.redactor()).map_err(refusal)?,
        None => TraceWriter::stream(std::io::sink(), launch.redactor()),
    };
    launch.run(start.clone(), writer, &[], vec![Event::SessionStart(Box::new(start))])
}

/// The recorded base, with the paths that differ from it today.
fn base_today(mut base: Base, root: &Path, outputs: &[&Path], env: &Env) -> Result<Base> {
    let Some(commit) = &base.commit else { return Ok(base) };
    base.changed = git::resolve_base(commit, root, env)?.changed;
    base.changed.retain(|path| !outputs.contains(&root.join(path).as_path()));
    Ok(base)
}
