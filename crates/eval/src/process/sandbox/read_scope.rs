//! What may be read: some folders and files, less what is hidden in them.

use std::path::{Path, PathBuf};

/// All paths are real: absolute, and without links.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadScope {
    pub(crate) granted: Vec<PathBuf>,
    /// These are cut out of the grants above them. Granting one, or a path in it, gives that back.
    pub(crate) hidden: Vec<PathBuf>,
}

impl ReadScope {
    pub(crate) fn allows(&self, real: &Path) -> bool {
        self.granted.iter().any(|top| {
            real.starts_with(top) && !self.hidden_below(top).any(|path| real.starts_with(path))
        })
    }

    /// The scope as paths that are readable whole, since Landlock has no rule that denies.
    #[cfg(target_os = "linux")]
    pub(super) fn whole_paths(&self) -> std::collections::BTreeSet<PathBuf> {
        let mut whole = std::collections::BTreeSet::new();
        let mut pending = self.granted.clone();
        while let Some(top) = pending.pop() {
            // A folder that cannot be listed, as `/home` may be, still leads to what is hidden.
            let towards_hidden: std::collections::BTreeSet<_> = self
                .hidden_below(&top)
                .filter_map(|path| path.ancestors().find(|path| path.parent() == Some(&top)))
                .collect();
            if towards_hidden.is_empty() {
                whole.insert(top);
                continue;
            }
            let entries = top.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            whole.extend(entries.filter(|path| !towards_hidden.contains(path.as_path())));
            let is_hidden = |path: &Path| self.hidden.iter().any(|hidden| hidden == path);
            pending
                .extend(towards_hidden.into_iter().filter(|path| !is_hidden(path)).map(Into::into));
        }
        whole
    }

    fn hidden_below<'a>(&'a self, top: &Path) -> impl Iterator<Item = &'a PathBuf> {
        self.hidden.iter().filter(move |path| *path != top && path.starts_with(top))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_is_given_exactly_what_the_scope_allows() {
        let top = tempfile::tempdir().unwrap();
        let leaves = ["a/a/a", "a/a/b", "a/b/a", "a/b/b", "b/a/a", "b/a/b", "b/b/a", "b/b/b"];
        let leaves = leaves.map(|leaf| top.path().join(leaf));
        leaves.iter().for_each(|leaf| std::fs::create_dir_all(leaf).unwrap());
        let paths: Vec<_> = leaves.iter().flat_map(|leaf| leaf.ancestors().take(4)).collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let mut pick = || (0..3).map(|_| paths[random.usize(..paths.len())].into()).collect();
            let scope = ReadScope { granted: pick(), hidden: pick() };
            let whole = scope.whole_paths();
            for leaf in &leaves {
                let is_given = whole.iter().any(|path| leaf.starts_with(path));
                assert_eq!(is_given, scope.allows(leaf), "{leaf:?} in {scope:?}");
            }
        }
    }
}
