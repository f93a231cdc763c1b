//! The verbs that list rows. Each is a [`Query`]: one view and some filters.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use convene_trace::{
    export::Mermaid,
    query::{Pattern, Query, Role, View},
    read::{ReadError, Reader},
};

use super::{
    Files, Format,
    input::{AgentFilter, each, read_lines, warn_if_unknown_agent, warn_skipped},
    printer::Printer,
};
use crate::{
    cli::{console, exit::Exit},
    error::{Error, Result},
    text::given,
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Tell the run as a conversation: when, who, to whom and what
    #[command(after_help = "Examples:\n  convene trace timeline trace.ndjson\n  \
        convene trace timeline trace.ndjson --follow\n  \
        convene trace timeline trace.ndjson --format mermaid")]
    Timeline(Timeline),
    /// List what went wrong: tool errors, API failures, denials, protocol violations and limits
    #[command(after_help = "Example:\n  convene trace errors trace.ndjson")]
    Errors(Listed),
    /// List the calls to one tool, each with its result
    #[command(
        override_usage = "convene trace tool [OPTIONS] <FILE>... <NAME>",
        after_help = "Example:\n  convene trace tool trace.ndjson Ask"
    )]
    Tool(Listed),
    /// List all tool calls, each with its result
    #[command(after_help = "Example:\n  convene trace tool-calls trace.ndjson --format json")]
    ToolCalls(Listed),
    /// List the shell commands of agents and checks
    #[command(after_help = "Example:\n  convene trace commands trace.ndjson --match '^git'")]
    Commands {
        #[command(flatten)]
        listed: Listed,
        /// Only the commands that this regular expression matches
        #[arg(long = "match", value_name = "REGEX")]
        matching: Option<Pattern>,
    },
    /// Find a regular expression, in any case, in all that was said, called and returned
    #[command(
        override_usage = "convene trace search [OPTIONS] <FILE>... <REGEX>",
        after_help = "Example:\n  convene trace search trace.ndjson 'error|fail' --context 1"
    )]
    Search {
        #[command(flatten)]
        listed: Listed,
        /// Show this many events before and after each hit
        #[arg(long, short = 'C', value_name = "N", default_value_t = 0)]
        context: usize,
        /// Stop after this many hits in a trace; 0 for no limit
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// List entries by role, tool or failure
    #[command(after_help = "Example:\n  convene trace filter trace.ndjson --tool Bash --error")]
    Filter {
        #[command(flatten)]
        listed: Listed,
        /// Only entries with this role
        #[arg(long)]
        role: Option<RoleName>,
        /// Only this tool's calls and results
        #[arg(long, value_name = "NAME")]
        tool: Option<String>,
        /// Only failed tool calls, or with --role, that role's failures
        #[arg(long)]
        error: bool,
    },
    /// Show what the models wrote and thought, in full
    #[command(after_help = "Example:\n  convene trace reasoning trace.ndjson --agent reviewer")]
    Reasoning {
        #[command(flatten)]
        listed: Listed,
        /// Start at this seq
        #[arg(long, value_name = "SEQ")]
        from: Option<u64>,
        /// Stop before this seq
        #[arg(long, value_name = "SEQ")]
        to: Option<u64>,
    },
    /// Show the first events
    #[command(after_help = "Example:\n  convene trace head trace.ndjson -n 20")]
    Head(End),
    /// Show the last events
    #[command(after_help = "Example:\n  convene trace tail trace.ndjson -n 1 --format json")]
    Tail(End),
    /// Show the event with this seq, in full
    #[command(
        override_usage = "convene trace turn [OPTIONS] <FILE>... <SEQ>",
        after_help = "Example:\n  convene trace turn trace.ndjson 28"
    )]
    Turn(Listed),
    /// Show the events from one seq up to, but without, another
    #[command(
        override_usage = "convene trace batch [OPTIONS] <FILE>... <FROM> <TO>",
        after_help = "Example:\n  convene trace batch trace.ndjson 20 30 --full"
    )]
    Batch(Listed),
    /// Show each agent's first init event: its model, directory and tools
    #[command(after_help = "Example:\n  convene trace init trace.ndjson --agent facilitator")]
    Init(Listed),
}

#[derive(clap::Args)]
pub(super) struct Listed {
    #[command(flatten)]
    rows: Rows,
    /// Text for people, or a JSON object a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
struct Rows {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    narrow: AgentFilter,
    /// Show texts whole, not cut to one line
    #[arg(long)]
    full: bool,
    /// fit-trace needs this to keep signatures in its JSON; here a whole event always has them
    #[arg(long, hide = true)]
    signatures: bool,
}

#[derive(clap::Args)]
pub(super) struct End {
    #[command(flatten)]
    listed: Listed,
    /// How many events [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    lines: Option<usize>,
}

#[derive(clap::Args)]
pub(super) struct Timeline {
    #[command(flatten)]
    rows: Rows,
    /// Text for people, a JSON object a line, or a Mermaid sequence diagram
    #[arg(long, value_enum, default_value_t)]
    format: TimelineFormat,
    /// Keep reading a run in progress until it ends
    #[arg(long, short)]
    follow: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum TimelineFormat {
    #[default]
    Text,
    Json,
    Mermaid,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum RoleName {
    System,
    User,
    Assistant,
    #[value(alias = "tool-result")]
    ToolResult,
}

pub(super) fn run(command: Command) -> Result<Exit> {
    let mut query = Query::new(View::Entries);
    let listed = match command {
        Command::Timeline(timeline) => return timeline.run(),
        Command::Errors(listed) => {
            query.errors_only = true;
            listed
        }
        Command::Tool(mut listed) => {
            (query.view, query.tool) = (View::Calls, Some(listed.operand("NAME")));
            listed
        }
        Command::ToolCalls(listed) => {
            query.view = View::Calls;
            listed
        }
        Command::Commands { listed, matching } => {
            (query.view, query.matching) = (View::Commands, matching);
            listed
        }
        Command::Search { mut listed, context, limit } => {
            query.view = View::Search(listed.operand("REGEX"), context);
            query.first = (limit > 0).then_some(limit);
            listed
        }
        Command::Filter { listed, role, tool, error } => {
            query.role = role.map(Role::from).or(error.then_some(Role::ToolResult));
            query.tool = tool.as_deref().and_then(given).map(String::from);
            query.errors_only = error;
            listed
        }
        Command::Reasoning { listed, from, to } => {
            query.view = View::Reasoning;
            query.seqs = Some(from.unwrap_or(0)..to.unwrap_or(u64::MAX));
            listed.in_full()
        }
        Command::Head(mut end) => {
            (query.view, query.first) = (View::Lines, Some(end.count()));
            end.listed
        }
        Command::Tail(mut end) => {
            query.view = View::LastLines(end.count());
            end.listed
        }
        Command::Turn(mut listed) => {
            let seq: u64 = listed.operand("SEQ");
            (query.view, query.seqs) = (View::Lines, Some(seq..seq.saturating_add(1)));
            listed.in_full()
        }
        Command::Batch(mut listed) => {
            let (to, from) = (listed.operand("TO"), listed.operand("FROM"));
            (query.view, query.seqs) = (View::Lines, Some(from..to));
            listed
        }
        Command::Init(listed) => {
            query.view = View::Inits;
            listed.in_full()
        }
    };
    listed.rows.print(query, listed.format, Reader::open)
}

impl Listed {
    fn operand<T: std::str::FromStr<Err: std::fmt::Display>>(&mut self, name: &str) -> T {
        self.rows.files.take_operand(name)
    }

    fn in_full(mut self) -> Self {
        self.rows.full = true;
        self
    }
}

impl End {
    /// Earlier releases of fit-trace take the count after the file.
    fn count(&mut self) -> usize {
        self.lines.or_else(|| self.listed.rows.files.take_count()).unwrap_or(10)
    }
}

impl Rows {
    fn print(
        &self,
        mut query: Query,
        format: Format,
        open: fn(&Path) -> Result<Reader, ReadError>,
    ) -> Result<Exit> {
        query.agent = self.narrow.agent();
        let paths = self.files.paths()?;
        let mut printer = Printer::new(format, paths.len() > 1);
        printer.is_full = self.full;
        let exit = each(&paths, |path| {
            if printer.is_closed() {
                return Ok(());
            }
            let reader = open(path)?;
            let name = reader.name().to_owned();
            printer.begin(path);
            let skipped = query.run(reader, &mut printer)?;
            warn_skipped(&name, &skipped);
            remark(&query, format, printer.hits(), &name);
            Ok(())
        });
        printer.finish().map(|()| exit)
    }
}

/// Says when a listing is empty or was cut short, so that it is not misread.
fn remark(query: &Query, format: Format, rows: usize, name: &Path) {
    if rows == 0 {
        warn_if_unknown_agent(name, query.agent.as_ref());
    }
    if matches!(query.view, View::Search(..)) && query.first == Some(rows) {
        console::warning(&format!("stopped at hit {rows}; --limit 0 shows all"));
    } else if rows == 0 && format == Format::Text {
        let whose = query.agent.as_ref().map(|agent| format!(" for `{agent}`")).unwrap_or_default();
        let remark = format!("nothing found{whose} in {}", name.display());
        console::note(&convene_trace::printable(&remark));
    }
}

impl Timeline {
    fn run(self) -> Result<Exit> {
        let paths = self.rows.files.paths()?;
        if self.follow && paths.len() > 1 {
            return Err(Error::new("--follow takes one trace"));
        }
        let is_empty =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
        if self.follow && paths.iter().any(is_empty) {
            console::note("The file is empty. Waiting for its first event.");
        }
        let open = if self.follow { Reader::follow } else { Reader::open };
        match self.format {
            TimelineFormat::Text => self.rows.print(Query::new(View::Timeline), Format::Text, open),
            TimelineFormat::Json => self.rows.print(Query::new(View::Timeline), Format::Json, open),
            TimelineFormat::Mermaid if self.follow => {
                Err(Error::new("a diagram cannot follow a run")
                    .hint("leave out --follow to draw what has happened so far"))
            }
            TimelineFormat::Mermaid => Ok(self.draw(&paths)),
        }
    }

    fn draw(&self, paths: &[PathBuf]) -> Exit {
        each(paths, |path| {
            let mut diagram = self.rows.narrow.agent().map_or_else(Mermaid::default, Mermaid::of);
            let skipped = read_lines(path, |line| diagram.add(line))?;
            warn_if_unknown_agent(path, self.rows.narrow.agent().as_ref());
            console::print(&diagram.finish(&skipped))
        })
    }
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::System => Self::System,
            RoleName::User => Self::User,
            RoleName::Assistant => Self::Assistant,
            RoleName::ToolResult => Self::ToolResult,
        }
    }
}
