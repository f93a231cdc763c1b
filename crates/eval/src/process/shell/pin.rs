//! Pins the scripts that a check runs to the revision of `--config-ref`.
//!
//! A script often finds the repository from its own path (`cd "$(dirname "$0")/.."`). Run from the
//! export, it would check that revision, and pass. So the revision's version is put beside the
//! changed script, under a temporary name, and run from there.

use std::{
    collections::BTreeMap,
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use tempfile::TempPath;
use tree_sitter::{Node, Parser};

use super::Launcher;
use crate::env::{Env, absolute};

#[derive(Debug)]
pub(crate) struct PinnedScripts {
    root: PathBuf,
    export: PathBuf,
    /// The pinned copy of each changed script, removed when the run ends.
    copies: Mutex<BTreeMap<PathBuf, TempPath>>,
}

impl PinnedScripts {
    pub(crate) fn new(root: &Path, export: &Path) -> Self {
        Self { root: root.into(), export: export.into(), copies: Mutex::default() }
    }

    /// Rewrites `command`, which runs in `cwd`, to run the pinned copy of each script that was
    /// changed.
    pub(crate) fn pin(&self, command: &str, cwd: &Path) -> String {
        let mut pinned = command.to_owned();
        for (range, script) in scripts(command, cwd).into_iter().rev() {
            match self.pinned_copy(&script) {
                Ok(None) => {}
                Ok(Some(path)) => {
                    pinned.replace_range(range, &crate::text::shell_quote(&path.to_string_lossy()))
                }
                Err(cause) => {
                    let script = script.display();
                    let said = format!("cannot run {script} as --config-ref has it: {cause}");
                    return format!("echo {} >&2; exit 126", crate::text::shell_quote(&said));
                }
            }
        }
        pinned
    }

    fn pinned_copy(&self, script: &Path) -> io::Result<Option<PathBuf>> {
        let trusted = script.strip_prefix(&self.root).map(|rest| self.export.join(rest));
        let (Ok(trusted), Some(folder)) = (trusted, script.parent()) else { return Ok(None) };
        if !trusted.is_file() || fs::read(script).ok() == Some(fs::read(&trusted)?) {
            return Ok(None);
        }
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = copies.get(script) {
            return Ok(Some(path.to_path_buf()));
        }
        if folder.ancestors().take_while(|above| *above != self.root).any(Path::is_symlink) {
            return Err(io::Error::other("its folder has become a link"));
        }
        fs::create_dir_all(folder)?;
        let name = format!("-{}", script.file_name().unwrap_or_default().to_string_lossy());
        let file =
            tempfile::Builder::new().prefix(".convene-").suffix(&name).tempfile_in(folder)?;
        let path = file.into_temp_path();
        fs::copy(&trusted, &path)?;
        Ok(Some(copies.entry(script.into()).or_insert(path).to_path_buf()))
    }
}

/// The scripts that `command` runs by a literal path, in the order they are written.
fn scripts(command: &str, cwd: &Path) -> Vec<(Range<usize>, PathBuf)> {
    let mut parser = Parser::new();
    let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
    let Some(tree) = language.ok().and_then(|()| parser.parse(command, None)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let mut cwd = cwd.to_owned();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.iter().rev());
        if node.kind() != "command" {
            continue;
        }
        let words: Vec<(Range<usize>, String)> = children
            .iter()
            .filter(|word| !matches!(word.kind(), "variable_assignment" | "file_redirect"))
            .map(|word| {
                let text = command.get(word.byte_range()).unwrap_or_default();
                (word.byte_range(), text.replace(['"', '\''], ""))
            })
            .collect();
        let locate = |path: &str| absolute(Path::new(path), &cwd, &Env::default());
        match words.as_slice() {
            [(_, program), (_, dir)] if program == "cd" => cwd = locate(dir),
            words => found.extend(script_of(words).map(|(at, path)| (at.clone(), locate(path)))),
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    found
}

/// The word of a simple command that names the script it runs.
fn script_of(words: &[(Range<usize>, String)]) -> Option<&(Range<usize>, String)> {
    let mut interpreted = false;
    let script = words.iter().find(|(_, word)| {
        let unversioned = word.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        let launcher = Launcher::of(word);
        if matches!(
            launcher.or(Launcher::of(unversioned)),
            Some(Launcher::Shell | Launcher::Interpreter)
        ) {
            interpreted = true;
            return false;
        }
        let is_duration = word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
        let is_option = word.starts_with('-') || word.contains('=') || word == "pipefail";
        !(is_option
            || is_duration
            || matches!(launcher, Some(Launcher::Wrapper | Launcher::ProjectRunner)))
    })?;
    let is_literal = !script.1.contains(['$', '`']);
    (is_literal && (interpreted || script.1.contains('/'))).then_some(script)
}
