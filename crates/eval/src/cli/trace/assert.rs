//! `trace assert`.

use convene_trace::{
    event::{AgentName, Phase, Verdict},
    explain::{Assessment, ByAgent, Conditions, Ending, Finding, Percent, Places},
    query::Pattern,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    Files, Format,
    input::{AgentFilter, read_lines},
    printer::Printer,
};
use crate::{
    cli::{
        console::{BAD, GOOD},
        exit::Exit,
    },
    error::{Error, Result},
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  convene trace assert trace.ndjson --outcome success \\\n    \
    --called security-engineer:Read --never-called Write --max-cost 2")]
pub(super) struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    conditions: ConditionFlags,
    #[command(flatten)]
    narrow: AgentFilter,
    /// How to print what was found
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
    /// An open finding is at this place: `any`, FILE, FILE:LINE or FILE:FIRST-LAST
    #[arg(long, value_name = "PLACE")]
    finding: Vec<Places>,
    /// No open finding is there
    #[arg(long, value_name = "PLACE")]
    no_finding: Vec<Places>,
    /// A blocker is at this place
    #[arg(long, value_name = "PLACE")]
    blocker: Vec<Places>,
    /// No blocker is there
    #[arg(long, value_name = "PLACE")]
    no_blocker: Vec<Places>,
    /// At least this share of the changed lines was sent to a reviewer
    #[arg(long, value_name = "PERCENT")]
    min_coverage: Option<Percent>,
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

pub(super) fn run(args: Args) -> Result<Exit> {
    let paths = args.files.paths()?;
    let mut conditions = args.conditions.gather()?;
    conditions.agent = args.narrow.agent();
    let mut all_hold = true;
    let exit =
        Printer::new(args.format, args.format == Format::Json).show_each(&paths, |path| {
            let mut assessment = Assessment::new(&conditions);
            let skipped = read_lines(path, |line| assessment.add(line))?;
            let findings = assessment.finish(&skipped);
            let holds = findings.iter().all(Finding::holds);
            all_hold &= holds;
            let json = json!({"holds": holds, "conditions": findings});
            Ok((findings.iter().map(show).collect(), vec![json]))
        })?;
    Ok(if all_hold { exit } else { Exit::Failure })
}

fn show(finding: &Finding) -> String {
    let (style, mark) = if finding.holds() { (GOOD, "ok  ") } else { (BAD, "FAIL") };
    format!("{style}{mark}{style:#}  {finding}\n")
}

impl ConditionFlags {
    fn gather(self) -> Result<Conditions> {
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
        conditions.finding = by_anyone(self.finding);
        conditions.no_finding = by_anyone(self.no_finding);
        conditions.blocker = by_anyone(self.blocker);
        conditions.no_blocker = by_anyone(self.no_blocker);
        conditions.min_coverage = self.min_coverage;
        conditions.phase = self.phase;
        conditions.max_cost = self.max_cost;
        conditions.max_turns = self.max_turns;
        conditions.max_tokens = self.max_tokens;
        Ok(conditions)
    }
}

fn by_anyone<T>(values: Vec<T>) -> Vec<ByAgent<T>> {
    values.into_iter().map(|value| ByAgent::new(None, value)).collect()
}

fn vote(text: &str) -> Result<(AgentName, Verdict), String> {
    let (agent, verdict) = text.rsplit_once([':', '=']).ok_or("write AGENT:go or AGENT:no-go")?;
    Ok((agent.into(), named(verdict)?))
}

/// The value that has this name in a trace.
fn named<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string())
}
