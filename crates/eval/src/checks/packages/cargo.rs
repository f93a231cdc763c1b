//! `Cargo.toml`.

use super::{Declared, Package, Unread};
use crate::{
    checks::{document::Node, paths, tree::Tree},
    error::Result,
};

const DEPENDENCY_TABLES: [&str; 5] = [
    "dependencies",
    "dev-dependencies",
    "build-dependencies",
    "dev_dependencies",
    "build_dependencies",
];

pub(super) fn read(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let manifest = Node::toml(text)?;
    let (own, workspace) = (&manifest["package"], &manifest["workspace"]);
    package.name = own["name"].text().map(String::from);
    package.is_private = own["publish"].flag() == Some(false);
    package.members.extend(workspace["members"].texts().map(String::from));
    package.members.extend(workspace["exclude"].texts().map(|folder| format!("!{folder}")));

    let above = if workspace.exists() { None } else { workspace_above(package.folder(), tree)? };
    let (root_path, root) = match &above {
        Some((path, root)) => (path.clone(), &root["workspace"]),
        None => (package.manifest.clone(), workspace),
    };
    package.version = if own.exists() && !own["version"]["workspace"].exists() {
        Declared::of_node(&own["version"], &package.manifest)
    } else {
        Declared::of_node(&root["package"]["version"], &root_path)
    };

    let targets = manifest["target"].entries().map(|(_, target)| target);
    for scope in targets.chain([&manifest]) {
        for table in DEPENDENCY_TABLES.map(|table| &scope[table]) {
            package.use_paths_of(table);
            for (key, written) in table.entries() {
                let entry = if written["workspace"].exists() {
                    &root["dependencies"][key]
                } else {
                    written
                };
                let requirement = entry["version"].or(entry).text().unwrap_or_default();
                let name = entry["package"].text().unwrap_or(key);
                package.depend_on(name, requirement, written.line, false);
            }
        }
    }
    let patches = manifest["patch"].entries().map(|(_, patch)| patch);
    for table in patches.chain([&workspace["dependencies"], &manifest["replace"]]) {
        package.use_paths_of(table);
    }
    Ok(())
}

/// The path and the contents of the nearest workspace manifest above `folder`.
fn workspace_above(folder: &str, tree: Tree) -> Result<Option<(String, Node)>> {
    for folder in paths::ancestors(folder).skip(1) {
        let path = format!("{folder}Cargo.toml");
        let manifest = tree.text(&path)?.and_then(|text| Node::toml(&text).ok());
        if let Some(manifest) = manifest.filter(|manifest| manifest["workspace"].exists()) {
            return Ok(Some((path, manifest)));
        }
    }
    Ok(None)
}
