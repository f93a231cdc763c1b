//! Which files a command's output shows. When in doubt a file is left out, since the result lists
//! the changed files that nobody looked at, and that list must not be too short.

use std::path::{Path, PathBuf};

use crate::{
    process::shell::{Part, Word},
    tools::files::PathAccess,
};

const VIEWERS: &[&str] = &["bat", "cat", "head", "less", "more", "nl", "sed", "tac", "tail"];

/// The files whose headers show in a diff from git, which names them from the repository's top.
pub(super) fn in_diff(access: &PathAccess, script: &str, output: &str) -> Vec<PathBuf> {
    // Unless git printed it, a diff header is only text in a file, which anyone could have written.
    let mut words = script.split(|c: char| c.is_whitespace() || ";|&(`".contains(c));
    if !words.any(|word| word == "git" || word.contains("TMPDIR")) {
        return Vec::new();
    }
    let mut names = Vec::new();
    let mut of_earlier_files = 0;
    for line in output.lines() {
        if let Some(pair) = line.strip_prefix("diff --git ") {
            of_earlier_files = names.len();
            names.extend(same_name_twice(pair));
        } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
            // A `.gitattributes` in the change itself can have git say this of any file.
            names.truncate(of_earlier_files);
        } else if let Some(name) = line.strip_prefix("diff --cc ") {
            of_earlier_files = names.len();
            names.push(unquote(name));
        } else if let Some(name) =
            line.strip_prefix("rename from ").or_else(|| line.strip_prefix("rename to "))
        {
            names.push(unquote(name));
        }
    }
    if names.is_empty() {
        return Vec::new();
    }
    let top =
        access.cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&access.root);
    names.iter().map(|name| top.join(name)).collect()
}

/// The name in `a/NAME b/NAME`, or in `NAME NAME`. A name may hold spaces.
fn same_name_twice(pair: &str) -> Option<String> {
    let (old, new) = pair.split_at_checked(pair.len() / 2)?;
    let (old, new) = (unquote(old), unquote(new.strip_prefix(' ')?));
    if old == new {
        return Some(new);
    }
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then(|| new.to_owned())
}

/// Undoes the C-style quoting that git gives to names that are not plain ASCII.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    while let [first, after @ ..] = rest {
        let (byte, after) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', escaped, after @ ..] => (*escaped, after),
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The files that a plain `cat`, `head` or the like names, in a script that does nothing else
/// with their contents.
pub(super) fn by_name(access: &PathAccess, parts: &[Part]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folder = PathBuf::new();
    for part in parts {
        let words = match part {
            Part::Command { words, nested: false, .. } => words,
            Part::Redirect { target, discards_errors: true }
                if target.literal() == Some("/dev/null") =>
            {
                continue;
            }
            _ => return Vec::new(),
        };
        let mut words = words.iter().map(Word::literal);
        match words.next().flatten().unwrap_or_default() {
            "cd" => match words.next().flatten() {
                Some(next) => folder.push(next),
                None => break,
            },
            "echo" | "printf" | "ls" | "git" | "pwd" => {}
            program if VIEWERS.contains(&program) => {
                let words: Vec<_> = words.flatten().collect();
                if program != "sed" || !words.iter().any(|word| word.starts_with("-i")) {
                    let paths = words.iter().map(|word| folder.join(Path::new(word)));
                    files.extend(
                        paths
                            .map(|path| access.resolve(&path.to_string_lossy()))
                            .filter(|path| path.is_file()),
                    );
                }
            }
            _ => return Vec::new(),
        }
    }
    files
}
