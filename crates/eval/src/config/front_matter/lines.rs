//! Finds keys line by line, with no YAML parser, so that it works on invalid YAML too.

use std::path::Path;

use super::{normalize_key, split};

/// A key at the start of a line, with everything down to the next.
pub(super) struct Field<'a> {
    pub(super) key: &'a str,
    /// The line of the key, counted from 0.
    pub(super) index: usize,
    pub(super) raw: String,
}

pub(super) fn fields<'a>(
    lines: impl Iterator<Item = &'a str> + Clone,
    known: &dyn Fn(&str) -> bool,
) -> Vec<Field<'a>> {
    let last_close =
        lines.clone().enumerate().filter(|(_, line)| line.contains("</example>")).last();
    let mut in_example = false;
    let mut fields: Vec<Field> = Vec::new();
    for (index, line) in lines.enumerate() {
        // In a description, `user: …` is example dialogue. Elsewhere an unknown key starts a field,
        // so that it cannot become part of the value above.
        let in_description =
            fields.last().is_some_and(|field| normalize_key(field.key) == "description");
        let starts_field = |(key, rest): &(&str, &str)| {
            known(&normalize_key(key))
                || (!in_description && (rest.is_empty() || rest.starts_with(' ')))
        };
        match key_of(line).filter(|found| !in_example && starts_field(found)) {
            Some((key, raw)) => fields.push(Field { key, index, raw: raw.into() }),
            None => fields.last_mut().into_iter().for_each(|field| field.raw.extend(["\n", line])),
        }
        in_example = match (line.rfind("<example>"), line.rfind("</example>")) {
            (None, None) => in_example,
            (open, close) => open > close && last_close.is_some_and(|(last, _)| last > index),
        };
    }
    fields
}

/// The key that a line starts with, and what follows its colon.
pub(crate) fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    (is_word && !key.is_empty()).then_some((key, rest))
}

pub(super) fn is_prose(line: &str) -> bool {
    line.starts_with(|first: char| !first.is_whitespace() && !"#-".contains(first))
}

/// The normalized keys of a file's front matter.
pub(crate) fn scan_keys(text: &str, file: &Path) -> Vec<String> {
    let front_matter = split(text, file).ok().and_then(|document| document.front_matter);
    front_matter
        .unwrap_or_default()
        .lines()
        .filter_map(key_of)
        .map(|(key, _)| normalize_key(key))
        .collect()
}

/// A profile's `name`, even if its front matter is never closed.
pub(crate) fn scan_name(text: &str, file: &Path) -> Option<String> {
    let front_matter = split(text, file).map_or(Some(text), |document| document.front_matter)?;
    let (_, name) = front_matter.lines().filter_map(key_of).find(|(key, _)| *key == "name")?;
    Some(name.split(" #").next()?.trim().trim_matches(['"', '\'']).to_owned())
}
