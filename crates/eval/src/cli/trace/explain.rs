//! `trace why`, `assert` and `export`.

use std::path::{Path, PathBuf};

use convene_trace::{
    event::{AgentName, Phase, Verdict},
    explain::{Assessment, ByAgent, Conditions, Ending, Finding, Pattern, Why},
    export::{Database, ExportError, Imported},
    one_line,
    read::Reader,
};
use serde::{Serialize, de::DeserializeOwned};

use super::{Files, Format, warn_skipped};
use crate::{
    cli::{
        console::{self, BAD, BOLD, DIM, GOOD},
        exit::Exit,
    },
    config::Env,
    error::{Context, Error, Result},
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Explain how a run ended: who blocked, in what words, and on what evidence
    #[command(after_help = "Example:\n  convene trace why trace.ndjson")]
    Why(WhyArgs),
    /// Exit 0 if every condition holds of every trace, and 1 otherwise
    #[command(
        after_help = "Example:\n  convene trace assert trace.ndjson --outcome success \\\n    \
                            --called security-engineer:Read --never-called Write --max-cost 2"
    )]
    Assert(Box<AssertArgs>),
    /// Add traces to a SQLite database, for questions in SQL
    #[command(
        after_help = "Example:\n  convene trace export .convene/runs/*.ndjson --sqlite runs.db"
    )]
    Export(ExportArgs),
}

#[derive(clap::Args)]
pub(super) struct WhyArgs {
    #[command(flatten)]
    files: Files,
    /// Show only this agent's part
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How to print the explanation
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub(super) struct AssertArgs {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    conditions: ConditionFlags,
    /// Count only this agent's calls, messages and spending
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
#[group(required = true)]
struct ConditionFlags {
    /// The run ended in success, failure, budget, stalled, cancelled, error, paused or incomplete
    #[arg(long)]
    outcome: Option<Ending>,
    /// The agent's standing vote is go, or no-go
    #[arg(long, value_name = "AGENT:VOTE", value_parser = vote)]
    vote: Vec<(AgentName, Verdict)>,
    /// The tool was called
    #[arg(long, value_name = "[AGENT:]TOOL")]
    called: Vec<ByAgent<String>>,
    /// No call to the tool was even tried
    #[arg(long, value_name = "[AGENT:]TOOL")]
    never_called: Vec<ByAgent<String>>,
    /// An agent said something that matches
    #[arg(long, value_name = "REGEX")]
    message: Vec<Pattern>,
    /// No agent did
    #[arg(long, value_name = "REGEX")]
    no_message: Vec<Pattern>,
    /// The run reached planning, review, approved, executing, done, cancelled or failed
    #[arg(long, value_parser = named::<Phase>)]
    phase: Vec<Phase>,
    /// The cost is known, and at most this
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// There were at most this many model calls
    #[arg(long, value_name = "N")]
    max_turns: Option<u64>,
    /// There were at most this many tokens, in and out
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

#[derive(clap::Args)]
pub(super) struct ExportArgs {
    #[command(flatten)]
    files: Files,
    /// The database, which is made if there is none
    #[arg(long, value_name = "DATABASE")]
    sqlite: PathBuf,
    /// How to print what was imported
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(command: Command, _: &Env) -> Result<Exit> {
    match command {
        Command::Why(args) => why(args),
        Command::Assert(args) => assert(*args),
        Command::Export(args) => export(args),
    }
}

fn why(args: WhyArgs) -> Result<Exit> {
    let paths = args.files.paths()?;
    let agent = given(args.agent);
    let mut separator = "";
    each_trace(&paths, |reader| {
        let mut explanation = Why::read(reader)?;
        if let Some(agent) = &agent {
            let names = explanation.agents();
            if !names.contains(agent) {
                let names: Vec<_> = names.iter().map(AgentName::as_str).collect();
                return Err(Error::new(format_args!("{} has no agent `{agent}`", shown(reader)))
                    .suggest(agent.as_str(), names.iter().copied())
                    .hint(format_args!("its agents are {}", names.join(", "))));
            }
            explanation.narrow(agent);
        }
        if args.format == Format::Json {
            return print_json(reader, &explanation).map(|()| true);
        }
        if paths.len() > 1 {
            console::print(&format!("{separator}{BOLD}==> {} <=={BOLD:#}\n", shown(reader)))?;
            separator = "\n";
        }
        console::print(&explanation.styled())?;
        if paths.len() == 1 {
            let hint = "To see any #N in full: convene trace turn FILE N";
            console::print(&format!("\n{DIM}{hint}{DIM:#}\n"))?;
        }
        Ok(true)
    })
}

fn assert(args: AssertArgs) -> Result<Exit> {
    #[derive(Serialize)]
    struct Assessed<'a> {
        holds: bool,
        conditions: &'a [Finding],
    }

    let paths = args.files.paths()?;
    let mut conditions = args.conditions.gather()?;
    conditions.agent = given(args.agent);
    each_trace(&paths, |reader| {
        let mut assessment = Assessment::new(&conditions);
        for line in reader.by_ref() {
            assessment.add(&line?);
        }
        let findings = assessment.finish(reader.skipped());
        let holds = findings.iter().all(Finding::holds);
        if args.format == Format::Json {
            return print_json(reader, Assessed { holds, conditions: &findings }).map(|()| holds);
        }
        let file = if paths.len() > 1 { format!("{}: ", shown(reader)) } else { String::new() };
        for finding in &findings {
            let (style, mark) = if finding.holds() { (GOOD, "ok  ") } else { (BAD, "FAIL") };
            console::print(&format!("{style}{mark}{style:#}  {file}{finding}\n"))?;
        }
        Ok(holds)
    })
}

fn export(args: ExportArgs) -> Result<Exit> {
    let paths = args.files.paths()?;
    let mut database = Database::open(&args.sqlite)?;
    each_trace(&paths, |reader| {
        let imported = database.import(reader)?;
        match (args.format, imported) {
            (Format::Json, _) => print_json(reader, serde_json::json!({"imported": imported})),
            (_, Imported::Added) => console::print(&format!("added      {}\n", shown(reader))),
            (_, Imported::Updated) => console::print(&format!("updated    {}\n", shown(reader))),
            _ => console::print(&format!("unchanged  {}\n", shown(reader))),
        }?;
        Ok(true)
    })
}

/// Goes through every trace, even after one that cannot be read. Success needs `verb` to accept all.
fn each_trace(
    paths: &[PathBuf],
    mut verb: impl FnMut(&mut Reader) -> Result<bool>,
) -> Result<Exit> {
    let mut take = |path: &Path| {
        let mut reader = Reader::open(path)?;
        let is_accepted = verb(&mut reader)?;
        warn_skipped(reader.name(), reader.skipped());
        Ok(is_accepted)
    };
    let mut exit = Exit::Success;
    for path in paths {
        if !take(path).inspect_err(console::error).unwrap_or(false) {
            exit = Exit::Failure;
        }
    }
    Ok(exit)
}

fn print_json(reader: &Reader, fields: impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct OfFile<'a, T> {
        file: &'a str,
        #[serde(flatten)]
        fields: T,
    }

    let object = OfFile { file: &reader.name().to_string_lossy(), fields };
    console::print(&(serde_json::to_string(&object).context("cannot write JSON")? + "\n"))
}

fn shown(reader: &Reader) -> String {
    one_line(&reader.name().to_string_lossy(), 300)
}

/// An empty value, as CI templates produce, counts as not given.
fn given(agent: Option<String>) -> Option<AgentName> {
    agent.filter(|name| !name.is_empty()).map(AgentName::from)
}

impl ConditionFlags {
    fn gather(self) -> Result<Conditions> {
        let by_anyone = |patterns: Vec<Pattern>| {
            patterns.into_iter().map(|pattern| ByAgent::new(None, pattern)).collect()
        };
        let mut conditions = Conditions::default();
        for (agent, verdict) in self.vote {
            if conditions.vote.insert(agent.clone(), verdict).is_some_and(|other| other != verdict)
            {
                return Err(Error::new(format_args!("--vote asks both go and no-go of {agent}")));
            }
        }
        conditions.outcome = self.outcome;
        conditions.called = self.called;
        conditions.never_called = self.never_called;
        conditions.message = by_anyone(self.message);
        conditions.no_message = by_anyone(self.no_message);
        conditions.phase = self.phase;
        conditions.max_cost = self.max_cost;
        conditions.max_turns = self.max_turns;
        conditions.max_tokens = self.max_tokens;
        Ok(conditions)
    }
}

fn vote(text: &str) -> Result<(AgentName, Verdict), String> {
    let (agent, verdict) = text.rsplit_once([':', '=']).ok_or("write AGENT:go or AGENT:no-go")?;
    Ok((agent.into(), named(verdict)?))
}

/// The value that has this name in a trace.
fn named<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string())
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
