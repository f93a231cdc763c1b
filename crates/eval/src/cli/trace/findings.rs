//! `trace findings`.

use std::path::Path;

use convene_trace::{
    event::{AgentName, BaseName, Outcome, SessionStart},
    explain::Ending,
    query::{AgentTotals, Overview},
    read::Reader,
    state::{Voter, Votes},
};
use serde_json::json;

use super::{
    Files, Format,
    input::{AgentFilter, each, warn_skipped, warn_unknown_agent},
    printer::Printer,
};
use crate::{
    cli::{console::CAUTION, exit::Exit},
    error::{Error, Result},
    report::{
        findings::{Extent, Listing, Review, has_previous},
        text,
    },
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  convene trace findings trace.ndjson")]
pub(super) struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    narrow: AgentFilter,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A run's findings and votes, folded from its events because a killed run has no summary.
pub(in crate::cli) struct Found {
    overview: Overview,
    pub(in crate::cli) votes: Votes,
}

impl Found {
    pub(in crate::cli) fn read(path: &Path) -> Result<Self> {
        let mut reader = Reader::open(path)?;
        let (mut overview, mut votes) = (Overview::default(), Votes::default());
        for line in &mut reader {
            let line = line?;
            overview.add(&line);
            votes.apply(&line.source, line.seq, &line.event);
        }
        overview.set_skipped(reader.skipped());
        warn_skipped(reader.name(), reader.skipped());
        if overview.joined_runs().is_some() {
            return Err(Error::new(format_args!("{} holds several runs", path.display()))
                .hint("give each run in a file of its own"));
        }
        Ok(Self { overview, votes })
    }

    pub(in crate::cli) fn start(&self) -> Option<&SessionStart> {
        self.overview.start()
    }

    fn print(&self, agent: Option<&AgentName>, printer: &mut Printer) {
        let is_wanted = |name: &AgentName| agent.is_none_or(|agent| agent == name);
        let mut findings = self.votes.findings.merged();
        findings.retain(|finding| {
            is_wanted(&finding.agent) || finding.also.iter().any(|other| is_wanted(&other.agent))
        });
        let voters = self.votes.iter().filter(|voter| is_wanted(&voter.name));
        let votes: Vec<_> = voters.map(Voter::to_vote).collect();
        let coverage = self.start().and_then(|start| self.votes.covered.reported(start));
        let base = self.start().and_then(|start| start.base.clone());
        let base = base.map(|base| BaseName::new(base.name, base.commit));
        let outcome = Ending::from(self.overview.outcome());
        if printer.format == Format::Json {
            let doubts = votes.iter().flat_map(|vote| {
                vote.unverified.iter().map(|text| json!({"agent": vote.agent, "text": text}))
            });
            return printer.json(json!({
                "outcome": outcome, "findings": findings, "unverified": doubts.collect::<Vec<_>>(),
                "coverage": coverage, "base": base,
                "skipped_lines": self.overview.skipped().count(),
            }));
        }
        let review = Review {
            findings: &findings,
            votes: &votes,
            coverage: coverage.as_ref(),
            base: base.as_ref(),
            has_previous: self.start().is_some_and(has_previous),
        };
        let listing = Listing::new(review, Extent::Whole);
        let mut text = if findings.is_empty() { "No findings.\n" } else { "" }.to_owned();
        text += &(text::show_findings(&listing) + &text::show_scope(&listing));
        if !matches!(outcome.outcome(), Some(Outcome::Success | Outcome::Failure)) {
            text += &format!(
                "\n{CAUTION}note{CAUTION:#}: The run has no verdict ({outcome}), so this is only \
                 what it had found.\n"
            );
        }
        printer.text(text.trim_start_matches('\n'));
    }
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let (paths, agent) = (args.files.paths()?, args.narrow.agent());
    let mut printer = Printer::new(args.format, paths.len() > 1 || args.format == Format::Json);
    let exit = each(&paths, |path| {
        let found = Found::read(path)?;
        if let Some(agent) = &agent {
            warn_unknown_agent(path, agent, found.overview.agents().iter().map(AgentTotals::name));
        }
        printer.begin(path);
        found.print(agent.as_ref(), &mut printer);
        Ok(())
    });
    printer.finish().map(|()| exit)
}
