//! `go.mod` and `go.work`. A module's version is its tag.

use gomod_parser::{GoMod, Replacement};

use super::{Package, Unread};
use crate::checks::{
    document::{Lines, SyntaxError},
    pattern::pattern,
    tree::Tree,
};

pub(super) fn read(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    // The parser refuses two things that Go takes: spaces around a directive, and an empty block.
    let lines =
        text.lines().map(str::trim).map(|line| if line.ends_with("()") { "" } else { line });
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let module: GoMod = text
        .parse()
        .map_err(|_| SyntaxError { line: 1, message: "`go mod verify` says where".into() })?;
    let lines = Lines::of(&text);
    package.name = Some(module.module.trim_matches('"').into());
    for required in module.require.iter().map(|dependency| &dependency.module) {
        let is_replaced = module.replace.iter().any(|it| it.module_path == required.module_path);
        let (name, line) =
            (required.module_path.trim_matches('"'), lines.at(required.path_span.start));
        package.depend_on(name, &required.version, line, is_replaced);
    }
    for replaced in &module.replace {
        if let Replacement::FilePath(path) = &replaced.replacement {
            package.use_path(path.trim_matches('"'), lines.at(replaced.path_span.start));
        }
    }
    Ok(())
}

/// Only its folders matter. Each starts with `.` or `/`, which no module's name does.
pub(super) fn read_workspace(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let folder = pattern!(r#"(?m)^(?:[ \t]*(?:use[ \t]+)?|[^/\n].*=>[ \t]*)"?((?:\.|/\w)[^"\s]*)"#);
    package.use_paths_in(folder, text);
    Ok(())
}
