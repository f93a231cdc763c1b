//! `trace split`: a file for each source.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use convene_trace::{event::AgentName, printable, read::Reader};
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::{
    Files, Format,
    input::{AgentFilter, warn_skipped},
    printer::Printer,
};
use crate::{
    cli::exit::Exit,
    error::{Context, Error, Result},
    text::given,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  convene trace split trace.ndjson --output-dir lanes")]
pub(super) struct Split {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    narrow: AgentFilter,
    /// The CASE in the names, which are trace--CASE--AGENT.ROLE.ndjson [default: default]
    #[arg(long)]
    case: Option<String>,
    /// Where the files go [default: beside the trace]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<String>,
    /// fit-trace needs the run's mode; here each source's name tells its role
    #[arg(long, hide = true)]
    mode: Option<String>,
    /// Text for people, or a JSON object a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A temporary file that is renamed once complete, so a link at its name is not followed.
struct SourceFile {
    file: BufWriter<NamedTempFile>,
    events: u64,
}

pub(super) fn run(split: Split) -> Result<Exit> {
    let [path] = &split.files.paths()?[..] else {
        return Err(Error::new("split takes one trace").hint("give each its own --case"));
    };
    let beside = || path.parent().unwrap_or(Path::new("")).to_owned();
    let directory = split.output_dir.as_deref().and_then(given).map_or_else(beside, PathBuf::from);
    let writing = format!("cannot write to {}", Path::new(".").join(&directory).display());
    let agent = split.narrow.agent();

    let mut reader = Reader::open(path)?;
    let mut files = BTreeMap::new();
    for line in &mut reader {
        let line = line?;
        if line.is_rebuilt() || agent.as_ref().is_some_and(|agent| *agent != line.source) {
            continue;
        }
        let output = match files.entry(line.source.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(SourceFile::open(&directory).context(&writing)?),
        };
        writeln!(output.file, "{}", line.raw()).context(&writing)?;
        output.events += 1;
    }
    warn_skipped(reader.name(), reader.skipped());

    let case = file_safe(split.case.as_deref().and_then(given).unwrap_or("default"));
    let mut printer = Printer::new(split.format, false);
    for (source, SourceFile { file, events }) in files {
        let (name, role) = (file_safe(source.as_str()), role(&source));
        let target = directory.join(format!("trace--{case}--{name}.{role}.ndjson"));
        file.into_inner().context(&writing)?.persist(&target).context(&writing)?;
        let target = target.to_string_lossy();
        let json = json!({"agent": source, "path": target, "events": events});
        printer.show((format!("{}\n", printable(&target)), vec![json]));
    }
    printer.finish().map(|()| Exit::Success)
}

impl SourceFile {
    fn open(directory: &Path) -> std::io::Result<Self> {
        let directory = Path::new(".").join(directory);
        fs::create_dir_all(&directory)?;
        let file =
            tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
        Ok(Self { file: BufWriter::new(file), events: 0 })
    }
}

fn role(source: &AgentName) -> &str {
    match source.as_str() {
        role @ ("facilitator" | "supervisor" | "judge" | AgentName::ORCHESTRATOR) => role,
        _ => "agent",
    }
}

/// `name` as a part of a file's name. One that had to be changed gets a hash, to stay unique.
fn file_safe(name: &str) -> String {
    let keep = |c: char| if c.is_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' };
    let mut safe: String = name.chars().map(keep).collect();
    safe.truncate(safe.floor_char_boundary(80));
    if safe != name {
        safe.push('-');
        safe.extend(Sha256::digest(name).iter().take(4).map(|byte| format!("{byte:02x}")));
    }
    safe
}
