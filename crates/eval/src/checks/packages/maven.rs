//! `pom.xml`.

use roxmltree::Node;

use super::{
    Declared, Package, Unread,
    xml::{self, child, line, text},
};
use crate::{
    checks::{paths, tree::Tree},
    error::Result,
};

pub(super) fn read(package: &mut Package, source: &str, tree: Tree) -> Result<(), Unread> {
    let document = xml::parse(source)?;
    let project = document.root_element();
    package.name = child(project, "artifactId").map(|name| text(name).into());
    let modules = child(project, "modules").into_iter().flat_map(|modules| modules.children());
    package.members.extend(modules.filter(Node::is_element).map(|module| text(module).to_owned()));

    let manifest = package.manifest.clone();
    let version_of = |element| match child(element, "version") {
        Some(version) => resolve(version, &manifest, tree),
        None => Ok(None),
    };
    let parent = child(project, "parent");
    if let Some(parent) = parent {
        let name = child(parent, "artifactId").map(|name| text(name).to_owned());
        package.parent = name.zip(version_of(parent)?);
    }
    package.version = match child(project, "version") {
        Some(_) => version_of(project)?,
        None => package.parent.as_ref().map(|(_, version)| version.clone()),
    };
    let dependencies = child(project, "dependencies").into_iter().flat_map(|all| all.children());
    for dependency in dependencies {
        if let Some((name, version)) =
            child(dependency, "artifactId").zip(child(dependency, "version"))
        {
            package.depend_on(text(name), text(version), line(version), false);
        }
        if let Some(path) = child(dependency, "systemPath") {
            let written = text(path).replace("${project.basedir}", ".").replace("${basedir}", ".");
            package.use_path(&written, line(path));
        }
    }
    Ok(())
}

/// A version, or the property that it names, as `${revision}` does, in this pom or one above it.
fn resolve(version: Node, manifest: &str, tree: Tree) -> Result<Option<Declared>> {
    let Some(name) = text(version).strip_prefix("${").and_then(|name| name.strip_suffix('}'))
    else {
        return Ok(Declared::new(text(version), manifest, line(version)));
    };
    // In `${revision}${changelist}`, the build sets the rest.
    let (name, is_prefix) = name.split_once('}').map_or((name, false), |(name, _)| (name, true));
    for folder in paths::ancestors(paths::folder(manifest)) {
        let path = format!("{folder}pom.xml");
        let Some(source) = tree.text(&path)? else { continue };
        let Ok(pom) = xml::parse(&source) else { continue };
        if let Some(value) = child(pom.root_element(), "properties").and_then(|it| child(it, name))
        {
            let declared = Declared::new(text(value), &path, line(value));
            return Ok(declared.map(|declared| Declared { is_prefix, ..declared }));
        }
    }
    Ok(None)
}
