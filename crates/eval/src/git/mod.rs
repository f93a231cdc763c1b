//! The one way convene runs git: with no secrets, and obeying nothing that a repository holds.

pub(crate) mod base;
pub(crate) mod changes;
mod export;
mod objects;
mod pull_request;
mod repository;
mod root;
mod status;
mod tags;
#[cfg(test)]
mod tests;
pub(crate) mod tree;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::Arc,
    thread,
};

use tempfile::TempDir;

use self::repository::{LocalConfig, Repository};
pub(crate) use self::{
    base::resolve_base,
    export::Export,
    objects::{Object, Objects},
    repository::SharedCommonDir,
    root::{find_root, is_repository},
    status::Status,
    tags::{Tag, Tags},
};
use crate::{
    env::Env,
    error::{Context, Error, Result},
};

/// The only variables that git inherits, so that it sees no secret and no outer hook's `GIT_DIR`.
const INHERITED: &[&str] = &[
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_EXEC_PATH",
];

const FIXED: &[(&str, &str)] = &[
    ("LC_ALL", "C"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_EDITOR", "true"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub(crate) const AUTHOR_NAME: &str = "convene";
pub(crate) const AUTHOR_EMAIL: &str = "convene@localhost";

pub(crate) const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", AUTHOR_NAME),
    ("GIT_AUTHOR_EMAIL", AUTHOR_EMAIL),
    ("GIT_COMMITTER_NAME", AUTHOR_NAME),
    ("GIT_COMMITTER_EMAIL", AUTHOR_EMAIL),
];

/// Overrides settings of the user's that would start a program or change what git prints.
const OVERRIDES: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=never",
    "commit.gpgSign=false",
    "tag.gpgSign=false",
    "log.showSignature=false",
    "diff.mnemonicPrefix=false",
    "diff.noprefix=false",
    "diff.relative=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "diff.ignoreSubmodules=dirty",
    "diff.submodule=short",
    "status.submoduleSummary=false",
    "submodule.recurse=false",
    // git-lfs would download from the address in a change's `.lfsconfig`.
    "lfs.url=file:///dev/null",
    "lfs.skipDownloadErrors=true",
];

/// Subcommands whose diff drivers no setting can turn off.
const DIFFING: &[&str] = &["diff", "diff-files", "diff-index", "diff-tree", "log", "show"];

/// Subcommands that would run git in a submodule, under that repository's configuration. A setting
/// does not stop them, since `.gitmodules` overrides it.
const ENTERING_SUBMODULES: &[&str] = &["diff", "diff-files", "diff-index", "status"];

/// git, in one directory. Arguments start with the subcommand.
///
/// The repository is the one that `GIT_DIR` names, or else the nearest `.git` at or above the
/// directory. git itself never looks for one, since it would take any folder with a `HEAD`.
#[derive(Clone)]
pub(crate) struct Git {
    dir: PathBuf,
    env: Arc<Env>,
    variables: BTreeMap<OsString, OsString>,
    requires_filters: bool,
    shared_common_dir: Option<SharedCommonDir>,
}

/// Without the environment, which holds secrets.
impl std::fmt::Debug for Git {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Git").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl Git {
    pub(crate) fn new(dir: impl Into<PathBuf>, env: &Env) -> Self {
        let inherited = INHERITED.iter().filter_map(|name| {
            env.variables.get(OsStr::new(name)).map(|value| (name.into(), value.clone()))
        });
        let fixed = FIXED.iter().chain(&IDENTITY).map(|(name, value)| (name.into(), value.into()));
        let path = std::env::join_paths(env.program_folders()).ok().filter(|path| !path.is_empty());
        let variables = inherited.chain(fixed).chain(path.map(|path| ("PATH".into(), path)));
        Self {
            dir: dir.into(),
            env: Arc::new(env.clone()),
            variables: variables.collect(),
            requires_filters: false,
            shared_common_dir: None,
        }
    }

    /// The same git, which fails for a file whose filter is required and defined only in the
    /// repository. Storing that file unfiltered could commit what should have been encrypted.
    pub(crate) fn requiring_filters(&self) -> Self {
        Self { requires_filters: true, ..self.clone() }
    }

    /// The same git, for a few commands in a row. They see the settings as the first one did.
    pub(crate) fn sharing(&self, common_dir: &SharedCommonDir) -> Self {
        Self { shared_common_dir: Some(common_dir.clone()), ..self.clone() }
    }

    /// The same git in another directory.
    pub(crate) fn at(&self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..self.clone() }
    }

    /// The same git with one more variable, such as `GIT_INDEX_FILE`.
    pub(crate) fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.variables.insert(name.into(), value.as_ref().to_owned());
        git
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The folder that holds the repository's objects and refs.
    pub(crate) fn common_dir(&self) -> Result<PathBuf> {
        Ok(self.repository()?.ok_or_else(|| self.no_repository())?.common_dir)
    }

    /// Runs a command that must succeed, and returns its output without the last newline.
    pub(crate) fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        let printed = self.bytes(args, None)?;
        let printed = printed.strip_suffix(b"\n").unwrap_or(&printed);
        Ok(String::from_utf8_lossy(printed).into_owned())
    }

    /// Runs a command that must succeed, and returns its exact output.
    pub(crate) fn bytes(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        stdin: Option<&[u8]>,
    ) -> Result<Vec<u8>> {
        let args: Vec<OsString> = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
        let output = self.output(&args, stdin)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let Some(repository) = self.repository()? else { return Err(self.no_repository()) };
        let (config, mut error) = (self.config(&repository)?, self.failure(&args, &output));
        if config.is_partial_clone {
            error =
                error.hint("convene fetches nothing, so a partial clone may lack what it needs");
        }
        if !config.required_filters.is_empty() && error.message.contains("filter") {
            error = error.hint(
                "convene runs no filter that .git/config defines; define it with `git config --global`",
            );
        }
        Err(error)
    }

    /// Runs a command whose exit code is an answer. It is an error only if git cannot be run.
    pub(crate) fn output(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        stdin: Option<&[u8]>,
    ) -> Result<Output> {
        let args: Vec<OsString> = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
        let (mut command, common_dir) = self.prepare(&args)?;
        self.finish(&mut command, stdin, common_dir)
    }

    /// The command, and the folder that must exist for as long as it runs.
    fn prepare(&self, args: &[OsString]) -> Result<(Command, Option<Arc<TempDir>>)> {
        let is =
            |names: &[&str]| args.first().is_some_and(|first| names.iter().any(|n| first == n));
        let mut command = self.command();
        let mut common_dir = None;
        if is(&["init"]) {
            command.env_remove("GIT_DIR");
        } else if let Some(repository) = self.repository()? {
            command.env("GIT_DIR", &repository.git_dir).env("GIT_WORK_TREE", &repository.work_tree);
            // These must know where the repository really is. They read no file's contents, so no
            // setting makes them start a program.
            let manages_repository = is(&["branch", "config", "for-each-ref"])
                || is(&["worktree"]) && args.iter().any(|arg| arg == "--no-checkout");
            if !manages_repository {
                common_dir = Some(self.hide_config(&repository, &mut command)?);
            }
        }
        command.args(args.first());
        if is(DIFFING) {
            command.args(["--no-ext-diff", "--no-textconv", "--no-color"]);
        }
        if is(ENTERING_SUBMODULES) {
            command.arg("--ignore-submodules=dirty");
        }
        command.args(args.iter().skip(1));
        Ok((command, common_dir))
    }

    fn repository(&self) -> Result<Option<Repository>> {
        let given = |name: &str| self.variables.get(OsStr::new(name)).map(|to| self.dir.join(to));
        let (dot_git, top) = match given("GIT_DIR") {
            Some(git_dir) => (git_dir, self.dir.clone()),
            None => {
                let root = find_root(&self.dir, &self.env);
                (root.join(".git"), root)
            }
        };
        let work_tree = given("GIT_WORK_TREE").unwrap_or(top);
        dot_git.exists().then(|| Repository::open(&dot_git, work_tree)).transpose()
    }

    fn config(&self, repository: &Repository) -> Result<LocalConfig> {
        repository.config(|bytes| {
            let args = ["config", "--file=-", "--no-includes", "--list", "-z"].map(OsString::from);
            let output = self.finish(self.command().args(&args), Some(bytes), None)?;
            if output.status.success() {
                Ok(output.stdout)
            } else {
                Err(self.failure(&args, &output))
            }
        })
    }

    /// Gives `command` a configuration in place of the repository's, in the folder that is returned.
    fn hide_config(&self, repository: &Repository, command: &mut Command) -> Result<Arc<TempDir>> {
        let config = self.config(repository)?;
        let make = || repository.with_config(&config, &self.env.temp_dir());
        let common_dir =
            self.shared_common_dir.clone().unwrap_or_default().get_or_make(repository, make)?;
        command.env("GIT_COMMON_DIR", common_dir.path());
        // git-lfs would otherwise put its files in the temporary folder.
        let mut lfs_storage = OsString::from("lfs.storage=");
        lfs_storage.push(repository.common_dir.join("lfs"));
        command.arg("-c").arg(lfs_storage);
        if self.requires_filters {
            // Unlike `-c`, this takes a filter's name whole even if it holds a `=`.
            let required = |key| format!("--config-env={key}=CONVENE_TRUE");
            command.env("CONVENE_TRUE", "true").args(config.required_filters.iter().map(required));
        }
        Ok(common_dir)
    }

    /// git in no repository, and without its subcommand.
    fn command(&self) -> Command {
        // With a bare name the standard library would fork this whole process, which is slow.
        let mut command = Command::new(self.env.find_program("git").unwrap_or("git".into()));
        command.current_dir(&self.dir).env_clear().envs(&self.variables);
        command.env("GIT_DIR", "/dev/null").env_remove("GIT_WORK_TREE").arg("--no-pager");
        command.args(OVERRIDES.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    fn finish(
        &self,
        command: &mut Command,
        stdin: Option<&[u8]>,
        common_dir: Option<Arc<TempDir>>,
    ) -> Result<Output> {
        command.stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let deadline = &self.env.deadline;
        let finished = deadline.spawn(command).and_then(|(mut child, _group)| {
            // Removed before the group is given up, which a process that is ending waits for.
            let _common_dir = common_dir;
            // Fed from a thread, since git may fill its output before it has read everything.
            thread::scope(|scope| {
                if let Some((mut pipe, input)) = child.stdin.take().zip(stdin) {
                    // If git stops reading, its exit code says why.
                    scope.spawn(move || pipe.write_all(input));
                }
                child.wait_with_output()
            })
        });
        if deadline.has_stopped_children() {
            return Err(Error::new(format_args!("git did not finish in {}", self.dir.display())));
        }
        finished.context(format_args!("cannot run git in {}", self.dir.display()))
    }

    fn failure(&self, args: &[OsString], output: &Output) -> Error {
        let subcommand = args.first().map(|name| name.to_string_lossy()).unwrap_or_default();
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = match said.trim() {
            "" => output.status.to_string(),
            said => said.to_owned(),
        };
        Error::new(format_args!("git {subcommand} failed in {}: {cause}", self.dir.display()))
    }

    fn no_repository(&self) -> Error {
        Error::new(format_args!("{} is not a git repository", self.dir.display()))
    }
}

/// The paths that a command printed under `-z`.
pub(crate) fn paths(printed: &[u8]) -> impl Iterator<Item = PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let names = printed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into())
}
