//! `trace findings`.

use std::path::Path;

use convene_trace::{
    event::{AgentName, BaseName, Outcome, SessionStart},
    explain::Ending,
    query::{AgentTotals, Overview},
    state::{Voter, Votes},
};
use serde_json::json;

use super::{
    Format,
    input::{Traces, read_lines, warn_unknown_agent},
    printer::{Printer, Shown},
};
use crate::{
    cli::{console::CAUTION, exit::Exit},
    error::{Error, Result},
    report::{
        findings::{Extent, Listing, Review, has_previous},
        text,
    },
};

/// A run's findings and votes, folded from its events because a killed run has no summary.
pub(in crate::cli) struct Found {
    overview: Overview,
    pub(in crate::cli) votes: Votes,
}

impl Found {
    pub(in crate::cli) fn read(path: &Path) -> Result<Self> {
        let (mut overview, mut votes) = (Overview::default(), Votes::default());
        let skipped = read_lines(path, |line| {
            overview.add(line);
            votes.apply(&line.source, line.seq, &line.event);
        })?;
        overview.set_skipped(&skipped);
        if overview.joined_runs().is_some() {
            return Err(Error::new(format_args!("{} holds several runs", path.display()))
                .hint("give each run in a file of its own"));
        }
        Ok(Self { overview, votes })
    }

    pub(in crate::cli) fn start(&self) -> Option<&SessionStart> {
        self.overview.start()
    }

    fn show(&self, agent: Option<&AgentName>) -> Shown {
        let is_wanted = |name: &AgentName| agent.is_none_or(|agent| agent == name);
        let mut findings = self.votes.findings.merged();
        findings.retain(|finding| finding.claims().any(|claim| is_wanted(&claim.agent)));
        let voters = self.votes.iter().filter(|voter| is_wanted(&voter.name));
        let votes: Vec<_> = voters.map(Voter::to_vote).collect();
        let coverage = self.start().and_then(|start| self.votes.covered.reported(start));
        let base = self.start().and_then(|start| start.base.clone());
        let base = base.map(|base| BaseName::new(base.name, base.commit));
        let outcome = Ending::from(self.overview.outcome());
        let unverified = votes.iter().flat_map(|vote| {
            vote.unverified.iter().map(|text| json!({"agent": vote.agent, "text": text}))
        });
        let json = json!({
            "outcome": outcome, "findings": findings,
            "unverified": unverified.collect::<Vec<_>>(), "coverage": coverage, "base": base,
            "skipped_lines": self.overview.skipped().count(),
        });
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
        (text.trim_start_matches('\n').to_owned(), vec![json])
    }
}

pub(super) fn run(Traces { files, narrow, format }: Traces) -> Result<Exit> {
    let agent = narrow.agent();
    Printer::new(format, format == Format::Json).show_each(&files.paths()?, |path| {
        let found = Found::read(path)?;
        if let Some(agent) = &agent {
            warn_unknown_agent(path, agent, found.overview.agents().iter().map(AgentTotals::name));
        }
        Ok(found.show(agent.as_ref()))
    })
}
