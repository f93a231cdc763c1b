//! The pattern in a rule such as `Read(src/**)`, which reads like a line of `.gitignore`.

use std::{fmt, path::Path};

use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone, Debug)]
pub(crate) struct PathRule {
    written: String,
    anchor: Anchor,
    glob: GlobMatcher,
}

/// Where a pattern starts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor {
    /// `//etc/**`
    System,
    /// `~/notes/**`
    Home,
    /// `/src/**`
    Root,
    /// `src/**`, `./src/**`, and at any depth `*.pem`
    Cwd,
}

impl PathRule {
    pub(crate) fn parse(written: &str) -> Option<Self> {
        let starts = [
            ("//", Anchor::System),
            ("~/", Anchor::Home),
            ("/", Anchor::Root),
            ("./", Anchor::Cwd),
        ];
        let pattern = written.trim_end_matches('/');
        let anchored = starts
            .into_iter()
            .find_map(|(start, anchor)| Some((anchor, pattern.strip_prefix(start)?)));
        let (anchor, pattern) = match anchored {
            Some((anchor, rest)) => (anchor, rest.to_owned()),
            None if pattern.contains('/') => (Anchor::Cwd, pattern.to_owned()),
            None => (Anchor::Cwd, format!("**/{pattern}")),
        };
        // Paths are matched in their real form, which such a pattern would silently miss.
        if written.starts_with(['!', '$'])
            || pattern.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            return None;
        }
        let mut glob = GlobBuilder::new(&pattern);
        let glob = glob
            .literal_separator(true)
            .case_insensitive(cfg!(target_os = "macos"))
            .build()
            .ok()?;
        Some(Self { written: written.to_owned(), anchor, glob: glob.compile_matcher() })
    }

    pub(crate) fn anchor(&self) -> Anchor {
        self.anchor
    }

    /// Whether the pattern names `path`, which starts at its anchor, or a folder that holds it.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|path| !path.as_os_str().is_empty() && self.glob.is_match(path))
    }
}

impl fmt::Display for PathRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
