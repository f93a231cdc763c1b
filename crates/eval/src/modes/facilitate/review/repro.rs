//! Runs a finding's `repro` in throwaway copies.

use convene_trace::event::{ConversationId, Event, Member, Repro, ReproRerun, ReproRun};

use super::{Review, verifier::blockers_to_test};
use crate::{
    error::Result,
    workspace::{Revision, off_thread, review_copy, run_repro},
};

impl Review<'_> {
    /// The base is tried only if the command fails at the head.
    pub(super) async fn run_repro(
        &self,
        author: &Member,
        conversation: &ConversationId,
        command: String,
    ) -> Repro {
        let head = self.run_in_copy(author, conversation, &command, Revision::WorkingTree).await;
        let mut repro = Repro::new(command, head);
        if repro.fails_at_head()
            && let Some(commit) = self.run.start.base.as_ref().and_then(|base| base.commit.clone())
        {
            let base = Revision::Commit(commit);
            repro.base = Some(self.run_in_copy(author, conversation, &repro.command, base).await);
        }
        repro
    }

    pub(super) async fn run_in_copy(
        &self,
        author: &Member,
        conversation: &ConversationId,
        command: &str,
        revision: Revision,
    ) -> ReproRun {
        // The parts of one reviewer are answered side by side, and share its copies.
        let _turn = self.run.review_copies.lock().await;
        let (name, mut used) = (format!("repro/{}", author.name), None);
        let copy = async {
            review_copy(self.run, &name, revision, true).await.inspect(|it| used = Some(it.clone()))
        };
        let ended = run_repro(self.run, author, conversation, command, copy).await;
        if let Some(copy) = used.filter(|_| self.run.start.prepare.is_none()) {
            let _ = off_thread(move || copy.discard()).await;
        }
        ended
    }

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
            let repro = self.run_repro(author, &author.name.as_str().into(), command).await;
            self.run.record(Event::Repro(ReproRerun::new(id, repro)))?;
        }
        Ok(())
    }
}
