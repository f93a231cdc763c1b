//! `pyproject.toml`, `setup.cfg`, `setup.py`, `Pipfile` and `requirements.txt`.

use super::{Declared, Package, Unread};
use crate::{
    checks::{
        document::Node,
        paths,
        pattern::{captures, pattern},
        tree::Tree,
        version_constant,
    },
    error::Result,
};

/// Python takes `My.Package` and `my-package` for one name.
pub(in crate::checks) fn normalize(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

pub(super) fn read_pyproject(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let manifest = Node::toml(text)?;
    let (project, tool) = (&manifest["project"], &manifest["tool"]);
    let (poetry, workspace) = (&tool["poetry"], &tool["uv"]["workspace"]);
    package.name = project["name"].or(&poetry["name"]).text().map(String::from);
    package.is_private = poetry["package-mode"].or(&tool["uv"]["package"]).flag() == Some(false)
        || project["classifiers"].texts().any(|it| it.starts_with("Private ::"));
    package.members.extend(workspace["members"].texts().map(String::from));
    package.members.extend(workspace["exclude"].texts().map(|folder| format!("!{folder}")));

    let written = project["version"].or(&poetry["version"]);
    if written.exists() {
        package.version = Declared::of_node(written, &package.manifest);
    } else if project["dynamic"].texts().any(|field| field == "version") {
        package.version = dynamic_version(package, &manifest, tree)?;
    }

    // Which groups a lock file covers is up to its tool, and only uv's covers them all.
    let is_uv = tree.has_committed(&format!("{}uv.lock", package.folder()))?;
    let optional = project["optional-dependencies"].entries();
    let groups =
        optional.chain(manifest["dependency-groups"].entries()).map(|(_, it)| (it, !is_uv));
    for (list, is_conditional) in groups.chain([(&project["dependencies"], false)]) {
        for item in list.items() {
            require(package, item.text().unwrap_or_default(), item.line, is_conditional);
        }
    }
    let groups = poetry["group"].entries().map(|(_, group)| &group["dependencies"]);
    for table in groups.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]) {
        require_table(package, table);
    }
    package.use_paths_of(&tool["uv"]["sources"]);
    let overridden = tool["uv"]["override-dependencies"].texts().filter_map(split_requirement);
    for name in overridden.map(|(name, _)| normalize(name)) {
        package.dependencies.retain(|dependency| dependency.name != name);
    }
    Ok(())
}

/// The version that the build backend takes from a file. One that comes from the tag has no place.
fn dynamic_version(package: &Package, manifest: &Node, tree: Tree) -> Result<Option<Declared>> {
    let tool = &manifest["tool"];
    let setuptools = &tool["setuptools"]["dynamic"]["version"];
    let listed = setuptools["file"].items().first().unwrap_or(&setuptools["file"]);
    let file = tool["hatch"]["version"]["path"].or(&tool["pdm"]["version"]["path"]).or(listed);
    if let Some(file) = file.text() {
        return in_file(package, file, tree);
    }
    if let Some(attribute) = setuptools["attr"].text() {
        return in_attribute(package, attribute, tree);
    }
    let backend = manifest["build-system"]["build-backend"].text().unwrap_or_default();
    match tool["flit"]["module"]["name"].text().or(package.name.as_deref()) {
        Some(module) if backend.starts_with("flit_core") => {
            in_attribute(package, &format!("{}.__version__", module.replace('-', "_")), tree)
        }
        _ => Ok(None),
    }
}

fn in_file(package: &Package, file: &str, tree: Tree) -> Result<Option<Declared>> {
    let Some(path) = paths::join(package.folder(), file) else { return Ok(None) };
    let Some(text) = tree.text(&path)? else { return Ok(None) };
    Ok(version_constant::find(&text, &path).or_else(|| Declared::in_plain_file(&text, &path)))
}

/// The value of an attribute such as `kite.__version__`, which its package may only import.
fn in_attribute(package: &Package, attribute: &str, tree: Tree) -> Result<Option<Declared>> {
    let module =
        attribute.rsplit_once('.').map_or(attribute, |(module, _)| module).replace('.', "/");
    for source in ["", "src/", "lib/"] {
        for file in ["", "/__init__", "/__version__", "/_version", "/version", "/__about__"] {
            let path = format!("{}{source}{module}{file}.py", package.folder());
            if let Some(version) = version_constant::read(tree, &path)? {
                return Ok(Some(version));
            }
        }
    }
    Ok(None)
}

pub(super) fn read_setup_cfg(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let mut section = "";
    for (statement, line) in text.lines().zip(1..) {
        if statement.starts_with('[') {
            section = statement.trim();
        }
        if section != "[metadata]" {
            continue;
        }
        let Some((key, value)) = statement.split_once('=') else { continue };
        match (key.trim_end(), value.trim().split_once(':')) {
            ("name", _) => package.name = Some(value.trim().into()),
            ("version", Some(("attr", name))) => {
                package.version = in_attribute(package, name.trim(), tree)?;
            }
            ("version", Some(("file", name))) => {
                package.version = in_file(package, name.trim(), tree)?;
            }
            ("version", _) => package.version = Declared::new(value, &package.manifest, line),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn read_setup_py(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let argument =
        pattern!(r#"(?m)(?:^[ \t]+|[(,] *)(name|version) *= *["']([^"'\n]+)["'] *[,)\n]"#);
    let call = text.rfind("setup(").map_or(0, |start| text[..start].matches('\n').count());
    for ([key, value], line) in captures(argument, text).filter(|(_, line)| *line > call) {
        if key == "name" {
            package.name.get_or_insert_with(|| value.into());
        } else if package.version.is_none() {
            package.version = Declared::new(value, &package.manifest, line);
        }
    }
    if let (None, Some(name)) = (&package.version, &package.name) {
        let attribute = format!("{}.__version__", normalize(name).replace('-', "_"));
        package.version = in_attribute(package, &attribute, tree)?;
    }
    Ok(())
}

pub(super) fn read_pipfile(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let manifest = Node::toml(text)?;
    require_table(package, &manifest["packages"]);
    require_table(package, &manifest["dev-packages"]);
    Ok(())
}

pub(super) fn read_requirements(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let local = pattern!(
        r"(?m)^(?:-e +|--editable[ =]|[\w.-]+ *@ *)?(?:file:(?://)?|(?:))((?:\.\./|/)[^\s;\[]*)"
    );
    package.use_paths_in(local, text);
    Ok(())
}

/// Reads a requirement such as `kite[extra] >=1.2; python_version < "3.12"`.
fn require(package: &mut Package, written: &str, line: usize, is_conditional: bool) {
    let Some((name, rest)) = split_requirement(written) else { return };
    let (requirement, marker) = rest.split_once(';').unwrap_or((rest, ""));
    if let Some((_, path)) = requirement.split_once("file:") {
        package.use_path(path.strip_prefix("//").unwrap_or(path).trim(), line);
    }
    let requirement = requirement.trim().trim_matches(['(', ')']);
    package.depend_on(&normalize(name), requirement, line, is_conditional || !marker.is_empty());
}

/// A requirement's name, and what follows its extras.
fn split_requirement(written: &str) -> Option<(&str, &str)> {
    let parts = pattern!(r"^ *([\w.-]+) *(?:\[[^\]]*\])?(.*)");
    captures(parts, written).next().map(|([name, rest], _)| (name, rest))
}

fn require_table(package: &mut Package, table: &Node) {
    package.use_paths_of(table);
    for (name, entry) in table.entries().filter(|(name, _)| *name != "python") {
        let requirement = entry["version"].or(entry).text();
        let is_conditional =
            requirement.is_none() || entry["python"].or(&entry["markers"]).exists();
        let requirement = requirement.unwrap_or_default();
        package.depend_on(&normalize(name), requirement, entry.line, is_conditional);
    }
}
