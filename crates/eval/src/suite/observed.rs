//! What a trial's trace says, read in one pass.

use std::path::{Path, PathBuf};

use convene_trace::{
    event::{AgentName, CheckRun, Event, LimitKind, Mode, Outcome, Plan, Role, WakeEnd},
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
    lost_model: Option<AgentName>,
    lost_check: Option<AgentName>,
    /// Only the latest counts: an early one may run a script that is yet to be written.
    has_lost_verification: bool,
}

impl Observed {
    pub(super) fn read(trace: &Path, conditions: &Conditions) -> Result<Self> {
        let mut reader = Reader::open(trace).map_err(Error::new)?;
        let (mut overview, mut why) = (Overview::default(), Why::default());
        let mut assessment = Assessment::new(conditions);
        let (mut plan, mut workspace, mut last_limit) = Default::default();
        let (mut lost_model, mut lost_check, mut has_lost_verification) = Default::default();
        let is_lost =
            |check: &Option<CheckRun>| check.as_ref().is_some_and(|it| it.exit_code.is_none());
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
                    lost_model = Some(line.source);
                }
                Event::Message(answer) if is_lost(&answer.check) => lost_check = Some(answer.from),
                Event::Report(report) if is_lost(&report.check) => lost_check = Some(report.agent),
                Event::Verification(it) => has_lost_verification = it.check.exit_code.is_none(),
                _ => {}
            }
        }
        overview.set_skipped(reader.skipped());
        let (why, findings) = (why.finish(reader.skipped()), assessment.finish(reader.skipped()));
        Ok(Self {
            overview,
            why,
            findings,
            plan,
            workspace,
            last_limit,
            lost_model,
            lost_check,
            has_lost_verification,
        })
    }

    pub(super) fn cost_usd(&self) -> Option<f64> {
        self.overview.spend().cost_usd
    }

    pub(super) fn is_out_of_money(&self) -> bool {
        self.overview.outcome() == Some(Outcome::Budget)
            && self.last_limit == Some(LimitKind::MaxCost)
    }

    /// What broke, if the run did not hear from everyone. Its verdict then says nothing of them.
    pub(super) fn outage(&self) -> Option<String> {
        match (self.real_outcome(), &self.lost_model, &self.lost_check) {
            (None | Some(Outcome::Error), ..) => Some(self.why.headline()),
            (_, Some(agent), _) => Some(format!("{agent}'s model failed")),
            (_, _, Some(check)) => Some(format!("the check {check} did not finish")),
            _ => self.has_lost_verification.then(|| "the verification did not finish".into()),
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
