//! The versions that need an entry: those that are tagged, or else those that the manifests declare.

use crate::{
    checks::{
        packages::{Ecosystem, Package, Packages},
        release::Release,
        repo::Repo,
    },
    error::Result,
    git::Tag,
    version::{Stage, Version},
};

pub(super) struct Subject<'a> {
    pub(super) version: Version,
    /// Where its changelog is looked for.
    pub(super) folder: &'a str,
    pub(super) package: Option<&'a Package>,
    /// The stable releases before it, the latest first.
    pub(super) earlier: Vec<&'a Tag>,
    pub(super) is_tagged: bool,
    /// Nothing but this version can be meant. Otherwise no finding blocks.
    pub(super) is_certain: bool,
    /// With no changelog of its own, it uses the one at the repository's root.
    pub(super) may_share: bool,
    /// The base has this version too.
    pub(super) is_unchanged: bool,
}

pub(super) fn under_review<'a>(repo: &'a Repo, packages: &'a Packages) -> Result<Vec<Subject<'a>>> {
    let releases = Release::all(repo, packages)?;
    let mut subjects = Vec::new();
    for release in &releases {
        subjects.extend(tagged(repo, packages, release));
    }
    if releases.is_empty() {
        for package in packages.all.iter().filter(|package| !package.is_private) {
            subjects.extend(declared(repo, packages, package)?);
        }
    }
    subjects.retain(|subject| subject.version.stage != Stage::Development);
    subjects.sort_by(|a, b| (a.folder, &a.version).cmp(&(b.folder, &b.version)));
    subjects.dedup_by(|a, b| (a.folder, &a.version) == (b.folder, &b.version));
    Ok(subjects)
}

fn tagged<'a>(repo: &'a Repo, packages: &'a Packages, release: &Release<'a>) -> Vec<Subject<'a>> {
    let version = &release.tag.version;
    let subject = |folder, package, is_certain| Subject {
        version: version.clone(),
        folder,
        package,
        earlier: release.earlier.clone(),
        is_tagged: true,
        is_certain,
        may_share: !release.named.is_empty() || folder == repo.folder,
        is_unchanged: false,
    };
    if !release.named.is_empty() {
        return release.named.iter().map(|it| subject(it.folder(), Some(*it), true)).collect();
    }
    let has_it = |it: &&Package| it.version.as_ref().is_some_and(|it| it.agrees_with(version));
    let at_top = release.subjects(repo, packages).into_iter().filter(|it| !it.is_private);
    let top = at_top.clone().find(has_it).or_else(|| {
        at_top.clone().find(|it| it.version.is_some() || it.ecosystem == Ecosystem::Go)
    });
    // A tag such as `chart-1.0.0` may release something that has no changelog.
    let is_certain = release.tag.series.is_empty() || !release.earlier.is_empty();
    let nested = packages.all.iter().filter(|it| !it.is_private && it.folder() != repo.folder);
    let nested: Vec<&Package> = nested.filter(has_it).collect();
    // Of packages that are released together, some have nothing to say.
    let is_alone = nested.len() == 1 && !top.iter().any(has_it);
    let nested =
        nested.into_iter().map(|it| subject(it.folder(), Some(it), is_certain && is_alone));
    nested.chain([subject(&repo.folder, top, is_certain)]).collect()
}

fn declared<'a>(
    repo: &'a Repo,
    packages: &'a Packages,
    package: &'a Package,
) -> Result<Option<Subject<'a>>> {
    let Some(version) = package.version.as_ref().map(|declared| &declared.version) else {
        return Ok(None);
    };
    let at_base =
        repo.base.as_ref().map(|base| Package::read(repo.tree_at(base), &package.manifest));
    let at_base = at_base.transpose()?.flatten().and_then(|package| package.version);
    let is_unchanged = at_base.is_some_and(|declared| declared.version == *version);

    let is_top = package.folder() == repo.folder;
    let tags = repo.tags()?.all().iter().filter(|tag| tag.version.stage == Stage::Stable);
    let mut series: Vec<&Tag> = tags.clone().filter(|tag| Release::names(tag, package)).collect();
    if series.is_empty() && is_top {
        series = tags.filter(|tag| tag.series.is_empty()).collect();
    }
    let is_released = series.iter().any(|tag| tag.version == *version);
    let is_member = packages.workspace_of(package.ecosystem, package.folder()).is_some();
    Ok(Some(Subject {
        version: version.clone(),
        folder: package.folder(),
        package: Some(package),
        earlier: series.into_iter().filter(|tag| tag.version < *version).collect(),
        is_tagged: false,
        // It is too late for the entry of a version that is out, unless this change removes it.
        is_certain: is_unchanged || !is_released && (is_top || is_member && repo.base.is_some()),
        may_share: is_top,
        is_unchanged,
    }))
}
