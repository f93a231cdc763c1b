//! MSBuild's project files, and the `.props` files that they share.

use super::{
    Declared, Package, Unread,
    xml::{self, line, text},
};
use crate::checks::{paths, tree::Tree};

pub(super) fn read(package: &mut Package, source: &str, _: Tree) -> Result<(), Unread> {
    let (stem, extension) = paths::stem_and_extension(&package.manifest);
    let (stem, is_shared) = (stem.to_owned(), extension == "props");
    // Other tools use this extension too.
    if is_shared && !source.contains("<Project") {
        return Ok(());
    }
    let document = xml::parse(source)?;
    let property = |name: &str| {
        document.descendants().find(|node| {
            node.tag_name().name() == name
                && node.parent().is_some_and(|group| group.tag_name().name() == "PropertyGroup")
        })
    };
    let declared = |name: &str| {
        property(name).and_then(|node| Declared::new(text(node), &package.manifest, line(node)))
    };
    let prefix = || declared("VersionPrefix").map(|it| Declared { is_prefix: true, ..it });
    package.version = declared("PackageVersion").or_else(|| declared("Version")).or_else(prefix);
    package.name = property("PackageId").map(|id| text(id).into()).or((!is_shared).then_some(stem));
    package.is_private =
        property("IsPackable").is_some_and(|flag| text(flag).eq_ignore_ascii_case("false"));
    // A shared file's paths start from the project that imports it.
    if is_shared {
        return Ok(());
    }
    for node in document.descendants() {
        let path = match node.tag_name().name() {
            "ProjectReference" => node.attribute("Include"),
            "HintPath" => Some(text(node)),
            _ => None,
        };
        if let Some(path) = path.filter(|path| !path.contains("$(")) {
            package.use_path(path, line(node));
        }
    }
    Ok(())
}
