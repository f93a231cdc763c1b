//! Ties votes to the working tree: notices when it has changed, and asks for them again.

use std::{cell::RefCell, collections::BTreeSet, path::PathBuf};

use convene_trace::event::{
    AgentName, Event, Init, Member, Mode, Record, SandboxMode, StandIn, System, Tree, TreeChange,
};

use super::{state::FacilitateState, votes::Expired};
use crate::{
    config::can_write,
    engine::{OwnFiles, Run},
    error::{Context, Result},
    git::{
        Status,
        tree::{Snapshot, differences},
    },
};

/// A tree that is still changing after so many rounds of votes will not settle.
const MOST_RECHECKS: u32 = 3;
const QUESTION: &str =
    "The working tree has changed since you said go. Look at it again: go or no-go?";

#[derive(Default)]
pub(super) struct TreeState {
    /// No process was watching the tree for some time since the latest round began.
    pub(super) was_resumed: bool,
    /// A command or a tool with side effects has run in this round.
    pub(super) may_have_changed: bool,
    /// Only messages have passed since the tree was last read.
    pub(super) was_just_read: bool,
    /// The agents that have run such a tool in this round.
    active: BTreeSet<AgentName>,
    /// New untracked files that checks have written.
    pub(super) outputs: BTreeSet<PathBuf>,
    /// How often the votes have been asked for again.
    pub(super) rechecks: u32,
}

impl TreeState {
    pub(super) fn apply(&mut self, record: &Record) {
        self.was_just_read &= matches!(
            record.event,
            Event::Message(_) | Event::Delivery(_) | Event::Round(_) | Event::Conclusion(_)
        );
        match &record.event {
            Event::Resumed(_) => self.was_resumed = true,
            Event::Delivery(_) => {
                self.may_have_changed = false;
                self.active.clear();
            }
            Event::CheckStart(_) => self.may_have_changed = true,
            Event::System(System::ToolStart(_) | System::Init(Init { outside: true, .. })) => {
                self.may_have_changed = true;
                self.active.insert(record.source.clone());
            }
            Event::Tree(change) => self.outputs.extend(change.outputs.iter().cloned()),
            Event::Message(ask) => {
                self.rechecks += u32::from(ask.stand_in == Some(StandIn::TreeChanged))
            }
            _ => {}
        }
    }
}

/// Records the tree if it has changed. Returns whether that has made the votes expire.
pub(super) async fn observe(run: &Run, session: &RefCell<FacilitateState>) -> Result<bool> {
    // From here on this process watches the tree.
    let was_resumed = std::mem::take(&mut session.borrow_mut().tree.was_resumed);
    let Some(before) = run.state().tree.clone() else { return Ok(false) };
    if run.start.mode != Mode::Facilitate {
        return Ok(false);
    }
    let (git, own) = (run.git(), OwnFiles::of(&run.start, &run.context));
    let changed = run.start.base.as_ref().map(|base| base.changed.clone()).unwrap_or_default();
    let compare = move || {
        let mut now = Snapshot::take(&git, Status::read(&git), &|path| own.contains(path));
        let differing = if now.tree.id == before.id {
            now.tree.clone_from(&before);
            Vec::new()
        } else {
            now.add_hashes(&git, &changed);
            differences(&git, &before, &now.tree)
        };
        (before, now, differing)
    };
    let (before, now, differing) =
        tokio::task::spawn_blocking(compare).await.context("cannot read the tree")?;
    let change = classify(run, &session.borrow(), &before, now, &differing, was_resumed);
    session.borrow_mut().tree.was_just_read = true;
    let expires_votes = change.expires_votes;
    if expires_votes || change.expires_checks || !differing.is_empty() {
        run.record(Event::Tree(change))?;
    }
    Ok(expires_votes)
}

/// Decides which votes the files that differ make expire.
fn classify(
    run: &Run,
    session: &FacilitateState,
    before: &Tree,
    now: Snapshot,
    differing: &[PathBuf],
    was_resumed: bool,
) -> TreeChange {
    let (state, votes) = (&session.tree, &session.votes.latest);
    let active = run.start.roster.iter().filter(|member| state.active.contains(&member.name));
    let is_confined = run.start.sandbox != SandboxMode::Off && run.context.tools.gaps().is_empty();
    let writers: Vec<_> =
        active.filter(|member| !is_confined || is_granted_writes(run, member)).collect();
    let files = votes.covered.change().map_or(&[][..], |change| &change.files);
    let was_reviewed = |path: &PathBuf| {
        files.iter().any(|file| file.path == *path && file.added > 0 && !file.excluded)
    };
    // With no writer at work, an untracked file that changes during the run is a test report or a
    // log. If reviewers were sent it, they see it once more, and no more, since a log never rests.
    let is_leftover = |path: &PathBuf| {
        let is_own = !was_resumed
            && now.untracked.contains(path)
            && (state.rechecks > 0 || !was_reviewed(path));
        writers.is_empty() && (is_own || state.outputs.contains(path))
    };
    let is_new =
        |path: &&PathBuf| before.files.binary_search_by(|file| file.path.cmp(path)).is_err();
    let outputs =
        differing.iter().filter(|path| is_leftover(path)).filter(is_new).cloned().collect();
    let expires_votes = before.commit != now.tree.commit || !differing.iter().all(is_leftover);
    let mut change = TreeChange::new(now.tree, expires_votes);
    change.outputs = outputs;
    change.expires_checks = !expires_votes
        && writers.iter().any(|member| is_granted_writes(run, member))
        && votes.iter().any(|voter| voter.is_check && voter.has_answered());
    if let ([writer], false) = (writers.as_slice(), was_resumed) {
        change.writer = Some(writer.name.clone());
    }
    change
}

fn is_granted_writes(run: &Run, member: &Member) -> bool {
    let root = &run.context.root;
    let reaches_tree = |path: &PathBuf| root.join(path).starts_with(root) || root.starts_with(path);
    can_write(&member.grants) || member.grants.writable.iter().any(reaches_tree)
}

/// The Ask for every expired go, unless the run fails anyway.
pub(super) fn recheck(session: &FacilitateState) -> Option<Event> {
    let expired = session.votes.delivered.iter().filter(|voter| voter.has_expired_go());
    let expired: Vec<_> = expired.map(|voter| voter.name.clone()).collect();
    let is_worth_asking = !expired.is_empty()
        && session.tree.rechecks < MOST_RECHECKS
        && session.votes.unmet(Expired::Counted).is_none();
    is_worth_asking.then(|| session.ask_for_lead(StandIn::TreeChanged, QUESTION, expired))
}
