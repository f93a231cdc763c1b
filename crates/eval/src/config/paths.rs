//! Resolves the paths in flags and files, and formats them for traces and messages.

use std::path::{Path, PathBuf};

use super::{ConfigRoot, flag::Sourced};
use crate::{
    env::{Env, absolute},
    error::{Error, Result},
    git::is_repository,
};

/// Resolves paths for one run. They point into the working tree until [`Paths::on_disk`] maps them.
pub(super) struct Paths<'a> {
    pub(super) env: &'a Env,
    pub(super) config: &'a ConfigRoot,
}

impl Paths<'_> {
    pub(super) fn root(&self) -> &Path {
        self.config.working_tree()
    }

    pub(super) fn in_repository(&self) -> bool {
        is_repository(self.root())
    }

    /// `path` relative to `base`. Links are followed only as far as the root: a pull request may
    /// have added one inside the repository, to redirect what `--config-ref` reads.
    pub(super) fn join(&self, base: &Path, path: &Path) -> PathBuf {
        let path = absolute(path, base, self.env);
        if path.starts_with(self.root()) {
            return path;
        }
        let entries = path.ancestors().filter_map(|above| {
            let real = above.canonicalize().ok().filter(|real| real.starts_with(self.root()))?;
            Some(real.join(path.strip_prefix(above).ok()?).components().collect())
        });
        entries.last().unwrap_or(path)
    }

    /// A file to read: from the current directory for a flag; for a file in `folder`, from that
    /// folder, else from the root.
    pub(super) fn input(&self, path: &Path, folder: Option<&Path>) -> PathBuf {
        let Some(folder) = folder else { return self.join(&self.env.cwd, path) };
        let beside = self.join(folder, path);
        let from_root = self.join(self.root(), path);
        if !self.on_disk(&beside).exists() && self.on_disk(&from_root).exists() {
            return from_root;
        }
        beside
    }

    /// A path to work in or write to: relative to the current directory for a flag, and to the root
    /// for a file.
    pub(super) fn output(&self, given: &Sourced<PathBuf>) -> PathBuf {
        let base = if given.location.is_some() { self.root() } else { &self.env.cwd };
        self.join(base, &given.value)
    }

    /// A working directory, which must exist.
    pub(super) fn directory(&self, given: &Sourced<PathBuf>) -> Result<PathBuf> {
        let dir = self.output(given);
        if !dir.is_dir() {
            return Err(given.at_location(self.missing("directory", &dir)));
        }
        Ok(dir)
    }

    /// Where configuration at `path` is read from.
    pub(super) fn on_disk(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.root()).map_or(path.into(), |rest| self.config.path().join(rest))
    }

    /// `path` as a trace holds it.
    pub(super) fn recorded(&self, path: &Path) -> PathBuf {
        self.config.built_in_name(path).unwrap_or_else(|| relative(path, self.root()))
    }

    /// `path` as a person would write it.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        relative(path, &self.env.cwd)
    }

    /// Says that there is no `kind` at `path`, and what there is nearby.
    pub(super) fn missing(&self, kind: &str, path: &Path) -> Error {
        let shown = self.shown(path);
        let mut error = Error::new(format_args!("there is no {kind} {}", shown.display()));
        if self.config.commit().is_some() && path.exists() {
            return error.hint("it is not in the revision that --config-ref names");
        }
        // The typo is in the first component of the path that does not exist.
        if let Some(typo) = path.ancestors().take_while(|above| !above.exists()).last()
            && let Some(Ok(beside)) = typo.parent().map(Path::read_dir)
        {
            let names: Vec<String> =
                beside.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
            let given = typo.file_name().unwrap_or_default().to_string_lossy();
            error = error.suggest(&given, names.iter().map(String::as_str));
        }
        error
    }
}

fn relative(path: &Path, base: &Path) -> PathBuf {
    match path.strip_prefix(base) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        Ok(rest) => rest.into(),
        Err(_) => path.into(),
    }
}
