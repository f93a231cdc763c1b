//! Reads the change from git, and says which of its files concern whom.

use std::path::Path;

use convene_trace::{
    Redactor,
    event::{ChangedFile, FileChangeKind},
};

use super::{diff::FileDiff, short_hash};
use crate::{
    config::{Globs, shipped},
    error::Result,
    git::{
        Git,
        changes::{self, ChangedPath, Contents},
        tree::{IsOutput, in_trace},
    },
};

/// Files are read in batches, so that large binaries are not all in memory at once.
const FILES_PER_BATCH: usize = 500;

pub(crate) struct Change {
    /// In the order of their paths.
    pub(super) files: Vec<FileDiff>,
    /// The subjects of the commits since the base.
    pub(super) subjects: Vec<String>,
}

/// Where a change is read from.
pub(crate) struct Source<'a> {
    pub(crate) git: &'a Git,
    /// A commit. With none, the whole tree is the change.
    pub(crate) base: Option<&'a str>,
    pub(crate) exclude: &'a Globs,
    pub(crate) is_output: IsOutput<'a>,
    pub(crate) redactor: &'a Redactor,
    /// False when only the paths matter, as in a session of checks.
    pub(crate) needs_lines: bool,
}

impl Change {
    pub(crate) fn read(source: &Source<'_>) -> Result<Self> {
        let Source { git, base, redactor, .. } = *source;
        let listed = changes::list(git, base, source.is_output)?;
        if !source.needs_lines {
            let files = listed.iter().map(|path| FileDiff::without_lines(describe(path, source)));
            return Ok(Self { files: files.collect(), subjects: Vec::new() });
        }
        let built_in = shipped::files();
        let mut files = Vec::new();
        for batch in listed.chunks(FILES_PER_BATCH) {
            for (path, (old, new)) in batch.iter().zip(changes::read(git, batch)?) {
                let mut file = describe(path, source);
                // What `convene init` wrote, and nobody has edited, is convene's own text.
                file.excluded |= path.kind == FileChangeKind::Create
                    && built_in.iter().any(|own| {
                        own.path == path.path
                            && matches!(&new, Contents::Whole(bytes) if bytes == own.contents)
                    });
                // Nobody reviewed it under its excluded name, so all of it is new.
                let was_excluded =
                    file.from.as_ref().is_some_and(|from| source.exclude.matches(from));
                let old =
                    if was_excluded && !file.excluded { Contents::Whole(Vec::new()) } else { old };
                let modes = (path.old.mode, path.new.mode);
                files.extend(FileDiff::new(file, modes, &old, &new, redactor));
            }
        }
        let subjects = base.map(|base| changes::subjects(git, base)).transpose()?;
        Ok(Self { files, subjects: subjects.unwrap_or_default() })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.files.iter().map(|diff| &diff.file)
    }

    pub(crate) fn hash(&self) -> String {
        short_hash(self.files.iter().map(|diff| &diff.hash))
    }

    /// Whether any changed path matches, excluded or not.
    pub(crate) fn touches(&self, globs: &Globs) -> bool {
        self.files().any(|file| matches(globs, file))
    }

    /// The files that cannot be sent to anyone, because of their size.
    pub(crate) fn too_large(&self) -> impl Iterator<Item = &Path> {
        let unread = self.files.iter().filter(|diff| diff.is_too_large && !diff.file.excluded);
        unread.map(|diff| diff.file.path.as_path())
    }

    pub(super) fn diff_of(&self, path: &Path) -> Option<&FileDiff> {
        let index = self.files.partition_point(|diff| diff.file.path.as_path() < path);
        let at_path = self.files.get(index).filter(|diff| diff.file.path == path);
        at_path.or_else(|| self.files.iter().find(|diff| diff.file.from.as_deref() == Some(path)))
    }
}

/// A renamed file matches under either of its names.
pub(super) fn matches(globs: &Globs, file: &ChangedFile) -> bool {
    globs.matches(&file.path) || file.from.as_ref().is_some_and(|from| globs.matches(from))
}

fn describe(changed: &ChangedPath, source: &Source<'_>) -> ChangedFile {
    let mut file = ChangedFile::new(in_trace(&changed.path), changed.kind);
    file.from = changed.from.as_deref().map(in_trace);
    // Both names must be excluded, or a rename could take code out of the review.
    file.excluded = file.from.iter().chain([&file.path]).all(|path| source.exclude.matches(path));
    file
}
