//! `package.json`.

use super::{Declared, Package, Unread};
use crate::checks::{document::Node, tree::Tree};

pub(super) fn read(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let manifest = Node::json(text)?;
    package.name = manifest["name"].text().map(String::from);
    package.version = Declared::of_node(&manifest["version"], &package.manifest);
    package.is_private = manifest["private"].flag() == Some(true);

    let workspaces = &manifest["workspaces"];
    package.members.extend(workspaces["packages"].or(workspaces).texts().map(String::from));
    let pnpm = tree.text(&format!("{}pnpm-workspace.yaml", package.folder()))?;
    if let Some(pnpm) = pnpm.and_then(|text| Node::yaml(&text).ok()) {
        package.members = pnpm["packages"].texts().map(String::from).collect();
    }

    let overrides =
        [&manifest["resolutions"], &manifest["overrides"], &manifest["pnpm"]["overrides"]];
    for table in ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"] {
        for (name, entry) in manifest[table].entries() {
            let mut overridden = overrides.iter().flat_map(|table| table.entries());
            let is_conditional =
                table == "peerDependencies" || overridden.any(|(key, _)| key.contains(name));
            package.depend_on(name, entry.text().unwrap_or_default(), entry.line, is_conditional);
            use_if_local(package, entry);
        }
    }
    for (_, entry) in overrides.iter().flat_map(|table| table.entries()) {
        use_if_local(package, entry);
    }
    Ok(())
}

fn use_if_local(package: &mut Package, entry: &Node) {
    let requirement = entry.text().unwrap_or_default();
    let mut protocols = ["file:", "link:", "portal:"].iter();
    let is_path = ["../", "./", "/", "~/"].iter().any(|start| requirement.starts_with(start));
    let path = protocols.find_map(|protocol| requirement.strip_prefix(protocol));
    if let Some(path) = path.or(is_path.then_some(requirement)) {
        package.use_path(path, entry.line);
    }
}
