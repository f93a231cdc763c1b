//! Runs a finding's `repro`. The work and its base each have a copy for this, so that neither sees
//! the other's build output or the Worker's.

use convene_trace::event::ReproRun;

use super::ReviewAttempt;
use crate::{
    review::repro::ReproRunner,
    tools::CopyOf,
    workspace::{Keep, Workspace, run_repro},
};

impl ReproRunner for ReviewAttempt<'_> {
    async fn run_at_head(&self, command: &str) -> ReproRun {
        self.run_in_copy("repro", Some(self.proposal), command).await
    }

    async fn run_at_base(&self, command: &str) -> Option<ReproRun> {
        Some(self.run_in_copy("repro-base", None, command).await)
    }
}

impl ReviewAttempt<'_> {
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
        run_repro(self.run, self.reviewer, &self.conversation, command, CopyOf::OtherFiles, copy)
            .await
    }
}
