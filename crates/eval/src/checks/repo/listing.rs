//! The paths of a repository's files, for the checks that read only a few of them.

use std::fs;

use super::Repo;
use crate::{
    error::{Context, Result},
    git::paths,
};

impl Repo {
    /// The tracked files, in order. Looking through the whole tree for untracked ones takes long, so
    /// only those directly in the check's directory are added.
    pub(in crate::checks) fn paths(&self) -> Result<&[String]> {
        let listed = self.paths.get_or_init(|| {
            self.index()?;
            let mut paths: Vec<String> =
                self.tracked().iter().map(|(path, _)| path.clone()).collect();
            for path in self.untracked_at_top()? {
                paths.insert(paths.partition_point(|other| *other < path), path);
            }
            Ok(paths)
        });
        listed.as_deref().map_err(Clone::clone)
    }

    pub(in crate::checks) fn paths_under(&self, folder: &str) -> Result<&[String]> {
        let paths = self.paths()?;
        let rest = &paths[paths.partition_point(|path| path.as_str() < folder)..];
        Ok(&rest[..rest.partition_point(|path| path.starts_with(folder))])
    }

    pub(in crate::checks) fn has(&self, path: &str) -> Result<bool> {
        Ok(self.paths()?.binary_search_by(|other| other.as_str().cmp(path)).is_ok())
    }

    pub(in crate::checks) fn is_tracked(&self, path: &str) -> bool {
        self.is_on_disk(path).is_some()
    }

    /// Whether git holds a file that it does not expect on the disk, as in a sparse checkout.
    pub(in crate::checks) fn is_left_out(&self, path: &str) -> bool {
        self.is_on_disk(path) == Some(false)
    }

    fn is_on_disk(&self, path: &str) -> Option<bool> {
        let tracked = self.tracked();
        tracked.binary_search_by(|(other, _)| other.as_str().cmp(path)).ok().map(|at| tracked[at].1)
    }

    /// git keeps its index in the order of the paths' bytes. `paths` reports one that cannot be read.
    fn tracked(&self) -> &[(String, bool)] {
        self.tracked.get_or_init(|| {
            let files = self.entries().into_iter().flatten().filter(|entry| !entry.is_submodule);
            let mut files: Vec<(String, bool)> = files
                .filter_map(|entry| Some((entry.path.to_str()?.into(), entry.is_on_disk)))
                .collect();
            files.dedup();
            files
        })
    }

    fn untracked_at_top(&self) -> Result<Vec<String>> {
        let top = self.root().join(&self.folder);
        let entries = fs::read_dir(&top).context(format_args!("cannot list {}", top.display()))?;
        let files = entries.flatten().filter(|it| it.file_type().is_ok_and(|kind| !kind.is_dir()));
        let files =
            files.filter_map(|it| Some(format!("{}{}", self.folder, it.file_name().to_str()?)));
        let unknown = files.filter(|path| !self.is_tracked(path) && path != ".git");
        let pathspecs: Vec<String> =
            unknown.take(1000).map(|it| format!(":(literal){it}")).collect();
        if pathspecs.is_empty() {
            return Ok(Vec::new());
        }
        let others = ["ls-files", "--others", "--exclude-standard", "-z", "--"].map(String::from);
        let others = self.git.bytes(others.into_iter().chain(pathspecs), None)?;
        Ok(paths(&others).filter_map(|path| path.into_os_string().into_string().ok()).collect())
    }
}
