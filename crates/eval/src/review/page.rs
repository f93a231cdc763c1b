//! What the Diff tool shows: one page of whole hunks, and what was left out.

use std::path::Path;

use convene_trace::{explain::wording::short_list, one_line};

use super::{
    Change,
    diff::{FileDiff, RowKind},
    parts::CONTEXT,
};

const PAGE_BYTES: usize = 30_000;
/// A longer hunk, such as a new file, counts as several.
const HUNK_BYTES: usize = 10_000;
const NAMED_FILES: usize = 30;

impl Change {
    /// The hunks of the files at or under `path` that `may_read` allows, from the `offset`th on.
    pub(crate) fn page(
        &self,
        path: &Path,
        offset: usize,
        may_read: &dyn Fn(&Path) -> bool,
    ) -> Result<String, String> {
        let is_wanted = |diff: &&FileDiff| {
            let mut names = diff.file.from.iter().chain([&diff.file.path]);
            names.clone().all(|name| may_read(name)) && names.any(|name| name.starts_with(path))
        };
        let files: Vec<_> = self.files.iter().filter(is_wanted).collect();
        if files.is_empty() {
            return Err(format!(
                "`{}` is the same as at the base, or your Read rules deny it.",
                path.display()
            ));
        }
        // An excluded file, such as a lock file, is shown only to one who asks for it by name.
        let (files, excluded): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|diff| !diff.file.excluded || diff.file.path == path);
        let all = files
            .iter()
            .enumerate()
            .flat_map(|(index, diff)| hunks(diff).into_iter().map(move |hunk| (index, hunk)));
        let mut page = String::new();
        let mut current = None;
        for (number, (index, hunk)) in all.enumerate().skip(offset) {
            if page.len() + hunk.len() > PAGE_BYTES && !page.is_empty() {
                let rest = names(&files[index..]);
                page += &format!("\n[left out: more of {rest}; call Diff with offset {number}]\n");
                break;
            }
            if current.replace(index) != Some(index) {
                page += &format!("\n## {}\n", files[index].title());
            }
            page += &hunk;
        }
        if !excluded.is_empty() {
            page +=
                &format!("\n[excluded from review, and shown by path only: {}]", names(&excluded));
        }
        match page.trim_matches('\n') {
            "" => Err(format!("The diff has fewer than {offset} hunks.")),
            page => Ok(page.to_owned()),
        }
    }
}

/// At least one, which is empty for a file with no changed line.
fn hunks(diff: &FileDiff) -> Vec<String> {
    let mut hunks = vec![String::new()];
    for row in diff.rows(CONTEXT, HUNK_BYTES).into_iter().skip(1) {
        match hunks.last_mut() {
            Some(hunk)
                if hunk.is_empty()
                    || (row.kind != RowKind::HunkHeader && hunk.len() < HUNK_BYTES) =>
            {
                *hunk += &row.text;
            }
            _ => hunks.push(row.text),
        }
    }
    hunks
}

fn names(files: &[&FileDiff]) -> String {
    let names = files.iter().map(|diff| one_line(&diff.file.path.to_string_lossy(), 300));
    short_list(names, NAMED_FILES, ", ")
}
