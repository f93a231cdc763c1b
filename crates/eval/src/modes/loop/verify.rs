//! When `--verify` runs, and on which commit.

use convene_trace::event::{Check, CheckStart, Event, Verification};

use super::steps::{COPY, CycleSteps, check_out};
use crate::{error::Result, tools::CheckCall, workspace::Workspace};

const FRESH: &str = "final";

impl CycleSteps<'_> {
    /// Whether the branch itself passes the verification. The copy may pass on files that git
    /// ignores, and a person may have committed since.
    pub(super) async fn confirm(&self) -> Result<bool> {
        while self.verify_command().is_some() {
            let head = self.workspace.with(Workspace::head).await?;
            if self.state().cycle.is_verified && self.state().has_verified(&head) {
                break;
            }
            let fresh = |workspace: &Workspace| {
                workspace.discard(FRESH).and_then(|()| check_out(workspace, FRESH))
            };
            self.verify(FRESH, self.workspace.with(fresh).await?).await?;
        }
        Ok(self.state().why_no_success().is_none())
    }

    /// Gives the Manager the branch as it is, with no leftovers and with a person's commits, which
    /// may have mended a failed verification.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let head = self.reset_copy().await?;
        let is_stale = self.state().fails_verification() && !self.state().has_verified(&head);
        if is_stale { self.verify(COPY, head).await } else { Ok(()) }
    }

    fn verify_command(&self) -> Option<&Check> {
        self.run.start.work.as_ref()?.verify.as_ref()
    }

    pub(super) async fn verify_cycle(&self) -> Result<()> {
        if self.state().cycle.is_verified {
            return Ok(());
        }
        let known = self.state().known_commits();
        match known {
            Some((_, head)) => self.verify(COPY, head).await,
            None => Ok(()),
        }
    }

    /// `commit` is what the copy holds.
    async fn verify(&self, copy: &str, commit: String) -> Result<()> {
        let Some(check) = self.verify_command() else {
            return Ok(());
        };
        self.run
            .record(Event::CheckStart(CheckStart::new("verify".into(), check.command.clone())))?;
        let place =
            &self.run.place_in_copy(&self.workspace.copy_dir(copy), self.worker, &"verify".into());
        let config = &self.run.context.config_root;
        let command = config.command(check, &place.root, &place.cwd);
        let call = CheckCall {
            check: &Check::new(command.text.clone(), check.timeout_ms),
            place,
            stdin: "",
            env: &[],
            extra_env: &[("CONVENE_CONFIG_ROOT", config.path().as_os_str())],
        };
        let (mut ended, output) = self.run.context.tools.run_check(call).await;
        ended.command.clone_from(&check.command);
        let mut verification = Verification::new(ended.exit_code == Some(0), output, ended);
        (verification.is_final, verification.commit) = (copy == FRESH, Some(commit));
        self.run.record(Event::Verification(verification)).map(drop)
    }
}
