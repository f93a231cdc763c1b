//! Finds a folder's changelogs, and a release's entry in them.

use super::entries::{Changelog, Entry, State};
use crate::{
    checks::{paths, repo::Repo, tree::Tree},
    error::Result,
    version::Version,
};

const NAMES: &[&str] = &[
    "changelog",
    "changes",
    "history",
    "news",
    "releases",
    "releasenotes",
    "relnotes",
    "whatsnew",
];
const EXTENSIONS: &[&str] =
    &["", "md", "mdx", "markdown", "rst", "txt", "adoc", "asciidoc", "rdoc"];
const MANUAL_FOLDERS: &[&str] = &["doc", "docs", "documentation"];

fn is_named_as_changelog(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['-', '_', ' '], "");
    NAMES.iter().any(|start| letters.starts_with(start)) && !letters.starts_with("changeset")
        || letters == "release"
}

/// The changelogs of `folder`, the likeliest first: its own, those in its manual, and the files in a
/// folder such as `release-notes/`.
pub(super) fn find(repo: &Repo, folder: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in repo.paths_under(folder)? {
        let (stem, extension) = paths::stem_and_extension(path);
        if !EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            continue;
        }
        let mut folders = paths::folder(&path[folder.len()..]).split_terminator('/');
        let is_changelog = match folders.next() {
            None => is_named_as_changelog(stem),
            Some(top) if MANUAL_FOLDERS.iter().any(|name| top.eq_ignore_ascii_case(name)) => {
                is_named_as_changelog(stem) || folders.any(is_named_as_changelog)
            }
            Some(top) => is_named_as_changelog(top.trim_start_matches('.')),
        };
        if is_changelog {
            found.push(path.clone());
        }
    }
    found.sort_by_key(|path| (path.matches('/').count(), is_numbered(path)));
    Ok(found)
}

/// Whether a file is for some versions only, as `CHANGELOG-1.x.md` is.
pub(super) fn is_numbered(path: &str) -> bool {
    paths::name(path).contains(|letter: char| letter.is_ascii_digit())
}

/// The version of a file such as `v1.2.0.md` or `CHANGELOG-1.2.md`.
fn version_in_name(path: &str) -> Option<Version> {
    let stem = paths::stem_and_extension(path).0;
    Version::parse(&stem[stem.find(|letter: char| letter.is_ascii_digit())?..])
}

/// What the changelogs say of one version.
#[derive(Default)]
pub(super) struct Search {
    pub(super) entry: Option<Entry>,
    /// The entry of the highest version below it.
    pub(super) latest: Option<Entry>,
    /// The file and the line of notes that have no version yet.
    pub(super) unreleased: Option<(String, usize)>,
}

/// `is_ours` tells the entries of this package from those of others in a shared changelog.
pub(super) fn search(
    tree: Tree,
    files: &[String],
    version: &Version,
    is_ours: &dyn Fn(&Entry) -> bool,
) -> Result<Search> {
    let mut search = Search::default();
    for file in files {
        let Some(text) = tree.text(file)? else { continue };
        let Changelog { mut entries, unreleased } = Changelog::parse(file, &text);
        if entries.is_empty()
            && let Some(version) = version_in_name(file)
        {
            let state = if text.trim().is_empty() { State::Empty } else { State::Written };
            let file = file.clone();
            entries.push(Entry { file, line: 1, version, words_before: Vec::new(), state });
        }
        search.unreleased = search.unreleased.or(unreleased.map(|line| (file.clone(), line)));
        for entry in entries.into_iter().filter(is_ours) {
            if entry.version == *version {
                let is_better = |best: &Entry| entry.state < best.state && entry.file == best.file;
                if search.entry.as_ref().is_none_or(is_better) {
                    search.entry = Some(entry);
                }
            } else if entry.version < *version
                && search.latest.as_ref().is_none_or(|latest| latest.version < entry.version)
            {
                search.latest = Some(entry);
            }
        }
        if search.entry.is_some() {
            break;
        }
    }
    Ok(search)
}
