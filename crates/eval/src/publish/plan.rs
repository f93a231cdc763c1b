//! What is posted already, and how it differs from a run's findings.

use std::collections::HashMap;

use convene_trace::event::{CodeFinding, FindingId};

use super::{
    ReviewName,
    forge::{Comment, Thread},
    marker::{Marker, State},
};
use crate::report::Report;

/// The comments of one review's earlier publications.
#[derive(Default)]
pub(super) struct Posted {
    pub(super) summary: Option<PostedSummary>,
    /// In the forge's order.
    threads: Vec<PostedThread>,
}

pub(super) struct PostedSummary {
    pub(super) comment: Comment,
    pub(super) head: Option<String>,
}

struct PostedThread {
    finding: FindingId,
    state: State,
    thread: Thread,
}

/// A thread whose finding is no longer as the thread says.
pub(super) struct Update<'a> {
    pub(super) thread: &'a Thread,
    pub(super) id: &'a FindingId,
    /// `None` for one that is gone.
    pub(super) finding: Option<&'a CodeFinding>,
    pub(super) state: State,
}

impl Posted {
    pub(super) fn among(threads: Vec<Thread>, name: &ReviewName) -> Self {
        let mut posted = Self::default();
        for thread in threads {
            match Marker::of(&thread.first, name) {
                Some(Marker::Summary { head }) => {
                    posted.summary.get_or_insert(PostedSummary { comment: thread.first, head });
                }
                Some(Marker::Finding { id, state, .. }) => {
                    let latest = thread.comments().rev().find_map(|comment| {
                        let Marker::Finding { state, .. } = Marker::of(comment, name)? else {
                            return None;
                        };
                        Some(state)
                    });
                    let state = latest.unwrap_or(state);
                    posted.threads.push(PostedThread { finding: id, state, thread });
                }
                None => {}
            }
        }
        posted
    }

    pub(super) fn thread_of(&self, id: &FindingId) -> Option<&Thread> {
        self.threads.iter().find(|posted| posted.finding == *id).map(|posted| &posted.thread)
    }

    pub(super) fn updates<'a>(&'a self, report: &'a Report) -> Vec<Update<'a>> {
        let summary = &report.summary;
        let findings: HashMap<_, _> = summary.findings.iter().map(|it| (&it.id, it)).collect();
        // A finding's absence means something only if everyone who could report it was heard.
        let heard_all =
            report.is_complete() && summary.votes.iter().all(|vote| vote.verdict.is_some());
        let updates = self.threads.iter().filter_map(|posted| {
            let finding = findings.get(&posted.finding).copied();
            let is_gone = heard_all && posted.state.is_open();
            let state = finding.map(State::of).or(is_gone.then_some(State::Gone))?;
            let (thread, id) = (&posted.thread, &posted.finding);
            (state != posted.state).then_some(Update { thread, id, finding, state })
        });
        updates.collect()
    }
}
