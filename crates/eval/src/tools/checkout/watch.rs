//! Has Python and Node report the files that they load, and judges where those came from.

use std::{
    cell::LazyCell,
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use convene_trace::event::Check;
use regex::Regex;
use tempfile::TempDir;

use super::Unusable;
use crate::{
    process::shell::{Part, REVISION_VARIABLES, parts, program_name},
    text::shell_quote,
    tools::{CheckCall, ToolRuntime, real_path, temp::create_private},
};

const INSTALLS: &str = "convene_installs.py";
/// Modules that are run as `NAME` or `python -m NAME`, and that no task would write.
pub(crate) const PYTHON_TOOLS: [&str; 10] =
    ["black", "build", "coverage", "flake8", "mypy", "nox", "pylint", "pytest", "ruff", "tox"];
/// Programs that start no Python, or only that of an environment of their own.
const WITHOUT_PYTHON: &[&str] = &[
    ".", "[", "cargo", "cat", "cd", "echo", "export", "git", "go", "grep", "head", "node", "set",
    "source", "tail", "tee", "test", "true", "uv",
];

pub(super) struct Loaded {
    file: PathBuf,
    /// The name by which Python imported it.
    module: Option<String>,
}

impl Loaded {
    /// Its path from the folder on Python's search path.
    fn module_path(&self) -> Option<PathBuf> {
        let path = PathBuf::from(self.module.as_ref()?.replace('.', "/"));
        [path.with_extension("py"), path.join("__init__.py")]
            .into_iter()
            .find(|it| self.file.ends_with(it))
    }
}

pub(super) fn loaded(watch: &TempDir) -> Vec<Loaded> {
    let log = fs::read(watch.path().join("loaded")).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let entries = log.lines().collect::<BTreeSet<_>>().into_iter().map(|line| {
        let mut fields = line.split('\0');
        let file = real_path(Path::new(fields.next().unwrap_or_default()));
        Loaded { file, module: fields.next().map(str::to_owned) }
    });
    entries.collect()
}

impl ToolRuntime {
    /// Has Python and Node append the files that they load to `loaded` in the returned folder.
    pub(super) fn watch_loads(
        &self,
        variables: &mut Vec<(&'static str, OsString)>,
    ) -> io::Result<TempDir> {
        let folder = TempDir::new_in(create_private(self.temp.path().to_owned())?)?;
        let preload = folder.path().join("watch.cjs");
        fs::write(folder.path().join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        fs::write(folder.path().join(INSTALLS), include_str!("installs.py"))?;
        fs::write(&preload, include_str!("watch.cjs"))?;

        let mut prepend = |name: &'static str, mut value: OsString, separator: &str| {
            let moved = variables.iter().find(|(known, _)| *known == name).map(|(_, moved)| moved);
            let rest = moved.or(self.setup.env.variables.get(OsStr::new(name)));
            if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
                value.extend([OsStr::new(separator), rest]);
            }
            variables.push((name, value));
        };
        prepend("PYTHONPATH", folder.path().into(), ":");
        prepend("NODE_OPTIONS", format!("--require {:?}", preload.to_string_lossy()).into(), " ");
        variables.push(("CONVENE_WATCH", folder.path().into()));
        Ok(folder)
    }

    /// The first loaded file that stands in for the copy's own code.
    pub(super) fn foreign_code(&self, loaded: &[Loaded], call: &CheckCall<'_>) -> Option<Unusable> {
        let (copy, scripts) = (&call.place.root, self.script_folders(call));
        let is_script = |it: &&Loaded| scripts.iter().any(|folder| it.file.starts_with(folder));
        let mut files = loaded.iter().filter(|it| !is_script(it));
        let used = files.clone().find_map(|it| self.in_checkout(&it.file, copy));
        let sources = LazyCell::new(|| python_sources(copy));
        let differing_source = |it: &Loaded| {
            let is_installed = it.file.iter().any(|part| part == "site-packages");
            let module = it.module_path().filter(|_| is_installed || !it.file.starts_with(copy))?;
            let own =
                sources.iter().map(|folder| folder.join(&module)).find(|own| own.is_file())?;
            // A tool may itself depend on a released version of the project.
            let is_tested = loaded.iter().any(|other| other.file == own);
            let differs = fs::read(&own).ok() != fs::read(&it.file).ok();
            (!is_tested && differs).then(|| own.strip_prefix(copy).unwrap_or(&own).to_owned())
        };
        used.map(Unusable::UsesCheckout)
            .or_else(|| files.find_map(differing_source).map(Unusable::UsesInstalled))
    }

    /// For a command that passed: whether it could have run another version of the project unseen.
    pub(super) async fn unwatched_install(
        &self,
        loaded: &[Loaded],
        call: CheckCall<'_>,
        watch: &Path,
    ) -> Option<Unusable> {
        let copy = &call.place.root;
        let (python, is_alone) = hidden_python(&call.check.command)?;
        let sources = python_sources(copy);
        let imports_copy = |it: &Loaded| {
            it.module_path()
                .is_some_and(|module| sources.iter().any(|folder| folder.join(&module) == it.file))
        };
        // One program that was seen to import the copy's code has kept the watch.
        if sources.is_empty() || is_alone && loaded.iter().any(imports_copy) {
            return None;
        }
        let paths = [watch.join(INSTALLS)].into_iter().chain(sources);
        let words =
            [python].into_iter().chain(paths.map(|path| path.to_string_lossy().into_owned()));
        let command = words.map(|word| shell_quote(&word)).collect::<Vec<_>>().join(" ");
        let check = &Check::new(command, call.check.timeout_ms);
        self.run_check(CheckCall { check, ..call }).await;
        let installs = fs::read_to_string(watch.join("installs")).ok()?;
        let is_elsewhere = |path: &str| !real_path(Path::new(path)).starts_with(copy);
        installs.lines().any(is_elsewhere).then_some(Unusable::Unwatched)
    }

    /// Each script that a command names through [`REVISION_VARIABLES`], with the files beside it
    /// unless those are the checkout's top.
    fn script_folders(&self, call: &CheckCall<'_>) -> Vec<PathBuf> {
        let text = call.check.command.replace(['"', '\'', '{', '}'], "");
        let folders = call.extra_env.iter().filter(|(name, _)| REVISION_VARIABLES.contains(name));
        let scripts = folders.flat_map(|(name, folder)| {
            let rests = text.split(format!("${name}/").as_str()).skip(1).collect::<Vec<_>>();
            let names = rests.into_iter().filter_map(|rest| rest.split([' ', '\n', ';']).next());
            names.map(|name| real_path(&Path::new(folder).join(name)))
        });
        let with_neighbours = |script: PathBuf| match script.parent() {
            Some(folder) if folder != self.setup.root => folder.to_owned(),
            _ => script,
        };
        scripts.map(with_neighbours).collect()
    }
}

/// A command that sets `PYTHONPATH` itself would drop the folder that watches what Python loads.
pub(super) fn keeping_watch(command: &str) -> String {
    static ASSIGNMENT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"(?m)((?:^|[;&|(])\s*(?:(?:export|env|\w+=\S*)\s+)*PYTHONPATH=)")
    });
    let rewrite =
        |pattern: &Regex| pattern.replace_all(command, "${1}$${CONVENE_WATCH}:").into_owned();
    ASSIGNMENT.as_ref().map_or_else(|_| command.to_owned(), rewrite)
}

/// The folders that may hold the packages of a copy's Python projects.
fn python_sources(copy: &Path) -> Vec<PathBuf> {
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
    const USUAL: &str = "python3";
    let Ok(parts) = parts(command) else { return Some((USUAL.to_owned(), false)) };
    let (mut hidden, mut programs) = (None, 0);
    for part in &parts {
        let Part::Command { words, .. } = part else { continue };
        let mut words = words.iter().map(|word| word.literal().unwrap_or_default());
        let path = words.next().unwrap_or_default();
        if WITHOUT_PYTHON.contains(&path) {
            continue;
        }
        programs += 1;
        let program = program_name(path);
        if program.starts_with("python") {
            let mut flags =
                words.take_while(|word| !["-c", "-m"].contains(word) && !word.ends_with(".py"));
            if flags.any(|flag| flag.starts_with('-') && flag.contains(['I', 'E'])) {
                hidden = Some(path);
            }
        } else if !PYTHON_TOOLS.contains(&program) {
            hidden = hidden.or(Some(USUAL));
        }
    }
    hidden.map(|python| (python.to_owned(), programs == 1))
}
