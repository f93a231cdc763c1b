//! The one way convene runs git: with no hooks, helpers, prompts or secrets.

pub(crate) mod base;
pub(crate) mod changes;
mod export;
mod objects;
mod root;
pub(crate) mod tree;

use std::{
    ffi::{OsStr, OsString},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
};

pub(crate) use self::{
    base::{resolve_base, revision},
    export::Export,
    objects::{Object, Objects},
    root::{find_root, is_repository},
};
use crate::env::Env;
use crate::error::{Context, Error, Result};

/// The only variables that git inherits, so that it sees no secret and no outer hook's `GIT_DIR`.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "SUDO_UID",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_EXEC_PATH",
];

const FIXED: &[(&str, &str)] = &[
    ("LC_ALL", "C"),
    ("GIT_EDITOR", "true"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub(crate) const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "convene"),
    ("GIT_AUTHOR_EMAIL", "convene@localhost"),
    ("GIT_COMMITTER_NAME", "convene"),
    ("GIT_COMMITTER_EMAIL", "convene@localhost"),
];

/// Settings that would otherwise start a program or change what git prints.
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
];

/// Subcommands whose diff drivers no setting can turn off.
const DIFFING: &[&str] = &["diff", "diff-files", "diff-index", "diff-tree", "log", "show"];

/// git, in one directory. Arguments start with the subcommand.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    dir: PathBuf,
    variables: Vec<(OsString, OsString)>,
    settings: Vec<String>,
}

impl Git {
    pub(crate) fn new(dir: impl Into<PathBuf>, env: &Env) -> Self {
        let inherited = INHERITED.iter().filter_map(|name| {
            env.variables.get(OsStr::new(name)).map(|value| (name.into(), value.clone()))
        });
        let fixed = FIXED.iter().chain(&IDENTITY).map(|(name, value)| (name.into(), value.into()));
        let settings = OVERRIDES.iter().map(|&setting| setting.to_owned());
        Self {
            dir: dir.into(),
            variables: inherited.chain(fixed).collect(),
            settings: settings.chain(safe_directories(env)).collect(),
        }
    }

    /// The same git in another directory.
    pub(crate) fn at(&self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..self.clone() }
    }

    /// The same git with one more variable, such as `GIT_INDEX_FILE`.
    pub(crate) fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.variables.push((name.into(), value.as_ref().to_owned()));
        git
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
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
        let subcommand = args.first().map(|name| name.to_string_lossy()).unwrap_or_default();
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = match said.trim() {
            "" => output.status.to_string(),
            said => said.to_owned(),
        };
        Err(Error::new(format_args!("git {subcommand} failed in {}: {cause}", self.dir.display())))
    }

    /// Runs a command whose exit code is an answer. It is an error only if git cannot be run.
    pub(crate) fn output(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        stdin: Option<&[u8]>,
    ) -> Result<Output> {
        let mut command = self.command(args);
        command.stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        let finished = command.spawn().and_then(|mut child| {
            // Fed from a thread, since git may fill its output before it has read everything.
            thread::scope(|scope| {
                if let Some((mut pipe, input)) = child.stdin.take().zip(stdin) {
                    // If git stops reading, its exit code says why.
                    scope.spawn(move || pipe.write_all(input));
                }
                child.wait_with_output()
            })
        });
        finished.context(format_args!("cannot run git in {}", self.dir.display()))
    }

    fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.dir).env_clear().envs(self.variables.iter().cloned());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).arg("--no-pager");
        for setting in &self.settings {
            command.args(["-c", setting]);
        }
        let mut args = args.into_iter();
        if let Some(subcommand) = args.next() {
            command.arg(&subcommand);
            if DIFFING.iter().any(|name| subcommand.as_ref() == *name) {
                command.args(["--no-ext-diff", "--no-textconv", "--no-color"]);
            }
        }
        command.args(args);
        command
    }
}

/// The `safe.directory` settings that CI containers pass in `GIT_CONFIG_*` variables. Other
/// settings there may hold tokens, and are dropped.
fn safe_directories(env: &Env) -> impl Iterator<Item = String> {
    env.text_variables().filter(|(_, key)| *key == "safe.directory").filter_map(|(name, _)| {
        let index = name.strip_prefix("GIT_CONFIG_KEY_")?;
        Some(format!("safe.directory={}", env.get(&format!("GIT_CONFIG_VALUE_{index}"))?))
    })
}

/// The paths that a command printed under `-z`.
pub(crate) fn paths(printed: &[u8]) -> impl Iterator<Item = PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let names = printed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn commits_with_no_identity_and_runs_nothing_of_the_repository() {
        let dir = tempfile::tempdir().unwrap();
        let mut env = Env::default();
        env.variables.insert("PATH".into(), std::env::var_os("PATH").unwrap());
        env.variables.insert("GIT_DIR".into(), "/nowhere".into());
        let git = Git::new(dir.path(), &env);
        git.run(["init", "-q"]).unwrap();

        let program = dir.path().join(".git/hooks/pre-commit");
        fs::create_dir_all(dir.path().join(".git/hooks")).unwrap();
        fs::write(&program, "#!/bin/sh\ntouch ran\nexit 1\n").unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        for key in ["diff.external", "core.fsmonitor"] {
            git.run(["config", key, program.to_str().unwrap()]).unwrap();
        }
        fs::write(dir.path().join("a"), "one\n").unwrap();
        git.run(["add", "a"]).unwrap();
        git.bytes(["commit", "-q", "-F", "-"], Some(b"First")).unwrap();
        fs::write(dir.path().join("a"), "two\n").unwrap();

        assert!(git.run(["diff"]).unwrap().ends_with("-one\n+two"));
        assert_eq!(git.run(["log", "--format=%an: %s"]).unwrap(), "convene: First");
        assert!(!dir.path().join("ran").exists());
    }
}
