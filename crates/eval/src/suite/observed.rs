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
    pub(super) warnings: Vec<String>,
    workspace: Option<PathBuf>,
    last_limit: Option<LimitKind>,
    lost_model: Option<AgentName>,
    lost_check: Option<AgentName>,
    /// Only the latest counts: an early one may run a script that is yet to be written.
    has_lost_verification: bool,
}

impl Observed {
    pub(super) fn read(trace: &Path, conditions: &Conditions) -> Result<Self> {
        let mut reader = Reader::open(trace).map_err(Error::caused_by)?;
        let (mut overview, mut why) = (Overview::default(), Why::default());
        let mut assessment = Assessment::new(conditions);
        let (mut plan, mut workspace, mut last_limit) = Default::default();
        let (mut lost_model, mut lost_check, mut has_lost_verification) = Default::default();
        let mut warnings = Vec::new();
        let is_lost =
            |check: &Option<CheckRun>| check.as_ref().is_some_and(|run| run.exit_code.is_none());
        for line in reader.by_ref() {
            let line = line.map_err(Error::caused_by)?;
            overview.add(&line);
            why.add(&line);
            assessment.add(&line);
            match line.event {
                Event::Warning(warning) => warnings.push(warning.text),
                Event::Plan(version) => plan = Some(version),
                Event::Workspace(place) => workspace = Some(place.path),
                Event::Limit(limit) if limit.agent.is_none() => last_limit = Some(limit.limit),
                Event::Result(end) if end.subtype == WakeEnd::ErrorDuringExecution => {
                    lost_model = Some(line.source);
                }
                Event::Message(answer) if is_lost(&answer.check) => lost_check = Some(answer.from),
                Event::Report(report) if is_lost(&report.check) => lost_check = Some(report.agent),
                Event::Verification(verification) => {
                    has_lost_verification = verification.check.exit_code.is_none()
                }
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
            warnings,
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

    /// Which model or check failed to answer, if any. The verdict then says nothing of their judgement.
    pub(super) fn outage(&self) -> Option<String> {
        match (self.underlying_outcome(), &self.lost_model, &self.lost_check) {
            (None | Some(Outcome::Error), ..) => Some(self.why.headline()),
            (_, Some(agent), _) => Some(format!("{agent}'s model failed")),
            (_, _, Some(check)) => Some(format!("the check {check} did not finish")),
            _ => self.has_lost_verification.then(|| "the verification did not finish".into()),
        }
    }

    /// The outcome, or its cause if the run failed only because an answer was missing.
    pub(super) fn underlying_outcome(&self) -> Option<Outcome> {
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
