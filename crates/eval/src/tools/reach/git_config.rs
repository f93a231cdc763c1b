//! git's configuration files, in which a CI checkout leaves its token, and copies without it.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use convene_trace::Redactor;
use ignore::WalkBuilder;

use super::expand;
use crate::{
    env::{Env, absolute},
    git::Git,
    process::sandbox::Substitute,
    tools::files::{load_text, real_path},
};

const GLOBAL: &[&str] = &[
    "/etc/gitconfig",
    "$GIT_CONFIG_SYSTEM",
    "~/.gitconfig",
    "~/.config/git/config",
    "$XDG_CONFIG_HOME/git/config",
    "$GIT_CONFIG_GLOBAL",
];

pub(super) struct ConfigFile {
    pub(super) copy: Substitute,
    pub(super) has_credentials: bool,
}

/// The machine's files, those of `git_dirs` and their submodules, and all that these may include.
pub(super) fn files(env: &Env, git_dirs: &[PathBuf]) -> Vec<ConfigFile> {
    let mut pending: Vec<_> = expand(GLOBAL, env).collect();
    for dir in git_dirs {
        pending.extend([dir.join("config"), dir.join("config.worktree")]);
        pending.extend(of_submodules(dir));
    }
    let git = Git::new("/", env);
    let mut files: Vec<ConfigFile> = Vec::new();
    while let Some(named) = pending.pop() {
        let path = real_path(&named);
        if files.iter().any(|file| file.copy.path == path) {
            continue;
        }
        let Some(listed) = list(&git, &path) else { continue };
        let (mut text, mut has_credentials) = (String::new(), false);
        for entry in listed.split_terminator('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if key.starts_with("include") && key.ends_with(".path") {
                pending
                    .extend(named.parent().map(|folder| absolute(Path::new(value), folder, env)));
            }
            let (plain_key, plain_value) = (without_login(key), without_login(value));
            let is_secret = is_secret(&plain_key, &plain_value);
            has_credentials |= is_secret || plain_key != key || plain_value != value;
            if !is_secret {
                text.extend(setting(&plain_key, &plain_value));
            }
        }
        files.push(ConfigFile {
            copy: Substitute { path, text, is_in_work: false },
            has_credentials,
        });
    }
    files
}

fn of_submodules(git_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(git_dir.join("modules"));
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "objects");
    walk.build().flatten().map(|entry| entry.into_path()).filter(|path| path.ends_with("config"))
}

/// A file's settings. git only parses the text, and follows none of its includes.
fn list(git: &Git, path: &Path) -> Option<String> {
    let arguments = ["config", "--file=-", "--no-includes", "--list", "-z"];
    let listed = git.bytes(arguments, Some(load_text(path)?.as_bytes())).ok()?;
    Some(String::from_utf8_lossy(&listed).into_owned())
}

fn is_secret(key: &str, value: &str) -> bool {
    let name = key.rsplit('.').next().unwrap_or(key);
    name == "extraheader"
        || name == "helper" && value.contains("password=")
        || Redactor::looks_secret(name, value)
}

/// `text` without the `user:password@` of a web address in it. A token may stand there alone.
fn without_login(text: &str) -> Cow<'_, str> {
    let stripped = text.split_once("://").and_then(|(scheme, rest)| {
        let login = rest.split('/').next()?.rfind('@')?;
        (scheme.ends_with("http") || scheme.ends_with("https"))
            .then(|| format!("{scheme}://{}", &rest[login + 1..]))
    });
    stripped.map_or(text.into(), Cow::Owned)
}

/// One setting in the syntax of a configuration file.
fn setting(key: &str, value: &str) -> Option<String> {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let (section, name) = key.rsplit_once('.')?;
    let header = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    Some(format!("[{header}]\n\t{name} = {}\n", quoted(value)))
}
