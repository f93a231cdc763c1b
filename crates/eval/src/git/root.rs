//! Finds the repository that holds a directory.

use std::path::{Path, PathBuf};

use crate::env::{Env, absolute};

/// The root of the repository that holds `dir`, or `dir` itself outside one.
pub(crate) fn find_root(dir: &Path, env: &Env) -> PathBuf {
    let dir = absolute(dir, &env.cwd, env);
    let dir = dir.canonicalize().unwrap_or(dir);
    let ceilings: Vec<&Path> =
        env.get("GIT_CEILING_DIRECTORIES").unwrap_or_default().split(':').map(Path::new).collect();
    let mut above = dir.ancestors().take_while(|above| *above == dir || !ceilings.contains(above));
    above.find(|above| is_repository(above)).unwrap_or(&dir).into()
}

pub(crate) fn is_repository(root: &Path) -> bool {
    let git = root.join(".git");
    git.is_file() || git.join("HEAD").exists()
}
