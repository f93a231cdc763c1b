//! What is checked before any model call, by a run and by `convene check` alike.

use std::path::Path;

use convene_trace::event::{Budgets, Member, Mind, Persona, SessionStart};

use crate::{
    config::{ConfigRoot, RunOptions},
    env::Env,
    error::{Error, Result},
    participant::INSTRUCTION_BYTES,
    provider::{Models, Prices},
    tools,
};

/// Every model that the run may call.
pub(crate) fn models(start: &SessionStart) -> impl Iterator<Item = &str> {
    let of_members = start.roster.iter().filter_map(Member::persona).flat_map(Persona::models);
    let of_routes =
        start.work.iter().flat_map(|work| &work.routes).map(|route| route.model.as_str());
    of_members.chain(of_routes)
}

/// Checks every model's key and address, and that a cost limit can be kept.
pub(super) fn connect(
    start: &SessionStart,
    budgets: &Budgets,
    scripts: &ConfigRoot,
    options: &RunOptions,
    env: &Env,
) -> Result<Models> {
    Models::connect(models(start), env, scripts, prices(start, budgets, options, env)?)
}

/// The price table. Under a cost limit it must know every model.
pub(crate) fn prices(
    start: &SessionStart,
    budgets: &Budgets,
    options: &RunOptions,
    env: &Env,
) -> Result<Prices> {
    let prices =
        options.prices.as_deref().map_or_else(|| Ok(Prices::built_in()), Prices::with_overrides)?;
    match models(start).find(|name| budgets.max_cost_usd.is_some() && !prices.knows(name, env)) {
        Some(name) => Err(Error::new(format_args!(
            "--max-cost cannot be kept: the price of {name} is unknown"
        ))
        .hint("give its price with --prices FILE, or set --max-tokens instead")),
        None => Ok(prices),
    }
}

pub(crate) fn warnings(start: &SessionStart) -> impl Iterator<Item = String> {
    let rules = start.roster.iter().flat_map(|member| {
        tools::unenforceable(&member.grants).map(|rule| {
            format!(
                "{}: `{rule}` cannot be enforced, so as a grant it gives nothing and as a denial \
                 it removes the tool",
                member.name
            )
        })
    });
    let checks = start.roster.iter().filter_map(|member| match &member.mind {
        Mind::Check(check) => Some((member.name.as_str(), check)),
        _ => None,
    });
    let verify = start.work.iter().flat_map(|work| &work.verify).map(|check| ("--verify", check));
    let pipes = checks.chain(verify).filter_map(|(name, check)| {
        let filter = last_filter(&check.command)?;
        Some(format!(
            "{name}: a pipe has the exit code of `{filter}`, which hides a failure before it; \
             leave it out, since output is clipped anyway, or `set -o pipefail`"
        ))
    });
    let always = start
        .instructions
        .iter()
        .filter(|file| file.folder == Path::new("") && file.paths.is_empty());
    let too_much =
        (always.map(|file| file.text.len()).sum::<usize>() > INSTRUCTION_BYTES).then(|| {
            format!(
                "the root's instruction files pass {} KiB, so agents are only told of some",
                INSTRUCTION_BYTES >> 10
            )
        });
    rules.chain(pipes).chain(too_much)
}

/// The program that ends a line of `command`, if it only passes text on and so always succeeds.
fn last_filter(command: &str) -> Option<&str> {
    if command.contains("pipefail") {
        return None;
    }
    let mut ends = command.lines().filter_map(|line| {
        let (before, last) = line.rsplit_once('|')?;
        let is_whole = !before.ends_with('|') && !last.contains([')', '`', ';', '&']);
        if is_whole { last.split_whitespace().next() } else { None }
    });
    ends.find(|program| ["cat", "head", "sed", "sort", "tail", "tee"].contains(program))
}
