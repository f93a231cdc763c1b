//! Runs a finding's `repro`, and a reviewer's own tests, in throwaway copies.

use convene_trace::event::{
    ConversationId, Event, Grants, Member, Mode, Repro, ReproRerun, ReproRun, Role,
};

use super::{Review, verifier::blockers_to_test};
use crate::{
    error::Result,
    participant::Assignment,
    tools::{can_write, has_bash},
    workspace::{Revision, off_thread, review_copy},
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

    async fn run_in_copy(
        &self,
        author: &Member,
        conversation: &ConversationId,
        command: &str,
        revision: Revision,
    ) -> ReproRun {
        let context = &self.run.context;
        if !has_bash(author) {
            return ReproRun::new(None, format!("Not run: {} has no Bash.", author.name));
        }
        if convene_trace::has_marker(command) {
            return ReproRun::new(None, "Not run: a secret was taken out of it.".into());
        }
        // The parts of one reviewer are answered side by side, and share its copies.
        let _turn = self.run.review_copies.lock().await;
        let name = format!("repro/{}", author.name);
        let copy = match review_copy(self.run, &name, revision, true).await {
            Ok(copy) => copy,
            Err(error) => {
                let output = context.tools.clean(&format!("Not run: {}", error.message));
                return ReproRun::new(None, output);
            }
        };
        // Tests write caches, and what they write is thrown away.
        let mut grants = author.grants.clone();
        grants.writable.push(copy.dir());
        let place = self.run.place_in_copy(&copy.dir(), author, conversation);
        let result = context.tools.toolbox(place, &grants).run_command(command).await;
        if self.run.start.prepare.is_none() {
            let _ = off_thread(move || copy.discard()).await;
        }
        ReproRun::new(result.exit_code, result.output)
    }

    /// With `--prepare`, moves an agent that may run commands and not edit to a writable copy of
    /// its own, where its tests can run. `grants` holds its grants for that.
    pub(in crate::modes::facilitate) async fn move_to_copy<'a>(
        &self,
        assignment: &mut Assignment<'a>,
        grants: &'a mut Grants,
    ) -> Result<()> {
        let (run, member) = (self.run, assignment.member);
        let runs_tests = has_bash(member) && !can_write(&member.grants) && member.cwd.is_relative();
        let is_reviewer = matches!(member.role, Role::Participant | Role::Verifier);
        if run.start.mode != Mode::Facilitate
            || run.start.prepare.is_none()
            || !runs_tests
            || !is_reviewer
        {
            return Ok(());
        }
        let _turn = run.review_copies.lock().await;
        let name = format!("own/{}", member.name);
        let copy = review_copy(run, &name, Revision::WorkingTree, false).await?.dir();
        assignment.place = run.place_in_copy(&copy, member, &assignment.conversation);
        grants.clone_from(&member.grants);
        grants.writable.push(copy);
        assignment.grants = grants;
        Ok(())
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
