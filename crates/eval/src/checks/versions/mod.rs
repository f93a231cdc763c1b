//! The `versions` check: the tag, the manifests, the lock files and the version constants agree.

mod claim;
mod tagged;

use self::claim::Claim;
use super::{
    finding::{Finding, Level, Report, listed},
    locks,
    packages::{Ecosystem, Package, Packages},
    release::Release,
    repo::Repo,
};
use crate::{error::Result, version::Stage};

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let packages = Packages::find(repo)?;
    let releases = Release::all(repo, &packages)?;
    let mut findings = locks::stale_own_versions(repo, &packages)?;
    for package in &packages.all {
        findings.extend(syntax(repo, &packages, package)?);
        findings.extend(stale_parent(repo, &packages, package)?);
    }
    let mut judged = Vec::new();
    for release in &releases {
        if let Some(found) = tagged::judge(repo, &packages, release)? {
            findings.extend(found);
            judged.push(release.tag.name.clone());
        }
    }
    if releases.is_empty() {
        findings.extend(disagreements(repo, &packages)?);
    }
    let has_version = packages.all.iter().any(|package| package.version.is_some());
    let summary = if !judged.is_empty() {
        format!("Compared the declared versions with {}.", listed(judged))
    } else if has_version && releases.is_empty() {
        "No tag names this version, so the declared versions were compared with each other.".into()
    } else if findings.is_empty() {
        return Ok(Report::not_applicable(
            "No manifest declares the version that is under review.",
        ));
    } else {
        "Read the manifests.".into()
    };
    Ok(Report::new(summary, findings))
}

fn syntax(repo: &Repo, packages: &Packages, package: &Package) -> Result<Option<Finding>> {
    let Some(error) = &package.syntax_error else { return Ok(None) };
    let earlier = repo.earlier_tree()?.map(|tree| Package::read(tree, &package.manifest));
    let is_surely_wrong = match earlier.transpose()?.flatten() {
        Some(earlier) => earlier.syntax_error.is_none(),
        // Elsewhere it may be a template.
        None => {
            package.folder() == repo.folder
                || packages.workspace_of(package.ecosystem, package.folder()).is_some()
        }
    };
    let message = format!("this manifest does not parse: {}", error.message);
    let level = Level::error_if(is_surely_wrong);
    Ok(Some(Finding::new(level, "manifest-syntax", &package.manifest, message).line(error.line)))
}

/// A Maven module that asks for another version of its parent is built against a published one.
fn stale_parent(repo: &Repo, packages: &Packages, module: &Package) -> Result<Option<Finding>> {
    let folder = packages.workspace_of(Ecosystem::Maven, module.folder());
    let Some(((name, asked), folder)) = module.parent.as_ref().zip(folder) else { return Ok(None) };
    let is_parent = |it: &&Package| it.folder() == folder && it.name.as_ref() == Some(name);
    let Some(parent) = packages.all.iter().find(is_parent) else { return Ok(None) };
    let actual = parent.version.as_ref().map(|declared| &declared.version);
    let Some(actual) = actual.filter(|actual| !asked.agrees_with(actual)) else { return Ok(None) };

    let mut was_stale = false;
    if let Some(tree) = repo.earlier_tree()? {
        let asked = Package::read(tree, &module.manifest)?.and_then(|earlier| earlier.parent);
        let actual = Package::read(tree, &parent.manifest)?.and_then(|earlier| earlier.version);
        was_stale = asked
            .zip(actual)
            .is_some_and(|((_, asked), actual)| !asked.agrees_with(&actual.version));
    }
    let message = format!("the parent {name} is at {actual}, not {}", asked.version);
    let finding = Finding::new(Level::error_if(!was_stale), "parent-version", &asked.file, message)
        .line(asked.line)
        .identity(format_args!("{} (parent {actual})", asked.version))
        .fix(format_args!("Set the parent's version to {actual}."));
    Ok(Some(finding))
}

/// With no tag, the first published manifest at the top says what the version is.
fn disagreements(repo: &Repo, packages: &Packages) -> Result<Vec<Finding>> {
    let mut at_top: Vec<_> = packages.all.iter().filter(|it| it.folder() == repo.folder).collect();
    at_top.sort_by_key(|package| (package.is_private, package.ecosystem == Ecosystem::Plain));
    let claims = Claim::with_constants(repo, &at_top)?;
    let Some((main, others)) = claims.split_first().filter(|(main, _)| !main.is_constant) else {
        return Ok(Vec::new());
    };
    let version = &main.declared.version;
    let mut findings = Vec::new();
    for other in others.iter().filter(|other| !other.declared.agrees_with(version)) {
        let mut agreed_before = None;
        if let Some(tree) = repo.earlier_tree()? {
            let earlier = main.at(tree)?.zip(other.at(tree)?);
            agreed_before = earlier.map(|(main, other)| other.agrees_with(&main.version));
        }
        let is_unfinished = version.stage.min(other.declared.version.stage) == Stage::Development;
        let level = match agreed_before {
            Some(true) => Level::error_if(!is_unfinished),
            None if other.is_expected() => Level::error_if(other.is_constant && !is_unfinished),
            _ => continue,
        };
        findings.push(other.mismatch(level, version, &main.declared.file));
    }
    Ok(findings)
}
