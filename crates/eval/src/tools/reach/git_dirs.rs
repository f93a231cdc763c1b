//! The folders that git reads for a working tree, which in a linked worktree or a private copy lie
//! outside it. No git is run, since an agent may have written the repository's configuration.

use std::path::{Path, PathBuf};

use crate::{
    git::is_repository,
    tools::files::{load_text, real_path},
};

/// The git directory, the common one and the alternate object stores, as real paths.
pub(super) fn of(tree: &Path) -> Vec<PathBuf> {
    let Some(top) = tree.ancestors().find(|above| is_repository(above)) else { return Vec::new() };
    let named = |file: &Path, from: &Path| -> Vec<PathBuf> {
        let text = load_text(file).unwrap_or_default();
        text.lines()
            .map(|line| real_path(&from.join(line.trim_start_matches("gitdir: "))))
            .collect()
    };
    let own = named(&top.join(".git"), top).pop().unwrap_or_else(|| real_path(&top.join(".git")));
    let mut dirs = named(&own.join("commondir"), &own);
    dirs.push(own);
    dirs.retain(|dir| dir.join("HEAD").is_file());

    let mut stores: Vec<_> = dirs.iter().map(|dir| dir.join("objects")).collect();
    while let Some(store) = stores.pop() {
        for alternate in named(&store.join("info/alternates"), &store) {
            if alternate.ends_with("objects") && !dirs.contains(&alternate) {
                dirs.push(alternate.clone());
                stores.push(alternate);
            }
        }
    }
    dirs
}
