//! The `lock-file` check: a committed lock file matches its manifests, and none was deleted.

mod formats;
mod requirement;

use std::collections::{BTreeMap, btree_map::Entry};

use self::formats::{Fault, Lock};
use super::{
    finding::{Finding, Level, Report, listed},
    packages::{Ecosystem, Package, Packages},
    paths,
    repo::Repo,
    tree::Tree,
};
use crate::error::Result;

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let packages = Packages::find(repo)?;
    let mut comparison = Comparison::new(repo, &packages);
    let mut findings = Vec::new();
    for package in &packages.all {
        let locks = locks_of(repo, &packages, package)?;
        if locks.is_empty() {
            findings.extend(deleted(repo, package)?);
        }
        findings.extend(comparison.findings_of_all(package, &locks)?);
    }
    let read = comparison.now.0.into_iter().filter(|(_, lock)| lock.is_some());
    let read: Vec<String> = read.map(|(path, _)| path).collect();
    Ok(match (read.is_empty(), findings.is_empty()) {
        (true, true) => Report::not_applicable("No lock file that convene can read is committed."),
        (true, false) => Report::new("Looked for deleted lock files.", findings),
        _ => Report::new(format_args!("Compared the manifests with {}.", listed(read)), findings),
    })
}

/// The lock files that hold another version of the project's own packages.
pub(super) fn stale_own_versions(repo: &Repo, packages: &Packages) -> Result<Vec<Finding>> {
    let mut comparison = Comparison::new(repo, packages);
    let mut findings = Vec::new();
    for package in packages.all.iter().filter(|package| package.version.is_some()) {
        for lock in locks_of(repo, packages, package)? {
            if formats::has_own_version(paths::name(&lock)) {
                let is_wanted = |fault: &Fault| matches!(fault, Fault::OwnVersion { .. });
                findings.extend(comparison.findings(package, &lock, is_wanted)?);
            }
        }
    }
    Ok(findings)
}

/// The committed lock files of the package's workspace, or else those beside its manifest.
fn locks_of(repo: &Repo, packages: &Packages, package: &Package) -> Result<Vec<String>> {
    let workspace = packages.workspace_of(package.ecosystem, package.folder());
    let mut locks = Vec::new();
    for folder in workspace.into_iter().chain([package.folder()]) {
        for name in formats::names(&package.manifest) {
            let path = format!("{folder}{name}");
            if repo.working_tree().has_committed(&path)? {
                locks.push(path);
            }
        }
        if !locks.is_empty() {
            break;
        }
    }
    Ok(locks)
}

fn deleted(repo: &Repo, package: &Package) -> Result<Option<Finding>> {
    let names = formats::names(&package.manifest);
    // Go removes go.sum along with the last dependency.
    if names.is_empty() || package.ecosystem == Ecosystem::Go && package.dependencies.is_empty() {
        return Ok(None);
    }
    let Some(earlier) = repo.earlier_tree()? else { return Ok(None) };
    for name in names {
        let lock = format!("{}{name}", package.folder());
        if earlier.has_committed(&lock)? {
            let message = format!("its lock file, {lock}, was deleted");
            let finding = Finding::new(Level::Error, "lock-deleted", &package.manifest, message);
            return Ok(Some(
                finding.fix("Restore it, so that the release builds from what was tested."),
            ));
        }
    }
    Ok(None)
}

/// The lock files of one tree, each parsed once.
#[derive(Default)]
struct Locks(BTreeMap<String, Option<Lock>>);

impl Locks {
    fn faults(&mut self, tree: Tree, package: &Package, path: &str) -> Result<Vec<Fault>> {
        let lock = match self.0.entry(path.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(tree.text(path)?.and_then(|text| Lock::parse(paths::name(path), &text)))
            }
        };
        let (Some(lock), None) = (lock, &package.syntax_error) else { return Ok(Vec::new()) };
        let member = package.folder().strip_prefix(paths::folder(path)).unwrap_or_default();
        Ok(lock.faults(package, member.trim_end_matches('/')))
    }
}

struct Comparison<'a> {
    repo: &'a Repo,
    packages: &'a Packages,
    now: Locks,
    earlier: Locks,
}

impl<'a> Comparison<'a> {
    fn new(repo: &'a Repo, packages: &'a Packages) -> Self {
        Self { repo, packages, now: Locks::default(), earlier: Locks::default() }
    }

    /// While one lock file is in step, another may be of a tool that the project does not use.
    fn findings_of_all(&mut self, package: &Package, locks: &[String]) -> Result<Vec<Finding>> {
        let (mut all, mut is_one_in_step) = (Vec::new(), false);
        for lock in locks {
            let found = self.findings(package, lock, |_| true)?;
            is_one_in_step |= found.is_empty() && matches!(self.now.0.get(lock), Some(Some(_)));
            all.extend(found);
        }
        if is_one_in_step {
            all.iter_mut().for_each(|finding| finding.level = Level::Warning);
        }
        Ok(all)
    }

    /// A fault that the base or the previous release had too is a warning: the project lives with
    /// it, or has a setting that explains it.
    fn findings(
        &mut self,
        package: &Package,
        lock: &str,
        is_wanted: fn(&Fault) -> bool,
    ) -> Result<Vec<Finding>> {
        let mut faults = self.now.faults(self.repo.working_tree(), package, lock)?;
        faults.retain(is_wanted);
        if paths::name(lock) == "yarn.lock" {
            // Yarn's first format leaves out the packages of the workspace.
            let is_ours = |name: &str| self.packages.all.iter().any(|it| it.label() == name);
            faults.retain(|fault| !fault.name().is_some_and(is_ours));
        }
        let mut old = Vec::new();
        if !faults.is_empty()
            && let Some(tree) = self.repo.earlier_tree()?
            && let Some(then) = Package::read(tree, &package.manifest)?
        {
            old = self.earlier.faults(tree, &then, lock)?;
        }
        let is_new = |fault: &Fault| !old.iter().any(|old| old.is_same_as(fault));
        Ok(faults.iter().map(|fault| finding(fault, is_new(fault), package, lock)).collect())
    }
}

fn finding(fault: &Fault, is_new: bool, package: &Package, lock: &str) -> Finding {
    let level = Level::error_if(is_new && !matches!(fault, Fault::Harmless(_)));
    let stale = |message: String| Finding::new(level, "lock-stale", &package.manifest, message);
    let finding = match fault {
        Fault::Syntax { line, message } => {
            let message = format!("this lock file does not parse: {message}");
            Finding::new(level, "lock-syntax", lock, message).line(*line)
        }
        Fault::OwnVersion { locked, declared } => {
            let (name, version) = (package.label(), &declared.version);
            let message = format!("{name} is at {version}, but {lock} has {locked}");
            Finding::new(level, "lock-version", &declared.file, message)
                .line(declared.line)
                .identity(format_args!("{name} {version} (locked {locked})"))
        }
        Fault::Unlisted => stale(format!("{lock} does not have the package {}", package.label())),
        Fault::Missing { name, line } => stale(format!("{lock} does not have {name}")).line(*line),
        Fault::Unsatisfied { name, line, locked } => {
            stale(format!("{lock} has {name} at {locked}, which is not what this asks for"))
                .line(*line)
        }
        Fault::Removed(name) => stale(format!("{lock} still has {name}, which is gone from here")),
        Fault::Harmless(name) => stale(format!("{lock} has an older entry for {name}")),
    };
    finding.fix(format_args!("Run `{}`, and commit {lock}.", formats::command(paths::name(lock))))
}
