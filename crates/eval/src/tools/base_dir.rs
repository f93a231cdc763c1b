//! `$CONVENE_BASE_DIR`: the base commit as a read-only folder, made when it is first needed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;
use tokio::sync::OnceCell;

use super::{ToolRuntime, call::Refusal, files, sanitize::BASE_DIR, temp::create_private};
use crate::{
    error::{Context, Result},
    git::{Export, Git},
};

const HOLDER: &str = "base";

pub(super) struct BaseDir {
    /// Known from the start, so that a script which uses it unannounced fails on a missing folder.
    /// With an empty variable, `cd` would stay in the checkout and compare it with itself.
    pub(super) path: PathBuf,
    export: OnceCell<Export>,
}

impl BaseDir {
    pub(super) fn new(temp_root: &Path) -> Self {
        Self { path: Export::tree_in(&temp_root.join(HOLDER)), export: OnceCell::new() }
    }
}

impl ToolRuntime {
    /// Makes the folder if `text`, a command or a path, mentions it.
    pub(super) async fn make_base_dir_for(&self, text: &str) -> Result<(), Refusal> {
        let name = BASE_DIR.trim_start_matches('$');
        if !text.contains(name) {
            return Ok(());
        }
        let Some(commit) = self.setup.base.clone() else {
            // The bare name may only be a word that the command searches for.
            if !text.contains(BASE_DIR) && !text.contains(&format!("${{{name}")) {
                return Ok(());
            }
            return Err(Refusal::error(format_args!(
                "{BASE_DIR} does not exist, since this run has no base. --base names one."
            )));
        };
        let git = Git::new(&self.setup.root, &self.setup.env);
        let temp_root = self.temp.path().to_owned();
        let make = || {
            files::off_thread(move |_| {
                export(&commit, &git, &temp_root).map_err(|error| {
                    Refusal::error(format_args!("{BASE_DIR} could not be made: {error}"))
                })
            })
        };
        self.base_dir.export.get_or_try_init(make).await.map(drop)
    }
}

fn export(commit: &str, git: &Git, temp_root: &Path) -> Result<Export> {
    let holder = create_private(temp_root.into()).and_then(|folder| {
        tempfile::Builder::new().prefix(HOLDER).rand_bytes(0).tempdir_in(folder)
    });
    let export = Export::of(commit, git, holder.context("cannot create its folder")?)?;
    make_read_only(&export.tree).context("cannot make it read-only")?;
    Ok(export)
}

/// Checks run unconfined, and one must not change by accident what the others read.
fn make_read_only(top: &Path) -> io::Result<()> {
    for entry in WalkBuilder::new(top).standard_filters(false).build() {
        let entry = entry.map_err(io::Error::other)?;
        if !entry.path_is_symlink() {
            let mut permissions = entry.path().metadata()?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(entry.path(), permissions)?;
        }
    }
    Ok(())
}
