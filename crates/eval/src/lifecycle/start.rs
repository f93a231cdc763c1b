//! Starts a new run. Everything that can be checked is checked before its trace is created.

use std::{fs, iter, path::PathBuf};

use convene_trace::event::{Event, Mind, Mode, SessionStart, Warning};

use super::{Finished, Frontend, launch::Launch, preflight, reuse, sources};
use crate::{
    config::Setup,
    engine::Replies,
    env::Env,
    error::{Context, Error, Result},
    tasks::{PROMPT_VERSION, graph::Team, runbook::Runbook},
    tools::ToolRuntime,
    workspace::{WorkspaceLocation, make_own_folder},
};

pub(crate) fn start(setup: Setup, frontend: &dyn Frontend, env: &Env) -> Result<Finished> {
    validate_mode(&setup, env)?;
    let Setup { mut start, status, mut options, config_root, mut warnings, source } = setup;
    start.sources = sources::list(&start, source.as_ref(), &config_root, env);
    warnings.extend(preflight::warnings(&start));
    let models = preflight::connect(&start, &start.budgets, &config_root, &options, env)?;
    // Read these first, because the new trace may replace one of them.
    options.reuse = reuse::traces(options.reuse);
    let (reuse, reused_prompts) = reuse::load(&options.reuse, &mut warnings);
    for member in
        start.roster.iter().filter(|member| member.acp().is_some() && !options.reuse.is_empty())
    {
        warnings
            .push(format!("{} is an outside agent, so none of its work is reused", member.name));
    }
    if let Some(work) = &mut start.work {
        // Under newer prompts, none of those replies would fit.
        work.prompt_version = reused_prompts.unwrap_or(PROMPT_VERSION).min(PROMPT_VERSION);
    }
    if let (Some(path), Some(_)) = (&options.previous, &start.review) {
        let findings = reuse::open_findings(path, &start.roster, &mut warnings)?;
        start.review.iter_mut().for_each(|review| review.previous = Some(findings.clone()));
    }

    if options.output.is_none() {
        options.output = Some(default_trace(&start)?);
    }
    // An output that cannot be written should fail before any model call is paid for.
    for folder in options.output_files().filter_map(|path| path.parent()) {
        fs::create_dir_all(folder)
            .context(format_args!("cannot write to the folder {}", folder.display()))?;
    }
    let (root, replies) = (start.root.clone(), Replies::Live { models, reuse });
    let launch = Launch::new(&start, root, config_root, replies, options, frontend, env)?;
    sanitize_prompts(&mut start, &launch.context.tools);
    if matches!(start.mode, Mode::Facilitate | Mode::Supervise | Mode::Run) {
        launch.record_tree(&mut start, status);
    }
    let writer = launch.create_trace()?;
    let opening = iter::once(Event::SessionStart(Box::new(start.clone())));
    let warnings = warnings.into_iter().map(|text| Event::Warning(Warning::new(text)));
    launch.run(start, writer, &[], opening.chain(warnings).collect())
}

/// Finds what would otherwise stop a planned run only after its planning was paid for.
fn validate_mode(Setup { start, source, .. }: &Setup, env: &Env) -> Result<()> {
    match (start.mode, source) {
        (Mode::Collaborate, _) if start.roster.iter().all(|member| member.persona().is_none()) => {
            return Err(Error::new("every participant is a check, so nobody can plan").hint(
                "add a profile with a model, or write the tasks yourself for `convene runbook`",
            ));
        }
        (Mode::Runbook, Some(file)) => {
            Runbook::parse(&file.text, &file.path)?.plan(&Team::of(&start.roster))?;
        }
        (Mode::Collaborate | Mode::Runbook, _) => {}
        _ => return Ok(()),
    }
    WorkspaceLocation::of_run(start, &start.root, env)?.check()
}

/// The trace holds these texts redacted, and the models must be sent exactly what it holds.
fn sanitize_prompts(start: &mut SessionStart, tools: &ToolRuntime) {
    start.task = tools.clean(&start.task);
    for file in &mut start.instructions {
        file.text = tools.clean(&file.text);
    }
    for member in &mut start.roster {
        for skill in &mut member.grants.skills {
            skill.description = tools.clean(&skill.description);
        }
        member.description = tools.clean(&member.description);
        if let Mind::Model(persona) = &mut member.mind {
            persona.prompt = tools.clean(&persona.prompt);
        }
    }
}

fn default_trace(start: &SessionStart) -> Result<PathBuf> {
    let folder = make_own_folder(&start.root, "runs")
        .map_err(|error| error.hint("name another place with --output FILE"))?;
    Ok(folder.join(format!("{}.ndjson", start.run)))
}
