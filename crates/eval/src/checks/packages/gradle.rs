//! Gradle's properties and scripts. A script is a program, so only plain assignments are read.

use super::{Declared, Package, Unread};
use crate::checks::{pattern::pattern, tree::Tree};

pub(super) fn read_properties(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let version = pattern!(
        r"(?mi)^[ \t]*(?:version|version_?name|(?:project|lib|library)[._]?version)[ \t]*[=:](.*)"
    );
    package.version = Declared::find(version, text, &package.manifest);
    Ok(())
}

pub(super) fn read_script(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    // Deeper in a script, `version` may be that of a plugin or a tool.
    let version = pattern!(
        r#"(?m)^(?:(?:(?:all|sub)projects[ \t]*\{[^{}]*?\n[ \t]+)?(?:project\.)?version|[ \t]+versionName)[ \t]*=?[ \t]*["']([^"'\n]+)["'][ \t;]*(?://.*)?$"#
    );
    package.version = Declared::find(version, text, &package.manifest);
    let included = pattern!(
        r#"(?m)^(?:includeBuild|[ \t]*(?:api|implementation)[ (]+files)[ (]+["']([^"'\n]+)["']"#
    );
    package.use_paths_in(included, text);
    Ok(())
}
