//! Keeps a command that runs in a private copy from judging the person's checkout instead.
//!
//! A check is not confined, and confining it would break the many tools that look for their
//! settings in the folders above. So its search paths are moved to the copy, its text may not name
//! the checkout, and Python and Node report where they loaded code from.

mod python;
mod unusable;
mod watch;

use std::{
    env::{join_paths, split_paths},
    ffi::OsStr,
    path::{Path, PathBuf},
};

use convene_trace::event::{Check, CheckRun, Grants};

pub(crate) use self::{python::PYTHON_TOOLS, unusable::Unusable};
use self::{python::Sources, unusable::could_not_start, watch::keeping_watch};
use super::{
    CheckCall, ToolRuntime, WorkDir, environment::Variables, files::real_path, sanitize,
    toolbox::CommandResult,
};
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

/// What a private copy holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CopyOf {
    /// The checkout's files as they are, so that it makes no difference which of the two is used.
    Checkout,
    OtherFiles,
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
        let watch = match self.watch_loads(self.temp.path().to_owned(), &mut variables) {
            Ok(watch) => watch,
            Err(error) => return (not_run(), self.clean(&format!("not run: {error}")), None),
        };
        let variables = variables.iter().map(|(name, value)| (*name, value.as_os_str()));
        let extra_env: Vec<_> = variables.chain(call.extra_env.iter().copied()).collect();
        let check = &Check::new(keeping_watch(&call.check.command), call.check.timeout_ms);
        let (ended, output) =
            self.run_check(CheckCall { check, extra_env: &extra_env, ..call }).await;

        let loaded = watch::loaded(&watch);
        let sources = &Sources::of(&call.place.root);
        let mut unusable = self.foreign_code(&loaded, &call, sources);
        if unusable.is_none() && ended.exit_code == Some(0) {
            let call = CheckCall { extra_env: &extra_env, ..call };
            unusable = self.unwatched_install(&loaded, call, watch.path(), sources).await;
        }
        let unusable =
            unusable.or(could_not_start(&ended, &output).then_some(Unusable::CannotStart));
        (ended, output, unusable)
    }

    /// Runs `command` in a private copy as an agent's Bash would. It has no exit code if it used
    /// another version of the copy's code.
    pub(crate) async fn run_command_in_copy(
        &self,
        place: WorkDir,
        holds: CopyOf,
        grants: &Grants,
        command: &str,
    ) -> CommandResult {
        let no_result =
            |output: String| CommandResult { exit_code: None, output: self.clean(&output) };
        let void = |why: Unusable| {
            no_result(format!("It does not count, since it {}; {}", why.problem(), why.remedy()))
        };
        if holds == CopyOf::OtherFiles
            && let Some(named) = self.checkout_named_in(command, &place)
        {
            return void(named);
        }
        let (copy, mut variables) =
            (place.root.clone(), self.search_paths_in_copy(&place.root, Path::exists));
        // The sandbox lets the command write to its own temporary folder.
        let watch = match self.watch_loads(self.temp.folder(&place.owner), &mut variables) {
            Ok(watch) => watch,
            Err(error) => return no_result(format!("Not run: {error}")),
        };
        let toolbox = self.toolbox(place, grants).with_variables(variables);
        let result = toolbox.run_command(&keeping_watch(command)).await;
        self.foreign_source(&watch::loaded(&watch), &copy, holds).map_or(result, void)
    }

    /// The search paths that lead into the checkout, as an activated virtualenv's do, with the
    /// same places in the copy instead. `is_wanted` is asked about each new place.
    pub(crate) fn search_paths_in_copy(
        &self,
        copy: &Path,
        is_wanted: fn(&Path) -> bool,
    ) -> Variables {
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
}
