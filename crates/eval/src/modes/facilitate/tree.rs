//! Ties votes to the working tree: notices when it has changed, and asks for them again.

use std::{cell::RefCell, collections::BTreeSet, path::PathBuf};

use convene_trace::event::{
    AgentName, Event, Member, Mode, Record, SandboxMode, StandIn, System, TreeChange,
};

use super::{state::FacilitateState, votes::Expired};
use crate::{
    config::can_write,
    engine::{OwnFiles, Run},
    error::{Context, Result},
    git::tree::{Snapshot, differences},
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
    /// The agents that have run such a tool in this round.
    active: BTreeSet<AgentName>,
    /// New untracked files that checks have written.
    pub(super) outputs: BTreeSet<PathBuf>,
    /// How often the votes have been asked for again.
    pub(super) rechecks: u32,
}

impl TreeState {
    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Resumed(_) => self.was_resumed = true,
            Event::Delivery(_) => {
                self.may_have_changed = false;
                self.active.clear();
            }
            Event::CheckStart(_) => self.may_have_changed = true,
            Event::System(System::ToolStart(_)) => {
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
        let now = Snapshot::take(&git, &changed, &|path| own.contains(path));
        let differing = if now.tree.id == before.id {
            Vec::new()
        } else {
            differences(&git, &before, &now.tree)
        };
        (before, now, differing)
    };
    let (before, now, differing) =
        tokio::task::spawn_blocking(compare).await.context("cannot read the tree")?;
    let is_same_commit = before.commit == now.tree.commit;
    if differing.is_empty() && is_same_commit {
        return Ok(false);
    }
    let (writers, outputs) = {
        let state = &session.borrow().tree;
        let writers = run
            .start
            .roster
            .iter()
            .filter(|member| state.active.contains(&member.name) && may_write(run, member));
        (writers.map(|member| member.name.clone()).collect::<Vec<_>>(), state.outputs.clone())
    };
    // Test reports and logs are no change to the code. With no writer at work, that is what an
    // untracked file is that has changed under this process's eyes.
    let is_leftover = |path: &PathBuf| {
        writers.is_empty()
            && (outputs.contains(path) || (!was_resumed && now.untracked.contains(path)))
    };
    let mut change =
        TreeChange::new(now.tree.clone(), !is_same_commit || !differing.iter().all(is_leftover));
    let is_new =
        |path: &&PathBuf| before.files.binary_search_by(|file| file.path.cmp(path)).is_err();
    change.outputs =
        differing.iter().filter(|path| is_leftover(path)).filter(is_new).cloned().collect();
    if let ([writer], false) = (writers.as_slice(), was_resumed) {
        change.writer = Some(writer.clone());
    }
    let expires_votes = change.expires_votes;
    run.record(Event::Tree(change))?;
    Ok(expires_votes)
}

fn may_write(run: &Run, member: &Member) -> bool {
    let is_confined = run.start.sandbox != SandboxMode::Off && run.context.tools.gaps().is_empty();
    let root = &run.context.root;
    let reaches_tree = |path: &PathBuf| root.join(path).starts_with(root) || root.starts_with(path);
    !is_confined || can_write(&member.grants) || member.grants.writable.iter().any(reaches_tree)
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
