//! A gemspec and a Gemfile. Both are programs, so only plain statements are read.

use super::{Declared, Package, Unread};
use crate::checks::{
    paths,
    pattern::{captures, pattern},
    tree::Tree,
    version_constant,
};

pub(super) fn read_gemspec(package: &mut Package, text: &str, tree: Tree) -> Result<(), Unread> {
    let name =
        captures(pattern!(r#"(?m)^[ \t]*\w+\.name[ \t]*=[ \t]*["']([^"'\n]+)["']"#), text).next();
    let name = name.map_or(paths::stem_and_extension(&package.manifest).0, |([name], _)| name);
    let literal = pattern!(
        r#"(?m)(?:^[ \t]*\w+\.version[ \t]*=|Specification\.new[ (]+["'][^"'\n]+["'],)[ \t]*["']([^"'\n]+)["']"#
    );
    let mut version = Declared::find(literal, text, &package.manifest);
    for module in [name.replace('-', "/"), name.replace('-', "_"), name.to_owned()] {
        for file in [format!("lib/{module}/version.rb"), format!("lib/{module}.rb")] {
            if version.is_none() {
                version = version_constant::read(tree, &format!("{}{file}", package.folder()))?;
            }
        }
    }
    (package.name, package.version) = (Some(name.into()), version);
    let dependency =
        pattern!(r#"(?m)^ {0,2}\w+\.add_(?:runtime_)?dependency[ (]+["']([\w.-]+)["'](.*)"#);
    for ([name, rest], line) in captures(dependency, text) {
        package.depend_on(name, &requirement(rest), line, is_conditional(rest));
    }
    Ok(())
}

pub(super) fn read_gemfile(package: &mut Package, text: &str, _: Tree) -> Result<(), Unread> {
    let gem = pattern!(r#"^( *)gem[ (]+["']([\w.-]+)["'](.*)"#);
    let path = pattern!(r#"(?:\bpath:|:path *=>) *["']([^"']+)["']"#);
    package.use_paths_in(pattern!(r#"(?m)^path[ (]+["']([^"'\n]+)["']"#), text);
    let mut is_in_group = false;
    for (statement, line) in text.lines().zip(1..) {
        if statement.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            is_in_group = statement.starts_with("group");
        }
        let Some(([indent, name, rest], _)) = captures(gem, statement).next() else { continue };
        let is_conditional = is_conditional(rest) || indent.len() > if is_in_group { 2 } else { 0 };
        package.depend_on(name, &requirement(rest), line, is_conditional);
        if let (false, Some(([path], _))) = (is_conditional, captures(path, rest).next()) {
            package.use_path(path, line);
        }
    }
    Ok(())
}

/// The constraints among the arguments that follow a gem's name.
fn requirement(arguments: &str) -> String {
    let quoted = arguments.split(['#', ')']).next().unwrap_or_default().split(',').skip(1);
    let constraints = quoted.map(str::trim).take_while(|it| it.starts_with(['"', '\'']));
    constraints.map(|it| it.trim_matches(['"', '\''])).collect::<Vec<_>>().join(", ")
}

fn is_conditional(arguments: &str) -> bool {
    [" if ", " unless ", "platform"].iter().any(|word| arguments.contains(word))
}
