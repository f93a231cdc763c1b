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

/// The suite began the trace itself, and a fixture has no profiles to check it against.
const TRUST: &str = "--trust";

pub(super) struct Attempt<'a, R> {
    pub(super) scenario: &'a Scenario,
    pub(super) trace: &'a Path,
    /// The trace of an earlier attempt at this trial, whose replies are reused.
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
        let mut observed = None;
        let (status, reasons) = match self.run_to_end(&mut observed, env).await {
            Ok(judged) => judged,
            Err(Halt::Abandoned) => return None,
            Err(Halt::Error(cause)) => (Status::Error, vec![cause]),
        };
        let observed = observed.as_ref();
        // A reason can quote the session's own commands.
        let redactor = env.redactor();
        let reasons = reasons.iter().map(|reason| redactor.redact(reason).into_owned()).collect();
        Some(Trial {
            scenario: self.scenario.name.clone(),
            number,
            status,
            outcome: observed.and_then(|observed| observed.overview.outcome()),
            reasons,
            why: if status == Status::Pass {
                None
            } else {
                observed.map(|observed| observed.why.to_string())
            },
            cost_usd: observed.map_or(Some(0.0), Observed::cost_usd),
            duration_ms: began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            trace: None,
        })
    }

    async fn run_to_end(
        &self,
        observed: &mut Option<Observed>,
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
        let process = self.run_within_budget(&command, &flags, &session, &repo, observed).await?;
        if let Some(refusal) = process.refusal {
            return Err(Halt::Error(refusal));
        }
        let mut unmet = Vec::new();
        for (step, number) in self.scenario.steps.iter().zip(1..) {
            if let Some(found) = self.step(step, &repo, observed).await? {
                unmet.push(Finding::new(
                    format!("step {number} ({})", step.command.name()),
                    false,
                    found,
                ));
                break;
            }
        }
        let observed =
            observed.as_ref().ok_or_else(|| Halt::Error("the run left no trace".into()))?;
        self.judge(observed, unmet, &repo).await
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
        // The suite reads each run's result as JSON, so a format given after `--` is dropped.
        let mut given = self.settings.flags.iter();
        while let Some(flag) = given.next() {
            if flag == "--format" {
                given.next();
            } else if !flag.starts_with("--format=") {
                flags.push(flag.into());
            }
        }
        Ok(flags)
    }

    /// Takes a step, or says why it could not be taken.
    async fn step(
        &self,
        step: &Step,
        repo: &TrialRepo,
        observed: &mut Option<Observed>,
    ) -> Result<Option<String>, Halt> {
        if observed.as_ref().and_then(|observed| observed.overview.outcome())
            != Some(Outcome::Paused)
        {
            return Ok(Some("the run was not waiting for a person".into()));
        }
        let words = step.words.iter().map(OsString::from);
        let operands: Vec<_> = std::iter::once(self.trace.into()).chain(words).collect();
        let process = match step.command.continues_run() {
            true => {
                self.run_within_budget(
                    step.command.name(),
                    &[TRUST.into()],
                    &operands,
                    repo,
                    observed,
                )
                .await?
            }
            false => {
                self.convene(step.command.name(), Vec::new(), &operands, repo, observed).await?
            }
        };
        Ok(process.refusal)
    }

    /// Runs a command that may call models. When its part of the suite's budget runs out, the run
    /// goes on with another part, so that `--jobs` does not cut it short.
    async fn run_within_budget(
        &self,
        command: &str,
        flags: &[OsString],
        operands: &[OsString],
        repo: &TrialRepo,
        observed: &mut Option<Observed>,
    ) -> Result<Process, Halt> {
        let (trust, resume) = ([TRUST.into()], [self.trace.into()]);
        let mut next = (command, flags, operands);
        let spent =
            |observed: &Option<Observed>| observed.as_ref().map_or(Some(0.0), Observed::cost_usd);
        loop {
            let reservation = self.budget.reserve().await.ok_or(Halt::Abandoned)?;
            let before = spent(observed);
            let own_limit = self.scenario.max_cost.unwrap_or(f64::INFINITY);
            let limit = reservation.usd.map(|usd| before.unwrap_or_default() + usd);
            let mut flags = [next.1, &["--format=json".into()]].concat();
            flags.extend(limit.map(|usd| format!("--max-cost={}", usd.min(own_limit)).into()));
            if let Some(prices) = self.settings.prices(self.scenario) {
                flags.extend(["--prices".into(), prices.into()]);
            }
            let process = self.convene(next.0, flags, next.2, repo, observed).await?;
            reservation.settle(spent(observed).zip(before).map(|(after, before)| after - before));
            let is_out_of_money = observed.as_ref().is_some_and(Observed::is_out_of_money);
            if !is_out_of_money || limit.is_none_or(|usd| usd >= own_limit) {
                return check_exit_code(process, observed.as_ref());
            }
            if process.refusal.is_some() || spent(observed).is_none() {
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
        observed: &mut Option<Observed>,
    ) -> Result<Process, Halt> {
        let arguments = [&[command.into()], &flags[..], &["--".into()], operands].concat();
        let process = self.runner.convene(&arguments, &repo.env).await?.ok_or(Halt::Abandoned)?;
        if self.trace.exists() {
            let observed =
                observed.insert(Observed::read(self.trace, &self.scenario.expect.conditions)?);
            observed.warnings.iter().for_each(|warning| self.runner.warn(warning));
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
        observed: &Observed,
        mut findings: Vec<Finding>,
        repo: &TrialRepo,
    ) -> Result<(Status, Vec<String>), Halt> {
        let expect = &self.scenario.expect;
        let was_cancelled =
            self.scenario.steps.iter().any(|step| step.command == StepCommand::Cancel);
        let outcome = observed.underlying_outcome();
        if let Some(outage) = observed.outage() {
            return Err(Halt::Error(outage));
        }
        if outcome == Some(Outcome::Cancelled) && !was_cancelled {
            return Err(Halt::Error(observed.why.headline()));
        }
        let has_verdict = matches!(outcome, Some(Outcome::Success | Outcome::Failure));
        if !has_verdict && outcome != Some(expect.outcome) {
            let condition = format!("outcome {}", expect.outcome);
            findings.push(Finding::new(condition, false, observed.why.headline()));
            return Ok((Status::NoVerdict, findings.iter().map(Finding::to_string).collect()));
        }
        let work = observed.work_dir(&repo.root);
        findings.extend(observed.findings.iter().cloned());
        findings.extend(expect.of_plan(observed.plan.as_ref()));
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

/// CI acts on the exit code, so one that disagrees with the trace is an error.
fn check_exit_code(process: Process, observed: Option<&Observed>) -> Result<Process, Halt> {
    let is_success = observed.is_some_and(|observed| observed.overview.is_success());
    match (process.is_success, is_success) {
        (true, false) => Err(Halt::Error("the run exited 0, but its trace has no success".into())),
        (false, true) => Err(Halt::Error(process.refusal.unwrap_or("the run was killed".into()))),
        _ => Ok(process),
    }
}
