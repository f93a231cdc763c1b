//! The earlier releases, which show what is usual in a project.

use super::Repo;
use crate::{
    error::Result,
    git::{Tags, base},
};

impl Repo {
    pub(in crate::checks) fn tags(&self) -> Result<&Tags> {
        self.tags.get_or_init(|| Tags::read(&self.git, &self.env)).as_ref().map_err(Clone::clone)
    }

    /// What the working tree is compared with: the base, or else the previous release.
    pub(in crate::checks) fn earlier_commit(&self) -> Result<Option<&str>> {
        if self.base.is_some() {
            return Ok(self.base.as_deref());
        }
        let previous = || Ok(self.tags()?.previous()?.map(|(_, commit)| commit));
        self.previous.get_or_init(previous).as_ref().map(Option::as_deref).map_err(Clone::clone)
    }

    pub(in crate::checks) fn is_shallow(&self) -> Result<bool> {
        base::is_shallow(&self.git)
    }
}
