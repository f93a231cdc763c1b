//! One run of one scenario: set up, run, steered through its gates, and judged.

use std::{ffi::OsString, path::Path, time::Instant};

use convene_trace::{event::Outcome, explain::Finding};

use super::{
    Process, Runner, Settings,
    budget::SharedBudget,
    observed::Observed,
    results::{Status, Trial},
    scenario::{Scenario, Step, StepCommand},
    trial_repo::TrialRepo,
};
use crate::{env::Env, error::Error};

/// The suite began the trace itself, and a fixture has no profiles to vet it against.
const TRUST: &str = "--trust";

pub(super) struct Attempt<'a, R> {
    pub(super) scenario: &'a Scenario,
    pub(super) trace: &'a Path,
    /// The trace of an earlier go at this same trial, which was paid for.
    pub(super) earlier: Option<&'a Path>,
    pub(super) output: &'a Path,
    pub(super) settings: &'a Settings,
    pub(super) budget: &'a SharedBudget,
    pub(super) runner: &'a R,
}

/// Why a trial has nothing to judge.
enum Halt {
    /// The suite was stopped or ran out of money, so the trial is still to be run.
    Abandoned,
    Error(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl<R: Runner> Attempt<'_, R> {
    /// The trial, unless it was cut short through no fault of its own.
    pub(super) async fn run(&self, number: u32, env: &Env) -> Option<Trial> {
        let began = Instant::now();
        let mut seen = None;
        let (status, reasons) = match self.run_to_end(&mut seen, env).await {
            Ok(judged) => judged,
            Err(Halt::Abandoned) => return None,
            Err(Halt::Error(cause)) => (Status::Error, vec![cause]),
        };
        let seen = seen.as_ref();
        // A reason can quote the session's own commands.
        let redactor = env.redactor();
        let reasons = reasons.iter().map(|reason| redactor.redact(reason).into_owned()).collect();
        Some(Trial {
            scenario: self.scenario.name.clone(),
            number,
            status,
            outcome: seen.and_then(|seen| seen.overview.outcome()),
            reasons,
            why: seen.filter(|_| status != Status::Pass).map(|seen| seen.why.to_string()),
            cost_usd: seen.map_or(Some(0.0), Observed::cost_usd),
            duration_ms: began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            trace: None,
        })
    }

    async fn run_to_end(
        &self,
        seen: &mut Option<Observed>,
        env: &Env,
    ) -> Result<(Status, Vec<String>), Halt> {
        // Nothing is set up for a run that could not be paid for.
        self.budget.reserve().await.ok_or(Halt::Abandoned)?.settle(Some(0.0));
        let repo = TrialRepo::new(self.scenario, self.output, env).await?;
        for command in &self.scenario.setup {
            if let (false, output) = self.command("setup", command, &repo.env.cwd, &repo).await? {
                return Err(Halt::Error(format!("setup `{command}` failed: {output}")));
            }
        }
        let (command, flags) = (self.scenario.mode.to_string(), self.opening_flags(&repo, env)?);
        let session = [self.scenario.file.clone().into()];
        let process = self.run_on(&command, &flags, &session, &repo, seen).await?;
        if let Some(refusal) = process.refusal {
            return Err(Halt::Error(refusal));
        }
        let mut unmet = Vec::new();
        for (step, number) in self.scenario.steps.iter().zip(1..) {
            if let Some(found) = self.step(step, &repo, seen).await? {
                unmet.push(Finding::new(
                    format!("step {number} ({})", step.command.name()),
                    false,
                    found,
                ));
                break;
            }
        }
        let seen = seen.as_ref().ok_or_else(|| Halt::Error("the run left no trace".into()))?;
        self.judge(seen, unmet, &repo).await
    }

    fn opening_flags(&self, repo: &TrialRepo, env: &Env) -> Result<Vec<OsString>, Halt> {
        let mut flags = vec!["--output".into(), self.trace.into(), "--dashboard=false".into()];
        // The profiles under test are the project's, and never those of a fixture.
        let profiles = repo.profiles(&self.settings.profile_dirs(self.scenario, env))?;
        flags.extend(["--profiles-dir".into(), profiles.into()]);
        if let Some(earlier) = self.earlier {
            flags.extend(["--reuse".into(), earlier.into()]);
        } else if self.scenario.reuses {
            flags.extend(["--reuse".into(), repo.folder("nothing")?.into()]);
        }
        flags.extend(self.settings.model.iter().map(|model| format!("--model={model}").into()));
        flags.extend(self.settings.flags.iter().map(OsString::from));
        Ok(flags)
    }

    /// Takes a step, or says why it could not be taken.
    async fn step(
        &self,
        step: &Step,
        repo: &TrialRepo,
        seen: &mut Option<Observed>,
    ) -> Result<Option<String>, Halt> {
        if seen.as_ref().and_then(|seen| seen.overview.outcome()) != Some(Outcome::Paused) {
            return Ok(Some("the run was not waiting for a person".into()));
        }
        let words = step.words.iter().map(OsString::from);
        let operands: Vec<_> = std::iter::once(self.trace.into()).chain(words).collect();
        let process = match step.command.runs_on() {
            true => {
                self.run_on(step.command.name(), &[TRUST.into()], &operands, repo, seen).await?
            }
            false => self.convene(step.command.name(), Vec::new(), &operands, repo, seen).await?,
        };
        Ok(process.refusal)
    }

    /// Runs a command that may call models. When its part of the suite's budget runs out, the run
    /// goes on with another part, so that `--jobs` does not cut it short.
    async fn run_on(
        &self,
        command: &str,
        flags: &[OsString],
        operands: &[OsString],
        repo: &TrialRepo,
        seen: &mut Option<Observed>,
    ) -> Result<Process, Halt> {
        let (trust, resume) = ([TRUST.into()], [self.trace.into()]);
        let mut next = (command, flags, operands);
        let spent = |seen: &Option<Observed>| seen.as_ref().map_or(Some(0.0), Observed::cost_usd);
        loop {
            let reservation = self.budget.reserve().await.ok_or(Halt::Abandoned)?;
            let before = spent(seen);
            let own_limit = self.scenario.max_cost.unwrap_or(f64::INFINITY);
            let limit = reservation.usd.map(|usd| before.unwrap_or_default() + usd);
            let mut flags = next.1.to_vec();
            flags.extend(limit.map(|usd| format!("--max-cost={}", usd.min(own_limit)).into()));
            if let Some(prices) = self.settings.prices(self.scenario) {
                flags.extend(["--prices".into(), prices.into()]);
            }
            let process = self.convene(next.0, flags, next.2, repo, seen).await?;
            reservation.settle(spent(seen).zip(before).map(|(after, before)| after - before));
            let is_out_of_money = seen.as_ref().is_some_and(Observed::is_out_of_money);
            if !is_out_of_money || limit.is_none_or(|usd| usd >= own_limit) {
                return agrees(process, seen.as_ref());
            }
            if process.refusal.is_some() || spent(seen).is_none() {
                return Err(Halt::Error(process.refusal.unwrap_or("its cost is unknown".into())));
            }
            next = (StepCommand::Resume.name(), &trust, &resume);
        }
    }

    async fn convene(
        &self,
        command: &str,
        flags: Vec<OsString>,
        operands: &[OsString],
        repo: &TrialRepo,
        seen: &mut Option<Observed>,
    ) -> Result<Process, Halt> {
        let arguments = [&[command.into()], &flags[..], &["--".into()], operands].concat();
        let process = self.runner.convene(&arguments, &repo.env).await?.ok_or(Halt::Abandoned)?;
        if self.trace.exists() {
            *seen = Some(Observed::read(self.trace, &self.scenario.expect.conditions)?);
        }
        Ok(process)
    }

    /// Whether one of the user's commands exited 0, and what it printed.
    async fn command(
        &self,
        key: &str,
        command: &str,
        cwd: &Path,
        repo: &TrialRepo,
    ) -> Result<(bool, String), Halt> {
        let variables = [
            ("CONVENE_SESSION_DIR", self.scenario.folder().as_os_str()),
            ("CONVENE_TRACE", self.trace.as_os_str()),
        ];
        let (end, output) = tokio::select! {
            ended = repo.run(command, cwd, &variables) => ended,
            () = self.runner.stopped() => return Err(Halt::Abandoned),
        };
        match end.exit_code {
            Some(code) => Ok((code == 0, format!("exit {code}\n{output}"))),
            None => Err(Halt::Error(format!("{key} `{command}`: {output}"))),
        }
    }

    async fn judge(
        &self,
        seen: &Observed,
        mut findings: Vec<Finding>,
        repo: &TrialRepo,
    ) -> Result<(Status, Vec<String>), Halt> {
        let expect = &self.scenario.expect;
        let was_cancelled = self.scenario.steps.iter().any(|it| it.command == StepCommand::Cancel);
        let outcome = seen.real_outcome();
        if let Some(outage) = seen.outage() {
            return Err(Halt::Error(outage));
        }
        if outcome == Some(Outcome::Cancelled) && !was_cancelled {
            return Err(Halt::Error(seen.why.headline()));
        }
        let has_verdict = matches!(outcome, Some(Outcome::Success | Outcome::Failure));
        if !has_verdict && outcome != Some(expect.outcome) {
            let condition = format!("outcome {}", expect.outcome);
            findings.push(Finding::new(condition, false, seen.why.headline()));
            return Ok((Status::NoVerdict, findings.iter().map(Finding::to_string).collect()));
        }
        let work = seen.work_dir(&repo.root);
        findings.extend(seen.findings.iter().cloned());
        findings.extend(expect.of_plan(seen.plan.as_ref()));
        findings.extend(expect.of_files(&work));
        let unmet = findings.iter().filter(|finding| !finding.holds());
        let mut reasons: Vec<_> = unmet.map(Finding::to_string).collect();
        if let Some(grade) = &expect.grade
            && let (false, output) = self.command("grade", grade, &work, repo).await?
        {
            reasons.push(format!("grade `{grade}`: {output}"));
        }
        Ok((if reasons.is_empty() { Status::Pass } else { Status::Fail }, reasons))
    }
}

/// A gate is its exit code, so one that its trace does not bear out is an error.
fn agrees(process: Process, seen: Option<&Observed>) -> Result<Process, Halt> {
    let is_success = seen.is_some_and(|seen| seen.overview.is_success());
    match (process.is_success, is_success) {
        (true, false) => Err(Halt::Error("the run exited 0, but its trace has no success".into())),
        (false, true) => Err(Halt::Error(process.refusal.unwrap_or("the run was killed".into()))),
        _ => Ok(process),
    }
}
