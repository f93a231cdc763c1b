//! The private temporary folders of a run, made when first needed.

use std::{
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use convene_trace::event::ConversationId;
use sha2::{Digest, Sha256};

use crate::env::Env;

/// The length of a private folder's name, which is hexadecimal.
pub(super) const FOLDER_NAME_LENGTH: usize = 12;

/// Holds one folder for each conversation, and is removed when dropped.
pub(super) struct TempRoot(PathBuf);

impl TempRoot {
    pub(super) fn new(env: &Env, random: u64) -> Self {
        let system = env.get("TMPDIR").and_then(|path| env.cwd.join(path).canonicalize().ok());
        let system = system.unwrap_or_else(|| super::files::real_path(Path::new("/tmp")));
        Self(system.join(format!("convene-{random:016x}")))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn folder(&self, owner: &ConversationId) -> PathBuf {
        let hash = format!("{:x}", Sha256::digest(owner.as_str()));
        self.0.join(&hash[..FOLDER_NAME_LENGTH])
    }

    pub(super) fn create(&self, owner: &ConversationId) -> io::Result<PathBuf> {
        create_private(self.folder(owner))
    }
}

/// Makes `folder`, and those above it, for this user alone.
pub(super) fn create_private(folder: PathBuf) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    Ok(folder)
}

impl Drop for TempRoot {
    fn drop(&mut self) {
        let _ = remove_folder(&self.0);
    }
}

/// Removes a folder that commands have written to.
pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        // Some tools, Go among them, leave read-only folders behind.
        unlock_folders(folder.to_owned());
        fs::remove_dir_all(folder)
    })
}

fn unlock_folders(top: PathBuf) {
    let mut folders = vec![top];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
}
