//! Brings a pull request's comments into line with a run.

use std::{cell::Cell, collections::HashSet, thread};

use convene_trace::{event::FindingId, explain::wording::counted, one_line, printable};

use super::{
    Log, Publication, Target,
    api::{Answer, Failure, FailureKind},
    comments::{Comments, Shown},
    diff,
    forge::{Forge, NewThread},
    marker::State,
    plan::{Posted, Update},
};
use crate::{
    env::Env,
    error::{Error, Result},
    http,
};

/// A write that failed may have happened all the same, so it is never simply sent again. The whole
/// publication is repeated instead, which begins by reading what is there.
const REPEATS: u32 = 2;
/// After so many comments that the server failed on, the fault is not with any one of them.
const MOST_SERVER_FAILURES: usize = 3;

pub(crate) fn publish(
    publication: &Publication,
    target: &Target,
    log: Log,
    env: &Env,
) -> Result<()> {
    let reviewed = validate(publication)?;
    let forge = &*super::connect(target, log, env)?;
    let head = forge.head();
    let commit =
        if reviewed == head || is_merge_of_head(reviewed, forge)? { head } else { reviewed };
    let is_dirty = publication.revision.as_ref().is_some_and(|revision| revision.dirty);
    let publisher = Publisher {
        forge,
        publication,
        comments: Comments { publication, commit, head },
        is_of_head: reviewed == head && !is_dirty,
        log,
        has_written: Cell::new(false),
        may_resolve: Cell::new(true),
    };
    if commit != head {
        (log.warn)(&format!(
            "the run reviewed {commit:.7}, but {target} is at {head:.7}, so no line is commented on"
        ));
    }
    for repeat in 0.. {
        match publisher.attempt() {
            Err(Failure { kind: FailureKind::Uncertain, error }) if repeat < REPEATS => {
                (log.warn)(&format!("{}; looking at what arrived", error.message));
                thread::sleep(http::backoff(repeat));
            }
            Err(failure) => return Err(failure.into()),
            Ok(()) => break,
        }
    }
    if !publisher.has_written.get() {
        (log.say)(&format!("Nothing to change on {target}."));
    }
    Ok(())
}

/// Returns the commit that was reviewed. It and the ids are all of a trace that goes unescaped.
fn validate(publication: &Publication) -> Result<&str> {
    let Some(commit) = publication.revision.as_ref().map(|revision| revision.commit.as_str())
    else {
        return Err(Error::new("the run names no commit").hint("run the review in a git checkout"));
    };
    let is_hash =
        matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut ids = publication.report.summary.findings.iter().map(|finding| &finding.id);
    let odd = ids.find(|id| !id.is_well_formed()).map(FindingId::as_str);
    match odd.or((!is_hash).then_some(commit)) {
        Some(odd) => {
            Err(Error::new(format_args!("the trace is damaged: `{}` is no id", one_line(odd, 80))))
        }
        None => Ok(commit),
    }
}

/// CI often checks out a merge of the pull request into its target.
fn is_merge_of_head(commit: &str, forge: &dyn Forge) -> Answer<bool> {
    match forge.parents(commit) {
        Ok(parents) => Ok(matches!(&parents[..], [_, merged] if merged == forge.head())),
        Err(Failure { kind: FailureKind::NotFound | FailureKind::Invalid, .. }) => Ok(false),
        Err(failure) => Err(failure),
    }
}

struct Publisher<'a> {
    forge: &'a dyn Forge,
    publication: &'a Publication,
    comments: Comments<'a>,
    /// Whether the findings' line numbers are those of the pull request's head.
    is_of_head: bool,
    log: Log,
    has_written: Cell<bool>,
    may_resolve: Cell<bool>,
}

impl Publisher<'_> {
    /// The summary is written whatever became of the threads, and holds each finding that has none.
    fn attempt(&self) -> Answer<()> {
        let mut posted = self.read()?;
        if !self.comments.is_current() {
            let newest = posted.summary.as_ref().and_then(|summary| summary.head.as_deref());
            let is_superseded = newest == Some(self.forge.head());
            return if is_superseded {
                Ok(())
            } else {
                self.write_summary(&posted, &HashSet::new())
            };
        }
        let mut planned = HashSet::new();
        let opened = self.new_threads(&posted).and_then(|new| {
            let (ids, threads): (HashSet<_>, Vec<_>) = new.into_iter().unzip();
            planned = ids;
            self.open(&threads)
        });
        if !planned.is_empty() && !self.publication.is_dry_run {
            (posted, planned) = (self.read()?, HashSet::new());
        }
        let updates = posted.updates(&self.publication.report);
        let updated = self.update_each(&updates);
        let summarized = self.write_summary(&posted, &planned);
        opened.and(updated).and(summarized)
    }

    fn read(&self) -> Answer<Posted> {
        Ok(Posted::among(self.forge.threads()?, &self.publication.name))
    }

    /// For the open findings that the summary lists. Its limits keep a review small enough for
    /// GitHub, and are the same each time, so that publishing again adds no more.
    fn new_threads(&self, posted: &Posted) -> Answer<Vec<(FindingId, NewThread)>> {
        let listing = self.publication.report.listing();
        let entries: Vec<_> = (listing.entries())
            .filter(|entry| State::of(entry.finding).is_open())
            .filter(|entry| posted.thread_of(&entry.finding.id).is_none())
            .collect();
        let diff = if entries.is_empty() { Vec::new() } else { self.forge.diff()? };
        let threads = entries.into_iter().filter_map(|entry| {
            let anchor = diff::anchor(&diff, entry.finding, self.is_of_head)?;
            let suggestion = anchor.is_replaceable.then(|| self.forge.suggestion_language(&anchor));
            let body = self.comments.thread(entry.finding, suggestion);
            Some((entry.finding.id.clone(), NewThread { place: entry.place.clone(), anchor, body }))
        });
        Ok(threads.collect())
    }

    fn open(&self, threads: &[NewThread]) -> Answer<()> {
        if threads.is_empty() {
            return Ok(());
        }
        if !self.publication.is_dry_run {
            match self.forge.post_review(&self.comments.review(threads.len()), threads) {
                Some(Ok(())) => {
                    let comments = counted(threads.len() as u64, "comment");
                    self.report(&format!("Posted a review with {comments}."));
                    return Ok(());
                }
                // One bad line fails the whole review, and the error does not say which.
                Some(Err(Failure { kind: FailureKind::Invalid, .. })) | None => {}
                Some(Err(failure)) => return Err(failure),
            }
        }
        self.open_each(threads)
    }

    fn open_each(&self, threads: &[NewThread]) -> Answer<()> {
        let mut uncertain = Vec::new();
        for thread in threads {
            let what = format!("a comment on {}", thread.place);
            match self.send(&what, &thread.body, || self.forge.open_thread(thread)) {
                Ok(()) => {}
                Err(Failure { kind: FailureKind::Invalid, error }) => {
                    (self.log.warn)(&format!(
                        "{} goes to the summary: {}",
                        thread.place, error.message
                    ));
                }
                Err(failure @ Failure { kind: FailureKind::Uncertain, .. }) => {
                    uncertain.push(failure)
                }
                Err(failure) => return Err(failure),
            }
            if uncertain.len() == MOST_SERVER_FAILURES {
                break;
            }
        }
        uncertain.pop().map_or(Ok(()), Err)
    }

    /// A thread that was locked or deleted must not hold up the others.
    fn update_each(&self, updates: &[Update<'_>]) -> Answer<()> {
        let mut outcome = Ok(());
        for update in updates {
            match self.update(update) {
                Err(
                    failure @ Failure {
                        kind: FailureKind::Invalid | FailureKind::NotFound | FailureKind::Forbidden,
                        ..
                    },
                ) => outcome = outcome.and(Err(failure)),
                other => other?,
            }
        }
        outcome
    }

    /// The reply records that the update is done, so it comes last. A thread is resolved only with
    /// such a reply, and one that a person reopens stays open.
    fn update(&self, update: &Update<'_>) -> Answer<()> {
        let resolves = !update.state.is_open();
        if update.thread.is_resolved != resolves && self.may_resolve.get() {
            self.set_resolved(update, resolves)?;
        }
        let what = format!("a reply on {} ({})", update.id, update.state.word());
        let body = self.comments.reply(update);
        self.send(&what, &body, || self.forge.reply(update.thread, &body))
    }

    fn set_resolved(&self, update: &Update<'_>, resolves: bool) -> Answer<()> {
        let (verb, done) = if resolves { ("resolve", "Resolved") } else { ("reopen", "Reopened") };
        if self.publication.is_dry_run {
            self.report(&format!("Would {verb} the thread of {}.\n", update.id));
            return Ok(());
        }
        match self.forge.set_resolved(update.thread, resolves) {
            Ok(()) => self.report(&format!("{done} the thread of {}.", update.id)),
            Err(Failure { kind: FailureKind::Forbidden, .. }) => {
                self.may_resolve.set(false);
                let right = self.forge.right_to_resolve();
                (self.log.warn)(&format!("this token cannot {verb} threads, which takes {right}"));
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    /// `planned` are the findings whose threads a dry run has not opened.
    fn write_summary(&self, posted: &Posted, planned: &HashSet<FindingId>) -> Answer<()> {
        let body = self.comments.summary(|id| match posted.thread_of(id) {
            Some(thread) => Shown::InThread { url: Some(&thread.first.url) },
            None if planned.contains(id) => Shown::InThread { url: None },
            None => Shown::Nowhere,
        });
        match posted.summary.as_ref().map(|summary| &summary.comment) {
            Some(old) if old.body.trim_end() == body => Ok(()),
            Some(old) => {
                self.send("an edit of the summary", &body, || self.forge.edit_comment(old, &body))
            }
            None => self.send("the summary", &body, || self.forge.post_comment(&body)),
        }
    }

    fn send(&self, what: &str, body: &str, write: impl FnOnce() -> Answer<()>) -> Answer<()> {
        if self.publication.is_dry_run {
            let lines = body.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n");
            self.report(&format!("Would post {what}:\n\n{}", lines.collect::<String>()));
            return Ok(());
        }
        write().map(|()| self.report(&format!("Posted {what}.")))
    }

    fn report(&self, write: &str) {
        self.has_written.set(true);
        (self.log.say)(&printable(write));
    }
}
