//! The part of `convene check` that says how each model is reached, and tries it.

use std::collections::BTreeSet;

use convene_trace::one_line;
use futures_util::future::join_all;

use crate::{
    cli::console::{self, BAD, BOLD, DIM, GOOD},
    columns,
    config::provider::{SCRIPT, split},
    env::Env,
    error::{Context, Error, Result},
    provider::Probe,
};

/// Prints a line for each model, and returns how many failed. Offline none does: files are often
/// checked where no key is.
pub(super) fn report(models: &BTreeSet<String>, is_online: bool, env: &Env) -> Result<usize> {
    let models: Vec<&str> =
        models.iter().map(String::as_str).filter(|model| split(model).0 != SCRIPT).collect();
    if models.is_empty() {
        return Ok(0);
    }
    let probes = Probe::all(models.iter().copied(), env);
    let calls = if is_online { call_all(&probes)? } else { Vec::new() };
    let names: Vec<String> = models.iter().map(|model| one_line(model, 200)).collect();
    let width = columns::widest(&names);
    let redactor = env.redactor();
    console::print("\n")?;
    for (place, (name, probe)) in names.iter().zip(&probes).enumerate() {
        let route = probe.as_ref().map_or_else(|error| error.message.clone(), Probe::describe);
        // An error may start with the model's name, which is in the first column already.
        let route = one_line(route.strip_prefix(name).unwrap_or(&route).trim_start(), 400);
        let mark = match calls.get(place) {
            None => String::new(),
            Some(Ok(())) => format!("{GOOD}ok{GOOD:#}  "),
            Some(Err(_)) => format!("{BAD}bad{BAD:#} "),
        };
        let (name, route) = (columns::pad(name, width), redactor.redact(&route));
        console::print(&format!("{mark}{BOLD}{name}{BOLD:#}  {DIM}{route}{DIM:#}\n"))?;
        if let Some(Err(error)) = calls.get(place) {
            let message = redactor.redact(&error.message).into_owned();
            console::error(&Error { message, ..error.clone() });
        }
    }
    Ok(calls.iter().filter(|call| call.is_err()).count())
}

fn call_all(probes: &[Result<Probe<'_>>]) -> Result<Vec<Result<()>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let calls = probes.iter().map(async |probe| probe.as_ref().map_err(Error::clone)?.call().await);
    Ok(runtime.context("cannot start the runtime")?.block_on(join_all(calls)))
}
