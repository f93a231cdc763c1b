//! With `--prepare`, a reviewer that may run commands and not edit gets a writable copy of its own,
//! where its tests can run.

use std::path::PathBuf;

use convene_trace::event::{Grants, Member, Mode, Role};

use super::Review;
use crate::{
    error::Result,
    participant::Assignment,
    tools::{can_write, has_bash},
    workspace::{Revision, has_been_prepared, review_copy},
};

impl Review<'_> {
    /// Prepares one such copy ahead of its use, so that a failure comes before any model is paid.
    pub(in crate::modes::facilitate) async fn try_prepare(&self) -> Result<()> {
        let has_work = |member: &&Member| {
            member.role == Role::Participant
                && self.session.borrow().votes.is_in_scope(&member.name)
        };
        let first = self.run.start.roster.iter().filter(has_work).find(|it| self.has_own_copy(it));
        match first {
            Some(member) if !has_been_prepared(self.run) => self.own_copy(member).await.map(drop),
            _ => Ok(()),
        }
    }

    /// Moves an agent to its copy, if it has one. `grants` is filled with its wider grants, which
    /// the assignment then borrows.
    pub(in crate::modes::facilitate) async fn move_to_copy<'a>(
        &self,
        assignment: &mut Assignment<'a>,
        grants: &'a mut Grants,
    ) -> Result<()> {
        let member = assignment.member;
        if !self.has_own_copy(member) {
            return Ok(());
        }
        let copy = self.own_copy(member).await?;
        assignment.place = self.run.place_in_copy(&copy, member, &assignment.conversation);
        grants.clone_from(&member.grants);
        grants.writable.push(copy);
        assignment.grants = grants;
        Ok(())
    }

    fn has_own_copy(&self, member: &Member) -> bool {
        let runs_tests = has_bash(member) && !can_write(&member.grants) && member.cwd.is_relative();
        let is_reviewer = matches!(member.role, Role::Participant | Role::Verifier);
        let start = &self.run.start;
        start.mode == Mode::Facilitate && start.prepare.is_some() && runs_tests && is_reviewer
    }

    async fn own_copy(&self, member: &Member) -> Result<PathBuf> {
        let _turn = self.run.review_copies.lock().await;
        let name = format!("own/{}", member.name);
        Ok(review_copy(self.run, &name, Revision::WorkingTree, false).await?.dir())
    }
}
