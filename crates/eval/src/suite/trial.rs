//! One run of one scenario: set up, run, steered through its gates, and judged.

use std::{ffi::OsString, path::Path, time::Instant};

use convene_trace::{event::Outcome, explain::Finding};

use super::{
    Process, Runner, Settings,
    budget::SharedBudget,
    observed::Observed,
    results::{Status, Trial, earlier_attempt},
    scenario::{Scenario, Step},
    trial_repo::TrialRepo,
};
use crate::{env::Env, error::Error};

/// For resuming. The suite began the trace itself, and a fixture has no profiles to compare with it.
const TRUST: &str = "--trust";

pub(super) struct Attempt<'a, R> {
    pub(super) scenario: &'a Scenario,
    pub(super) trace: &'a Path,
    pub(super) output: &'a Path,
    pub(super) settings: &'a Settings,
    pub(super) budget: &'a SharedBudget,
    pub(super) runner: &'a R,
    /// What the trace said after the latest command.
    pub(super) observed: Option<Observed>,
}

/// One command line of convene, as `NAME FLAGS -- OPERANDS`.
struct CommandLine {
    name: String,
    flags: Vec<OsString>,
    operands: Vec<OsString>,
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
    pub(super) async fn run(mut self, number: u32, env: &Env) -> Option<Trial> {
        let began = Instant::now();
        let (status, reasons) = match self.run_to_end(env).await {
            Ok(judged) => judged,
            Err(Halt::Abandoned) => return None,
            Err(Halt::Error(cause)) => (Status::Error, vec![cause]),
        };
        // A reason can quote the session's own commands.
        let redactor = env.redactor();
        let reasons = reasons.iter().map(|reason| redactor.redact(reason).into_owned()).collect();
        Some(Trial {
            scenario: self.scenario.name.clone(),
            number,
            status,
            outcome: self.outcome(),
            reasons,
            cost_usd: self.cost_usd(),
            why: self.observed.and_then(|run| (status != Status::Pass).then_some(run.why)),
            duration_ms: began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            trace: None,
        })
    }

    fn outcome(&self) -> Option<Outcome> {
        self.observed.as_ref()?.overview.outcome()
    }

    fn cost_usd(&self) -> Option<f64> {
        self.observed.as_ref().map_or(Some(0.0), Observed::cost_usd)
    }

    async fn run_to_end(&mut self, env: &Env) -> Result<(Status, Vec<String>), Halt> {
        let scenario = self.scenario;
        // Nothing is set up for a run that could not be paid for.
        self.budget.reserve().await.ok_or(Halt::Abandoned)?.settle(Some(0.0));
        let repo = TrialRepo::new(scenario, self.output, env).await?;
        for command in &scenario.setup {
            if let (false, output) = self.command("setup", command, &repo.env.cwd, &repo).await? {
                return Err(Halt::Error(format!("setup `{command}` failed: {output}")));
            }
        }
        let (name, flags) = (scenario.mode.to_string(), self.opening_flags(&repo, env)?);
        let start = CommandLine { name, flags, operands: vec![scenario.file.clone().into()] };
        if let Some(refusal) = self.run_within_budget(start, &repo.env).await?.refusal {
            return Err(Halt::Error(refusal));
        }
        let mut unmet = Vec::new();
        for (step, number) in scenario.steps.iter().zip(1..) {
            if let Some(found) = self.step(step, &repo.env).await? {
                let (name, _) = step.command_line();
                unmet.push(Finding::new(format!("step {number} ({name})"), false, found));
                break;
            }
        }
        self.judge(unmet, &repo).await
    }

    fn opening_flags(&self, repo: &TrialRepo, env: &Env) -> Result<Vec<OsString>, Halt> {
        let mut flags = vec!["--output".into(), self.trace.into(), "--dashboard=false".into()];
        // The profiles under test are the project's, and never those of a fixture.
        let profiles = repo.profiles(&self.settings.profile_dirs(self.scenario, env))?;
        flags.extend(["--profiles-dir".into(), profiles.into()]);
        // The replies of an earlier attempt at this trial need not be paid for again.
        let earlier = earlier_attempt(self.trace);
        if earlier.exists() {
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
    async fn step(&mut self, step: &Step, env: &Env) -> Result<Option<String>, Halt> {
        if self.outcome() != Some(Outcome::Paused) {
            return Ok(Some("the run was not waiting for a person".into()));
        }
        let process = match step.continues_run() {
            true => self.run_within_budget(self.command_line(step), env).await?,
            false => self.convene(self.command_line(step), env).await?,
        };
        Ok(process.refusal)
    }

    fn command_line(&self, step: &Step) -> CommandLine {
        let (name, words) = step.command_line();
        let flags = Vec::from_iter(step.continues_run().then(|| TRUST.into()));
        let operands = [self.trace.into()].into_iter().chain(words.into_iter().map(OsString::from));
        CommandLine { name: name.into(), flags, operands: operands.collect() }
    }

    /// Runs a command that may call models. When its part of the suite's budget runs out, the run
    /// goes on with another part, so that `--jobs` does not cut it short.
    async fn run_within_budget(
        &mut self,
        mut line: CommandLine,
        env: &Env,
    ) -> Result<Process, Halt> {
        loop {
            let reservation = self.budget.reserve().await.ok_or(Halt::Abandoned)?;
            let before = self.cost_usd();
            let own_limit = self.scenario.max_cost.unwrap_or(f64::INFINITY);
            let limit = reservation.usd.map(|usd| before.unwrap_or_default() + usd);
            line.flags.push("--format=json".into());
            line.flags.extend(limit.map(|usd| format!("--max-cost={}", usd.min(own_limit)).into()));
            if let Some(prices) = self.settings.prices(self.scenario) {
                line.flags.extend(["--prices".into(), prices.into()]);
            }
            let process = self.convene(line, env).await?;
            reservation.settle(self.cost_usd().zip(before).map(|(after, before)| after - before));
            let is_out_of_money = self.observed.as_ref().is_some_and(Observed::is_out_of_money);
            if !is_out_of_money || limit.is_none_or(|usd| usd >= own_limit) {
                return check_exit_code(process, self.outcome());
            }
            if process.refusal.is_some() || self.cost_usd().is_none() {
                return Err(Halt::Error(process.refusal.unwrap_or("its cost is unknown".into())));
            }
            line = self.command_line(&Step::Resume);
        }
    }

    async fn convene(&mut self, line: CommandLine, env: &Env) -> Result<Process, Halt> {
        let arguments = [vec![line.name.into()], line.flags, vec!["--".into()], line.operands];
        let process =
            self.runner.convene(&arguments.concat(), env).await?.ok_or(Halt::Abandoned)?;
        if self.trace.exists() {
            let observed = Observed::read(self.trace, &self.scenario.expect.conditions)?;
            observed.warnings.iter().for_each(|warning| self.runner.warn(warning));
            self.observed = Some(observed);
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
        mut findings: Vec<Finding>,
        repo: &TrialRepo,
    ) -> Result<(Status, Vec<String>), Halt> {
        let observed = self.observed.as_ref().ok_or(Halt::Error("the run left no trace".into()))?;
        let expect = &self.scenario.expect;
        let outcome = observed.underlying_outcome();
        if let Some(outage) = observed.outage() {
            return Err(Halt::Error(outage));
        }
        if outcome == Some(Outcome::Cancelled) && !self.scenario.steps.contains(&Step::Cancel) {
            return Err(Halt::Error(observed.headline.clone()));
        }
        let has_verdict = matches!(outcome, Some(Outcome::Success | Outcome::Failure));
        if !has_verdict && outcome != Some(expect.outcome) {
            let condition = format!("outcome {}", expect.outcome);
            findings.push(Finding::new(condition, false, &observed.headline));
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
fn check_exit_code(process: Process, outcome: Option<Outcome>) -> Result<Process, Halt> {
    match (process.is_success, outcome == Some(Outcome::Success)) {
        (true, false) => Err(Halt::Error("the run exited 0, but its trace has no success".into())),
        (false, true) => Err(Halt::Error(process.refusal.unwrap_or("the run was killed".into()))),
        _ => Ok(process),
    }
}
