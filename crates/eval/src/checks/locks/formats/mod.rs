//! The formats of lock files, and how each can differ from a manifest.

mod javascript;
mod others;

use std::collections::BTreeSet;

use super::requirement;
use crate::{
    checks::{
        document::{Node, SyntaxError},
        packages::{Declared, Dependency, Package},
        paths,
    },
    version::Version,
};

pub(super) enum Fault {
    Syntax {
        line: usize,
        message: String,
    },
    OwnVersion {
        locked: String,
        declared: Declared,
    },
    /// The lock file does not have this member of the workspace.
    Unlisted,
    Missing {
        name: String,
        line: usize,
    },
    Unsatisfied {
        name: String,
        line: usize,
        locked: String,
    },
    Removed(String),
    /// A difference that the package manager's strict install accepts.
    Harmless(String),
}

impl Fault {
    /// Whether two faults, in two trees, have one cause.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.name() == other.name()
    }

    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Syntax { .. } | Self::OwnVersion { .. } | Self::Unlisted => None,
            Self::Missing { name, .. }
            | Self::Unsatisfied { name, .. }
            | Self::Removed(name)
            | Self::Harmless(name) => Some(name),
        }
    }

    fn missing(dependency: &Dependency) -> Self {
        Self::Missing { name: dependency.name.clone(), line: dependency.line }
    }

    fn unsatisfied(dependency: &Dependency, locked: &str) -> Self {
        let Dependency { name, line, .. } = dependency;
        Self::Unsatisfied { name: name.clone(), line: *line, locked: locked.into() }
    }

    fn of_own_version(package: &Package, locked: Option<&str>) -> Option<Self> {
        let (locked, declared) = (locked?, package.version.as_ref()?);
        (!declared.agrees_with(&Version::parse(locked)?))
            .then(|| Self::OwnVersion { locked: locked.into(), declared: declared.clone() })
    }

    /// Compares a dependency with the versions of it that are locked.
    fn of_versions(package: &Package, dependency: &Dependency, locked: &[&str]) -> Option<Self> {
        let is_unmet = |locked: &&str| {
            requirement::is_met(package.ecosystem, &dependency.requirement, locked) == Some(false)
        };
        match locked {
            [] => Some(Self::missing(dependency)),
            _ => locked
                .iter()
                .all(is_unmet)
                .then(|| Self::unsatisfied(dependency, &locked.join(", "))),
        }
    }
}

/// The dependencies that every lock file must have.
fn required(package: &Package) -> impl Iterator<Item = &Dependency> {
    package.dependencies.iter().filter(|dependency| !dependency.is_conditional)
}

fn depends_on(package: &Package, name: &str) -> bool {
    package.dependencies.iter().any(|dependency| dependency.name == name)
}

/// The names of a manifest's lock files.
pub(super) fn names(manifest: &str) -> &'static [&'static str] {
    match (paths::name(manifest), paths::stem_and_extension(manifest).1) {
        ("Cargo.toml", _) => &["Cargo.lock"],
        ("package.json", _) => &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
            "bun.lockb",
        ],
        ("pyproject.toml", _) => &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"],
        ("Pipfile", _) => &["Pipfile.lock"],
        ("go.mod", _) => &["go.sum"],
        ("Gemfile", _) | (_, "gemspec") => &["Gemfile.lock"],
        ("composer.json", _) => &["composer.lock"],
        ("build.gradle" | "build.gradle.kts", _) => &["gradle.lockfile"],
        (_, "csproj" | "fsproj" | "vbproj") => &["packages.lock.json"],
        _ => &[],
    }
}

/// Whether a lock file of this name records the version of the project itself.
pub(super) fn has_own_version(name: &str) -> bool {
    matches!(
        name,
        "Cargo.lock" | "package-lock.json" | "npm-shrinkwrap.json" | "uv.lock" | "Gemfile.lock"
    )
}

/// The command that brings a lock file up to date.
pub(super) fn command(name: &str) -> &'static str {
    match name {
        "Cargo.lock" => "cargo update --workspace",
        "pnpm-lock.yaml" => "pnpm install",
        "yarn.lock" => "yarn install",
        "bun.lock" => "bun install",
        "uv.lock" => "uv lock",
        "poetry.lock" => "poetry lock",
        "pdm.lock" => "pdm lock",
        "Pipfile.lock" => "pipenv lock",
        "go.sum" => "go mod tidy",
        "Gemfile.lock" => "bundle lock",
        "composer.lock" => "composer update",
        _ => "npm install",
    }
}

pub(super) enum Lock {
    Broken(SyntaxError),
    Cargo(Node),
    Npm(Node),
    Pnpm(Node),
    Bun(Node),
    /// Each `NAME@RANGE` that it resolves.
    Yarn(BTreeSet<String>),
    /// uv's, Poetry's or PDM's.
    Python(Node),
    Pipenv(Node),
    Composer(Node),
    Go(String),
    Bundler(String),
}

impl Lock {
    /// `None` for a format that is only looked for, and not read.
    pub(super) fn parse(name: &str, text: &str) -> Option<Self> {
        let parsed = match name {
            "Cargo.lock" => Node::toml(text).map(Self::Cargo),
            "package-lock.json" | "npm-shrinkwrap.json" => Node::json(text).map(Self::Npm),
            "pnpm-lock.yaml" => Node::yaml(javascript::pnpm_importers(text)).map(Self::Pnpm),
            "bun.lock" => Node::json_with_comments(text).map(Self::Bun),
            "yarn.lock" => Ok(Self::Yarn(javascript::yarn_descriptors(text))),
            "uv.lock" | "poetry.lock" | "pdm.lock" => Node::toml(text).map(Self::Python),
            "Pipfile.lock" => Node::json(text).map(Self::Pipenv),
            "composer.lock" => Node::json(text).map(Self::Composer),
            "go.sum" => Ok(Self::Go(text.into())),
            "Gemfile.lock" => Ok(Self::Bundler(text.into())),
            _ => return None,
        };
        Some(parsed.unwrap_or_else(Self::Broken))
    }

    /// `member` is the package's folder from that of the lock file, with no `/` at its end.
    pub(super) fn faults(&self, package: &Package, member: &str) -> Vec<Fault> {
        match self {
            Self::Broken(SyntaxError { line, message }) => {
                vec![Fault::Syntax { line: *line, message: message.clone() }]
            }
            Self::Cargo(lock) => others::cargo(lock, package),
            Self::Npm(lock) => javascript::npm(lock, package, member),
            Self::Pnpm(lock) => javascript::pnpm(lock, package, member),
            Self::Bun(lock) => javascript::bun(lock, package, member),
            Self::Yarn(descriptors) => javascript::yarn(descriptors, package),
            Self::Python(lock) => others::python(lock, package),
            Self::Pipenv(lock) => others::pipenv(lock, package),
            Self::Composer(lock) => others::composer(lock, package),
            Self::Go(sums) => others::go(sums, package),
            Self::Bundler(lock) => others::bundler(lock, package),
        }
    }
}
