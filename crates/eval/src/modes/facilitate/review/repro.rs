//! Runs a finding's `repro` in throwaway copies.

use convene_trace::event::{ConversationId, Event, Member, ReproRerun, ReproRun};

use super::{Review, verifier::blockers_to_test};
use crate::{
    engine::Run,
    error::Result,
    review::repro::ReproRunner,
    tools::CopyOf,
    workspace::{Revision, off_thread, review_copy, run_repro},
};

pub(super) struct ReproCopies<'a> {
    pub(super) run: &'a Run,
    pub(super) author: &'a Member,
    pub(super) conversation: &'a ConversationId,
}

impl ReproRunner for ReproCopies<'_> {
    async fn run_at_head(&self, command: &str) -> ReproRun {
        self.run_in_copy(Revision::WorkingTree, command).await
    }

    async fn run_at_base(&self, command: &str) -> Option<ReproRun> {
        let commit = self.run.start.base.as_ref()?.commit.clone()?;
        Some(self.run_in_copy(Revision::Commit(commit), command).await)
    }
}

impl ReproCopies<'_> {
    async fn run_in_copy(&self, revision: Revision, command: &str) -> ReproRun {
        let Self { run, author, conversation } = *self;
        // The parts of one reviewer are answered side by side, and share its copies.
        let _turn = run.review_copies.lock().await;
        let (name, mut used) = (format!("repro/{}", author.name), None);
        let holds = match revision {
            Revision::WorkingTree => CopyOf::Checkout,
            Revision::Commit(_) => CopyOf::OtherFiles,
        };
        let copy = async {
            review_copy(run, &name, revision, true).await.inspect(|it| used = Some(it.clone()))
        };
        let ended = run_repro(run, author, conversation, command, holds, copy).await;
        if let Some(copy) = used.filter(|_| run.start.prepare.is_none()) {
            let _ = off_thread(move || copy.discard()).await;
        }
        ended
    }
}

impl Review<'_> {
    /// Runs the `repro` of each blocker that was filed on another tree, which may have been mended
    /// without touching its lines.
    pub(super) async fn rerun_repros(&self) -> Result<()> {
        let mut due = Vec::new();
        for found in blockers_to_test(&self.votes()) {
            if let Some(repro) = &found.repro
                && !self.session.borrow().review.is_current(&found.id, repro)
                && let Some(author) =
                    self.run.start.roster.iter().find(|member| member.name == found.agent)
            {
                due.push((author, found.id.clone(), repro.command.clone()));
            }
        }
        for (author, id, command) in due {
            let conversation = &author.name.as_str().into();
            let repro =
                ReproCopies { run: self.run, author, conversation }.reproduce(&command).await;
            self.run.record(Event::Repro(ReproRerun::new(id, repro)))?;
        }
        Ok(())
    }
}
