//! Sanitizes text for a model and the trace: no secrets, and no path that differs between runs.
//!
//! Such a path is replaced by a stable name like `$CONVENE_ROOT`, which commands have as a variable
//! and file tools understand.

use std::{
    borrow::Cow,
    cmp::Reverse,
    path::{Path, PathBuf},
    sync::Arc,
};

use convene_trace::Redactor;

use super::{files::real_path, temp::FOLDER_NAME_LENGTH};

pub(super) const ROOT: &str = "$CONVENE_ROOT";
/// The run's root, as seen from a private copy.
pub(super) const CHECKOUT: &str = "$CONVENE_CHECKOUT";
/// A working directory outside the root.
pub(super) const CWD: &str = "$CONVENE_CWD";
pub(super) const BASE_DIR: &str = "$CONVENE_BASE_DIR";
pub(super) const TEMP: &str = "$TMPDIR";

#[derive(Clone)]
pub(super) struct OutputSanitizer {
    redactor: Arc<Redactor>,
    /// Names and their directories, longest first so that the innermost wins.
    names: Vec<(&'static str, String)>,
}

impl OutputSanitizer {
    pub(super) fn new(
        redactor: Arc<Redactor>,
        temp: &Path,
        named: &[(&'static str, &Path)],
    ) -> Self {
        let spellings = named.iter().flat_map(|&(name, path)| {
            [(name, path.components().collect::<PathBuf>()), (name, real_path(path))]
        });
        let mut names: Vec<_> = spellings
            .chain([(TEMP, temp.to_owned())])
            .map(|(name, path)| (name, path.to_string_lossy().into_owned()))
            .collect();
        names.dedup();
        names.sort_by_key(|(_, path)| Reverse(path.len()));
        Self { redactor, names }
    }

    pub(super) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub(super) fn clean(&self, text: &str) -> String {
        let mut text = self.redactor.redact(text);
        for (name, path) in self.rewritten() {
            if let Some(renamed) = rename(&text, path, name) {
                text = Cow::Owned(renamed);
            }
        }
        text.into_owned()
    }

    /// The environment variables that define the stable names, except `$TMPDIR`.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let names = self.names.iter().filter(|(name, _)| *name != TEMP);
        names.map(|(name, path)| (name.trim_start_matches('$'), path.as_str()))
    }

    /// The names that stand for a real path when `text` is shown, each with that path. `temp` is
    /// the reader's private folder.
    pub(super) fn names_in(&self, text: &str, temp: &Path) -> Vec<(&'static str, String)> {
        let mut text = Cow::Borrowed(text);
        let mut used = Vec::new();
        for (name, path) in self.rewritten() {
            if let Some(renamed) = rename(&text, path, name) {
                text = Cow::Owned(renamed);
                used.push((
                    name,
                    if name == TEMP { temp.to_string_lossy() } else { path.into() }.into(),
                ));
            }
        }
        used
    }

    /// The paths to replace. A top-level one such as `/app` is kept: it is the same on every run,
    /// and in source code it is more often a route.
    fn rewritten(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let names = self.names.iter().map(|(name, path)| (*name, path.as_str()));
        names.filter(|(_, path)| path.matches('/').count() > 1)
    }
}

/// Replaces each whole occurrence of `path` in `text` with `name`. `None` if there is none.
fn rename(text: &str, path: &str, name: &str) -> Option<String> {
    let mut renamed = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(path) {
        let mut end = start + path.len();
        if name == TEMP {
            let folder =
                text[end..].strip_prefix('/').and_then(|rest| rest.get(..FOLDER_NAME_LENGTH));
            if folder.is_some_and(|folder| folder.bytes().all(|byte| byte.is_ascii_hexdigit())) {
                end += 1 + FOLDER_NAME_LENGTH;
            }
        }
        if start >= done && (name == TEMP || stands_whole(&text[..start], &text[end..])) {
            renamed.extend([&text[done..start], name]);
            done = end;
        }
    }
    (done > 0).then(|| renamed + &text[done..])
}

/// Whether a match is a whole path, and not the end of a longer path or the start of a longer name.
fn stands_whole(before: &str, after: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let word = &before[before.trim_end_matches(|c| in_name(c) || c == '.').len()..];
    // As in `-I/path`, and in a diff's `a/path`.
    let starts = word.is_empty() || word.len() <= 2 && word.starts_with(['-', 'a', 'b']);
    starts && !after.strip_prefix('.').unwrap_or(after).starts_with(in_name)
}
