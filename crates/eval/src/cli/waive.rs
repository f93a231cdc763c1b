//! `convene waive`: accepts findings, by adding lines to the repository's waiver file.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use clap::ValueHint;
use convene_trace::{
    event::{FindingId, FindingStatus, Severity, Waiver},
    explain::wording::counted,
    one_line, printable,
    state::{Findings, accepts},
};
use rustix::fs::OFlags;

use super::{console, exit::Exit, trace::Found};
use crate::{
    config::{MOST_WAIVER_BYTES, WAIVER_FILE, parse_waivers, waiver_line},
    env::Env,
    error::{Context, Error, Result},
    git::find_root,
    report::{shown_path, waiving},
    text,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    convene waive trace.ndjson 3fa9c1d2e4b5 --reason \"The host comes from our own config\"\n  \
    convene waive trace.ndjson --all --reason \"Baseline\"")]
pub(super) struct Args {
    /// The trace of the run that found them
    #[arg(value_hint = ValueHint::FilePath)]
    trace: PathBuf,
    /// The findings' ids, as the result shows them
    #[arg(value_name = "ID", required_unless_present = "all", value_delimiter = ',')]
    ids: Vec<String>,
    /// Every open finding, as a baseline
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Why they are acceptable. Each later result shows it
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
}

/// On one line, so that a reason cannot add a waiver of its own.
fn reason(text: &str) -> Result<String, &'static str> {
    Some(one_line(text, usize::MAX)).filter(|line| !line.is_empty()).ok_or("it is empty")
}

pub(super) fn run(args: Args, env: &Env) -> Result<Exit> {
    let found = Found::read(&args.trace)?;
    let ids = chosen(&args, &found.votes.findings, env)?;
    if ids.is_empty() {
        console::print("The run has no open finding, so there is nothing to waive.\n")?;
        return Ok(Exit::Success);
    }
    // A trace may come from elsewhere, so it has no say in where the file is.
    let path = find_root(&env.cwd, env).join(WAIVER_FILE);
    let reason = env.redactor().redact(&args.reason).into_owned();
    let waivers = ids.iter().map(|id| {
        let mut waiver = Waiver::new(id.clone(), reason.clone());
        waiver.up_to = found.votes.findings.waiver_limit(id);
        waiver
    });
    let added = append(&path, waivers.collect())?;

    let shown = env.nearby(&path).display().to_string();
    let (file, repeated) = (printable(&shown), ids.len() - added);
    let mut lines = Vec::new();
    if added > 0 {
        lines.push(format!("Added {} to {file}. Commit it.", counted(added as u64, "waiver")));
    }
    if repeated > 0 {
        lines.push(format!("{file} already had {}.", counted(repeated as u64, "such waiver")));
    }
    lines.extend(waiving::futility(ids.iter().flat_map(|id| found.votes.findings.with_id(id))));
    if found.start().is_some_and(|start| start.config_ref.is_some()) {
        lines.push(waiving::merge_caveat());
    }
    console::print(&(lines.join("\n") + "\n")).map(|()| Exit::Success)
}

fn chosen(args: &Args, findings: &Findings, env: &Env) -> Result<BTreeSet<FindingId>> {
    let open = findings.iter().filter(|finding| args.all && finding.status == FindingStatus::Open);
    let mut ids: BTreeSet<_> = open.map(|finding| finding.id.clone()).collect();
    let trace = shown_path(&env.cwd.join(&args.trace), env);
    for given in &args.ids {
        let id = FindingId::from(given.trim().to_lowercase());
        if findings.with_id(&id).is_empty() {
            return Err(Error::new(format_args!("{trace} has no finding `{given}`"))
                .suggest(given, findings.iter().map(|finding| finding.id.as_str()))
                .hint(format_args!("`convene trace findings {trace}` lists them")));
        }
        ids.insert(id);
    }
    // An id in an edited trace could hold a line break.
    match ids.iter().find(|id| !id.is_well_formed()) {
        Some(id) => Err(Error::new(format_args!("{trace} is damaged: {:?} is no id", id.as_str()))),
        None => Ok(ids),
    }
}

/// Returns how many of the waivers were new to the file. Its bytes so far stay as they are.
fn append(path: &Path, mut new: Vec<Waiver>) -> Result<usize> {
    let shown = path.display();
    let mut file = open(path)?;
    let mut bytes = Vec::new();
    (&file)
        .take(MOST_WAIVER_BYTES + 1)
        .read_to_end(&mut bytes)
        .context(format_args!("cannot read {shown}"))?;
    let not_text =
        || Error::new(format_args!("{shown} is not a text file")).hint("save it as UTF-8");
    let (old, format) = text::decode(&bytes).ok_or_else(not_text)?;
    let known = parse_waivers(&text::normalize(&bytes).ok_or_else(not_text)?, path)?;
    let known: HashMap<_, _> = known.iter().map(|waiver| (&waiver.finding, waiver)).collect();
    new.retain(|waiver| {
        let gravest = waiver.up_to.unwrap_or(Severity::Critical);
        !known.get(&waiver.finding).is_some_and(|old| accepts(old, gravest))
    });
    if new.is_empty() {
        return Ok(0);
    }

    let line_end = match old.contains('\n') {
        true if text::uses_crlf(&old) => "\r\n",
        false if old.contains('\r') => "\r",
        _ => "\n",
    };
    let is_mid_line = !old.is_empty() && !old.ends_with(['\n', '\r']);
    let mut lines = if is_mid_line { line_end } else { "" }.to_owned();
    lines.extend(new.iter().map(|waiver| waiver_line(waiver) + line_end));
    let encoded = format.without_bom().encode(&lines).ok_or_else(|| {
        Error::new(format_args!("the encoding of {shown} lacks a character of the reason"))
            .hint("save the file as UTF-8, or word the reason differently")
    })?;
    // A file past the limit would stop every later run.
    if (bytes.len() + encoded.len()) as u64 > MOST_WAIVER_BYTES {
        let limit = MOST_WAIVER_BYTES >> 20;
        return Err(Error::new(format_args!("{shown} would pass its limit of {limit} MiB"))
            .hint("give a shorter reason, or remove the waivers that match nothing"));
    }
    file.write_all(&encoded).context(format_args!("cannot write {shown}"))?;
    Ok(new.len())
}

/// Opens the file, locked against another `waive`.
fn open(path: &Path) -> Result<File> {
    let shown = path.display();
    // The change under review could aim a link here at any file.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::new(format_args!("{shown} is a link or no regular file"))
            .hint("replace it with a regular file"));
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = File::options().read(true).append(true).create(true).custom_flags(flags).open(path);
    file.and_then(|file| file.lock().map(|()| file)).context(format_args!("cannot open {shown}"))
}
