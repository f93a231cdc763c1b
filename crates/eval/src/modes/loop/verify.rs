//! When `--prepare` and `--verify` run, and on which commit.

use convene_trace::event::{Check, CheckRun, CheckStart, Event, Verification};

use super::steps::{COPY, CycleSteps, check_out};
use crate::{
    error::Result,
    tools::{CheckCall, Unusable, has_bash},
    workspace::{PrivateCopy, Workspace, command_error, require_passed},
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

/// How `--verify` ended, or a `--prepare` in its place.
struct Outcome {
    ended: CheckRun,
    output: String,
    unusable: Option<Unusable>,
    is_preparation: bool,
}

impl CycleSteps<'_> {
    /// Verifies what is there, so that no model is paid to work towards a command that cannot run.
    pub(super) async fn try_commands(&self) -> Result<()> {
        if !self.state().needs_trial || !self.has_commands() {
            return Ok(());
        }
        if self.state().cycle.number == 0 {
            let head = self.reset_copy().await?;
            return self.verify(&self.workspace.copy(COPY), head, Occasion::Trial).await;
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
            return self.verify(&self.workspace.copy(COPY), head, Occasion::Cycle).await;
        }
        let may_write = has_bash(self.manager) || !self.manager.grants.mcp_servers.is_empty();
        self.unused_checkout.replace((!may_write).then_some(head));
        Ok(())
    }

    pub(super) async fn verify_cycle(&self) -> Result<()> {
        let known = self.state().known_commits().filter(|_| !self.state().cycle.is_verified);
        match known {
            Some((_, head)) => self.verify(&self.workspace.copy(COPY), head, Occasion::Cycle).await,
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
        let (copy, head) = self.fresh_copy().await?;
        self.verify(&copy, head, occasion).await
    }

    /// A new checkout of the branch, and its commit.
    async fn fresh_copy(&self) -> Result<(PrivateCopy, String)> {
        // Node looks for packages in every folder above, so this copy must then lie elsewhere.
        let workspace = if self.run.context.root.join("node_modules").exists() {
            self.workspace.with_copies_in(self.run.temporary_folder()?)
        } else {
            self.workspace.clone()
        };
        let fresh = |workspace: &Workspace| {
            workspace.copy(FRESH).discard().and_then(|()| check_out(workspace, FRESH))
        };
        Ok((workspace.copy(FRESH), workspace.with(fresh).await?))
    }

    /// `None` if there was nothing to run. A `--prepare` that fails is a verification that fails.
    async fn run_commands(
        &self,
        copy: &PrivateCopy,
        occasion: Occasion,
    ) -> Result<Option<Outcome>> {
        let preparation = copy.prepare(self.run).await?;
        if occasion == Occasion::Trial {
            preparation.iter().try_for_each(require_passed)?;
        }
        match self.verify_command() {
            Some(check) if preparation.as_ref().is_none_or(|run| run.passed) => {
                self.run_verify(check, copy).await.map(Some)
            }
            _ => Ok(preparation.map(|run| Outcome {
                ended: run.check,
                output: run.output,
                unusable: None,
                is_preparation: true,
            })),
        }
    }

    /// `commit` is what the copy holds.
    async fn verify(
        &self,
        copy: &PrivateCopy,
        mut commit: String,
        occasion: Occasion,
    ) -> Result<()> {
        let mut outcome = self.run_commands(copy, occasion).await?;
        let is_unusable = outcome.as_ref().is_some_and(|outcome| outcome.unusable.is_some());
        if is_unusable && occasion == Occasion::Cycle && self.run.start.prepare.is_some() {
            // The Worker may have deleted what was installed, or dropped a package that the
            // checkout still has. A fresh copy shows whether the work itself is at fault.
            copy.forget_preparation()?;
            let (fresh, head) = self.fresh_copy().await?;
            (outcome, commit) = (self.run_commands(&fresh, occasion).await?, head);
        }
        let Some(Outcome { ended, output, unusable, is_preparation }) = outcome else {
            return Ok(());
        };
        // A run of 0.1.0 went on past a command that could not start, and so does its replay.
        let went_on = self.run.replaying().is_some_and(|recording| {
            recording.milestones().iter().any(|event| matches!(event, Event::Cycle(_)))
        });
        let must_start = occasion == Occasion::Trial && !went_on;
        let unusable = unusable.filter(|why| must_start || *why != Unusable::CannotStart);
        let error = unusable.as_ref().map(|why| {
            let output = if *why == Unusable::CannotStart { output.as_str() } else { "" };
            command_error("--verify", &ended, &why.problem(), output).hint(why.remedy())
        });
        let mut verification = Verification::new(ended.exit_code == Some(0), output, ended);
        (verification.is_final, verification.commit) = (occasion == Occasion::Final, Some(commit));
        verification.is_preparation = is_preparation;
        if let Some(why) = unusable {
            why.void(&mut verification);
        }
        self.run.record(Event::Verification(verification))?;
        error.map_or(Ok(()), Err)
    }

    async fn run_verify(&self, check: &Check, copy: &PrivateCopy) -> Result<Outcome> {
        self.run
            .record(Event::CheckStart(CheckStart::new("verify".into(), check.command.clone())))?;
        let place = &self.run.place_in_copy(&copy.dir(), self.worker, &"verify".into());
        let config = &self.run.context.config_root;
        let command = config.command(&check.command, &place.root, &place.cwd);
        let call = CheckCall {
            check: &Check::new(command.text.clone(), check.timeout_ms),
            place,
            stdin: "",
            env: &[],
            extra_env: &[("CONVENE_CONFIG_ROOT", config.path().as_os_str())],
        };
        let (mut ended, output, unusable) = self.run.context.tools.run_check_in_copy(call).await;
        ended.command.clone_from(&check.command);
        Ok(Outcome { ended, output, unusable, is_preparation: false })
    }
}
