//! Runs a finding's `repro`. The work and its base each have a copy for this, so that neither sees
//! the other's build output or the Worker's.

use convene_trace::event::{Repro, ReproRun};

use super::ReviewAttempt;
use crate::workspace::{Keep, Workspace, run_repro};

impl ReviewAttempt<'_> {
    /// The base is tried only if the command fails on the work.
    pub(super) async fn reproduce(&self, command: String) -> Repro {
        let head = self.run_on_work(&command).await;
        let mut repro = Repro::new(command, head);
        if repro.fails_at_head() {
            repro.base = Some(self.run_in_copy("repro-base", None, &repro.command).await);
        }
        repro
    }

    pub(super) async fn run_on_work(&self, command: &str) -> ReproRun {
        self.run_in_copy("repro", Some(self.proposal), command).await
    }

    async fn run_in_copy(&self, side: &str, proposal: Option<&str>, command: &str) -> ReproRun {
        let (name, base) = (format!("{}/{side}", self.copy), self.base.to_owned());
        let proposal = proposal.map(str::to_owned);
        let check_out = move |workspace: &Workspace| {
            workspace.check_out(&name, &base, proposal.as_deref(), Keep::Prepared)?;
            Ok(workspace.copy(&name))
        };
        let copy = async {
            let copy = self.workspace.with(check_out).await?;
            copy.prepare_or_stop(self.run).await.map(|()| copy)
        };
        run_repro(self.run, self.reviewer, &self.conversation, command, copy).await
    }
}
