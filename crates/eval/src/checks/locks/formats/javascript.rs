//! The lock files of npm, pnpm, Yarn and Bun.

use std::collections::BTreeSet;

use super::{Fault, depends_on, required};
use crate::checks::{document::Node, packages::Package, paths};

const TABLES: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

/// The names and entries in a lock file's copy of a manifest.
fn recorded(copy: &Node) -> impl Iterator<Item = (&str, &Node)> {
    TABLES.iter().flat_map(|table| copy[table].entries())
}

/// `npm ci` asks only that the locked version of each dependency is in its range.
pub(super) fn npm(lock: &Node, package: &Package, member: &str) -> Vec<Fault> {
    let packages = &lock["packages"];
    let copy = &packages[member];
    if !member.is_empty() && !copy.exists() {
        return vec![Fault::Unlisted];
    }
    let at_top = if member.is_empty() { lock["version"].text() } else { None };
    let own = copy["version"].text().or(at_top);
    let mut faults = Vec::from_iter(Fault::of_own_version(package, own));
    for dependency in required(package) {
        let name = dependency.name.as_str();
        let is_recorded = |(key, entry): (&str, &Node)| {
            key == name && entry.text() == Some(&dependency.requirement)
        };
        if recorded(copy).any(is_recorded) {
            continue;
        }
        let folder = if member.is_empty() { String::new() } else { format!("{member}/") };
        let installed = paths::ancestors(&folder)
            .map(|folder| &packages[&format!("{folder}node_modules/{name}")])
            // The first format had no `packages`.
            .chain([&lock["dependencies"][name]])
            .find(|installed| installed.exists());
        let locked = Vec::from_iter(installed.map(|it| it["version"].text().unwrap_or_default()));
        let harmless = || copy.exists().then(|| Fault::Harmless(name.into()));
        faults.extend(Fault::of_versions(package, dependency, &locked).or_else(harmless));
    }
    let removed = recorded(copy).filter(|(name, _)| !depends_on(package, name));
    faults.extend(removed.map(|(name, _)| Fault::Harmless(name.into())));
    faults
}

/// The part of pnpm's lock file that copies the manifests. The rest is many times larger.
pub(super) fn pnpm_importers(text: &str) -> &str {
    // An earlier document locks pnpm itself.
    let project = text.rsplit("\n---\n").next().unwrap_or(text);
    project.split("\npackages:").next().unwrap_or(project)
}

pub(super) fn pnpm(lock: &Node, package: &Package, member: &str) -> Vec<Fault> {
    let importer = &lock["importers"][if member.is_empty() { "." } else { member }];
    let copy = if member.is_empty() { importer.or(lock) } else { importer };
    let is_overridden = |name: &str| lock["overrides"].entries().any(|(key, _)| key.contains(name));
    let ranges =
        recorded(copy).map(|(name, it)| (name, it["specifier"].or(&copy["specifiers"][name])));
    let mut faults = exact(copy, &ranges.collect::<Vec<_>>(), package);
    faults.retain(|fault| !fault.name().is_some_and(is_overridden));
    faults
}

pub(super) fn bun(lock: &Node, package: &Package, member: &str) -> Vec<Fault> {
    let copy = &lock["workspaces"][member];
    exact(copy, &recorded(copy).collect::<Vec<_>>(), package)
}

/// A frozen install asks that the lock file's ranges are those of the manifest.
fn exact(copy: &Node, ranges: &[(&str, &Node)], package: &Package) -> Vec<Fault> {
    if !copy.exists() {
        return Vec::from_iter(required(package).next().map(|_| Fault::Unlisted));
    }
    let is_written = |name: &str, range: &str| {
        package.dependencies.iter().any(|it| it.name == name && it.requirement == range)
    };
    let differing = required(package).filter_map(|dependency| {
        match ranges.iter().find(|(name, _)| *name == dependency.name) {
            None => Some(Fault::missing(dependency)),
            Some((name, range)) => {
                let range = range.text().filter(|range| !is_written(name, range))?;
                Some(Fault::unsatisfied(dependency, range))
            }
        }
    });
    let removed = ranges.iter().filter(|(name, _)| !depends_on(package, name));
    differing.chain(removed.map(|(name, _)| Fault::Removed((*name).into()))).collect()
}

/// In both of Yarn's formats, an entry starts with an unindented list of what it resolves.
pub(super) fn yarn_descriptors(text: &str) -> BTreeSet<String> {
    let headers = text.lines().filter(|line| !line.starts_with([' ', '#']));
    let descriptors =
        headers.filter_map(|line| line.strip_suffix(':')).flat_map(|it| it.split(", "));
    descriptors.map(|descriptor| descriptor.trim_matches('"').replacen("@npm:", "@", 1)).collect()
}

pub(super) fn yarn(descriptors: &BTreeSet<String>, package: &Package) -> Vec<Fault> {
    // Yarn rewrites a range that has a protocol, such as `workspace:` or `patch:`.
    let plain = required(package).filter(|it| !it.requirement.contains([':', '/']));
    let has = |name: &str, range: &str| descriptors.contains(&format!("{name}@{range}"));
    let absent = plain.filter(|it| !has(&it.name, &it.requirement));
    absent
        .map(|dependency| {
            let start = format!("{}@", dependency.name);
            let other = descriptors.range(start.clone()..).next();
            match other.and_then(|descriptor| descriptor.strip_prefix(&start)) {
                Some(range) => Fault::unsatisfied(dependency, range),
                None => Fault::missing(dependency),
            }
        })
        .collect()
}
