//! Which traces a verb reads, and what is said about reading them.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::error::ErrorKind;

use convene_trace::{
    event::AgentName,
    one_line, printable,
    query::{AgentTotals, Overview},
    read::{Line, ReadError, Reader, Skipped},
};

use crate::{
    cli::{console, exit::Exit},
    error::{Context, Error, Result},
    text::given,
};

#[derive(clap::Args)]
#[group(required = true)]
pub(super) struct Files {
    /// Traces to read; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A trace, or a quoted glob of traces; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    flagged: Vec<PathBuf>,
}

impl Files {
    pub(super) fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for word in self.files.iter().chain(&self.flagged) {
            paths.extend(expand(word)?);
        }
        Ok(paths)
    }

    /// Takes the last word of `FILE... OPERAND`. clap cannot, since `--file` may stand for `FILE`.
    pub(super) fn take_operand<T: FromStr<Err: Display>>(&mut self, name: &str) -> T {
        let word = if self.files.len() + self.flagged.len() > 1 { self.files.pop() } else { None };
        let (kind, problem) = match word.map(|word| word.to_string_lossy().parse()) {
            Some(Ok(operand)) => return operand,
            Some(Err(error)) => (ErrorKind::InvalidValue, format!("invalid <{name}>: {error}")),
            None => (ErrorKind::MissingRequiredArgument, format!("give <FILE> and then <{name}>")),
        };
        let advice = "For more information, try '--help'.";
        clap::Error::raw(kind, format!("{}\n\n{advice}\n", printable(&problem))).exit()
    }

    /// Takes the last word if it follows a file, and is a number and no file itself.
    pub(super) fn take_count(&mut self) -> Option<usize> {
        let follows_file = self.files.len() + self.flagged.len() > 1;
        let last = self.files.last().filter(|last| follows_file && !last.exists())?;
        last.to_str()?.parse().ok().inspect(|_| _ = self.files.pop())
    }
}

#[derive(clap::Args)]
pub(super) struct AgentFilter {
    /// Only this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

/// The flags of a verb that prints one result for each trace.
#[derive(clap::Args)]
pub(super) struct Traces {
    #[command(flatten)]
    pub(super) files: Files,
    #[command(flatten)]
    pub(super) narrow: AgentFilter,
    /// Text for people, or a JSON object a line
    #[arg(long, value_enum, default_value_t)]
    pub(super) format: super::Format,
}

impl AgentFilter {
    pub(super) fn agent(&self) -> Option<AgentName> {
        self.agent.as_deref().and_then(given).map(AgentName::from)
    }
}

/// Reads every trace, even after one that cannot be read.
pub(super) fn each(paths: &[PathBuf], mut read: impl FnMut(&Path) -> Result<()>) -> Exit {
    let failures = paths.iter().filter_map(|path| read(path).err()).inspect(console::error).count();
    if failures == 0 { Exit::Success } else { Exit::Failure }
}

/// The files that `word` stands for: itself, unless it is a glob and no file has that name.
fn expand(word: &Path) -> Result<Vec<PathBuf>> {
    let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
    let Some(pattern) = word.to_str().filter(|text| is_glob(text) && !word.exists()) else {
        return Ok(vec![word.to_owned()]);
    };
    let base: PathBuf = word.iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect();
    let rest = word.strip_prefix(&base).unwrap_or(word);
    let glob = globset::GlobBuilder::new(&rest.to_string_lossy())
        .literal_separator(true)
        .build()
        .context(format_args!("cannot read {pattern}"))?
        .compile_matcher();
    let root = Path::new(".").join(&base);
    let mut found: Vec<_> = ignore::WalkBuilder::new(&root)
        .standard_filters(false)
        .max_depth((!pattern.contains("**")).then(|| rest.iter().count()))
        .build()
        .flatten()
        .filter_map(|entry| {
            let below = entry.path().strip_prefix(&root).ok()?;
            (glob.is_match(below) && entry.path().is_file()).then(|| base.join(below))
        })
        .collect();
    found.sort();
    if found.is_empty() {
        return Err(Error::new(format_args!("no file matches {pattern}")));
    }
    Ok(found)
}

/// Gives each line of a trace to `add`, warns of the lines that were skipped, and returns those.
pub(super) fn read_lines(path: &Path, mut add: impl FnMut(&Line)) -> Result<Skipped> {
    let mut reader = Reader::open(path)?;
    reader.by_ref().try_for_each(|line| line.map(|line| add(&line)))?;
    warn_skipped(reader.name(), reader.skipped());
    Ok(reader.skipped().clone())
}

pub(super) fn warn_skipped(name: &Path, skipped: &Skipped) {
    if skipped.count() > 0 {
        console::warning(&format!("{}: {skipped}", name.display()));
    }
}

/// A misspelt `--agent` must not read as an agent that did nothing.
pub(super) fn warn_unknown_agent<'a>(
    name: &Path,
    agent: &AgentName,
    known: impl IntoIterator<Item = &'a AgentName>,
) {
    let known: Vec<_> = known.into_iter().map(AgentName::as_str).collect();
    if !known.contains(&agent.as_str()) && agent.as_str() != AgentName::ORCHESTRATOR {
        let (name, known) = (name.display(), one_line(&known.join(", "), 500));
        console::warning(&format!("{name} has no agent `{agent}`; it has {known}"));
    }
}

/// This reads the file again, so call it only when nothing of the agent was found.
pub(super) fn warn_if_unknown_agent(path: &Path, agent: Option<&AgentName>) {
    if let Some(agent) = agent
        && path.is_file()
        && let Ok(run) = Reader::open(path).and_then(|mut reader| Overview::read(&mut reader))
    {
        warn_unknown_agent(path, agent, run.agents().iter().map(AgentTotals::name));
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        let hint = error.hint().map(|hint| hint.to_string());
        hint.into_iter().fold(Self::caused_by(error), Self::hint)
    }
}
