//! Gradle's properties and scripts. A script is a program, so only plain assignments are read.

use super::{Declared, Package, Unread};
use crate::checks::{
    pattern::{captures, pattern},
    tree::Tree,
};

pub(super) fn read_properties(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let version = pattern!(
        r"(?mi)^[ \t]*(?:version|version_?name|(?:project|lib|library)[._]?version)[ \t]*[=:](.*)"
    );
    package.version = captures(version, text)
        .find_map(|([version], line)| Declared::new(version, &package.manifest, line));
    Ok(())
}

pub(super) fn read_script(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    // Deeper in a script, `version` may be that of a plugin or a tool.
    let version = pattern!(
        r#"(?m)^(?:(?:(?:all|sub)projects[ \t]*\{[^{}]*?\n[ \t]+)?(?:project\.)?version|[ \t]+versionName)[ \t]*=?[ \t]*["']([^"'\n]+)["'][ \t;]*(?://.*)?$"#
    );
    package.version = captures(version, text)
        .find_map(|([version], line)| Declared::new(version, &package.manifest, line));
    let included = pattern!(
        r#"(?m)^(?:includeBuild|[ \t]*(?:api|implementation)[ (]+files)[ (]+["']([^"'\n]+)["']"#
    );
    for ([path], line) in captures(included, text) {
        package.use_path(path, line);
    }
    Ok(())
}
