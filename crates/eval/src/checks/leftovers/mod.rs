//! The `leftovers` check: what was meant for one person's working tree, and not for a release.

mod binaries;
mod code;
mod debugging;
mod licence;

use super::{
    conflict_markers,
    finding::{Finding, Level, Report},
    packages::Package,
    paths::{self, Purpose},
    repo::Repo,
    scan::{Source, scan},
};
use crate::error::Result;

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let files = repo.files_under_review()?;
    let (mut large, mut failure) = (Vec::new(), None);
    let mut findings = scan(repo, &files, |source| {
        large.extend(binaries::Binary::of(source));
        let mut found = conflict_markers::search(source);
        match unfinished(repo, source) {
            Ok(more) => found.extend(more),
            Err(error) => failure = Some(error),
        }
        found
    })?;
    failure.map_or(Ok(()), Err)?;
    findings.extend(binaries::findings(repo, &files, &large)?);
    findings.extend(licence::deleted(repo, &files)?);
    Ok(Report::new(format_args!("Searched {} for leftovers.", repo.scope()), findings))
}

/// A file's debugger statements, focused tests and dependencies on paths outside the repository.
fn unfinished(repo: &Repo, source: &Source) -> Result<Vec<Finding>> {
    let mut found = debugging::search(source);
    found.extend(outside_paths(repo, source)?);
    if found.is_empty() {
        return Ok(found);
    }
    match paths::purpose(source.path) {
        Purpose::Foreign => found.clear(),
        Purpose::Example => found.iter_mut().for_each(|finding| finding.level = Level::Warning),
        Purpose::Product | Purpose::Test => {}
    }
    // With no base, a line that the previous release had too is taken to be meant.
    if let (None, Some(tree)) = (&repo.base, repo.earlier_tree()?) {
        let released = tree.text(source.path)?.unwrap_or_default();
        let lines: Vec<&str> = source.text.lines().map(str::trim).collect();
        for finding in &mut found {
            let line = finding.line.and_then(|line| lines.get(line - 1));
            if line.is_some_and(|line| released.lines().any(|old| old.trim() == *line)) {
                finding.level = Level::Warning;
            }
        }
    }
    Ok(found)
}

fn outside_paths(repo: &Repo, source: &Source) -> Result<Vec<Finding>> {
    let Some(package) = Package::parse(repo.working_tree(), source.path, source.text)? else {
        return Ok(Vec::new());
    };
    let outside =
        package.local_paths.iter().filter(|it| paths::join(package.folder(), &it.path).is_none());
    let findings = outside.map(|local| {
        let message = format!("a dependency on {}, which is outside the repository", local.path);
        Finding::new(Level::Error, "local-dependency", source.path, message)
            .line(local.line)
            .fix("Depend on a published version.")
    });
    Ok(findings.collect())
}
