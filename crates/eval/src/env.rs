//! A copy of the process's environment, so that only the command line reads the real one.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use convene_trace::Redactor;
use rustix::fs::{Access, access};

use crate::deadline::Deadline;

#[derive(Clone, Default)]
pub(crate) struct Env {
    /// The absolute directory that relative paths start from.
    pub(crate) cwd: PathBuf,
    pub(crate) variables: BTreeMap<OsString, OsString>,
    pub(crate) deadline: Deadline,
}

impl Env {
    /// A variable's value. An empty one, as CI templates produce, counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(std::ffi::OsStr::new(name))?.to_str()?.trim();
        (!value.is_empty()).then_some(value)
    }

    /// The first of these variables that is set, and its value.
    pub(crate) fn first_of<'n>(&self, names: &[&'n str]) -> Option<(&'n str, &str)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }

    /// Whether a variable that is a switch is on.
    pub(crate) fn is_on(&self, name: &str) -> bool {
        let is_yes = |value: &str| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        self.get(name).is_some_and(is_yes)
    }

    /// The variables that are valid Unicode.
    pub(crate) fn text_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    /// The folders of `PATH`, less relative ones: they would find a program in the tree under review.
    pub(crate) fn program_folders(&self) -> impl Iterator<Item = PathBuf> {
        let path = self.variables.get(std::ffi::OsStr::new("PATH"));
        path.into_iter().flat_map(std::env::split_paths).filter(|folder| folder.is_absolute())
    }

    /// The first program of this name in those folders.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let may_run = |file: &PathBuf| file.is_file() && access(file, Access::EXEC_OK).is_ok();
        self.program_folders().map(|folder| folder.join(name)).find(may_run)
    }

    pub(crate) fn temp_dir(&self) -> PathBuf {
        self.cwd.join(self.get("TMPDIR").unwrap_or("/tmp"))
    }

    /// Takes the secrets among the variables out of a text.
    pub(crate) fn redactor(&self) -> Redactor {
        Redactor::new(self.text_variables())
    }

    /// `path` from the current directory, if it lies under that.
    pub(crate) fn nearby<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.cwd).unwrap_or(path)
    }
}

/// `path` from `base`, with `~`, `.` and `..` worked out. No link is followed.
pub(crate) fn absolute(path: &Path, base: &Path, env: &Env) -> PathBuf {
    // A shell leaves the tilde of `--flag=~/x` alone.
    let joined = match (path.strip_prefix("~"), env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => base.join(path),
    };
    joined.components().fold(PathBuf::new(), |mut path, component| {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
        }
        path
    })
}
