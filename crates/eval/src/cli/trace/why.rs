//! `trace why`.

use convene_trace::{explain::Why, read::Reader};
use serde_json::json;

use super::{
    Format,
    input::{Traces, warn_skipped, warn_unknown_agent},
    printer::Printer,
};
use crate::{
    cli::{console::DIM, exit::Exit},
    error::Result,
};

pub(super) fn run(Traces { files, narrow, format }: Traces) -> Result<Exit> {
    let paths = files.paths()?;
    Printer::new(format, format == Format::Json).show_each(&paths, |path| {
        let mut reader = Reader::open(path)?;
        let mut explanation = Why::read(&mut reader)?;
        warn_skipped(reader.name(), reader.skipped());
        if let Some(agent) = narrow.agent() {
            warn_unknown_agent(reader.name(), &agent, explanation.agents());
            explanation.narrow(&agent);
        }
        let mut text = explanation.styled();
        if paths.len() == 1 {
            text += &format!("\n{DIM}To see any #N in full: convene trace turn FILE N{DIM:#}\n");
        }
        Ok((text, vec![json!(explanation)]))
    })
}
