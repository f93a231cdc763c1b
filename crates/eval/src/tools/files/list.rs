//! Glob, and the walk that it shares with Grep.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;

use super::{PathAccess, Stop, read::cannot_read, real_path};
use crate::{
    config::Tool,
    git,
    tools::{
        call::{Arguments, Outcome, Refusal},
        clip::Page,
    },
};

const MAX_FILES: usize = 500;
const LONGEST_GLOB: usize = 1_000;

pub(in crate::tools) fn glob(
    access: &PathAccess,
    arguments: &Arguments,
    stop: &Stop,
) -> Result<Outcome, Refusal> {
    let (folder, pattern) = split_pattern(arguments.text("pattern")?);
    let start = match arguments.option("path")? {
        Some(path) if !folder.starts_with(['/', '$', '~']) => format!("{path}/{folder}"),
        _ if folder.is_empty() => ".".into(),
        _ => folder.into(),
    };
    let start = access.locate(Tool::Glob, &start)?;
    let matcher = matcher(pattern)?;
    let depth = (!pattern.contains("**")).then(|| pattern.split('/').count());

    let mut page = Page::default();
    let mut left_out = 0_usize;
    for path in walk(access, Tool::Glob, &start, depth, stop) {
        if path != start && path.strip_prefix(&start).is_ok_and(|path| matcher.is_match(path)) {
            let shown =
                left_out == 0 && page.lines < MAX_FILES && page.push("", &access.show(&path));
            left_out += usize::from(!shown);
        }
    }
    let mut outcome = Outcome { text: page.text, clipped: left_out > 0, ..Outcome::default() };
    if left_out > 0 {
        outcome.note(format_args!("{left_out} more files; narrow the pattern to see them"));
    } else if outcome.text.is_empty() {
        outcome.text = "No files found.".into();
    }
    Ok(outcome)
}

/// Splits a pattern into its literal leading folders and the rest.
fn split_pattern(pattern: &str) -> (&str, &str) {
    // The braces of a stable name, as in `${TMPDIR}/*`, are no list of alternatives.
    let name = if pattern.starts_with("${") { pattern.find('/').unwrap_or(0) } else { 0 };
    let literal = pattern[name..].find(['*', '?', '[', '{', '\\']);
    let literal = literal.map_or(pattern.len(), |at| name + at);
    pattern.split_at(pattern[..literal].rfind('/').map_or(0, |slash| slash + 1))
}

pub(super) fn matcher(pattern: &str) -> Result<GlobMatcher, Refusal> {
    // Beyond these, the regex that a glob becomes may fail to compile, which panics.
    if pattern.len() > LONGEST_GLOB || pattern.matches('{').count() > 20 {
        return Err(Refusal::error("The glob is too long."));
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(Refusal::error)?;
    Ok(glob.compile_matcher())
}

/// The real path of where a search starts, which must exist.
pub(super) fn search_start(access: &PathAccess, requested: &str) -> Result<PathBuf, Refusal> {
    let start = access.locate(Tool::Grep, requested)?;
    match start.metadata() {
        Ok(found) if found.is_dir() => Ok(start),
        Ok(_) => access.file(Tool::Grep, requested),
        Err(error) => Err(cannot_read(access, requested, &start, &error)),
    }
}

/// The files and links under `start` that `tool` may see, in the order of their names.
///
/// What a `.gitignore` names is left out unless git tracks it, and nothing else counts: a user's own
/// excludes would make results differ by machine, and a change must not hide from its review.
pub(super) fn walk<'a>(
    access: &'a PathAccess,
    tool: Tool,
    start: &Path,
    depth: Option<usize>,
    stop: &Stop,
) -> impl Iterator<Item = PathBuf> + use<'a> {
    let mut files: BTreeSet<_> = WalkBuilder::new(start)
        .standard_filters(false)
        .git_ignore(true)
        .parents(true)
        .max_depth(depth)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.path() != Path::new("/proc"))
        .build()
        .take_while(|_| !stop.requested())
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()))
        .map(ignore::DirEntry::into_path)
        .collect();
    let is_near = |path: &Path| depth.is_none_or(|depth| path.iter().count() <= depth);
    let ignored: Vec<_> = tracked(access)
        .filter(|path| path.strip_prefix(start).is_ok_and(is_near))
        .filter(|path| !files.contains(path) && is_in_place(path))
        .collect();
    files.extend(ignored);
    files.into_iter().filter(move |path| access.lists(tool, path))
}

/// The files that the root's repository tracks, or none outside a repository.
///
/// git never runs in a folder that a model names: it would obey a repository that it found there.
fn tracked(access: &PathAccess) -> impl Iterator<Item = PathBuf> {
    let listed = access.git.bytes(["ls-files", "-z"], None).unwrap_or_default();
    git::paths(&listed).map(|path| access.root.join(path)).collect::<Vec<_>>().into_iter()
}

/// Whether a file that git tracks is still there, and not behind a link.
fn is_in_place(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() || found.is_symlink())
        && path.parent().is_some_and(|folder| real_path(folder) == folder)
}
