//! The lock files of Cargo, Python's tools, Composer, Go and Bundler.

use std::collections::HashSet;

use super::{Fault, depends_on, required};
use crate::checks::{
    document::Node,
    packages::{Package, python::normalize},
    pattern::{captures, pattern},
};

/// Compares each dependency with the locked versions that `versions` gives for its name.
fn compare<'a>(package: &Package, versions: impl Fn(&str) -> Vec<&'a str>) -> Vec<Fault> {
    let fault = |it: &super::Dependency| Fault::of_versions(package, it, &versions(&it.name));
    required(package).filter_map(fault).collect()
}

fn version(entry: &Node) -> &str {
    entry["version"].text().unwrap_or_default()
}

pub(super) fn cargo(lock: &Node, package: &Package) -> Vec<Fault> {
    let Some(name) = &package.name else { return Vec::new() };
    let named = |name: &str| -> Vec<&Node> {
        lock["package"].items().iter().filter(|it| it["name"].text() == Some(name)).collect()
    };
    let Some(own) = named(name).into_iter().find(|entry| !entry["source"].exists()) else {
        return vec![Fault::Unlisted];
    };
    // An entry is `NAME`, or `NAME VERSION` where two versions are locked.
    let used: Vec<Vec<&str>> =
        own["dependencies"].texts().map(|it| it.split(' ').collect()).collect();
    let mut faults = compare(package, |name| {
        let versions = used.iter().flat_map(|entry| match entry.as_slice() {
            [used] if *used == name => named(name).into_iter().map(version).collect(),
            [used, version, ..] if *used == name => vec![*version],
            _ => Vec::new(),
        });
        versions.collect()
    });
    let removed = used.iter().filter_map(|it| it.first()).filter(|it| !depends_on(package, it));
    faults.extend(removed.map(|name| Fault::Removed((*name).into())));
    faults.extend(Fault::of_own_version(package, own["version"].text()));
    faults
}

pub(super) fn python(lock: &Node, package: &Package) -> Vec<Fault> {
    let entries = lock["package"].items().iter();
    let entries: Vec<(String, &Node)> =
        entries.map(|it| (normalize(it["name"].text().unwrap_or_default()), it)).collect();
    let own_name = package.name.as_deref().map(normalize);
    let mut faults = compare(package, |name| {
        let versions =
            entries.iter().filter(|(locked, _)| locked == name).map(|(_, it)| version(it));
        // An extra may ask for the project itself.
        if own_name.as_deref() == Some(name) { vec![""] } else { versions.collect() }
    });
    let own = entries.iter().find(|(name, entry)| {
        Some(name) == own_name.as_ref()
            && entry["source"]["editable"].or(&entry["source"]["virtual"]).exists()
    });
    faults.extend(Fault::of_own_version(package, own.and_then(|(_, it)| it["version"].text())));
    faults
}

pub(super) fn pipenv(lock: &Node, package: &Package) -> Vec<Fault> {
    compare(package, |name| {
        let entries = lock["default"].entries().chain(lock["develop"].entries());
        let named = entries.filter(|(locked, _)| normalize(locked) == name);
        named.map(|(_, entry)| version(entry).trim_start_matches('=')).collect()
    })
}

pub(super) fn composer(lock: &Node, package: &Package) -> Vec<Fault> {
    compare(package, |name| {
        let entries = lock["packages"].items().iter().chain(lock["packages-dev"].items());
        let versions = entries.filter_map(|entry| {
            if entry["name"].text().is_some_and(|locked| locked.eq_ignore_ascii_case(name)) {
                return Some(version(entry));
            }
            entry["provide"][name].or(&entry["replace"][name]).exists().then_some("")
        });
        versions.collect()
    })
}

/// Go cannot build without the checksum of each required module's `go.mod`.
pub(super) fn go(sums: &str, package: &Package) -> Vec<Fault> {
    let summed: HashSet<&str> =
        sums.lines().filter_map(|it| Some(it.split_once("/go.mod ")?.0)).collect();
    required(package)
        .filter(|it| !summed.contains(format!("{} {}", it.name, it.requirement).as_str()))
        .map(|it| Fault::Missing { name: format!("{} {}", it.name, it.requirement), line: it.line })
        .collect()
}

pub(super) fn bundler(lock: &str, package: &Package) -> Vec<Fault> {
    // What follows a `-` is a platform.
    let spec = pattern!(r"(?m)^    ([\w.-]+) \(([^)-]+)");
    let specs: Vec<[&str; 2]> = captures(spec, lock).map(|(spec, _)| spec).collect();
    let mut own = None;
    if let Some(name) = &package.name {
        let local = lock.split("\n\n").filter(|section| section.starts_with("PATH"));
        own = local.flat_map(|it| captures(spec, it)).find(|([gem, _], _)| gem == name);
        // The Gemfile does not use this gemspec.
        if own.is_none() {
            return Vec::new();
        }
    }
    let mut faults = compare(package, |name| match name {
        "bundler" => vec![""],
        _ => specs.iter().filter(|[gem, _]| *gem == name).map(|[_, version]| *version).collect(),
    });
    faults.extend(Fault::of_own_version(package, own.map(|([_, version], _)| version)));
    faults
}
