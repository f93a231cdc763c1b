//! A place that says what a package's version is.

use crate::{
    checks::{
        finding::{Finding, Level},
        packages::{Declared, Package},
        repo::Repo,
        tree::Tree,
        version_constant,
    },
    error::Result,
    git::Tag,
    version::{Stage, Version},
};

pub(super) struct Claim<'a> {
    package: &'a Package,
    pub(super) declared: Declared,
    /// It is in source code that no manifest points to.
    pub(super) is_constant: bool,
}

impl<'a> Claim<'a> {
    pub(super) fn of(package: &'a Package) -> Option<Self> {
        Some(Self { package, declared: package.version.clone()?, is_constant: false })
    }

    /// The manifests' versions and then the constants, with each place once.
    pub(super) fn with_constants(repo: &Repo, packages: &[&'a Package]) -> Result<Vec<Self>> {
        let mut claims: Vec<Self> = packages.iter().filter_map(|it| Self::of(it)).collect();
        let mut searched = Vec::new();
        for package in packages {
            if !searched.contains(&(package.ecosystem, package.folder())) {
                searched.push((package.ecosystem, package.folder()));
                let constants = version_constant::of_package(repo, package)?.into_iter();
                claims.extend(constants.map(|declared| Self {
                    package,
                    declared,
                    is_constant: true,
                }));
            }
        }
        let mut files = std::collections::HashSet::new();
        claims.retain(|claim| files.insert(claim.declared.file.clone()));
        Ok(claims)
    }

    /// Whether by convention alone this is the version that is released.
    pub(super) fn is_expected(&self) -> bool {
        !self.package.is_private
            && (!self.is_constant || version_constant::is_named_for_it(&self.declared.file))
    }

    /// What the same place says in another tree.
    pub(super) fn at(&self, tree: Tree) -> Result<Option<Declared>> {
        if self.is_constant {
            return version_constant::read(tree, &self.declared.file);
        }
        Ok(Package::read(tree, &self.package.manifest)?.and_then(|package| package.version))
    }

    /// Whether this place had the version of an earlier tag, if it was there at all.
    pub(super) fn agreed_with(&self, repo: &Repo, tag: &Tag) -> Result<Option<bool>> {
        Ok(self.at(repo.tree_at(&tag.commit))?.map(|then| then.agrees_with(&tag.version)))
    }

    /// `source` is what has the `expected` version: a file, or a tag.
    pub(super) fn mismatch(&self, level: Level, expected: &Version, source: &str) -> Finding {
        let Declared { version, file, line, .. } = &self.declared;
        let kind =
            if version.stage == Stage::Development { "development version" } else { "version" };
        let message =
            format!("the {kind} {version} is declared here, but {source} says {expected}");
        // A build may fill in the patch number.
        let level = if self.is_constant && version.names_series_of(expected) {
            Level::Warning
        } else {
            level
        };
        Finding::new(level, "version-mismatch", file, message)
            .line(*line)
            // A waiver must not cover the next release.
            .identity(format_args!("{version} (not {expected})"))
            .fix(format_args!("Set it to {expected}, or correct {source}."))
    }
}
