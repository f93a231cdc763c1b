//! What a trial's trace says, read in one pass.

use std::path::{Path, PathBuf};

use convene_trace::{
    event::{AgentName, Event, LimitKind, Message, Mode, Outcome, Plan, Report, Role, WakeEnd},
    explain::{Assessment, Conditions, Finding, Why},
    query::Overview,
    read::{Line, Reader},
};

use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Observed {
    pub(super) overview: Overview,
    /// What `trace why` prints, and its first line.
    pub(super) why: String,
    pub(super) headline: String,
    pub(super) findings: Vec<Finding>,
    pub(super) plan: Option<Plan>,
    pub(super) warnings: Vec<String>,
    workspace: Option<PathBuf>,
    last_limit: Option<LimitKind>,
    failed_model: Option<AgentName>,
    unfinished_check: Option<AgentName>,
    /// Only the latest verification counts: an early one may run a script that is yet to be written.
    is_verification_unfinished: bool,
}

impl Observed {
    pub(super) fn read(trace: &Path, conditions: &Conditions) -> Result<Self> {
        let mut reader = Reader::open(trace).map_err(Error::caused_by)?;
        let (mut observed, mut why) = (Self::default(), Why::default());
        let mut assessment = Assessment::new(conditions);
        for line in reader.by_ref() {
            let line = line.map_err(Error::caused_by)?;
            why.add(&line);
            assessment.add(&line);
            observed.add(line);
        }
        observed.overview.set_skipped(reader.skipped());
        let (why, findings) = (why.finish(reader.skipped()), assessment.finish(reader.skipped()));
        Ok(Self { why: why.to_string(), headline: why.headline(), findings, ..observed })
    }

    fn add(&mut self, line: Line) {
        self.overview.add(&line);
        match line.event {
            Event::Warning(warning) => self.warnings.push(warning.text),
            Event::Plan(plan) => self.plan = Some(plan),
            Event::Workspace(workspace) => self.workspace = Some(workspace.path),
            Event::Limit(limit) if limit.agent.is_none() => self.last_limit = Some(limit.limit),
            Event::Result(end) if end.subtype == WakeEnd::ErrorDuringExecution => {
                self.failed_model = Some(line.source);
            }
            Event::Message(Message { from: agent, check: Some(run), .. })
            | Event::Report(Report { agent, check: Some(run), .. })
                if run.exit_code.is_none() =>
            {
                self.unfinished_check = Some(agent)
            }
            Event::Verification(run) => {
                self.is_verification_unfinished = run.check.exit_code.is_none()
            }
            _ => {}
        }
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
        match (self.underlying_outcome(), &self.failed_model, &self.unfinished_check) {
            (None | Some(Outcome::Error), ..) => Some(self.headline.clone()),
            (_, Some(agent), _) => Some(format!("{agent}'s model failed")),
            (_, _, Some(check)) => Some(format!("the check {check} did not finish")),
            _ => self.is_verification_unfinished.then(|| "the verification did not finish".into()),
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
