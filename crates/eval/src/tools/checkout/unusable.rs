//! The ways in which a command's result can say nothing about its copy.

use std::path::PathBuf;

use convene_trace::{
    event::{CheckRun, Verification},
    one_line,
};

/// Why the result of a command says nothing about its copy.
#[derive(Debug, PartialEq)]
pub(crate) enum Unusable {
    CannotStart,
    /// With the path that it used, from the checkout's root.
    UsesCheckout(PathBuf),
    /// The same for a path in its text, so that it was not run.
    NamesCheckout(PathBuf),
    /// Python loaded an installed version of this file of the copy, and the two differ.
    UsesInstalled(PathBuf),
    /// Python has the project installed from outside the copy, and did not report what it loaded.
    Unwatched,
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
            Self::UsesInstalled(path) => format!(
                "uses an installed version of {}, and not the private copy's",
                one_line(&path.to_string_lossy(), 200)
            ),
            Self::Unwatched => {
                "may use a version of the project that is installed outside the copy, and hides what Python loads"
                    .to_owned()
            }
        }
    }

    pub(crate) fn remedy(&self) -> String {
        let install = "install what it needs in the copy with --prepare, as in --prepare 'npm ci' \
                       or --prepare 'python3 -m venv .venv && .venv/bin/pip install -e .'";
        match self {
            Self::CannotStart => format!("a copy has only committed files; {install}"),
            Self::Unwatched => format!("run Python directly, without -I or -E; or {install}"),
            Self::UsesCheckout(_) | Self::UsesInstalled(_) => {
                format!("{install}, and use only that")
            }
            Self::NamesCheckout(_) => format!("name files by relative paths; {install}"),
        }
    }

    /// Makes a verification say that it does not count, and why.
    pub(crate) fn void(&self, verification: &mut Verification) {
        (verification.passed, verification.is_void) = (false, true);
        verification.names_checkout = matches!(self, Self::NamesCheckout(_));
    }
}

/// The shell says so by its exit code. Other programs pass it on only in their words, and a pipe
/// hides even the shell's.
pub(super) fn could_not_start(ended: &CheckRun, output: &str) -> bool {
    let first = output.lines().next().unwrap_or_default();
    let last = output.trim_end().lines().next_back().unwrap_or_default();
    let is_from = |line: &str, program: &str| {
        let name = line.split(':').next().and_then(|path| path.rsplit('/').next());
        name.is_some_and(|name| name.starts_with(program))
    };
    let lacks_module = is_from(last, "python") && last.contains(": No module named ");
    let lacks_program = |line: &str| {
        (is_from(line, "sh") || is_from(line, "bash"))
            && (line.ends_with("not found") || line.ends_with("No such file or directory"))
    };
    let lacks_packages = output.lines().any(|line| {
        line.starts_with("Error: Cannot find module '") && line.contains("/node_modules/")
            || line.contains("node_modules missing, did you mean to install?")
    });
    match ended.exit_code {
        None => output.starts_with("the check could not start"),
        Some(0) => {
            ended.command.contains(" | ") && first == last && (lacks_program(last) || lacks_module)
        }
        Some(_) => {
            lacks_module
                || lacks_packages
                || first == last && lacks_program(last)
                || is_from(last, "make") && last.ends_with("Error 127")
        }
    }
}
