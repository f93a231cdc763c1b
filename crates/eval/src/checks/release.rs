//! Which packages a tag on `HEAD` releases.

use super::{
    packages::{Package, Packages},
    paths,
    repo::Repo,
};
use crate::{error::Result, git::Tag};

pub(super) struct Release<'a> {
    pub(super) tag: &'a Tag,
    /// The stable releases of its series that came before it, the latest first.
    pub(super) earlier: Vec<&'a Tag>,
    /// The packages that the tag names. If it names none, it is the whole project's.
    pub(super) named: Vec<&'a Package>,
}

impl<'a> Release<'a> {
    pub(super) fn all(repo: &'a Repo, packages: &'a Packages) -> Result<Vec<Self>> {
        let tags = repo.tags()?;
        let mut releases = Vec::new();
        for tag in tags.on_head() {
            // The last candidate is often promoted as it is.
            let is_its_release = |other: &Tag| {
                other.series == tag.series
                    && other.version > tag.version
                    && other.version.has_numbers_of(&tag.version)
            };
            if tags.on_head().any(is_its_release) {
                continue;
            }
            let named = named_by(&tag.series, packages);
            // In one folder of a repository, a tag that names no package there is another's.
            if named.is_empty() && !tag.series.is_empty() && !repo.folder.is_empty() {
                continue;
            }
            let release = Self { tag, earlier: tags.before(tag).collect(), named };
            if !release.is_followed_by_edits(repo, packages)? {
                releases.push(release);
            }
        }
        Ok(releases)
    }

    /// Whether a tag has the name of this package.
    pub(super) fn names(tag: &Tag, package: &Package) -> bool {
        package.name.as_ref().is_some_and(|name| is_name(&tag.series, name))
    }

    /// The packages that should have the tag's version: those that it names, or else those at the
    /// top of the check's directory.
    pub(super) fn subjects(&self, repo: &Repo, packages: &'a Packages) -> Vec<&'a Package> {
        let at_top = packages.all.iter().filter(|package| package.folder() == repo.folder);
        if self.named.is_empty() { at_top.collect() } else { self.named.clone() }
    }

    /// Whether a higher version has been written but not yet committed. The next release is then
    /// under review, and not the one that is tagged.
    fn is_followed_by_edits(&self, repo: &Repo, packages: &'a Packages) -> Result<bool> {
        for package in self.subjects(repo, packages) {
            if package.version.as_ref().is_some_and(|now| now.version > self.tag.version)
                && let Some(tagged) =
                    Package::read(repo.tree_at(&self.tag.commit), &package.manifest)?
                && tagged.version.is_some_and(|tagged| tagged.agrees_with(&self.tag.version))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether `word`, from a tag or a heading, is this name, with or without its scope.
pub(super) fn is_name(word: &str, name: &str) -> bool {
    is_same(word, name) || is_same(word, paths::name(name))
}

fn is_same(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    a.bytes().map(fold).eq(b.bytes().map(fold))
}

/// The packages with this name, or else those in a folder of this name.
fn named_by<'a>(series: &str, packages: &'a Packages) -> Vec<&'a Package> {
    if series.is_empty() {
        return Vec::new();
    }
    let folder = |package: &'a Package| package.folder().trim_end_matches('/');
    let rules: [&dyn Fn(&'a Package) -> bool; 4] = [
        &|package| package.name.as_ref().is_some_and(|name| is_same(series, name)),
        &|package| is_same(series, folder(package)),
        &|package| package.name.as_ref().is_some_and(|name| is_name(series, name)),
        &|package| is_name(series, folder(package)),
    ];
    let mut matches = rules.iter().map(|rule| packages.all.iter().filter(|it| rule(it)).collect());
    let mut named: Vec<&Package> =
        matches.find(|named: &Vec<_>| !named.is_empty()).unwrap_or_default();
    // A monorepo's private root often has the name of the package that it publishes.
    if named.iter().any(|package| !package.is_private) {
        named.retain(|package| !package.is_private);
    }
    named
}
