//! `trace view`.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use convene_trace::{
    TraceWriter,
    event::AgentName,
    page::{self, PageError},
    read::Reader,
};

use super::input::{Files, warn_if_unknown_agent, warn_skipped};
use crate::{
    cli::{console, dashboard, exit::Exit, run::listen_for_signals},
    env::Env,
    error::{Context, Error, Result},
    text::given,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  convene trace view trace.ndjson --output page.html
  convene trace view trace.ndjson --serve")]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub(super) struct ViewArgs {
    #[command(flatten)]
    files: Files,
    /// Open the page on this agent's events
    #[arg(long, value_name = "NAME", conflicts_with = "serve")]
    agent: Option<String>,
    /// Write the page to this file; `-` is standard output
    #[arg(long, short, value_name = "PAGE", group = "destination")]
    output: Option<PathBuf>,
    /// Serve the page on a loopback port and follow the trace, until interrupted
    #[arg(long, group = "destination")]
    serve: bool,
    /// The port to serve on. Default: any free one
    #[arg(long, conflicts_with = "output")]
    port: Option<u16>,
}

pub(super) fn run(args: ViewArgs, env: &Env) -> Result<Exit> {
    let [trace] = &args.files.paths()?[..] else {
        return Err(Error::new("a page shows one trace").hint("run `trace view` once for each"));
    };
    let agent = args.agent.as_deref().and_then(given).map(AgentName::from);
    match args.output {
        Some(page) => write(trace, agent.as_ref(), &page)?,
        None => serve(trace, args.port.unwrap_or(0), env)?,
    }
    Ok(Exit::Success)
}

fn write(trace: &Path, agent: Option<&AgentName>, page: &Path) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if page.is_file() && identity(page) == identity(trace) {
        let refusal = Error::new(format_args!("{} is the trace itself", page.display()));
        return Err(refusal.hint("give --output another name, such as page.html"));
    }
    let mut reader = Reader::open(trace)?;
    match replace(page, |out| page::write(&mut reader, agent, &mut BufWriter::new(out))) {
        Err(PageError::Read(error)) => return Err(error.into()),
        Err(PageError::Write(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        written => written.context(format_args!("cannot write {}", page.display()))?,
    }
    warn_skipped(reader.name(), reader.skipped());
    warn_if_unknown_agent(trace, agent);
    Ok(())
}

/// An existing file is replaced only once the whole page is written.
fn replace(
    page: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), PageError>,
) -> Result<(), PageError> {
    if page == Path::new("-") {
        return write(&mut io::stdout().lock());
    }
    if page.metadata().is_ok_and(|found| !found.is_file()) {
        return write(&mut File::create(page)?);
    }
    let page = page.canonicalize().or_else(|_| std::path::absolute(page))?;
    let folder = page.parent().unwrap_or(&page);
    fs::create_dir_all(folder)?;
    let access = page.metadata().map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut draft = tempfile::Builder::new().permissions(access).tempfile_in(folder)?;
    write(draft.as_file_mut())?;
    draft.persist(&page).map_err(io::Error::from)?;
    Ok(())
}

fn serve(trace: &Path, port: u16, env: &Env) -> Result<()> {
    if trace == Path::new("-") || trace.metadata().is_ok_and(|found| !found.is_file()) {
        let refusal = Error::new(format_args!("{} is not a file to follow", trace.display()));
        return Err(refusal.hint("name a trace file, or write a page with --output"));
    }
    if !TraceWriter::is_live(trace) {
        Reader::open(trace)?.next().transpose()?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    runtime.context("cannot listen for signals")?.block_on(async {
        let interrupted = listen_for_signals()?;
        let dashboard = dashboard::start(port, trace, env)?;
        console::print(&format!("{}\n", dashboard.address()))?;
        console::note("Serving until Ctrl-C, which leaves the run as it is.");
        interrupted.await;
        Ok(())
    })
}
