//! Begins a new run. All that can be checked is checked before its trace is made.

use std::{fs, path::PathBuf};

use convene_trace::{
    TraceWriter,
    event::{Event, Mind, SessionStart, Warning},
};

use super::{
    launch::{Launch, connect},
    preflight, reuse, sources,
};
use crate::{
    cli::{console, exit::Exit},
    config::{Settings, Setup},
    engine::Replies,
    env::Env,
    error::{Context, Result},
    report,
    workspace::make_own_folder,
};

/// Runs whatever `prepare` makes of the flags. Should that fail, the reports that were asked for
/// say so, rather than stay as an earlier run left them.
pub(crate) fn start_with(
    flags: Settings,
    env: &Env,
    prepare: impl FnOnce(Settings) -> Result<Setup>,
) -> Result<Exit> {
    let flagged = flags.report.clone().options(env);
    match prepare(flags) {
        Ok(setup) => {
            let options = setup.options.clone();
            begin(setup, env).or_else(|error| report::never_started(&error, &options, env))
        }
        Err(error) => report::never_started(&error, &flagged, env),
    }
}

fn begin(setup: Setup, env: &Env) -> Result<Exit> {
    let Setup { mut start, mut options, config_root, mut warnings, source } = setup;
    start.sources = sources::list(&start, source.as_ref(), &config_root, env);
    warnings.extend(preflight::warnings(&start));
    let root = start.root.clone();
    let models = connect(&start, &start.budgets, &config_root, &options, env)?;
    // Read before the trace is made, which may replace one of these.
    options.reuse = reuse::traces(options.reuse);
    let reuse = reuse::load(&options.reuse, &mut warnings);

    let trace = match &options.output {
        Some(path) if path.as_os_str() == "-" => None,
        Some(path) => Some(path.clone()),
        None => Some(default_trace(&start)?),
    };
    // A report that has nowhere to go should say so before anything is paid for.
    for folder in [&trace, &options.junit, &options.summary_file]
        .into_iter()
        .flatten()
        .filter_map(|path| path.parent())
    {
        fs::create_dir_all(folder)
            .context(format_args!("cannot write to the folder {}", folder.display()))?;
    }
    let replies = Replies::Live { models, reuse };
    let launch = Launch::new(&start, root, config_root, replies, trace.clone(), options, env)?;
    clean_prompts(&mut start, &launch);
    let writer = match &trace {
        Some(path) => {
            TraceWriter::create(path, launch.redactor()).map_err(super::resume::refusal)?
        }
        None => TraceWriter::stream(console::TraceStream, launch.redactor()),
    };
    let opening = std::iter::once(Event::SessionStart(Box::new(start.clone())));
    let warnings = warnings.into_iter().map(|text| Event::Warning(Warning::new(text)));
    launch.run(start, writer, &[], opening.chain(warnings).collect())
}

/// The models get these from the run's setup, and must get just what the trace holds.
fn clean_prompts(start: &mut SessionStart, launch: &Launch) {
    let host = &launch.context.tools;
    start.task = host.clean(&start.task);
    for member in &mut start.roster {
        member.description = host.clean(&member.description);
        if let Mind::Model(persona) = &mut member.mind {
            persona.prompt = host.clean(&persona.prompt);
        }
    }
}

fn default_trace(start: &SessionStart) -> Result<PathBuf> {
    let folder = make_own_folder(&start.root, "runs")
        .map_err(|error| error.hint("name another place with --output FILE"))?;
    Ok(folder.join(format!("{}.ndjson", start.run)))
}
