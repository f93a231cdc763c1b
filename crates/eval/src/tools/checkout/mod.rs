//! Keeps a command that runs in a private copy from judging the person's checkout instead.
//!
//! A check is not confined, and confining it would break the many tools that look for their
//! settings in the folders above. So its search paths are moved to the copy, its text may not name
//! the checkout, and Python and Node report where they loaded code from.

use std::{
    collections::BTreeSet,
    env::{join_paths, split_paths},
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use convene_trace::{
    event::{Check, CheckRun, Verification},
    one_line,
};
use regex::Regex;
use tempfile::TempDir;

use super::{CheckCall, ToolRuntime, WorkDir, files::real_path, sanitize, temp::create_private};
use crate::env::absolute;

/// The variables that say where programs and libraries are found.
const SEARCH_PATHS: &[&str] = &[
    "BUNDLE_GEMFILE",
    "CLASSPATH",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PYTHONPATH",
    "RUBYLIB",
    "UV_PROJECT_ENVIRONMENT",
    "VIRTUAL_ENV",
];

/// The variables through which a command is meant to get scripts from outside its copy.
const SCRIPT_FOLDERS: [&str; 2] = ["CONVENE_CONFIG_ROOT", "CONVENE_PROFILE_DIR"];

/// Why the result of a command says nothing about its copy.
#[derive(Debug, PartialEq)]
pub(crate) enum Unusable {
    CannotStart,
    /// With the path that it used, from the checkout's root.
    UsesCheckout(PathBuf),
    /// The same for a path in its text, so that it was not run.
    NamesCheckout(PathBuf),
}

impl Unusable {
    /// The end of a sentence about the command.
    pub(crate) fn problem(&self) -> String {
        match self {
            Self::CannotStart => "cannot start in the private copy".to_owned(),
            Self::UsesCheckout(path) | Self::NamesCheckout(path) if path.as_os_str().is_empty() => {
                "uses your checkout, and not the private copy".to_owned()
            }
            Self::UsesCheckout(path) | Self::NamesCheckout(path) => format!(
                "uses {} of your checkout, and not the private copy",
                one_line(&path.to_string_lossy(), 200)
            ),
        }
    }

    pub(crate) fn remedy(&self) -> String {
        let install = "install what it needs in the copy with --prepare, as in --prepare 'npm ci' \
                       or --prepare 'python3 -m venv .venv && .venv/bin/pip install -e .'";
        match self {
            Self::CannotStart => format!("a copy has only committed files; {install}"),
            Self::UsesCheckout(_) => format!("{install}, and use only that"),
            Self::NamesCheckout(_) => format!("name files by relative paths; {install}"),
        }
    }

    /// Makes a verification say that it does not count, and why.
    pub(crate) fn void(&self, verification: &mut Verification) {
        (verification.passed, verification.is_void) = (false, true);
        verification.names_checkout = matches!(self, Self::NamesCheckout(_));
    }
}

impl ToolRuntime {
    /// Runs a check whose place is a private copy, and says if its result is unusable.
    pub(crate) async fn run_check_in_copy(
        &self,
        call: CheckCall<'_>,
    ) -> (CheckRun, String, Option<Unusable>) {
        let not_run = || CheckRun::new(call.check.command.clone(), None, 0);
        if let Some(named) = self.checkout_named_in(&call.check.command, call.place) {
            return (not_run(), String::new(), Some(named));
        }
        let mut variables = self.search_paths_in_copy(&call.place.root, |_| true);
        let watch = match self.watch_loads(&mut variables) {
            Ok(watch) => watch,
            Err(error) => return (not_run(), self.clean(&format!("not run: {error}")), None),
        };
        let variables = variables.iter().map(|(name, value)| (*name, value.as_os_str()));
        let extra_env: Vec<_> = variables.chain(call.extra_env.iter().copied()).collect();
        let check = &Check::new(keeping_watch(&call.check.command), call.check.timeout_ms);
        let (ended, output) =
            self.run_check(CheckCall { check, extra_env: &extra_env, ..call }).await;

        let loaded = fs::read(watch.path().join("loaded")).unwrap_or_default();
        let loaded = String::from_utf8_lossy(&loaded);
        let scripts = self.script_folders(&call);
        let is_script = |path: &PathBuf| scripts.iter().any(|folder| path.starts_with(folder));
        let files = loaded.lines().collect::<BTreeSet<_>>().into_iter().map(Path::new);
        let used = (files.map(real_path).filter(|path| !is_script(path)))
            .find_map(|path| self.in_checkout(&path, &call.place.root));
        let unusable = used.map(Unusable::UsesCheckout);
        let unusable =
            unusable.or(could_not_start(&ended, &output).then_some(Unusable::CannotStart));
        (ended, output, unusable)
    }

    /// The search paths that lead into the checkout, as an activated virtualenv's do, with the
    /// same places in the copy instead. `is_wanted` is asked about each new place.
    pub(crate) fn search_paths_in_copy(
        &self,
        copy: &Path,
        is_wanted: fn(&Path) -> bool,
    ) -> Vec<(&'static str, OsString)> {
        let moved = |entry: &PathBuf| {
            let inside = entry.is_absolute().then(|| self.in_checkout(&real_path(entry), copy))?;
            Some(copy.join(inside?).components().collect()).filter(|new: &PathBuf| is_wanted(new))
        };
        let rewrite = |name: &&'static str| {
            let old: Vec<_> =
                split_paths(self.setup.env.variables.get(OsStr::new(name))?).collect();
            let new: Vec<_> =
                old.iter().map(|entry| moved(entry).unwrap_or(entry.clone())).collect();
            (new != old).then_some((*name, join_paths(new).ok()?))
        };
        SEARCH_PATHS.iter().filter_map(rewrite).collect()
    }

    /// The first existing path in the checkout that a command's text names.
    pub(crate) fn checkout_named_in(&self, command: &str, place: &WorkDir) -> Option<Unusable> {
        let (env, root) = (&self.setup.env, self.setup.root.to_string_lossy());
        // The root may hold a space, so it becomes one word before the text is split.
        let text =
            command.replace(['"', '\'', '\\', '{', '}'], "").replace(&*root, sanitize::CHECKOUT);
        let named = |word: &str| {
            let path = match (word.strip_prefix(sanitize::CHECKOUT), word.strip_prefix("$HOME/")) {
                (Some(rest), _) => PathBuf::from(format!("{root}{rest}")),
                (_, Some(rest)) => absolute(&Path::new("~").join(rest), &place.cwd, env),
                // After a `cd`, a few steps up may well stay in the copy.
                _ if word.starts_with(['/', '~']) || word.starts_with("../../../..") => {
                    absolute(Path::new(word), &place.cwd, env)
                }
                _ => return None,
            };
            self.in_checkout(&path.canonicalize().ok()?, &place.root)
        };
        let mut words =
            text.split(|letter: char| letter.is_whitespace() || ";&|()<>=:`".contains(letter));
        words.find_map(named).map(Unusable::NamesCheckout)
    }

    /// A real path from the checkout's root, if it lies there, and not in the copy or among the
    /// run's temporary files.
    fn in_checkout(&self, real: &Path, copy: &Path) -> Option<PathBuf> {
        let inside = real.strip_prefix(&self.setup.root).ok()?;
        let is_own = real.starts_with(copy) || real.starts_with(self.temp.path());
        (!is_own).then(|| inside.to_owned())
    }

    /// Has Python and Node append the files that they load to `loaded` in the returned folder.
    fn watch_loads(&self, variables: &mut Vec<(&'static str, OsString)>) -> io::Result<TempDir> {
        let folder = TempDir::new_in(create_private(self.temp.path().to_owned())?)?;
        let preload = folder.path().join("watch.cjs");
        fs::write(folder.path().join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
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

    /// Each script that a command names through [`SCRIPT_FOLDERS`], with the files beside it
    /// unless those are the checkout's top.
    fn script_folders(&self, call: &CheckCall<'_>) -> Vec<PathBuf> {
        let text = call.check.command.replace(['"', '\'', '{', '}'], "");
        let folders = call.extra_env.iter().filter(|(name, _)| SCRIPT_FOLDERS.contains(name));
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
fn keeping_watch(command: &str) -> String {
    static ASSIGNMENT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"(?m)((?:^|[;&|(])\s*(?:(?:export|env|\w+=\S*)\s+)*PYTHONPATH=)")
    });
    let rewrite =
        |pattern: &Regex| pattern.replace_all(command, "${1}$${CONVENE_WATCH}:").into_owned();
    ASSIGNMENT.as_ref().map_or_else(|_| command.to_owned(), rewrite)
}

/// The shell says so by its exit code. Python and make pass it on only in their last words.
fn could_not_start(ended: &CheckRun, output: &str) -> bool {
    let last = output.trim_end().lines().next_back().unwrap_or_default();
    let lacks_module = last.split_once(": No module named ").is_some_and(|(program, _)| {
        program.rsplit('/').next().is_some_and(|name| name.starts_with("python"))
    });
    match ended.exit_code {
        None => output.starts_with("the check could not start"),
        Some(0) => false,
        Some(_) => lacks_module || last.starts_with("make") && last.ends_with("Error 127"),
    }
}
