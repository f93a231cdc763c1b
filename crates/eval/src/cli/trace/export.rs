//! `trace export`.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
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
    cli::{exit::Exit, files, finished},
    config::ReportKind,
    error::{Error, Result},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  convene trace export .convene/runs/*.ndjson --sqlite runs.db\n  \
    convene trace export trace.ndjson --sarif review.sarif"
)]
#[command(group = ArgGroup::new("to").required(true).multiple(true))]
pub(super) struct Args {
    #[command(flatten)]
    files: Files,
    /// Add the traces to this database, which is made if there is none
    #[arg(long, value_name = "DATABASE", group = "to")]
    sqlite: Option<PathBuf>,
    /// Write one run's open findings as SARIF, for code scanning
    #[arg(long, value_name = "FILE", group = "to")]
    sarif: Option<PathBuf>,
    /// Write one run's open findings as a Code Quality report, for GitLab
    #[arg(long, value_name = "FILE", group = "to")]
    code_quality: Option<PathBuf>,
    /// How to print what was imported
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let paths = args.files.paths()?;
    let reports = [(ReportKind::Sarif, args.sarif), (ReportKind::CodeQuality, args.code_quality)];
    let reports: Vec<_> =
        reports.into_iter().filter_map(|(kind, path)| Some((kind, path?))).collect();
    if !reports.is_empty() {
        write_reports(&paths, &reports)?;
    }
    args.sqlite.map_or(Ok(Exit::Success), |database| import(&paths, &database, args.format))
}

fn write_reports(traces: &[PathBuf], reports: &[(ReportKind, PathBuf)]) -> Result<()> {
    let [trace] = traces else {
        return Err(Error::new("a report is of one run").hint("give one trace"));
    };
    let is_trace =
        |path: &Path| path.canonicalize().is_ok_and(|path| trace.canonicalize().ok() == Some(path));
    if let Some((_, path)) = reports.iter().find(|(_, path)| is_trace(path)) {
        return Err(Error::new(format_args!("{} is the trace itself", path.display()))
            .hint("give the report a file of its own"));
    }
    files::write_reports(&finished::read(trace)?.0, reports)
}

fn import(paths: &[PathBuf], database: &Path, format: Format) -> Result<Exit> {
    let mut database = Database::open(database)?;
    let mut printer = Printer::new(format, format == Format::Json);
    let exit = each(paths, |path| {
        let mut reader = Reader::open(path)?;
        let imported = database.import(&mut reader)?;
        warn_skipped(reader.name(), reader.skipped());
        let file = one_line(&reader.name().to_string_lossy(), 300);
        let label = match imported {
            Imported::Added => "added",
            Imported::Updated => "updated",
            _ => "unchanged",
        };
        printer.begin(path);
        printer.show((format!("{label:11}{file}\n"), vec![json!({"imported": imported})]));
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
