//! The packages that a repository's manifests describe.

mod cargo;
mod dotnet;
mod go;
mod gradle;
mod maven;
mod npm;
mod php;
pub(super) mod python;
mod ruby;
mod xml;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;

use super::{
    document::{Node, SyntaxError},
    paths::{self, Purpose},
    pattern::captures,
    repo::Repo,
    tree::Tree,
};
use crate::{
    error::{Error, Result},
    version::Version,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ecosystem {
    Cargo,
    Npm,
    Python,
    Go,
    Maven,
    Gradle,
    Dotnet,
    Ruby,
    Php,
    /// A file that holds nothing but a version.
    #[default]
    Plain,
}

#[derive(Debug, Default)]
pub(super) struct Package {
    pub(super) ecosystem: Ecosystem,
    pub(super) manifest: String,
    pub(super) name: Option<String>,
    /// `None` if the version comes from the tag, or is computed.
    pub(super) version: Option<Declared>,
    /// It is not published, so its version may mean nothing.
    pub(super) is_private: bool,
    pub(super) dependencies: Vec<Dependency>,
    /// What it takes from a folder instead of a registry.
    pub(super) local_paths: Vec<LocalPath>,
    /// The folders of its workspace's members, as globs. Those after `!` are excluded.
    members: Vec<String>,
    /// In Maven, the parent's name and the version of it that is asked for.
    pub(super) parent: Option<(String, Declared)>,
    /// Nothing else is known of a manifest that does not parse.
    pub(super) syntax_error: Option<SyntaxError>,
}

/// A version, and where it is written.
#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub(super) version: Version,
    pub(super) file: String,
    pub(super) line: usize,
    /// The build may add a suffix such as `-rc.1`.
    pub(super) is_prefix: bool,
}

#[derive(Debug)]
pub(super) struct Dependency {
    pub(super) name: String,
    /// As written. It is empty if any version will do.
    pub(super) requirement: String,
    pub(super) line: usize,
    /// A lock file may rightly lack it.
    pub(super) is_conditional: bool,
}

#[derive(Debug)]
pub(super) struct LocalPath {
    pub(super) path: String,
    pub(super) line: usize,
}

/// Why a manifest was not read.
enum Unread {
    Syntax(SyntaxError),
    Failed(Error),
}

impl From<SyntaxError> for Unread {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(error)
    }
}

impl From<Error> for Unread {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Reader = fn(&mut Package, &str, Tree) -> Result<(), Unread>;

fn reader(path: &str) -> Option<(Ecosystem, Reader)> {
    Some(match (paths::name(path), paths::stem_and_extension(path).1) {
        ("Cargo.toml", _) => (Ecosystem::Cargo, cargo::read),
        ("package.json", _) => (Ecosystem::Npm, npm::read),
        ("pyproject.toml", _) => (Ecosystem::Python, python::read_pyproject),
        ("setup.cfg", _) => (Ecosystem::Python, python::read_setup_cfg),
        ("setup.py", _) => (Ecosystem::Python, python::read_setup_py),
        ("Pipfile", _) => (Ecosystem::Python, python::read_pipfile),
        (name, "txt") if name.starts_with("requirements") => {
            (Ecosystem::Python, python::read_requirements)
        }
        ("go.mod", _) => (Ecosystem::Go, go::read),
        ("go.work", _) => (Ecosystem::Go, go::read_workspace),
        ("pom.xml", _) => (Ecosystem::Maven, maven::read),
        ("gradle.properties", _) => (Ecosystem::Gradle, gradle::read_properties),
        ("build.gradle" | "build.gradle.kts" | "settings.gradle" | "settings.gradle.kts", _) => {
            (Ecosystem::Gradle, gradle::read_script)
        }
        (_, "csproj" | "fsproj" | "vbproj" | "props") => (Ecosystem::Dotnet, dotnet::read),
        (_, "gemspec") => (Ecosystem::Ruby, ruby::read_gemspec),
        ("Gemfile", _) => (Ecosystem::Ruby, ruby::read_gemfile),
        ("composer.json", _) => (Ecosystem::Php, php::read),
        ("VERSION" | "VERSION.txt" | "version.txt", _) => (Ecosystem::Plain, read_plain),
        _ => return None,
    })
}

fn read_plain(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    package.version = Declared::in_plain_file(text, &package.manifest);
    Ok(())
}

impl Package {
    /// The package that `path` describes, if that is a manifest.
    pub(super) fn read(tree: Tree, path: &str) -> Result<Option<Self>> {
        if reader(path).is_none() {
            return Ok(None);
        }
        tree.text(path)?.map_or(Ok(None), |text| Self::parse(tree, path, &text))
    }

    pub(super) fn parse(tree: Tree, path: &str, text: &str) -> Result<Option<Self>> {
        let Some((ecosystem, read)) = reader(path) else { return Ok(None) };
        let mut package = Self { ecosystem, manifest: path.into(), ..Self::default() };
        match read(&mut package, text, tree) {
            Ok(()) => {}
            Err(Unread::Syntax(error)) => package.syntax_error = Some(error),
            Err(Unread::Failed(error)) => return Err(error),
        }
        Ok(Some(package))
    }

    pub(super) fn folder(&self) -> &str {
        paths::folder(&self.manifest)
    }

    /// Its name, or else its manifest, for a message.
    pub(super) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.manifest)
    }

    fn depend_on(&mut self, name: &str, requirement: &str, line: usize, is_conditional: bool) {
        let (name, requirement) = (name.into(), requirement.trim().into());
        self.dependencies.push(Dependency { name, requirement, line, is_conditional });
    }

    fn use_path(&mut self, path: &str, line: usize) {
        self.local_paths.push(LocalPath { path: path.into(), line });
    }

    /// Records the path that each match of `pattern` captures.
    fn use_paths_in(&mut self, pattern: &'static Regex, text: &str) {
        captures(pattern, text).for_each(|([path], line)| self.use_path(path, line));
    }

    /// Records the `path` of each entry in a table of dependencies.
    fn use_paths_of(&mut self, table: &Node) {
        for (_, entry) in table.entries() {
            if let Some(path) = entry["path"].text() {
                self.use_path(path, entry["path"].line);
            }
        }
    }
}

impl Declared {
    pub(super) fn new(version: &str, file: &str, line: usize) -> Option<Self> {
        let version = Version::parse(version).filter(|version| !version.is_placeholder())?;
        Some(Self { version, file: file.into(), line, is_prefix: false })
    }

    /// The first version that a match of `pattern` captures.
    pub(super) fn find(pattern: &'static Regex, text: &str, file: &str) -> Option<Self> {
        captures(pattern, text).find_map(|([version], line)| Self::new(version, file, line))
    }

    fn of_node(node: &Node, file: &str) -> Option<Self> {
        Self::new(node.text()?, file, node.line)
    }

    fn in_plain_file(text: &str, file: &str) -> Option<Self> {
        text.lines().zip(1..).find_map(|(version, line)| Self::new(version, file, line))
    }

    pub(super) fn agrees_with(&self, version: &Version) -> bool {
        self.version == *version || self.is_prefix && self.version.has_numbers_of(version)
    }
}

/// The project's own packages in the check's directory.
pub(super) struct Packages {
    pub(super) all: Vec<Package>,
    /// Each workspace's folder and ecosystem, its members, and its exclusions.
    workspaces: Vec<(String, Ecosystem, GlobSet, GlobSet)>,
}

impl Packages {
    /// Leaves out the manifests of tests, examples and other projects, unless a workspace has them.
    pub(super) fn find(repo: &Repo) -> Result<Self> {
        let tree = repo.working_tree();
        let mut manifests: Vec<&String> =
            repo.paths()?.iter().filter(|path| reader(path).is_some()).collect();
        // A workspace is read before its members.
        manifests.sort_by_key(|path| path.matches('/').count());
        let mut packages = Self { all: Vec::new(), workspaces: Vec::new() };
        for path in manifests {
            let (folder, inside) = (paths::folder(path), path.strip_prefix(&repo.folder));
            let is_member = |(ecosystem, _)| packages.workspace_of(ecosystem, folder).is_some();
            let is_wanted = match inside.map(|path| paths::purpose(paths::folder(path))) {
                None => repo.folder.starts_with(folder),
                Some(Purpose::Product) => true,
                Some(Purpose::Foreign) => false,
                Some(_) => reader(path).is_some_and(is_member),
            };
            if is_wanted && let Some(package) = Package::read(tree, path)? {
                packages.add(package, inside.is_some());
            }
        }
        Ok(packages)
    }

    fn add(&mut self, package: Package, is_inside: bool) {
        if !package.members.is_empty() {
            let globs = |are_excluded: bool| {
                let members = package.members.iter();
                let globs = members.filter(|glob| glob.starts_with('!') == are_excluded);
                let globs = globs.filter_map(|glob| {
                    let glob = paths::join("", glob.trim_start_matches('!'))?;
                    GlobBuilder::new(&glob).literal_separator(true).build().ok()
                });
                GlobSet::new(globs).unwrap_or_default()
            };
            let folder = package.folder().into();
            self.workspaces.push((folder, package.ecosystem, globs(false), globs(true)));
        }
        if is_inside {
            self.all.push(package);
        }
    }

    /// The folder of the nearest workspace that has `folder` as a member.
    pub(super) fn workspace_of(&self, ecosystem: Ecosystem, folder: &str) -> Option<&str> {
        self.workspaces.iter().rev().find_map(|(root, kind, members, excluded)| {
            let member = folder.strip_prefix(root)?.strip_suffix('/')?;
            let has_it =
                *kind == ecosystem && members.is_match(member) && !excluded.is_match(member);
            has_it.then_some(root.as_str())
        })
    }
}
