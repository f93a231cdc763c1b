//! Reading a text file, however it was saved, and finding its front matter.

use std::{fs::File, io::Read, path::Path};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Context, Error, Result};

/// The text of a file of at most `limit` bytes, with no byte-order mark and `\n` for line ends.
pub(crate) fn read(path: &Path, limit: u64) -> Result<String> {
    let shown = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .context(format_args!("cannot read {shown}"))?;
    if bytes.len() as u64 > limit {
        let limit = limit / 1024;
        return Err(Error::new(format_args!("{shown} is larger than the limit of {limit} KiB")));
    }
    decode(&bytes).ok_or_else(|| {
        Error::new(format_args!("{shown} is not a text file")).hint("save it as UTF-8")
    })
}

/// `bytes` as clean text, unless they are binary.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let encoding = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, _)), _) => encoding,
        (None, [1..=127, 0, ..]) => UTF_16LE,
        (None, [0, 1..=127, ..]) => UTF_16BE,
        (None, _) if str::from_utf8(bytes).is_ok() => UTF_8,
        (None, _) => WINDOWS_1252,
    };
    let (text, _, malformed) = encoding.decode(bytes);
    if malformed || text.contains('\0') {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}');
    Some(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}

/// A Markdown file in its two parts. Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Document<'a> {
    /// What stands between the `---` lines, if they are there.
    pub(crate) front: Option<&'a str>,
    /// The line that `front` starts on.
    pub(crate) front_line: usize,
    pub(crate) body: &'a str,
    /// The line that `body` starts on.
    pub(crate) body_line: usize,
}

/// Splits the text of `file`. Blank lines and comments may stand above the front matter.
pub(crate) fn split<'a>(text: &'a str, file: &Path) -> Result<Document<'a>> {
    let line_of = |rest: &str| text[..text.len() - rest.len()].matches('\n').count() + 1;
    let Some(front) = after_opening_fence(text) else {
        return Ok(Document { front: None, front_line: 1, body: text, body_line: 1 });
    };
    let front_line = line_of(front);
    let mut length = 0;
    for line in front.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            let body = &front[length + line.len()..];
            let front = Some(&front[..length]);
            return Ok(Document { front, front_line, body, body_line: line_of(body) });
        }
        length += line.len();
    }
    let place = format!("{}:{}", file.display(), front_line.saturating_sub(1).max(1));
    Err(Error::new(format_args!("{place}: the front matter that opens here never ends"))
        .hint("close it with a line that is only `---`"))
}

fn after_opening_fence(text: &str) -> Option<&str> {
    let mut rest = text;
    let mut under_heading = false;
    loop {
        rest = rest.trim_start();
        if let Some(comment) = rest.strip_prefix("<!--") {
            rest = comment.split_once("-->")?.1;
            continue;
        }
        let (line, below) = rest.split_once('\n')?;
        if line.trim_end() == "---" {
            // Under a `#` line, which may be a heading, `---` may be a rule in the prose.
            return (!under_heading || opens_with_key(below)).then_some(below);
        }
        if !line.starts_with('#') && !line.starts_with("//") {
            return None;
        }
        under_heading = true;
        rest = below;
    }
}

fn opens_with_key(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| line.split_once(':')).is_some_and(|(key, _)| {
        key.starts_with(|first: char| first.is_ascii_lowercase())
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str) -> (Option<&str>, usize, &str, usize) {
        let document = split(text, Path::new("a.md")).unwrap();
        (document.front, document.front_line, document.body, document.body_line)
    }

    #[test]
    fn every_way_of_saving_reads_alike() {
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        for saved in [
            "\u{feff}café\r\nx\r".as_bytes().to_vec(),
            b"caf\xe9\nx\n".to_vec(),
            utf16("\u{feff}café\r\nx\r\n", u16::to_le_bytes),
            utf16("\u{feff}café\nx\n", u16::to_be_bytes),
            utf16("café\nx\n", u16::to_le_bytes),
        ] {
            assert_eq!(decode(&saved).as_deref(), Some("café\nx\n"), "{saved:?}");
        }
        assert_eq!(decode(b"\x89PNG\0\0"), None);
    }

    #[test]
    fn front_matter_is_found_below_comments_and_ends_at_the_first_fence() {
        assert_eq!(parts("---\na: 1\n---\nx\n---\n"), (Some("a: 1\n"), 2, "x\n---\n", 4));
        assert_eq!(parts("\n<!-- a\nb -->\n# c\n--- \na: 1\n---"), (Some("a: 1\n"), 6, "", 7));
    }

    #[test]
    fn a_rule_in_prose_opens_nothing() {
        for text in ["# Title\n\n---\nNote: this\n---\n", "Text\n---\na: 1\n---\n", ""] {
            assert_eq!(parts(text), (None, 1, text, 1));
        }
    }

    #[test]
    fn unclosed_front_matter_is_an_error() {
        let error = split("\n---\ntools: Read\nText\n", Path::new("a.md")).unwrap_err();
        assert_eq!(error.message, "a.md:2: the front matter that opens here never ends");
    }
}
