//! The modules import in the order that docs/architecture.md gives.

use std::{collections::BTreeSet, fs};

use regex::Regex;

use crate::support::project::Project;

/// The modules of the table, from the top.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(Project::checkout().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| *line != "| module | job |").skip(2);
    rows.map_while(|row| Some(row.split('`').nth(1)?.to_owned())).collect()
}

/// The first name of every path that starts with `crate::`, in a `use` group or alone.
fn imports(source: &str) -> BTreeSet<&str> {
    let token = Regex::new(r"\w+|[{},]").unwrap();
    let mut names = BTreeSet::new();
    for path in source.split("crate::").skip(1) {
        let (mut depth, mut starts_path) = (0, true);
        for token in token.find_iter(path).map(|found| found.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => starts_path = depth == 1,
                name if starts_path => (_, starts_path) = (names.insert(name), false),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

#[test]
fn a_module_imports_only_from_below_and_only_the_cli_touches_the_terminal() {
    assert!(
        imports("use crate::{a::{b, c}, d}; crate::e::f(g, h)").into_iter().eq(["a", "d", "e"])
    );
    let (layers, root) = (layers(), Project::checkout().join("crates/eval/src"));
    let rank = |module: &str| {
        let found = layers.iter().position(|layer| layer == module);
        found.unwrap_or_else(|| panic!("docs/architecture.md does not list `{module}`"))
    };
    let terminal = Regex::new(r"io::std(in|out|err)\b|env::(var|args|current_dir)").unwrap();
    for entry in ignore::Walk::new(&root).flatten() {
        let file = entry.path().strip_prefix(&root).unwrap();
        let Some(name) = file.to_str().unwrap().strip_suffix(".rs") else { continue };
        let module = name.split('/').next().unwrap();
        if matches!(module, "lib" | "main") || name.contains("/tests") {
            continue;
        }
        let source = fs::read_to_string(entry.path()).unwrap();
        let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for import in imports(source) {
            assert!(
                rank(import) >= rank(module),
                "{name}.rs imports `{import}`, which is above it"
            );
        }
        assert!(
            module == "cli" || !terminal.is_match(source),
            "{name}.rs uses the process's state"
        );
    }
}
