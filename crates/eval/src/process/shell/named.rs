//! Tells from a command's text alone which files it may name. It knows no syntax, so no way of
//! writing a command hides a name from it, and in doubt a file counts as named.

use std::{fs::File, io::Read, os::unix::fs::PermissionsExt, path::Path};

use super::{Launcher, launchers::program_name};

const SCRIPT_EXTENSIONS: &[&str] = &[
    "awk", "bash", "bats", "cjs", "cts", "dash", "exs", "fish", "groovy", "jq", "js", "jsx", "ksh",
    "kts", "lua", "mjs", "mk", "mts", "php", "pl", "ps1", "py", "r", "rb", "sed", "sh", "tcl",
    "ts", "tsx", "zsh",
];

/// Source that is a script only in a command with this word, as in `go run`.
const RUN_FROM_SOURCE: &[(&str, &str)] = &[("go", "run"), ("java", "java"), ("swift", "swift")];

/// A path that starts with one of these is the revision's already.
pub(crate) const REVISION_VARIABLES: [&str; 2] = ["CONVENE_CONFIG_ROOT", "CONVENE_PROFILE_DIR"];

pub(super) struct CommandText(String);

impl CommandText {
    pub(super) fn new(command: &str) -> Self {
        Self(command.replace("\\\n", "").replace(['"', '\'', '\\'], ""))
    }

    /// Whether it may name `file`, a path from `root`, when it starts in `cwd`.
    pub(super) fn names(&self, file: &Path, root: &Path, cwd: &Path) -> bool {
        let Some(name) = file.file_name().and_then(|name| name.to_str()) else { return false };
        self.paths_ending_in(name).any(|written| {
            let real = |path: &Path| path.canonicalize().ok();
            let is_it = |from: &&Path| {
                real(&from.join(written)).is_some_and(|found| Some(found) == real(&root.join(file)))
            };
            [cwd, root].iter().any(is_it) || self.may_lead_to(written, file)
        })
    }

    /// Whether some path in the text has a part with the name of `folder`.
    pub(super) fn has_part_of_path(&self, folder: &Path) -> bool {
        let mut parts = self.0.split(|it| it == '/' || ends_path(it));
        folder.file_name().is_some_and(|name| parts.any(|part| name == part))
    }

    /// Whether what one of its commands prints could be run by another.
    pub(super) fn may_run_output(&self) -> bool {
        let runs_code = |word| Launcher::runs_scripts(word) || Launcher::of(word).is_some();
        self.0.contains(['(', '`', '>']) || self.0.split(ends_path).any(runs_code)
    }

    /// Whether `file` is something to run, rather than data.
    pub(super) fn may_run(&self, file: &Path) -> bool {
        let Some(found) = file.metadata().ok().filter(|found| found.is_file()) else {
            return false;
        };
        let mut start = [0; 2];
        let has_shebang = File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"#!";
        let has_name_of_script = match file.extension() {
            Some(end) => {
                let has_word =
                    |wanted| self.0.split(ends_path).any(|word| program_name(word) == wanted);
                SCRIPT_EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known))
                    || RUN_FROM_SOURCE.iter().any(|(known, word)| end == *known && has_word(*word))
            }
            // Data without an extension has a capital by custom, as `VERSION` does.
            None => {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                !name.starts_with(char::is_uppercase)
                    && self.0.split(ends_path).any(Launcher::runs_scripts)
            }
        };
        found.permissions().mode() & 0o111 != 0
            || has_shebang
            || has_name_of_script
            || self.gives_to_shell(file)
    }

    /// Whether `file` is the first operand of a shell, which runs a file of any name.
    fn gives_to_shell(&self, file: &Path) -> bool {
        let mut words = self.0.split(ends_path).filter(|word| !word.is_empty());
        while words.any(|word| word != "." && Launcher::of(word) == Some(Launcher::Shell)) {
            while let Some(word) = words.next() {
                if !word.starts_with(['-', '+']) {
                    if Path::new(word).file_name() == file.file_name() {
                        return true;
                    }
                    break;
                }
                if word.ends_with(['o', 'O']) {
                    words.next();
                }
            }
        }
        false
    }

    /// Each path in the text whose last part is `name`.
    fn paths_ending_in<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.match_indices(name).filter_map(move |(at, _)| {
            let (before, end) = (&self.0[..at], at + name.len());
            let folders = before.rsplit(ends_path).next().unwrap_or_default();
            let is_whole = !folders.ends_with(is_in_name) || folders.ends_with(":-");
            let goes_on = self.0[end..].starts_with(|next| is_in_name(next) || next == '/');
            let first = folders.split('/').next().unwrap_or_default();
            let is_revisions = first.starts_with('$')
                && REVISION_VARIABLES.contains(&first.trim_matches(['$', '{', '}']));
            (is_whole && !goes_on && !is_revisions).then(|| &self.0[at - folders.len()..end])
        })
    }

    /// Whether `written` is the end of `file`, and the command may get to the folder it starts in.
    fn may_lead_to(&self, written: &str, file: &Path) -> bool {
        let mut folder = file.parent().unwrap_or(file);
        for part in written.rsplit('/').skip(1).filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." || !part.chars().all(is_in_name) || folder.file_name().is_none() {
                // A variable, a pattern or a folder above the root could stand for anything.
                return true;
            }
            if !folder.as_os_str().to_string_lossy().ends_with(part) {
                return false;
            }
            folder = folder.parent().unwrap_or(folder);
        }
        let is_mentioned = |name: &str| self.0.split(|c| !is_in_name(c)).any(|word| word == name);
        let may_go_anywhere = written.contains(['/', '.']) && self.0.contains(['$', '`', '*', '{']);
        may_go_anywhere
            || folder.file_name().is_none_or(|name| {
                name.to_string_lossy().split(|c| !is_in_name(c)).all(is_mentioned)
            })
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "._-+".contains(letter)
}

fn ends_path(letter: char) -> bool {
    letter.is_whitespace() || ";&|()<>=`".contains(letter)
}
