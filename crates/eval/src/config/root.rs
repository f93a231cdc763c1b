//! Where the session, the profiles and their scripts are read from.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use convene_trace::event::Member;
use tempfile::TempDir;

use super::shipped;
use crate::{
    env::Env,
    error::{Context, Error, Result},
    git::{Export, Git, paths},
    process::shell::{PinnedCommand, PinnedScripts},
    text,
};

/// What a trace records for the folder of the built-in files, whose real path differs in each
/// process.
const BUILT_IN: &str = "<built-in>";

/// The run's root, or a temporary export of the revision that `--config-ref` names.
#[derive(Debug)]
pub(crate) struct ConfigRoot {
    /// git in the run's root.
    git: Git,
    /// The files that differ from the export's.
    changed: Vec<PathBuf>,
    temp: PathBuf,
    export: Option<Export>,
    scripts: Option<PinnedScripts>,
    shipped: OnceLock<Result<TempDir>>,
}

impl ConfigRoot {
    pub(crate) fn open(root: &Path, config_ref: Option<&str>, env: &Env) -> Result<Self> {
        let temp = env.temp_dir();
        let git = Git::new(root, env);
        let export =
            config_ref.map(|name| Export::of(name, &git, temporary(&temp)?)).transpose()?;
        let (mut scripts, mut changed) = (None, Vec::new());
        if let Some(Export { commit, tree, .. }) = &export {
            let files = git.bytes(["ls-files", "-z", "--with-tree", commit], None)?;
            changed.extend(paths(
                &git.bytes(["diff", "--name-only", "--no-renames", "-z", commit], None)?,
            ));
            let submodules = changed.iter().filter(|path| root.join(path).join(".git").exists());
            scripts = Some(PinnedScripts::new(
                tree,
                paths(&files).collect(),
                submodules.cloned().collect(),
            ));
        }
        Ok(Self { git, changed, export, scripts, temp, shipped: OnceLock::new() })
    }

    /// The files of the working tree that differ from those of `--config-ref`.
    pub(crate) fn changed(&self) -> &[PathBuf] {
        &self.changed
    }

    pub(crate) fn path(&self) -> &Path {
        self.export.as_ref().map_or(self.working_tree(), |export| &export.tree)
    }

    /// The text of one of the project's own files. A link or an import must not bring in a file
    /// from elsewhere on the machine, git's configuration, or a local file such as `.env`.
    pub(crate) fn read_inside(&self, path: &Path, limit: u64) -> Result<String> {
        let cannot = || format!("cannot read {}", path.display());
        let top = self.path().canonicalize().context(cannot())?;
        let real = top.join(path).canonicalize().context(cannot())?;
        match real.strip_prefix(&top) {
            Ok(inside) if self.is_local_data(inside) => {
                Err(Error::new(format_args!("{} is neither Markdown nor in git", path.display())))
            }
            Ok(inside) if inside.iter().all(|part| !part.eq_ignore_ascii_case(".git")) => {
                text::read(&real, limit).map_err(|error| {
                    let (real, path) = (real.to_string_lossy(), path.to_string_lossy());
                    Error { message: error.message.replace(&*real, &path), ..error }
                })
            }
            _ => Err(Error::new(format_args!("{} is not a file of the project", path.display()))),
        }
    }

    /// Whether a file may hold this machine's secrets. Without git, only its name can tell.
    fn is_local_data(&self, file: &Path) -> bool {
        if self.export.is_some() || file.extension().is_some_and(|extension| extension == "md") {
            return false;
        }
        let list =
            ["--literal-pathspecs", "ls-files", "--"].map(Path::new).into_iter().chain([file]);
        let is_hidden =
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        self.git.bytes(list, None).map_or(is_hidden, |listed| listed.is_empty())
    }

    /// Where a file that a trace names is read from.
    pub(crate) fn locate(&self, recorded: &Path) -> PathBuf {
        self.built_in(recorded).unwrap_or_else(|| self.path().join(recorded))
    }

    /// The built-in file that a trace names, if it names one.
    pub(super) fn built_in(&self, recorded: &Path) -> Option<PathBuf> {
        let rest = recorded.strip_prefix(BUILT_IN).ok()?;
        Some(self.shipped().ok()?.join(rest))
    }

    /// The name in a trace of a file that [`Self::shipped`] has written.
    pub(super) fn built_in_name(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.shipped.get()?.as_ref().ok()?;
        Some(Path::new(BUILT_IN).join(path.strip_prefix(folder).ok()?))
    }

    /// The folder of a member's profile, which a check gets as `CONVENE_PROFILE_DIR`.
    pub(crate) fn profile_dir(&self, member: &Member) -> PathBuf {
        let file = match &member.profile_path {
            Some(path) => Some(self.locate(path)),
            None => shipped::profile(&member.profile)
                .and_then(|file| Some(self.shipped().ok()?.join(file.path))),
        };
        // No script can be under /dev/null, so a check that has lost its folder fails.
        file.as_deref().and_then(Path::parent).unwrap_or(Path::new("/dev/null")).into()
    }

    /// A user's command for `cwd` under `root`, which runs no changed script that it names.
    pub(crate) fn command(&self, command: &str, root: &Path, cwd: &Path) -> PinnedCommand {
        match &self.scripts {
            Some(scripts) => scripts.pin(command, root, cwd),
            None => PinnedCommand::unchanged(command),
        }
    }

    pub(super) fn revision_name(&self) -> Option<&str> {
        self.export.as_ref()?.name.as_deref()
    }

    pub(super) fn working_tree(&self) -> &Path {
        self.git.dir()
    }

    pub(crate) fn commit(&self) -> Option<&str> {
        self.export.as_ref().map(|export| export.commit.as_str())
    }

    /// A folder that holds the built-in `agents/` and `sessions/`, written on first use.
    pub(super) fn shipped(&self) -> Result<&Path> {
        let unpack = || {
            let holder = temporary(&self.temp)?;
            for file in shipped::files() {
                fs::create_dir_all(holder.path().join(file.folder()))
                    .and_then(|()| fs::write(holder.path().join(&file.path), file.contents))
                    .context("cannot unpack the built-in profiles")?;
            }
            Ok(holder)
        };
        self.shipped.get_or_init(unpack).as_ref().map(TempDir::path).map_err(Error::clone)
    }
}

fn temporary(parent: &Path) -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("convene-config-")
        .tempdir_in(parent)
        .context(format_args!("cannot create a temporary folder in {}", parent.display()))
}
