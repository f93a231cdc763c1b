//! Whether the paths that a document cites exist, since models make up plausible ones.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Parser, Tag};

/// A word with no slash is a file's name only with one of these extensions: `self.name` is not one.
const EXTENSIONS: &[&str] = &[
    "c", "cc", "cpp", "cs", "css", "go", "h", "html", "java", "js", "json", "jsx", "kt", "md",
    "php", "py", "rb", "rs", "sh", "sql", "swift", "toml", "ts", "tsx", "txt", "yaml", "yml",
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Citation {
    path: PathBuf,
    line: Option<usize>,
}

/// Checks the citations in `text`, which is that of `document`. It must have some, and all must exist.
pub(super) fn verify(text: &str, document: &Path, root: &Path) -> Result<String, String> {
    let cited = citations(text);
    let folders = [root.to_owned(), root.join(document.parent().unwrap_or(Path::new("")))];
    let missing: Vec<_> = (cited.iter())
        .filter(|citation| !folders.iter().any(|folder| citation.exists_in(folder)))
        .filter(|citation| !citation.names_a_file_under(root))
        .map(|Citation { path, line }| match line {
            Some(line) => format!("{}:{line}", path.display()),
            None => path.display().to_string(),
        })
        .collect();
    match (cited.len(), missing.is_empty()) {
        (0, _) => Err("it cites no path".into()),
        (count, true) => Ok(format!("all {count} exist")),
        (_, false) => Err(format!("there is no {}", missing.join(", "))),
    }
}

fn citations(text: &str) -> BTreeSet<Citation> {
    let mut found = BTreeSet::new();
    for event in pulldown_cmark::TextMergeStream::new(Parser::new(text)) {
        let (text, is_marked) = match event {
            Event::Code(code) => (code, true),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                (dest_url, true)
            }
            Event::Text(text) => (text, false),
            _ => continue,
        };
        let words = text.split(|c: char| c.is_whitespace() || "()[]\"',;=".contains(c));
        found.extend(words.filter_map(|word| Citation::read(word, is_marked)));
    }
    found
}

impl Citation {
    /// `is_marked` is true in code and links, where even a bare name is meant as a file's.
    fn read(word: &str, is_marked: bool) -> Option<Self> {
        let word = word.trim_end_matches(['.', ':', '!', '?']);
        let (path, place) = word.split_once([':', '#']).unwrap_or((word, ""));
        // Of `2-4` or `L2-L4` the last line counts, of `2:7` the first, and of `::main` none.
        let lines = place.split(':').next().unwrap_or_default().split('-');
        let line = lines.filter_map(|line| line.trim_start_matches('L').parse().ok()).max();
        let is_heading = word.contains('#') && !place.starts_with('L');
        let line = if is_heading { None } else { line };
        let extension = Path::new(path).extension()?.to_str()?;
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let is_file = match path.contains('/') {
            true => extension.starts_with(char::is_alphabetic) && !is_outside_repository(path),
            false => (is_marked || line.is_some()) && EXTENSIONS.contains(&extension),
        };
        (is_plain && is_file).then(|| Self { path: path.into(), line })
    }

    /// A bare name may be that of a file in any folder.
    fn names_a_file_under(&self, root: &Path) -> bool {
        let is_cited = |file: PathBuf| {
            file.ends_with(&self.path) && file.parent().is_some_and(|folder| self.exists_in(folder))
        };
        self.path.iter().count() == 1 && super::fingerprint::files(root).any(is_cited)
    }

    fn exists_in(&self, folder: &Path) -> bool {
        let file = folder.join(&self.path);
        let Some(line) = self.line else { return file.exists() };
        let has_line =
            |bytes: Vec<u8>| line <= bytes.split_inclusive(|byte| *byte == b'\n').count();
        line > 0 && file.is_file() && fs::read(file).is_ok_and(has_line)
    }
}

/// An absolute path, or an address without its scheme.
fn is_outside_repository(path: &str) -> bool {
    let first = path.split('/').next().unwrap_or_default();
    first.is_empty()
        || [".com", ".dev", ".io", ".net", ".org"].iter().any(|ending| first.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_told_from_prose() {
        let text = "See src/a_b.rs:2-4, `main.py` and [this](docs/x.md#top) (lib.c:9). Node.js and/or \
                    `self.name`, v1.2/1.3, `src/*.rs`, https://example.com/a.html, /etc/app.conf, \
                    github.com/a/b.git.";
        let found: Vec<_> =
            citations(text).into_iter().map(|cited| (cited.path, cited.line)).collect();
        let expected =
            [("docs/x.md", None), ("lib.c", Some(9)), ("main.py", None), ("src/a_b.rs", Some(4))];
        assert_eq!(found, expected.map(|(path, line)| (PathBuf::from(path), line)));
    }

    #[test]
    fn a_path_and_its_line_must_exist() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("docs")).unwrap();
        fs::write(root.path().join("docs/a.md"), "one\ntwo\n").unwrap();
        let verify = |text| verify(text, Path::new("docs/notes.md"), root.path());
        assert_eq!(verify("docs/a.md:2 and `a.md`"), Ok("all 2 exist".into()));
        assert_eq!(
            verify("docs/a.md:3, docs/b.md"),
            Err("there is no docs/a.md:3, docs/b.md".into())
        );
        for invented in ["docs/a.md:1-9", "[x](docs/a.md#L5)", "docs/b.md:L1", "docs/b.md::main"] {
            assert!(verify(invented).unwrap_err().starts_with("there is no"), "{invented}");
        }
        assert!(super::verify("`a.md`", Path::new("notes.md"), root.path()).is_ok());
        assert_eq!(verify("Nothing."), Err("it cites no path".into()));
    }
}
