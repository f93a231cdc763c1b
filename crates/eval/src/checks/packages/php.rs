//! `composer.json`.

use super::{Declared, Package, Unread};
use crate::checks::{document::Node, tree::Tree};

pub(super) fn read(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let manifest = Node::json(text)?;
    package.name = manifest["name"].text().map(String::from);
    package.version = Declared::of_node(&manifest["version"], &package.manifest);
    for (name, entry) in manifest["require"].entries().chain(manifest["require-dev"].entries()) {
        // A name with no vendor is the platform's, such as `php` or `ext-json`.
        let is_conditional = !name.contains('/') || manifest["replace"][name].exists();
        package.depend_on(name, entry.text().unwrap_or_default(), entry.line, is_conditional);
    }
    let repositories = &manifest["repositories"];
    for repository in repositories.items().iter().chain(repositories.entries().map(|(_, it)| it)) {
        if let (Some("path"), Some(path)) = (repository["type"].text(), repository["url"].text()) {
            package.use_path(path, repository["url"].line);
        }
    }
    Ok(())
}
