//! Picks the project's instruction files that bear on a conversation's files.

use std::path::{Path, PathBuf};

use convene_trace::event::Instruction;

use crate::config::Globs;

/// The most that one conversation is given. A file that no longer fits is named.
pub(crate) const INSTRUCTION_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Selection {
    pub(super) paths: Vec<PathBuf>,
    pub(super) text: String,
}

/// The files of `all` that bear on `cwd` or on `files`, less those that were `given` before.
pub(super) fn select(
    all: &[Instruction],
    cwd: &Path,
    files: &[PathBuf],
    given: &[PathBuf],
) -> Selection {
    let mut room = INSTRUCTION_BYTES;
    let mut fits =
        |file: &Instruction| room.checked_sub(file.text.len()).map(|left| room = left).is_some();
    for file in given.iter().filter_map(|path| all.iter().find(|file| file.path == *path)) {
        fits(file);
    }
    let mut selection = Selection::default();
    for file in all {
        if given.contains(&file.path)
            || selection.paths.contains(&file.path)
            || !bears_on(file, cwd, files)
        {
            continue;
        }
        let path = convene_trace::one_line(&file.path.to_string_lossy(), 300);
        selection.text += &if fits(file) {
            format!("\n\n<instructions from=\"{path}\">\n{}\n</instructions>", file.text)
        } else {
            format!("\n\n{path} applies too, but there is no room for it here.")
        };
        selection.paths.push(file.path.clone());
    }
    if !selection.paths.is_empty() {
        let heading = "The project's instructions follow. Where two differ, the one nearer to a file holds for it.";
        selection.text.insert_str(0, heading);
    }
    selection
}

fn bears_on(file: &Instruction, cwd: &Path, files: &[PathBuf]) -> bool {
    if file.paths.is_empty() {
        return cwd.starts_with(&file.folder)
            || files.iter().any(|path| path.starts_with(&file.folder));
    }
    Globs::new(&file.paths).is_ok_and(|globs| files.iter().any(|path| globs.matches(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_given_earlier_counts_against_the_size() {
        let file = |folder: &str, bytes| {
            let mut file = Instruction::new(Path::new(folder).join("AGENTS.md"), "x".repeat(bytes));
            file.folder = folder.into();
            file
        };
        let all = [file("", 40_000), file("a", 30_000), file("a/b", 20_000), file("c", 1)];
        let first = select(&all, Path::new("."), &[], &[]);
        assert_eq!(first.paths, [Path::new("AGENTS.md")]);
        let later = select(&all, Path::new("."), &["a/b/c.rs".into()], &first.paths);
        assert_eq!(later.paths, ["a/AGENTS.md", "a/b/AGENTS.md"].map(Path::new));
        assert!(later.text.contains("a/AGENTS.md applies too"));
        assert!((20_000..21_000).contains(&later.text.len()));
    }
}
