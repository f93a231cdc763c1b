//! Reads the result of a run that has ended from its trace.

use std::path::Path;

use convene_trace::{
    event::{Event, Revision},
    query::Overview,
    read::Reader,
};

use super::console;
use crate::{
    error::{Error, Result},
    report::Report,
};

/// The result, and the commit that it is about.
pub(super) fn read(path: &Path) -> Result<(Report, Option<Revision>)> {
    let mut reader = Reader::open(path)?;
    let (mut overview, mut revision) = (Overview::default(), None);
    for line in &mut reader {
        let line = line?;
        match &line.event {
            Event::SessionStart(start) => revision.clone_from(&start.revision),
            Event::Resumed(resumed) => revision.clone_from(&resumed.revision),
            _ => {}
        }
        overview.add(&line);
    }
    overview.set_skipped(reader.skipped());
    let name = reader.name().display();
    if reader.skipped().count() > 0 {
        console::warning(&format!("{name}: {}", reader.skipped()));
    }
    match (overview.start(), overview.summary()) {
        _ if overview.joined_runs().is_some() => {
            Err(Error::new(format_args!("{name} holds several runs"))
                .hint("give each run in a file of its own"))
        }
        (Some(start), Some(summary)) => Ok((Report::of_trace(summary.clone(), start), revision)),
        (Some(_), None) => Err(Error::new(format_args!("the run in {name} has not ended"))
            .hint(format_args!("`convene status {name}` says how to go on"))),
        (None, _) => Err(Error::new(format_args!("{name} is not the trace of a run of convene"))),
    }
}
