//! Runs a finding's `repro` in the reviewer's copy, which is checked out anew for each run.

use convene_trace::event::{Repro, ReproRun};

use super::ReviewAttempt;
use crate::{
    error::Result,
    workspace::{Keep, PrivateCopy, run_repro},
};

impl ReviewAttempt<'_> {
    /// The base is tried only if the command fails on the work.
    pub(super) async fn reproduce(&self, command: String) -> Repro {
        let head = self.run_on(Some(self.proposal), &command).await;
        let mut repro = Repro::new(command, head);
        if repro.fails_at_head() {
            repro.base = Some(self.run_on(None, &repro.command).await);
        }
        repro
    }

    pub(super) async fn passes_now(&self, repro: &Repro) -> bool {
        let head = self.run_on(Some(self.proposal), &repro.command).await;
        Repro::new(repro.command.clone(), head).passes_at_head()
    }

    /// Makes the copy hold the base, with `proposal` on top if there is one.
    pub(super) async fn check_out(&self, proposal: Option<&str>) -> Result<PrivateCopy> {
        let [copy, base] = [self.copy, self.base].map(str::to_owned);
        let proposal = proposal.map(str::to_owned);
        self.workspace
            .with(move |workspace| {
                workspace.check_out(&copy, &base, proposal.as_deref(), Keep::Ignored)?;
                Ok(workspace.copy(&copy))
            })
            .await
    }

    async fn run_on(&self, proposal: Option<&str>, command: &str) -> ReproRun {
        let copy = async {
            let copy = self.check_out(proposal).await?;
            copy.prepare_or_stop(self.run).await.map(|()| copy)
        };
        run_repro(self.run, self.reviewer, &self.conversation, command, copy).await
    }
}
