//! The `leftovers` check: what was meant for one person's working tree, and not for a release.

mod binaries;
mod code;
mod debugging;
mod licence;

use std::collections::BTreeMap;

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
    let mut large = Vec::new();
    let mut findings = scan(repo, &files, |source| {
        large.extend(binaries::Binary::of(source));
        judge(repo, source)
    })?;
    findings.extend(binaries::findings(repo, &files, &large)?);
    findings.extend(licence::deleted(repo, &files)?);
    Ok(Report::new(format_args!("Searched {} for leftovers.", repo.scope()), findings))
}

/// What a file has no more of than the base or the previous release had is taken to be meant, and
/// only warns. That holds for a conflict marker only in a test's input or a manual.
fn judge(repo: &Repo, source: &Source) -> Result<Vec<Finding>> {
    let mut found = search(repo, source)?;
    if found.is_empty() {
        return Ok(found);
    }
    let earlier = repo.earlier_tree()?.map(|tree| tree.text(source.path)).transpose()?.flatten();
    let earlier = search(repo, &Source { text: &earlier.unwrap_or_default(), ..*source })?;
    let (now, then) = (counts(&found), counts(&earlier));
    let purpose = paths::purpose(source.path);
    found.retain(|it| it.rule == conflict_markers::RULE || purpose != Purpose::Foreign);
    for finding in &mut found {
        let is_old = then.get(&finding.message) >= now.get(&finding.message);
        let is_meant = match finding.rule {
            conflict_markers::RULE => is_old && purpose != Purpose::Product && repo.base.is_none(),
            _ => is_old || purpose == Purpose::Example,
        };
        if is_meant {
            finding.level = Level::Warning;
        }
    }
    Ok(found)
}

fn search(repo: &Repo, source: &Source) -> Result<Vec<Finding>> {
    let mut found = conflict_markers::search(source);
    found.extend(debugging::search(source));
    found.extend(outside_paths(repo, source)?);
    Ok(found)
}

/// How many findings have each message.
fn counts(findings: &[Finding]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry(finding.message.clone()).or_default() += 1;
    }
    counts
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
