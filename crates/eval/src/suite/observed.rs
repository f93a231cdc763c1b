//! What a trial's trace says, read in one pass.

use std::path::{Path, PathBuf};

use convene_trace::{
    event::{Event, LimitKind, Mode, Outcome, Plan, Role, Verdict, WakeEnd},
    explain::{Assessment, Conditions, Explanation, Finding, Why},
    query::Overview,
    read::Reader,
};

use crate::error::{Error, Result};

pub(super) struct Observed {
    pub(super) overview: Overview,
    pub(super) why: Explanation,
    pub(super) findings: Vec<Finding>,
    pub(super) plan: Option<Plan>,
    workspace: Option<PathBuf>,
    last_limit: Option<LimitKind>,
    has_lost_a_model: bool,
}

impl Observed {
    pub(super) fn read(trace: &Path, conditions: &Conditions) -> Result<Self> {
        let mut reader = Reader::open(trace).map_err(Error::new)?;
        let (mut overview, mut why) = (Overview::default(), Why::default());
        let mut assessment = Assessment::new(conditions);
        let (mut plan, mut workspace, mut last_limit, mut has_lost_a_model) = Default::default();
        for line in reader.by_ref() {
            let line = line.map_err(Error::new)?;
            overview.add(&line);
            why.add(&line);
            assessment.add(&line);
            match line.event {
                Event::Plan(version) => plan = Some(version),
                Event::Workspace(place) => workspace = Some(place.path),
                Event::Limit(limit) if limit.agent.is_none() => last_limit = Some(limit.limit),
                Event::Result(end) if end.subtype == WakeEnd::ErrorDuringExecution => {
                    has_lost_a_model = true;
                }
                _ => {}
            }
        }
        overview.set_skipped(reader.skipped());
        let (why, findings) = (why.finish(reader.skipped()), assessment.finish(reader.skipped()));
        Ok(Self { overview, why, findings, plan, workspace, last_limit, has_lost_a_model })
    }

    pub(super) fn cost_usd(&self) -> Option<f64> {
        self.overview.spend().cost_usd
    }

    pub(super) fn is_out_of_money(&self) -> bool {
        self.overview.outcome() == Some(Outcome::Budget)
            && self.last_limit == Some(LimitKind::MaxCost)
    }

    /// Whether the run ended as it did because a provider or a command failed.
    pub(super) fn is_outage(&self) -> bool {
        let Some(summary) = self.overview.summary() else { return true };
        let is_blocked = summary.votes.iter().any(|vote| vote.verdict == Some(Verdict::NoGo));
        match summary.cause.unwrap_or(summary.outcome) {
            Outcome::Error => true,
            Outcome::Success => false,
            _ => self.has_lost_a_model && !is_blocked,
        }
    }

    /// Its outcome, unless that is a failure only for want of an answer.
    pub(super) fn real_outcome(&self) -> Option<Outcome> {
        self.overview.summary().map(|summary| summary.cause.unwrap_or(summary.outcome))
    }

    /// Where the agents' work ended up, in a run that began in `root`.
    pub(super) fn work_dir(&self, root: &Path) -> PathBuf {
        let supervised = (self.overview.start().filter(|start| start.mode == Mode::Supervise))
            .and_then(|start| start.roster.iter().find(|member| member.role == Role::Agent));
        let place = self.workspace.as_ref().or(supervised.map(|agent| &agent.cwd));
        place.map_or_else(|| root.to_owned(), |place| root.join(place))
    }
}
