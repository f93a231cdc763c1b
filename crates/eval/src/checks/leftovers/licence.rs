//! A licence that was deleted or emptied.

use crate::{
    checks::{
        finding::{Finding, Level},
        paths::{self, Purpose},
        repo::{Content, File, Repo},
    },
    error::Result,
    git,
};

fn is_licence(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let extension = paths::stem_and_extension(&name).1;
    let is_code = extension.len() <= 4
        && extension.starts_with(char::is_alphabetic)
        && !["md", "txt", "rst", "mit", "bsd", "lib", "gpl", "html"].contains(&extension);
    let words = ["license", "licence", "licenses", "copying", "unlicense"];
    !is_code && name.split(['.', '-', '_']).any(|word| words.contains(&word))
}

pub(super) fn deleted(repo: &Repo, files: &[File]) -> Result<Vec<Finding>> {
    let Some(commit) = repo.earlier_commit()? else { return Ok(Vec::new()) };
    let top = format!("./{}", repo.folder);
    let at_top = repo.git.bytes(["ls-tree", "--name-only", "-z", commit, "--", &top], None)?;
    let deleted = files.iter().filter(|file| file.content == Content::Deleted);
    let earlier = git::paths(&at_top).chain(deleted.map(|file| file.path.clone()));
    let mut findings = Vec::new();
    for path in earlier.map(|path| path.to_string_lossy().into_owned()) {
        let folder = paths::folder(&path);
        if !is_licence(paths::name(&path)) || paths::purpose(folder) != Purpose::Product {
            continue;
        }
        let mut remaining = Vec::new();
        let neighbours = repo.paths_under(folder)?;
        for other in neighbours {
            let name = other[folder.len()..].split('/').next().unwrap_or_default();
            if is_licence(name)
                && repo.working_tree().text(other)?.is_some_and(|it| !it.trim().is_empty())
            {
                remaining.push(name);
            }
        }
        let is_top = folder == repo.folder;
        // A licence that was renamed, or that left with its whole folder, is no loss.
        let is_renamed = remaining.iter().any(|name| !at_top_has(&at_top, folder, name));
        if remaining.contains(&paths::name(&path)) || is_renamed || neighbours.is_empty() {
            continue;
        }
        let level = Level::error_if(is_top && remaining.is_empty());
        let finding =
            Finding::new(level, "licence-deleted", &path, "this licence was deleted or emptied");
        findings.push(finding.fix("Restore it."));
    }
    Ok(findings)
}

fn at_top_has(listing: &[u8], folder: &str, name: &str) -> bool {
    git::paths(listing).any(|path| path.as_os_str() == format!("{folder}{name}").as_str())
}
