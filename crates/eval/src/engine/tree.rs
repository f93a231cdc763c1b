//! The working tree that a run is about, and how it differs from a recording's.

use std::{
    cell::Cell,
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::{Event, SessionStart, StaleReuse, Tree};

use super::{Replies, Run, RunContext, conversation::Fingerprint};
use crate::{
    error::Result,
    git::{Git, tree},
};

/// convene's own files and the machine's credentials, which are no part of the tree. Paths start at the root.
#[derive(Clone)]
pub(crate) struct OwnFiles(pub(crate) BTreeSet<PathBuf>);

impl OwnFiles {
    pub(crate) fn of(start: &SessionStart, context: &RunContext) -> Self {
        let files = context.tools.own_files().iter();
        let under_root =
            files.filter_map(|file| Some(file.strip_prefix(&context.root).ok()?.to_owned()));
        let others = start.outputs.iter().chain(context.tools.credentials_in_checkout());
        Self(under_root.chain(others.cloned()).collect())
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        path.starts_with(".convene") || path.ancestors().any(|above| self.0.contains(above))
    }
}

/// The tree that some recorded replies were given on.
pub(super) struct RecordedTree {
    pub(super) tree: Tree,
    /// Edits that those replies had not seen either, since they were themselves reused.
    pub(super) unseen: BTreeSet<PathBuf>,
    /// What the recorded run and its checks wrote.
    pub(super) outputs: BTreeSet<PathBuf>,
    pub(super) was_compared: Cell<bool>,
}

impl Run {
    pub(crate) fn git(&self) -> Git {
        Git::new(&self.context.root, &self.context.env)
    }

    /// A reply depends only on what its model read, so it can be reused past an edit that nobody
    /// has read. This puts such edits on record.
    pub(crate) fn note_unseen_edits(&self, request: Fingerprint) -> Result<()> {
        let (Replies::Replay(recording) | Replies::Live { reuse: recording, .. }) =
            &self.context.replies;
        let recorded =
            recording.tree_of(request).filter(|recorded| !recorded.was_compared.replace(true));
        let Some(recorded) = recorded else { return Ok(()) };
        let Some(now) = self.state().tree.clone() else { return Ok(()) };
        let mut files = recorded.unseen.clone();
        if recorded.tree.id != now.id {
            files.extend(tree::differences(&self.git(), &recorded.tree, &now));
        }
        let own = OwnFiles::of(&self.start, &self.context);
        files.retain(|file| {
            !own.contains(file)
                && !recorded.outputs.contains(file)
                && !self.state().unseen_edits.contains(file)
        });
        if !files.is_empty() {
            self.record(Event::StaleReuse(StaleReuse::new(files.into_iter().collect())))?;
        }
        Ok(())
    }
}
