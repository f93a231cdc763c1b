//! Lists of paths in gitignore's syntax, as `reviews`, `when` and `--exclude` take them.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::flag::Value;
use crate::error::{Context, Result};

/// Globs as they were written, and known to be valid.
#[derive(Clone, Debug, Default)]
pub(super) struct GlobList(pub(super) Vec<String>);

impl Value for GlobList {
    /// A comma between braces, as in `*.{js,ts}`, is part of its glob.
    fn parse(text: &str) -> Result<Self, String> {
        let mut depth = 0_usize;
        let items = text.split(|letter| {
            depth = match letter {
                '{' => depth + 1,
                '}' => depth.saturating_sub(1),
                _ => depth,
            };
            letter == '\n' || (letter == ',' && depth == 0)
        });
        let items = items.map(str::trim).filter(|item| !matches!(*item, "" | "[]"));
        let globs: Vec<_> = items.map(String::from).collect();
        Globs::new(&globs).map_err(|error| error.message)?;
        Ok(Self(globs))
    }
}

pub(crate) struct Globs(Gitignore);

impl Globs {
    pub(crate) fn new(globs: &[String]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new("");
        for glob in globs {
            // git reads no path as `./src`, so such a glob would match nothing, in silence.
            let (sign, rest) = glob.strip_prefix('!').map_or(("", &**glob), |rest| ("!", rest));
            let rest = rest.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(rest);
            let mut lines = vec![format!("{sign}{rest}")];
            // `!docs/` is meant to take back the files in that folder, which `**` has matched.
            lines.extend(match rest.trim_end_matches('/') {
                _ if sign.is_empty() => None,
                folder if folder.contains('/') => Some(format!("!{folder}/**")),
                folder => Some(format!("!**/{folder}/**")),
            });
            for line in lines {
                builder.add_line(None, &line).context("expected globs such as src/**")?;
            }
        }
        builder.build().map(Self).context("expected globs such as src/**")
    }

    /// `path` starts at the root.
    pub(crate) fn matches(&self, path: &Path) -> bool {
        path.is_relative() && self.0.matched_path_or_any_parents(path, false).is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_in_a_gitignore_file() {
        for (written, path, matches) in [
            ("**", ".github/ci.yml", true),
            ("*.{js,ts}, docs/", "web/a.ts", true),
            ("*.{js,ts}, docs/", "docs/guide/a.md", true),
            ("/src", "lib/src/a.rs", false),
            ("./src/**", "src/a.rs", true),
            ("**, !docs/", "docs/a.md", false),
            ("**, !*.md", "a.md", false),
            ("!*.*/, *.lock", "a.lock/index.js", false),
            ("!*.*/, *.lock", "a.js/yarn.lock", true),
            ("**, !*.md, README.md", "README.md", true),
        ] {
            let globs = Globs::new(&GlobList::parse(written).unwrap().0).unwrap();
            assert_eq!(globs.matches(Path::new(path)), matches, "{written} on {path}");
        }
        assert!(GlobList::parse("src/{a").is_err());
    }
}
