//! What an agent's commands can read beyond its own folders, and what no tool of it can.

mod credentials;
mod git_config;
mod git_dirs;
mod toolchains;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
};

use convene_trace::event::Confinement;

use self::git_config::ConfigFile;
use super::{ToolRuntime, files::real_path};
use crate::{
    env::Env,
    process::sandbox::{ReadScope, Substitute},
};

/// What is read once for a run, before a writer could change it to widen what it may read.
#[derive(Default)]
pub(super) struct GitFiles {
    dirs: Mutex<BTreeMap<PathBuf, Vec<PathBuf>>>,
    config: OnceLock<Vec<ConfigFile>>,
    credentials_in_checkout: OnceLock<Vec<PathBuf>>,
}

/// The credential stores that lie under `folder`, named from there.
pub(crate) fn credentials_in(folder: &Path, env: &Env) -> Vec<PathBuf> {
    let (folder, stores) = (real_path(folder), credentials::stores(env));
    let inside = stores.iter().filter_map(|store| store.strip_prefix(&folder).ok());
    inside.filter(|store| *store != Path::new("")).map(Path::to_owned).collect()
}

impl ToolRuntime {
    /// The files and folders that hold this machine's credentials.
    pub(super) fn credentials(&self) -> Vec<PathBuf> {
        let config = self.git_config().iter().filter(|file| file.has_credentials);
        let mut stores = credentials::stores(&self.setup.env);
        stores.extend(config.map(|file| file.copy.path.clone()));
        stores
    }

    /// Those that lie in the checkout, where some of CI's login actions put them, from its root.
    pub(crate) fn credentials_in_checkout(&self) -> &[PathBuf] {
        let find = || credentials_in(&self.setup.root, &self.setup.env);
        self.git_files.credentials_in_checkout.get_or_init(find)
    }

    /// What a command may read, and the copies that it gets of git's configuration. `own` is what
    /// its file tools may read, and `trees` are the folders in which it works.
    pub(super) fn command_reads(
        &self,
        own: &ReadScope,
        trees: [&Path; 2],
        writable: &[PathBuf],
        confinement: Confinement,
    ) -> (ReadScope, Vec<Substitute>) {
        let mut scope = own.clone();
        // A command could rename a file there and read it under its new name.
        scope.hidden.retain(|path| !writable.iter().any(|folder| path.starts_with(folder)));
        // Root could read every file from the disk's device, and anyone what the user types.
        scope.hidden.push("/dev".into());

        let checkout = real_path(&self.setup.root);
        let trees = [&checkout, trees[0], trees[1]];
        let tools = toolchains::paths(&self.setup.env, &trees);
        scope.granted.extend(tools.into_iter().filter(|path| !own.hidden.contains(path)));
        scope.granted.extend(trees.iter().flat_map(|tree| self.git_dirs(tree)));
        scope.granted.extend(trees.map(Path::to_owned));
        scope.granted.push(self.base_dir.path.clone());
        if confinement == Confinement::Default {
            scope.granted.push("/".into());
        }

        let copies = self.git_config().iter().map(|file| &file.copy);
        let copies: Vec<_> = copies.filter(|copy| !scope.allows(&copy.path)).cloned().collect();
        if self.sandbox.as_ref().is_some_and(|sandbox| sandbox.supervises()) {
            return (scope, copies);
        }
        // git refuses to run if it cannot read its configuration. `gaps` warns of this.
        scope.granted.extend(copies.into_iter().map(|copy| copy.path));
        (scope, Vec::new())
    }

    pub(super) fn git_config_has_credentials(&self) -> bool {
        self.git_config().iter().any(|file| file.has_credentials)
    }

    fn git_config(&self) -> &[ConfigFile] {
        let find = || git_config::files(&self.setup.env, &self.git_dirs(&self.setup.root));
        self.git_files.config.get_or_init(find)
    }

    fn git_dirs(&self, tree: &Path) -> Vec<PathBuf> {
        let mut known = self.git_files.dirs.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(real_path(tree)).or_insert_with_key(|tree| git_dirs::of(tree)).clone()
    }
}

/// The paths that a table's entries name here. An entry starts at `/`, at `~` or at a variable,
/// which may hold a list.
fn expand<'a>(table: &'a [&str], env: &'a Env) -> impl Iterator<Item = PathBuf> {
    table.iter().flat_map(move |entry| {
        let (first, rest) = entry.split_once('/').unwrap_or((entry, ""));
        let starts = match first {
            "" => Some("/"),
            "~" => env.get("HOME"),
            variable => env.get(variable.trim_start_matches('$')),
        };
        let starts = starts.into_iter().flat_map(std::env::split_paths);
        starts
            .filter(|start| start != Path::new(""))
            .map(move |start| env.cwd.join(start).join(rest).components().collect())
    })
}
