//! When `--prepare` and `--verify` run, and on which commit.

use convene_trace::event::{Check, CheckRun, CheckStart, Event, Verification};

use super::steps::{COPY, CycleSteps, check_out};
use crate::{
    error::Result,
    tools::{CheckCall, Unusable, has_bash},
    workspace::{Workspace, command_error, require_passed},
};

const FRESH: &str = "final";

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// Before any model relies on the commands. One that cannot start stops the run.
    Trial,
    /// After work, which may be what keeps a command from starting.
    Cycle,
    /// To confirm a success.
    Final,
}

impl CycleSteps<'_> {
    /// Verifies what is there, so that no model is paid to work towards a command that cannot run.
    pub(super) async fn try_commands(&self) -> Result<()> {
        if !self.state().needs_trial || !self.has_commands() {
            return Ok(());
        }
        if self.state().cycle.number == 0 {
            let head = self.reset_copy().await?;
            return self.verify(COPY, head, Occasion::Trial).await;
        }
        // The usual copy may hold a Worker's unfinished edits.
        self.verify_afresh(Occasion::Trial).await
    }

    /// Whether the branch itself passes the verification. The copy may pass on files that git
    /// ignores, and a person may have committed since.
    pub(super) async fn confirm(&self) -> Result<bool> {
        while self.has_commands() {
            let head = self.workspace.with(Workspace::head).await?;
            if self.state().cycle.is_verified && self.state().has_verified(&head) {
                break;
            }
            self.verify_afresh(Occasion::Final).await?;
        }
        Ok(self.state().why_no_success().is_none())
    }

    /// Gives the Manager the branch as it is, with no leftovers and with a person's commits, which
    /// may have mended a failed verification.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let head = self.reset_copy().await?;
        if self.state().fails_verification() && !self.state().has_verified(&head) {
            return self.verify(COPY, head, Occasion::Cycle).await;
        }
        self.unused_checkout.replace((!has_bash(self.manager)).then_some(head));
        Ok(())
    }

    pub(super) async fn verify_cycle(&self) -> Result<()> {
        let known = self.state().known_commits().filter(|_| !self.state().cycle.is_verified);
        match known {
            Some((_, head)) => self.verify(COPY, head, Occasion::Cycle).await,
            None => Ok(()),
        }
    }

    fn verify_command(&self) -> Option<&Check> {
        self.run.start.work.as_ref()?.verify.as_ref()
    }

    fn has_commands(&self) -> bool {
        self.verify_command().is_some() || self.run.start.prepare.is_some()
    }

    async fn verify_afresh(&self, occasion: Occasion) -> Result<()> {
        let fresh = |workspace: &Workspace| {
            workspace.copy(FRESH).discard().and_then(|()| check_out(workspace, FRESH))
        };
        self.verify(FRESH, self.workspace.with(fresh).await?, occasion).await
    }

    /// `commit` is what the copy holds. A `--prepare` that fails is a verification that fails.
    async fn verify(&self, copy: &str, commit: String, occasion: Occasion) -> Result<()> {
        let preparation = self.workspace.copy(copy).prepare(self.run).await?;
        if occasion == Occasion::Trial {
            preparation.iter().try_for_each(require_passed)?;
        }
        let (ended, output, unusable) = match (self.verify_command(), preparation) {
            (Some(check), preparation) if preparation.as_ref().is_none_or(|run| run.passed) => {
                self.run_verify(check, copy).await?
            }
            (_, Some(preparation)) => (preparation.check, preparation.output, None),
            (_, None) => return Ok(()),
        };
        // A run of 0.1.0 went on past a command that could not start, and so does its replay.
        let went_on = self.run.replaying().is_some_and(|recording| {
            recording.milestones().iter().any(|event| matches!(event, Event::Cycle(_)))
        });
        let must_start = occasion == Occasion::Trial && !went_on;
        let unusable = unusable.filter(|why| must_start || *why != Unusable::CannotStart);
        let error = unusable.map(|why| {
            let output = if why == Unusable::CannotStart { output.as_str() } else { "" };
            command_error("--verify", &ended, &why.problem(), output).hint(why.remedy())
        });
        let mut verification =
            Verification::new(ended.exit_code == Some(0) && error.is_none(), output, ended);
        (verification.is_final, verification.commit) = (occasion == Occasion::Final, Some(commit));
        verification.is_void = error.is_some();
        self.run.record(Event::Verification(verification))?;
        error.map_or(Ok(()), Err)
    }

    async fn run_verify(
        &self,
        check: &Check,
        copy: &str,
    ) -> Result<(CheckRun, String, Option<Unusable>)> {
        self.run
            .record(Event::CheckStart(CheckStart::new("verify".into(), check.command.clone())))?;
        let place = &self.run.place_in_copy(
            &self.workspace.copy(copy).dir(),
            self.worker,
            &"verify".into(),
        );
        let config = &self.run.context.config_root;
        let command = config.command(check, &place.root, &place.cwd);
        let call = CheckCall {
            check: &Check::new(command.text.clone(), check.timeout_ms),
            place,
            stdin: "",
            env: &[],
            extra_env: &[("CONVENE_CONFIG_ROOT", config.path().as_os_str())],
        };
        let (mut ended, output, unusable) = self.run.context.tools.run_check_in_copy(call).await;
        ended.command.clone_from(&check.command);
        Ok((ended, output, unusable))
    }
}
