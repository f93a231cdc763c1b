//! Posts a finished run to its pull request, and reads the waivers that were given there.
//!
//! The trace is untrusted: it supplies text and line numbers, and has no say in where they go.
//! Nothing is stored between two publications. Each reads what is posted, and sends the difference.

mod api;
mod comments;
mod diff;
mod forge;
mod github;
mod gitlab;
mod marker;
mod plan;
mod publisher;
mod target;
mod waivers;

use self::{forge::Forge, github::GitHub, gitlab::GitLab, target::Service};
pub(crate) use self::{
    marker::ReviewName,
    publisher::publish,
    target::{Target, run_address},
    waivers::read_waivers,
};
use crate::{env::Env, error::Result, report::Report};

/// A run, and how it is to appear.
pub(crate) struct Publication {
    pub(crate) report: Report,
    pub(crate) revision: Option<convene_trace::event::Revision>,
    pub(crate) name: ReviewName,
    /// The page of the CI run that holds the trace.
    pub(crate) link: Option<reqwest::Url>,
    /// Whether the next run will read waivers from comments.
    pub(crate) takes_comment_waivers: bool,
    pub(crate) is_dry_run: bool,
}

/// Where progress is shown as it happens.
#[derive(Clone, Copy)]
pub(crate) struct Log {
    pub(crate) say: fn(&str),
    pub(crate) warn: fn(&str),
}

fn connect(target: &Target, log: Log, env: &Env) -> Result<Box<dyn Forge>> {
    let api = api::Api::new(target, log, env)?;
    Ok(match target.service {
        Service::GitHub => Box::new(GitHub::connect(api, target)?),
        Service::GitLab => Box::new(GitLab::connect(api, target)?),
    })
}
