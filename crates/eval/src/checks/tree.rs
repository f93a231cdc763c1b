//! Reads files by path, from the working tree or from a commit.

use std::fs;

use super::repo::{MAX_FILE_BYTES, Repo, read_regular};
use crate::{
    error::{Context, Result},
    text,
};

#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    repo: &'a Repo,
    /// Without one, this is the working tree.
    commit: Option<&'a str>,
}

impl Repo {
    pub(super) fn working_tree(&self) -> Tree<'_> {
        Tree { repo: self, commit: None }
    }

    pub(super) fn tree_at<'a>(&'a self, commit: &'a str) -> Tree<'a> {
        Tree { repo: self, commit: Some(commit) }
    }

    pub(super) fn earlier_tree(&self) -> Result<Option<Tree<'_>>> {
        Ok(self.earlier_commit()?.map(|commit| self.tree_at(commit)))
    }
}

impl Tree<'_> {
    /// A file's text. A binary or missing file has none, and neither has one that git ignores.
    pub(super) fn text(&self, path: &str) -> Result<Option<String>> {
        let name = match self.commit {
            _ if path.contains('\n') => return Ok(None),
            Some(commit) => format!("{commit}:{path}"),
            None if !self.repo.has(path)? => return Ok(None),
            // A changelog is often a link to the real one.
            None => match fs::canonicalize(self.repo.root().join(path)) {
                Ok(file) if file.starts_with(self.repo.root()) && file.is_file() => {
                    let bytes = read_regular(&file)
                        .context(format_args!("cannot read {path}"))?
                        .map(|it| it.bytes);
                    return Ok(bytes.and_then(|bytes| text::normalize(&bytes)));
                }
                Err(_) if self.repo.is_left_out(path) => format!(":0:{path}"),
                _ => return Ok(None),
            },
        };
        let object = self.repo.object(&name)?.filter(|object| object.size <= MAX_FILE_BYTES);
        Ok(object.and_then(|object| text::normalize(&object.bytes)))
    }

    /// Whether a file is here, whatever it holds. In the working tree it must be tracked.
    pub(super) fn has_committed(&self, path: &str) -> Result<bool> {
        Ok(match self.commit {
            _ if path.contains('\n') => false,
            Some(commit) => self.repo.object(&format!("{commit}:{path}"))?.is_some(),
            None => {
                self.repo.is_tracked(path)
                    && (self.repo.root().join(path).exists() || self.repo.is_left_out(path))
            }
        })
    }
}
