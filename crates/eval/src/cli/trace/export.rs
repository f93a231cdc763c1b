//! `trace export`.

use std::path::PathBuf;

use convene_trace::{
    export::{Database, ExportError, Imported},
    one_line,
    read::Reader,
};
use serde_json::json;

use super::{
    Files, Format,
    input::{each, warn_skipped},
    printer::Printer,
};
use crate::{
    cli::exit::Exit,
    error::{Error, Result},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  convene trace export .convene/runs/*.ndjson --sqlite runs.db")]
pub(super) struct Args {
    #[command(flatten)]
    files: Files,
    /// The database, which is made if there is none
    #[arg(long, value_name = "DATABASE")]
    sqlite: PathBuf,
    /// How to print what was imported
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let paths = args.files.paths()?;
    let mut database = Database::open(&args.sqlite)?;
    let mut printer = Printer::new(args.format, args.format == Format::Json);
    let exit = each(&paths, |path| {
        let mut reader = Reader::open(path)?;
        let imported = database.import(&mut reader)?;
        warn_skipped(reader.name(), reader.skipped());
        let file = one_line(&reader.name().to_string_lossy(), 300);
        printer.begin(path);
        match (args.format, imported) {
            (Format::Json, _) => printer.json(json!({"imported": imported})),
            (_, Imported::Added) => printer.text(&format!("added      {file}\n")),
            (_, Imported::Updated) => printer.text(&format!("updated    {file}\n")),
            _ => printer.text(&format!("unchanged  {file}\n")),
        }
        Ok(())
    });
    printer.finish().map(|()| exit)
}

impl From<ExportError> for Error {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Read(error) => error.into(),
            ExportError::Foreign(_) => Self::new(error).hint("give --sqlite a new file"),
            error => Self::new(error),
        }
    }
}
