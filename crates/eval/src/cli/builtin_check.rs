//! `convene builtin-check`: SARIF on standard output, and the answer in words on standard error.

use convene_trace::printable;

use super::{console, exit::Exit};
use crate::{checks, env::Env, error::Result};

pub(super) fn run(name: checks::Name, env: &Env) -> Exit {
    report(name, env).unwrap_or_else(|error| {
        console::error(&error);
        // Exit code 1 would be a no-go, and a check that broke has no vote.
        Exit::Fault
    })
}

fn report(name: checks::Name, env: &Env) -> Result<Exit> {
    let report = checks::run(name, env)?;
    console::print(&(checks::to_sarif(name, &report) + "\n"))?;
    console::note(&printable(&report.summary));
    Ok(match (report.has_blocker(), report.is_applicable) {
        (true, _) => Exit::Failure,
        (false, true) => Exit::Success,
        (false, false) => Exit::NotApplicable,
    })
}
