//! What a path from the repository's root says about its file.

/// What a file is for. The order is that of falling importance to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Product,
    Test,
    /// A manual, an example or a benchmark.
    Example,
    /// Another project's code, a template, or a test's input, which may be wrong on purpose.
    Foreign,
}

pub(super) fn purpose(path: &str) -> Purpose {
    let path = path.to_ascii_lowercase();
    let of_folder = |folder: &str| {
        let last_word = folder.trim_matches('_').rsplit(['-', '_', '.']).next().unwrap_or_default();
        match (folder.trim_matches(['_', '.']), last_word) {
            ("node_modules" | "third_party" | "third-party" | "thirdparty" | "3rdparty", _)
            | ("vendor" | "vendored" | "deps" | "external" | "extern" | "yarn", _)
            | ("testdata" | "test_data" | "test-data" | "snapshots" | "baselines" | "cases", _)
            | ("template" | "templates" | "archetype-resources" | "mocks", _)
            | (_, "fixture" | "fixtures") => Purpose::Foreign,
            (folder, _) if folder.starts_with("template-") || folder.contains("{{") => {
                Purpose::Foreign
            }
            ("doc" | "docs" | "documentation" | "website" | "site" | "playground", _)
            | ("bench" | "benches" | "benchmark" | "benchmarks" | "fuzz" | "demo" | "demos", _)
            | (_, "example" | "examples" | "sample" | "samples") => Purpose::Example,
            ("spec" | "specs" | "testing" | "e2e" | "cypress", _) | (_, "test" | "tests") => {
                Purpose::Test
            }
            _ => Purpose::Product,
        }
    };
    let mut words = name(&path).split(['.', '_', '-']);
    let is_test = words.any(|word| matches!(word, "test" | "tests" | "spec" | "cy" | "conftest"));
    let of_name = if is_test { Purpose::Test } else { Purpose::Product };
    folder(&path).split('/').map(of_folder).fold(of_name, Purpose::max)
}

/// The folder that holds `path`: empty at the root, or else ending in `/`.
pub(super) fn folder(path: &str) -> &str {
    &path[..path.len() - name(path).len()]
}

pub(super) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A file's name before and after its last dot.
pub(super) fn stem_and_extension(path: &str) -> (&str, &str) {
    name(path).rsplit_once('.').unwrap_or((name(path), ""))
}

/// A folder and those above it, up to the root.
pub(super) fn ancestors(start: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(start), |inner| Some(folder(inner.strip_suffix('/')?)))
}

/// The path from the root of `relative`, unless it leads out of the repository.
pub(super) fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '\\', '~']) || relative.as_bytes().get(1) == Some(&b':') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
