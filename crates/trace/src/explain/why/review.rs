//! A review's findings and coverage, and the records that filed the findings.

use std::collections::HashMap;

use serde::Serialize;

use super::layout::{BAD, CAUTION, DIM, PLAIN, TextLayout, Verbosity};
use crate::{
    event::{AgentName, CodeFinding, Coverage, Event, FindingId, FindingStatus, Seq, SessionStart},
    explain::{listed, wording},
    shortened,
    state::{Votes, filing_of, needs_coverage},
};

const LISTED_FINDINGS: usize = 10;

#[derive(Debug, Default, Serialize)]
pub(super) struct Review {
    /// One for each id, the blockers first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<CodeFinding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) coverage: Option<Coverage>,
    #[serde(skip)]
    needs_coverage: bool,
    #[serde(skip)]
    filed: HashMap<(FindingId, AgentName), Seq>,
    #[serde(skip)]
    ruled: HashMap<FindingId, Seq>,
}

impl Review {
    pub(super) fn add(&mut self, seq: Seq, event: &Event) {
        for finding in filing_of(event).into_iter().flat_map(|(_, filing)| &filing.findings) {
            self.filed.insert((finding.id.clone(), finding.agent.clone()), seq);
        }
        if let Event::Ruling(ruling) = event {
            self.ruled.insert(ruling.finding.clone(), seq);
        }
    }

    pub(super) fn finish(&mut self, start: Option<&SessionStart>, votes: &Votes) {
        self.findings = votes.findings.merged();
        self.coverage = start.and_then(|start| votes.covered.reported(start));
        self.needs_coverage = start.is_some_and(needs_coverage);
    }

    pub(super) fn narrow(&mut self, agent: &AgentName) {
        self.findings.retain(|finding| finding.claims().any(|claim| claim.agent == *agent));
    }

    /// The places of the blockers, for a headline.
    pub(super) fn blocked_at(&self) -> Option<String> {
        let blockers: Vec<_> = self.findings.iter().filter(|finding| finding.blocker).collect();
        let noun = if blockers.len() == 1 { "a blocker" } else { "blockers" };
        let places = listed(blockers.iter().map(|finding| wording::place(finding)), 3);
        (!blockers.is_empty()).then(|| format!("{noun} at {places}"))
    }

    /// The coverage, if it rules out success.
    pub(super) fn lacking_coverage(&self) -> Option<String> {
        let coverage = self.coverage.as_ref()?;
        let is_lacking = self.needs_coverage && !coverage.uncovered.is_empty();
        is_lacking.then(|| format!("only {}", wording::coverage(coverage)))
    }

    /// Writes the blockers whose author `is_wanted` accepts.
    pub(super) fn write_blockers(
        &self,
        is_wanted: impl Fn(&AgentName) -> bool,
        layout: &mut TextLayout,
    ) {
        let all = self.findings.iter().flat_map(CodeFinding::claims);
        let blockers = all.filter(|claim| claim.blocker && is_wanted(&claim.agent));
        self.write_findings(blockers, Verbosity::Full, layout);
    }

    pub(super) fn write_rest(&self, layout: &mut TextLayout) {
        let all = self.findings.iter().flat_map(CodeFinding::claims).filter(|claim| !claim.blocker);
        let is_open = |claim: &&CodeFinding| claim.status == FindingStatus::Open;
        layout.section("Findings that no longer count");
        self.write_findings(all.clone().filter(|claim| !is_open(claim)), Verbosity::Brief, layout);
        layout.section("Other findings");
        self.write_findings(all.filter(is_open), Verbosity::Brief, layout);

        let Some(coverage) = &self.coverage else { return };
        layout.section("Coverage");
        layout.row(None, PLAIN, &wording::coverage(coverage));
        for (style, label, files) in [
            (CAUTION, "not covered", &coverage.uncovered),
            (DIM, "excluded", &coverage.excluded),
            (DIM, "binary", &coverage.binary),
        ] {
            if !files.is_empty() {
                let files = listed(files.iter().map(|path| path.display()), 8);
                layout.row(None, style, &format!("{label}: {files}"));
            }
        }
    }

    fn write_findings<'a>(
        &self,
        findings: impl Iterator<Item = &'a CodeFinding>,
        verbosity: Verbosity,
        layout: &mut TextLayout,
    ) {
        let (findings, more) = shortened(findings, LISTED_FINDINGS);
        for finding in findings {
            let CodeFinding { id, agent, severity, .. } = finding;
            let seq = self.filed.get(&(id.clone(), agent.clone())).copied();
            let (style, noun) = if finding.blocker { (BAD, "blocker") } else { (PLAIN, "finding") };
            let when = if seq.is_none() && finding.carried { ", in an earlier run" } else { "" };
            let place = wording::place(finding);
            let title = format!("{agent} filed {noun} {id} ({severity}) at {place}{when}");
            layout.row(seq, style, &title);
            layout.quote(&finding.description, verbosity);
            if let Some(repro) = &finding.repro {
                let (label, runs) = wording::repro(repro);
                layout.detail(None, PLAIN, &format!("{label}: {runs}: `{}`", repro.command));
            }
            if let Some(ruling) = &finding.ruling {
                let seq = ruling.conversation.as_ref().and(self.ruled.get(id).copied());
                let at = ruling.place.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
                let text = format!("{}{at}: {}", wording::ruling(ruling), ruling.reason);
                layout.detail(seq, PLAIN, &text);
            }
            if let Some(reason) = &finding.waiver {
                layout.detail(None, PLAIN, &format!("waived: {reason}"));
            }
        }
        if let Some(more) = more {
            layout.row(None, DIM, &format!("{more}, which `convene trace findings` lists"));
        }
    }
}
