//! The overview of a change that opens a conversation: its files and its commits.

use std::{collections::BTreeMap, path::Path};

use convene_trace::{event::ChangedFile, explain::wording::short_list, one_line, shortened};

use super::Change;

/// The rest are summed up by folder.
const LISTED_FILES: usize = 400;
const LISTED_FOLDERS: usize = 40;
const LISTED_COMMITS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Source,
    Test,
    Other,
    Excluded,
}

impl Change {
    /// A line for each file, source first.
    pub(crate) fn outline(&self) -> String {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|diff| rank(&diff.file));
        let (listed, rest) = files.split_at(files.len().min(LISTED_FILES));
        let listed = listed.iter().map(|diff| {
            let ChangedFile { added, removed, excluded, .. } = diff.file;
            let note = if excluded { ", excluded from review" } else { "" };
            format!("- {} +{added} -{removed}{note}", diff.title())
        });
        let mut folders: BTreeMap<&Path, usize> = BTreeMap::new();
        for diff in rest {
            *folders.entry(diff.file.path.parent().unwrap_or(Path::new(""))).or_default() += 1;
        }
        let folders = folders.into_iter().map(|(folder, count)| {
            format!("- {count} more in {}/", one_line(&folder.to_string_lossy(), 300))
        });
        let (folders, more) = shortened(folders, LISTED_FOLDERS);
        let more = more.map(|more| format!("- {more} folders"));
        listed.chain(folders).chain(more).collect::<Vec<_>>().join("\n")
    }

    /// The commits' subjects, as a list.
    pub(crate) fn commits(&self) -> String {
        let subjects = self.subjects.iter().map(|subject| format!("- {}", one_line(subject, 200)));
        short_list(subjects, LISTED_COMMITS, "\n")
    }
}

fn rank(file: &ChangedFile) -> Rank {
    const NOT_CODE: &[&str] =
        &["adoc", "json", "lock", "md", "rst", "snap", "svg", "toml", "txt", "xml", "yaml", "yml"];
    let path = file.path.to_string_lossy().to_lowercase();
    let has_word =
        |words: &[&str]| path.split(['/', '.', '_', '-']).any(|word| words.contains(&word));
    let is_code =
        file.path.extension().is_some_and(|end| NOT_CODE.iter().all(|other| end != *other));
    if file.excluded {
        Rank::Excluded
    } else if file.binary || !is_code || path.starts_with('.') || has_word(&["doc", "docs"]) {
        Rank::Other
    } else if has_word(&["test", "tests", "testdata", "spec", "fixtures"]) {
        Rank::Test
    } else {
        Rank::Source
    }
}
