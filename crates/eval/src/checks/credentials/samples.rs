//! Files whose secrets are usually made for the purpose: tests, manuals and other people's code.

use crate::checks::paths::{Purpose, folder, name, purpose, stem_and_extension};

/// Words of a file's name.
const NAMES: &[&str] = &[
    "dummy", "example", "fake", "fixture", "fixtures", "mock", "readme", "sample", "snakeoil",
    "test", "tests",
];
const MANUALS: &[&str] = &["adoc", "asciidoc", "markdown", "md", "mdx", "pod", "rdoc", "rst"];

pub(super) fn holds_samples(path: &str) -> bool {
    // A workflow named `test.yml` runs for real, and so do Helm's and Ansible's templates.
    !path.starts_with(".github/workflows/")
        && (purpose(&without_package(path).replace("templates/", "")) != Purpose::Product
            || MANUALS.contains(&stem_and_extension(path).1)
            || folder(without_package(path)).split('/').any(is_stand_in)
            || words(name(path)).any(|word| NAMES.contains(&word.as_str())))
}

/// Such as `dummyserver`.
fn is_stand_in(folder: &str) -> bool {
    ["dummy", "fake", "mock"].iter().any(|start| folder.starts_with(start))
}

/// A JVM package such as `com/example/demo` says nothing about what its code is for.
fn without_package(path: &str) -> &str {
    path.find("src/main/").map_or(path, |at| &path[..at])
}

/// The words of a name in any convention, in lower case.
pub(super) fn words(name: &str) -> impl Iterator<Item = String> {
    let runs = name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    let words = runs
        .flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
}
