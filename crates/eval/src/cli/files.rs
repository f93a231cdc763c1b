//! Writes report files, and removes those of earlier runs.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{Read, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::MODES;
use crate::{
    config::{ReportKind, RunOptions, session_reports},
    env::{Env, absolute},
    error::{Context, Result},
    report::{self, Report},
};

pub(super) fn write(path: &Path, contents: &str) -> Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The change under review could aim a link here at any file.
        if path.is_symlink() && !is_device(path) {
            fs::remove_file(path)?;
        }
        fs::write(path, contents)
    };
    write().context(format_args!("cannot write {}", path.display()))
}

/// Tries every file, even after one has failed.
pub(super) fn write_reports(report: &Report, files: &[(ReportKind, PathBuf)]) -> Result<()> {
    let written = files.iter().map(|(kind, path)| write(path, &report.render(*kind)?));
    written.collect::<Vec<_>>().into_iter().collect()
}

pub(super) fn append(path: &str, text: String) -> Result<()> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .context(format_args!("cannot write {path}"))
}

/// If this run were killed, CI would take an earlier run's reports for its result.
pub(super) fn remove_old_reports(options: &RunOptions) {
    options.report_files().for_each(|path| remove(path));
}

/// Removes the reports that a command line or its session names, even if the line does not parse.
/// It may have a trace where it means a report, so only a file that convene wrote as one is removed.
pub(super) fn remove_reports_named_in(arguments: &[OsString], env: &Env) {
    let is_run =
        arguments.get(1).is_some_and(|name| MODES.iter().any(|mode| *name == *mode.to_string()));
    let mut words = arguments.iter().map(|word| word.as_bytes()).take_while(|word| *word != b"--");
    while let Some(word) = words.next() {
        let mut parts = word.splitn(2, |byte| *byte == b'=');
        if matches!(
            parts.next(),
            Some(b"--junit" | b"--summary-file" | b"--sarif" | b"--code-quality")
        ) && let Some(name) = parts.next().or_else(|| words.clone().next())
        {
            remove_if_report(&absolute(Path::new(OsStr::from_bytes(name)), &env.cwd, env));
        }
        let session =
            Path::new(OsStr::from_bytes(word.strip_prefix(b"--task-file=").unwrap_or(word)));
        let is_markdown = session.extension().is_some_and(|end| end == "md");
        if is_run && is_regular(&if is_markdown { session.into() } else { session.join("task.md") })
        {
            let named = session_reports(session, env).unwrap_or_default();
            named.report_files().for_each(|path| remove_if_report(path));
        }
    }
}

fn remove_if_report(path: &Path) {
    let mut head = Vec::new();
    if is_regular(path)
        && File::open(path).and_then(|file| file.take(200).read_to_end(&mut head)).is_ok()
        && report::is_report(&String::from_utf8_lossy(&head))
    {
        remove(path);
    }
}

fn remove(path: &Path) {
    if is_regular(path) {
        // A file that cannot be removed may still be writable. If not, writing it fails later.
        let _ = fs::remove_file(path);
    }
}

fn is_regular(path: &Path) -> bool {
    path.is_file() && !is_device(path)
}

/// Such as `/dev/stdout`, which is a link that must be followed.
fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}
