//! A version that source code repeats, such as `__version__ = "1.2.0"`.

use super::{
    packages::{Declared, Ecosystem, Package},
    paths::{self, Purpose},
    pattern::pattern,
    repo::Repo,
    tree::Tree,
};
use crate::error::Result;

/// How many of a package's files are searched.
const MOST_FILES: usize = 200;

pub(super) fn read(tree: Tree, path: &str) -> Result<Option<Declared>> {
    Ok(tree.text(path)?.and_then(|text| find(&text, path)))
}

pub(super) fn find(text: &str, path: &str) -> Option<Declared> {
    let assignment = pattern!(
        r#"(?m)^[ \t]*(?:[a-zS][a-z.()]*[ \t]+)*(?:version = |[A-Z]+_VERSION = )?(?:__version__|VERSION|RELEASE|[Vv]ersion)(?:[ \t]*:[ \t]*[\w&' ]+| string)?[ \t]*=(?:[ \t]*(?:__)?version(?:__)? =)?[ \t]*["'`](v?[0-9]+\.[\w.+-]+)["'`]"#
    );
    Declared::find(assignment, text, path)
}

/// The constants in the files of `package` where one is usually kept, the likeliest first.
pub(super) fn of_package(repo: &Repo, package: &Package) -> Result<Vec<Declared>> {
    let extensions: &[&str] = match package.ecosystem {
        Ecosystem::Cargo => &["rs"],
        Ecosystem::Npm => &["js", "mjs", "cjs", "ts", "mts"],
        Ecosystem::Python => &["py"],
        Ecosystem::Go => &["go"],
        Ecosystem::Maven | Ecosystem::Gradle => &["java", "kt"],
        Ecosystem::Dotnet => &["cs"],
        Ecosystem::Ruby => &["rb"],
        Ecosystem::Php => &["php"],
        Ecosystem::Plain => &[],
    };
    let manifest = paths::name(&package.manifest);
    let mut files = Vec::new();
    for path in repo.paths_under(package.folder())? {
        if !extensions.contains(&paths::stem_and_extension(path).1) {
            continue;
        }
        let inside = &path[package.folder().len()..];
        let depth = inside.matches('/').count();
        let is_near =
            depth <= 1 + usize::from(inside.starts_with("src/") || inside.starts_with("lib/"));
        if is_near || is_named_for_it(path) {
            files.push((!is_named_for_it(path), depth, path));
        }
    }
    files.sort();
    let is_own = |(_, depth, path): &(bool, usize, &String)| {
        let mut between = paths::ancestors(paths::folder(path)).take(*depth);
        paths::purpose(&path[package.folder().len()..]) == Purpose::Product
            && !between.any(|folder| repo.is_tracked(&format!("{folder}{manifest}")))
    };
    let own = files.into_iter().filter(is_own).take(MOST_FILES);
    let found = own.map(|(.., path)| read(repo.working_tree(), path));
    found.filter_map(Result::transpose).collect()
}

/// Whether a file's name says that it holds the project's version.
pub(super) fn is_named_for_it(path: &str) -> bool {
    let stem = paths::stem_and_extension(path).0.trim_matches('_');
    ["version", "about"].iter().any(|name| stem.eq_ignore_ascii_case(name))
        || paths::name(path) == "__init__.py" && path.matches('/').count() <= 2
}
