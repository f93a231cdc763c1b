//! Escapes text from users and models, so that it cannot control a terminal or a shell.

use std::{borrow::Cow, fmt, path::Path};

/// `text` with control characters, other than newline and tab, written as visible escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_visible_ascii(text.as_bytes()) || !text.chars().any(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// `text` on one printable line, cut to `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    OneLine(text, width).to_string()
}

/// The first `most` items and, if there are others, the words `and N more`.
pub fn shortened<T>(items: impl IntoIterator<Item = T>, most: usize) -> (Vec<T>, Option<String>) {
    let mut items = items.into_iter().fuse();
    let first = items.by_ref().take(most).collect();
    let more = items.count();
    (first, (more > 0).then(|| format!("and {more} more")))
}

/// `text` as one word of a shell command.
pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `path` as one word of a shell command, in quotes only if it needs them.
pub fn shell_word(path: &Path) -> String {
    let path = path.display().to_string();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+=:@".contains(c));
    if is_plain { path } else { shell_quote(&path) }
}

/// What [`one_line`] gives, written without a copy where the text needs no change.
pub(crate) struct OneLine<'a>(pub(crate) &'a str, pub(crate) usize);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(text, width) = *self;
        if text.len() <= width && is_single_spaced_ascii(text.as_bytes()) {
            return f.write_str(text);
        }
        let mut characters =
            text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
        let mut line: String = characters.by_ref().take(width).collect();
        if characters.next().is_some() {
            line.pop();
            line.push('…');
        }
        f.write_str(&printable(&line))
    }
}

/// Without an early exit, the loop runs on many bytes at once.
fn is_visible_ascii(text: &[u8]) -> bool {
    text.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

fn is_single_spaced_ascii(text: &[u8]) -> bool {
    let pairs = text.iter().zip(text.get(1..).unwrap_or_default());
    let has_gap = pairs.fold(false, |any, (a, b)| any | ((*a == b' ') & (*b == b' ')));
    is_visible_ascii(text) && !has_gap && text.trim_ascii().len() == text.len()
}

/// `json` with the same meaning, but with the control characters that JSON allows escaped too.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if (json.is_ascii() && !json.contains(['\r', '\x7f'])) || !json.chars().any(is_unprintable) {
        return Cow::Borrowed(json);
    }
    let escape = |character| match character {
        '\r' => " ".to_owned(),
        _ if is_unprintable(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    json.chars().map(escape).collect()
}

/// Bidirectional overrides count too: they make a line read as something that it is not.
fn is_unprintable(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
