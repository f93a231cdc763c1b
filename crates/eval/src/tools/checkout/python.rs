//! Tells whether Python tested an installed version of the project, and not the copy's source.

use std::{
    cell::OnceCell,
    fs,
    path::{Path, PathBuf},
};

use convene_trace::event::Check;

use super::{Unusable, unusable::could_not_start, watch::Loaded};
use crate::{
    process::shell::{Part, parts, program_name},
    text::shell_quote,
    tools::{CheckCall, ToolRuntime, real_path},
};

/// Modules that are run as `NAME` or `python -m NAME`, and that no task would write.
pub(crate) const PYTHON_TOOLS: [&str; 10] =
    ["black", "build", "coverage", "flake8", "mypy", "nox", "pylint", "pytest", "ruff", "tox"];
/// Programs that start no Python, or only that of an environment of their own.
const WITHOUT_PYTHON: &[&str] = &[
    ".", "[", "cargo", "cat", "cd", "echo", "export", "git", "go", "grep", "head", "node", "set",
    "source", "tail", "tee", "test", "true", "uv",
];

const USUAL_PYTHON: &str = "python3";

/// A copy's Python source. It is searched for at most once, and only if Python may have run.
pub(super) struct Sources<'a> {
    copy: &'a Path,
    folders: OnceCell<Vec<PathBuf>>,
}

impl<'a> Sources<'a> {
    pub(super) fn of(copy: &'a Path) -> Self {
        Self { copy, folders: OnceCell::new() }
    }

    fn folders(&self) -> &[PathBuf] {
        self.folders.get_or_init(|| source_folders(self.copy))
    }

    pub(super) fn first_differing<'l>(
        &self,
        mut used: impl Iterator<Item = &'l Loaded>,
        loaded: &[Loaded],
    ) -> Option<Unusable> {
        used.find_map(|it| self.differing_from(it, loaded)).map(Unusable::UsesInstalled)
    }

    /// The copy's own file for a module that was loaded from elsewhere, if the two differ.
    fn differing_from(&self, used: &Loaded, loaded: &[Loaded]) -> Option<PathBuf> {
        let is_installed = used.file.iter().any(|part| part == "site-packages");
        if used.file.starts_with(self.copy) && !is_installed {
            return None;
        }
        let module = used.module_path()?;
        let own =
            self.folders().iter().map(|folder| folder.join(&module)).find(|own| own.is_file())?;
        // A tool may itself depend on a released version of the project.
        let is_tested = loaded.iter().any(|other| other.file == own);
        (!is_tested && fs::read(&own).ok() != fs::read(&used.file).ok())
            .then(|| own.strip_prefix(self.copy).unwrap_or(&own).to_owned())
    }
}

impl ToolRuntime {
    /// For a command that passed: whether it could have run another version of the project unseen.
    pub(super) async fn unwatched_install(
        &self,
        loaded: &[Loaded],
        call: CheckCall<'_>,
        watch: &Path,
        sources: &Sources<'_>,
    ) -> Option<Unusable> {
        let copy = &call.place.root;
        let (python, is_alone) = hidden_python(&call.check.command)?;
        let sources = sources.folders();
        let imports_copy = |it: &Loaded| {
            it.module_path()
                .is_some_and(|module| sources.iter().any(|folder| folder.join(&module) == it.file))
        };
        // One program that was seen to import the copy's code has kept the watch.
        if sources.is_empty() || is_alone && loaded.iter().any(imports_copy) {
            return None;
        }
        let script = watch.join("convene_installs.py");
        if fs::write(&script, include_str!("installs.py")).is_err() {
            return Some(Unusable::Unwatched);
        }
        let (is_usual, paths) = (python == USUAL_PYTHON, [&script].into_iter().chain(sources));
        let words =
            [python].into_iter().chain(paths.map(|path| path.to_string_lossy().into_owned()));
        let command = words.map(|word| shell_quote(&word)).collect::<Vec<_>>().join(" ");
        let check = &Check::new(command, call.check.timeout_ms);
        let (ended, output) = self.run_check(CheckCall { check, ..call }).await;
        let Ok(installs) = fs::read_to_string(watch.join("installs")) else {
            // Where there is no Python, it has nothing installed.
            return (!(is_usual && could_not_start(&ended, &output)))
                .then_some(Unusable::Unwatched);
        };
        let is_elsewhere = |path: &str| !real_path(Path::new(path)).starts_with(copy);
        installs.lines().any(is_elsewhere).then_some(Unusable::Unwatched)
    }
}

/// The folders that may hold the packages of a copy's Python projects.
fn source_folders(copy: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(copy).parents(false).max_depth(Some(3)).build().flatten();
    let manifests = walk.filter(|entry| {
        ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| entry.file_name() == *name)
    });
    let projects = manifests.filter_map(|entry| entry.path().parent().map(Path::to_owned));
    projects.flat_map(|project| [project.join("src"), project.join("lib"), project]).collect()
}

/// The interpreter that a command may run with no watch on it, and whether just one of its programs
/// can run Python. Any script or recipe may set `PYTHONPATH` anew, which ends the watch.
fn hidden_python(command: &str) -> Option<(String, bool)> {
    let Ok(parts) = parts(command) else { return Some((USUAL_PYTHON.to_owned(), false)) };
    let (mut hidden, mut programs, mut folder) = (None, 0, PathBuf::new());
    for part in &parts {
        let Part::Command { words, .. } = part else { continue };
        let mut words = words.iter().map(|word| word.literal().unwrap_or_default());
        let path = words.next().unwrap_or_default();
        if path == "cd" {
            folder.extend(words.next());
        }
        if WITHOUT_PYTHON.contains(&path) {
            continue;
        }
        programs += 1;
        let program = program_name(path);
        if program.starts_with("python") {
            let mut flags =
                words.take_while(|word| !["-c", "-m"].contains(word) && !word.ends_with(".py"));
            if flags.any(|flag| flag.starts_with('-') && flag.contains(['I', 'E'])) {
                let start = if path.contains('/') { folder.as_path() } else { Path::new("") };
                hidden = Some(start.join(path).to_string_lossy().into_owned());
            }
        } else if !PYTHON_TOOLS.contains(&program) {
            hidden = hidden.or_else(|| Some(USUAL_PYTHON.to_owned()));
        }
    }
    hidden.map(|python| (python, programs == 1))
}
