//! `trace why`.

use convene_trace::{explain::Why, read::Reader};
use serde_json::json;

use super::{
    Files, Format,
    input::{AgentFilter, each, warn_skipped, warn_unknown_agent},
    printer::Printer,
};
use crate::{
    cli::{console::DIM, exit::Exit},
    error::Result,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  convene trace why trace.ndjson")]
pub(super) struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    narrow: AgentFilter,
    /// How to print the explanation
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let paths = args.files.paths()?;
    let mut printer = Printer::new(args.format, paths.len() > 1 || args.format == Format::Json);
    let exit = each(&paths, |path| {
        let mut reader = Reader::open(path)?;
        let mut explanation = Why::read(&mut reader)?;
        warn_skipped(reader.name(), reader.skipped());
        if let Some(agent) = args.narrow.agent() {
            warn_unknown_agent(reader.name(), &agent, explanation.agents());
            explanation.narrow(&agent);
        }
        printer.begin(path);
        match args.format {
            Format::Json => printer.json(json!(explanation)),
            Format::Text => printer.text(&explanation.styled()),
        }
        if paths.len() == 1 && args.format == Format::Text {
            printer
                .text(&format!("\n{DIM}To see any #N in full: convene trace turn FILE N{DIM:#}\n"));
        }
        Ok(())
    });
    printer.finish().map(|()| exit)
}
