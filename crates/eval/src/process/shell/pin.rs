//! Pins the scripts that a check runs to the revision of `--config-ref`.
//!
//! A script often finds the repository from its own path (`cd "$(dirname "$0")/.."`). Run from the
//! export, it would check that revision, and pass. So the revision's version is put beside the
//! changed script, under a temporary name, and run from there.
//!
//! That takes knowing that the script is run, and not checked, which only plain commands show. So
//! any other command that names a changed script fails, unless its program is known only to read it.

use std::{
    collections::BTreeSet,
    fs, io,
    ops::Range,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use tempfile::TempPath;
use tree_sitter::{Node, Parser};

use super::{Launcher, named::CommandText, program_name};
use crate::{
    env::{Env, absolute},
    text::shell_quote,
};

const COPY_PREFIX: &str = ".convene-pinned-";

/// The copies that were made. A name alone would let a change hide a file of its own.
static COPIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Whether this process has put the revision's version of a script at `path`, now or earlier.
pub(crate) fn is_pinned_copy(path: &Path) -> bool {
    COPIES.lock().unwrap_or_else(PoisonError::into_inner).contains(path)
}

#[derive(Debug)]
pub(crate) struct PinnedScripts {
    export: PathBuf,
    /// The files of the revision and those that the checkout tracks, from the root.
    files: BTreeSet<PathBuf>,
    /// The export has none of a submodule's files, so a script in one cannot be pinned.
    changed_submodules: Vec<PathBuf>,
}

/// A command to run. Dropping it removes the copies of its scripts.
pub(crate) struct PinnedCommand {
    pub(crate) text: String,
    copies: Vec<TempPath>,
}

impl PinnedCommand {
    pub(crate) fn unchanged(command: &str) -> Self {
        Self { text: command.into(), copies: Vec::new() }
    }
}

/// A word of a command that is certainly a script to run.
struct Script {
    range: Range<usize>,
    written: PathBuf,
    path: PathBuf,
}

impl PinnedScripts {
    pub(crate) fn new(
        export: &Path,
        files: BTreeSet<PathBuf>,
        changed_submodules: Vec<PathBuf>,
    ) -> Self {
        Self { export: export.into(), files, changed_submodules }
    }

    /// Rewrites `command`, which runs in `cwd` under `root`, to run the revision's version of each
    /// changed script, or else to fail and say why.
    pub(crate) fn pin(&self, command: &str, root: &Path, cwd: &Path) -> PinnedCommand {
        self.try_pin(command, root, cwd).unwrap_or_else(|why| {
            // 126 is never a vote, while a check may give any other code a meaning.
            PinnedCommand::unchanged(&format!("printf '%s\\n' {} >&2; exit 126", shell_quote(&why)))
        })
    }

    fn try_pin(&self, command: &str, root: &Path, cwd: &Path) -> Result<PinnedCommand, String> {
        let is_named = |folder: &&PathBuf| CommandText::new(command).has_part_of_path(folder);
        if let Some(folder) = self.changed_submodules.iter().find(is_named) {
            return Err(format!(
                "The command was not run: it names the submodule {}, which has changed since \
                 --config-ref. Merge that change first.",
                folder.display()
            ));
        }
        let (mut pinned, mut rest) = (PinnedCommand::unchanged(command), command.to_owned());
        let commands = simple_commands(command);
        let is_output_inert = !CommandText::new(command).may_run_output();
        for words in commands.iter().filter(|words| only_reads(words, is_output_inert)) {
            for (range, _) in words {
                rest.replace_range(range.clone(), &" ".repeat(range.len()));
            }
        }
        for Script { range, written, path } in scripts(&commands, cwd).into_iter().rev() {
            let Ok(file) = path.strip_prefix(root) else { continue };
            if !self.export.join(file).is_file() || !self.has_changed(file, root) {
                continue;
            }
            let copy = self.copy_beside(file, root).map_err(|cause| {
                format!("cannot run {} as --config-ref has it: {cause}", file.display())
            })?;
            // Only the name is replaced, so in another folder than was expected nothing is found.
            let word =
                Path::new(".").join(written).with_file_name(copy.file_name().unwrap_or_default());
            pinned.text.replace_range(range.clone(), &shell_quote(&word.to_string_lossy()));
            rest.replace_range(range, " pinned ");
            pinned.copies.push(copy);
        }
        let text = CommandText::new(&rest);
        let is_unpinned = |file: &&PathBuf| {
            text.names(file, root, cwd)
                && [&self.export, root].iter().any(|tree| text.may_run(&tree.join(file)))
                && self.has_changed(file, root)
        };
        match self.files.iter().find(is_unpinned) {
            None => Ok(pinned),
            Some(file) if !self.export.join(file).exists() => Err(format!(
                "The command was not run: it names the script {}, which the revision of \
                 --config-ref does not have. Merge the script first.",
                file.display()
            )),
            Some(file) => Err(format!(
                "The command was not run: it names the script {0}, which has changed since \
                 --config-ref, in a way that could run the changed version. To check the changed \
                 file, name its folder or a pattern. To run the revision's, give it to its \
                 interpreter in a plain command, or write \"$CONVENE_CONFIG_ROOT/{0}\".",
                file.display()
            )),
        }
    }

    fn has_changed(&self, file: &Path, root: &Path) -> bool {
        let trees = [self.export.join(file), root.join(file)];
        let [trusted, current] = trees.each_ref().map(|path| {
            let found = path.metadata().ok().filter(|found| found.is_file())?;
            Some((found.len(), found.permissions().mode() & 0o100))
        });
        let [first, second] = &trees;
        trusted != current || trusted.is_some() && fs::read(first).ok() != fs::read(second).ok()
    }

    fn copy_beside(&self, file: &Path, root: &Path) -> io::Result<TempPath> {
        let folder = root.join(file.parent().unwrap_or(file));
        if folder.ancestors().take_while(|above| *above != root).any(Path::is_symlink) {
            return Err(io::Error::other("its folder has become a link"));
        }
        fs::create_dir_all(&folder)?;
        let name = format!("-{}", file.file_name().unwrap_or_default().to_string_lossy());
        // Held from before the file exists, so that a snapshot never finds it unlisted.
        let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
        let mut builder = tempfile::Builder::new();
        let copy = builder.prefix(COPY_PREFIX).suffix(&name).tempfile_in(folder)?;
        let copy = copy.into_temp_path();
        copies.insert(copy.to_path_buf());
        fs::copy(self.export.join(file), &copy)?;
        Ok(copy)
    }
}

/// Where a word is written, and its text without quotes.
type Word = (Range<usize>, String);

/// The words of each simple command.
fn simple_commands(command: &str) -> Vec<Vec<Word>> {
    let mut parser = Parser::new();
    let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
    let Some(tree) = language.ok().and_then(|()| parser.parse(command, None)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.iter().rev());
        if node.kind() != "command" {
            continue;
        }
        let words = children
            .iter()
            .filter(|word| !matches!(word.kind(), "variable_assignment" | "file_redirect"))
            .map(|word| {
                let text = command.get(word.byte_range()).unwrap_or_default();
                (word.byte_range(), text.replace(['"', '\''], ""))
            });
        found.push(words.collect());
    }
    found
}

/// Whether a simple command is known to run none of the files that it names.
fn only_reads(words: &[Word], is_output_inert: bool) -> bool {
    const LINTERS: &[&str] =
        &["black", "cmp", "flake8", "gofmt", "ruff", "shellcheck", "test", "wc"];
    const PRINTERS: &[&str] = &["cat", "diff", "grep", "head", "tail"];
    let words: Vec<&str> = words.iter().map(|(_, word)| word.as_str()).collect();
    // A substitution is a command of its own.
    !words.iter().any(|word| word.contains(['(', '`']))
        && match words[..] {
            ["python" | "python3", "-m", "py_compile", ..] => true,
            [program, ..] => {
                LINTERS.contains(&program) || is_output_inert && PRINTERS.contains(&program)
            }
            [] => false,
        }
}

/// The scripts that the commands run by a literal path, in the order they are written.
fn scripts(commands: &[Vec<Word>], cwd: &Path) -> Vec<Script> {
    let (mut found, mut cwd) = (Vec::new(), cwd.to_owned());
    for words in commands {
        let locate = |path: &str| absolute(Path::new(path), &cwd, &Env::default());
        match words.as_slice() {
            [(_, program), (_, dir)] if program == "cd" => cwd = locate(dir),
            words => found.extend(script_of(words).map(|(range, path)| Script {
                range: range.clone(),
                written: path.into(),
                path: locate(path),
            })),
        }
    }
    found.sort_by_key(|script: &Script| script.range.start);
    found
}

/// The word of a simple command that names the script it runs.
fn script_of(words: &[Word]) -> Option<&Word> {
    // xargs takes files as input, before and after the program that it runs.
    if words.iter().any(|(_, word)| program_name(word) == "xargs") {
        return None;
    }
    let (mut interpreted, mut is_shell) = (false, false);
    let script = words.iter().find(|(_, word)| {
        let launcher = Launcher::of(word);
        if Launcher::runs_scripts(word) {
            (interpreted, is_shell) = (true, launcher == Some(Launcher::Shell));
            return false;
        }
        let is_duration =
            !interpreted && word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
        // After another option a file may only be input, as with `bash -n`, `perl -e` or `python -`.
        let plain = if is_shell { "euxo" } else { "uBIw" };
        let runs_script = |letters: &str| {
            letters == "-" || !letters.is_empty() && letters.chars().all(|it| plain.contains(it))
        };
        let is_option = match word.strip_prefix('-') {
            Some(letters) => !interpreted || runs_script(letters),
            None => !interpreted && word.contains('=') || word == "pipefail",
        };
        !(is_option
            || is_duration
            || matches!(launcher, Some(Launcher::Wrapper | Launcher::ProjectRunner)))
    })?;
    let is_literal = !script.1.contains(['$', '`']);
    (is_literal && (interpreted || script.1.contains('/'))).then_some(script)
}
