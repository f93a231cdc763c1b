//! The keys of a front matter, each with its line.
//!
//! Many agent files in use are not valid YAML, mostly for a `: ` in their description. Those are
//! read line by line, and only a known key ends a description.

use std::{
    fmt::{self, Display},
    path::PathBuf,
};

use serde_yaml::Value as Yaml;

use super::flag::Value;
use crate::error::{Error, Result};

/// The YAML scanner takes time quadratic in the depth of brackets.
const MAX_DEPTH: usize = 100;

/// A line of a file.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// The file, as a person would name it.
    pub(super) file: PathBuf,
    /// The absolute folder that the file's own paths start from.
    pub(super) folder: PathBuf,
    pub(super) line: usize,
}

impl Place {
    pub(super) fn at(&self, line: usize) -> Self {
        Self { line, ..self.clone() }
    }

    pub(super) fn error(&self, message: impl Display) -> Error {
        self.blame(Error::new(message))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        Error { message: format!("{self}: {}", error.message), ..error }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) value: Yaml,
    pub(super) place: Place,
    /// The value as it was written.
    raw: String,
    /// It stands below loose prose, of which it may be a part.
    pub(super) below_prose: bool,
}

#[derive(Debug, Default)]
pub(super) struct Front {
    pub(super) entries: Vec<Entry>,
    /// Lines that look like a known key, but are inside another key's value.
    pub(super) buried: Vec<(String, Place)>,
    /// Why it is not valid YAML.
    pub(super) flaw: Option<Error>,
}

/// A key with its case and separators dropped, so that `maxTurns` is `max-turns`.
pub(crate) fn squash(key: &str) -> String {
    key.chars().filter(|letter| !"-_ ".contains(*letter)).flat_map(char::to_lowercase).collect()
}

impl Front {
    /// Reads `text`, which starts at `start`. `known` is asked about squashed keys.
    pub(super) fn read(text: &str, start: &Place, known: &dyn Fn(&str) -> bool) -> Result<Self> {
        if depth(text) > MAX_DEPTH {
            return Err(start.error(format_args!("brackets are nested more than {MAX_DEPTH} deep")));
        }
        let mut front = match serde_yaml::from_str::<Yaml>(text) {
            Ok(Yaml::Null) => Self::default(),
            Ok(Yaml::Mapping(mapping)) => Self::from_yaml(mapping, text, start),
            Ok(_) => Self::from_lines(text, start, known, start.error("expected `key: value`")),
            Err(cause) => Self::from_lines(text, start, known, yaml_error(&cause, start)),
        };
        for (line, number) in text.lines().zip(start.line..) {
            let line = if front.flaw.is_some() { line.trim_start() } else { line };
            if let Some(key) = key_of(line).map(|(key, _)| squash(key)).filter(|key| known(key))
                && front.get(&key).is_none()
            {
                front.buried.push((key, start.at(number)));
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        let mut keyed = front.entries.iter().filter(|entry| known(&squash(&entry.key)));
        if let Some(again) = keyed.find(|entry| !seen.insert(squash(&entry.key))) {
            return Err(again.place.error(format_args!("`{}` is given twice", again.key)));
        }
        Ok(front)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Entry> {
        let key = squash(key);
        self.entries.iter().find(|entry| squash(&entry.key) == key)
    }

    fn from_yaml(mapping: serde_yaml::Mapping, text: &str, start: &Place) -> Self {
        let margin = text.lines().find(|line| key_of(line.trim_start()).is_some());
        let margin = margin.map_or(0, |line| line.len() - line.trim_start_matches(' ').len());
        let fields = fields(text.lines().map(|line| line.get(margin..).unwrap_or(line)), &|_| true);
        let entry = |(key, value)| {
            let key = scalar(&key).unwrap_or_default();
            let field = fields.iter().find(|field| field.key == key);
            let place = start.at(start.line + field.map_or(0, |field| field.index));
            let raw = field.map(|field| field.raw.trim().to_owned()).unwrap_or_default();
            Entry { key, value, place, raw, below_prose: false }
        };
        Self { entries: mapping.into_iter().map(entry).collect(), ..Self::default() }
    }

    fn from_lines(text: &str, start: &Place, known: &dyn Fn(&str) -> bool, flaw: Error) -> Self {
        let mut below_prose = false;
        let mut entries = Vec::new();
        for field in fields(text.lines(), known) {
            let alone = format!("key: {}", field.raw.replace("\n\t", "\n  "));
            let parsed = serde_yaml::from_str::<serde_yaml::Mapping>(&alone).ok();
            let has_prose = !known(&squash(field.key)) || field.raw.lines().skip(1).any(is_prose);
            let raw = field.raw.trim().to_owned();
            let value = parsed.and_then(|mut mapping| mapping.remove("key"));
            entries.push(Entry {
                key: field.key.into(),
                value: value.unwrap_or_else(|| Yaml::String(raw.clone())),
                place: start.at(start.line + field.index),
                raw,
                below_prose,
            });
            below_prose |= has_prose;
        }
        Self { entries, buried: Vec::new(), flaw: Some(flaw) }
    }
}

impl Entry {
    /// The value as a flag would give it: a list has commas, and no value is empty.
    pub(super) fn text(&self) -> Result<String> {
        // YAML takes `! grep …` for a tag and `[ -f x ]` for a list; a shell must get them whole.
        let is_shell = ["!", "[ -", "[ !", "[ \"$", "[[ ", "{ "]
            .iter()
            .any(|start| self.raw.starts_with(start));
        let text = match &self.value {
            _ if is_shell && !self.raw.starts_with("!!") => Some(self.raw.clone()),
            // `1.10` is a tag's name, not the number 1.1.
            Yaml::Number(_) if self.raw.starts_with(|first: char| first.is_ascii_digit()) => {
                self.raw.split_whitespace().next().map(String::from)
            }
            Yaml::Sequence(items) if items.is_empty() => Some("[]".into()),
            Yaml::Sequence(items) => {
                items.iter().map(scalar).collect::<Option<Vec<_>>>().map(|items| items.join(", "))
            }
            value => scalar(value),
        };
        let text = text.ok_or_else(|| self.invalid("expected text, or a list of names"))?;
        Ok(text.trim().into())
    }

    pub(super) fn parse<T: Value>(&self) -> Result<Option<T>> {
        let text = self.text()?;
        let value = (!text.is_empty()).then(|| T::parse(&text)).transpose();
        value.map_err(|expected| self.invalid(expected))
    }

    /// The value as prose, whatever YAML made of it.
    pub(super) fn prose(&self) -> String {
        self.value.as_str().unwrap_or(&self.raw).trim().into()
    }

    pub(super) fn invalid(&self, reason: impl Display) -> Error {
        self.place.error(format_args!("invalid `{}`: {reason}", self.key))
    }
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::Null => Some(String::new()),
        Yaml::Bool(value) => Some(value.to_string()),
        Yaml::Number(value) => Some(value.to_string()),
        Yaml::String(value) => Some(value.clone()),
        Yaml::Sequence(_) | Yaml::Mapping(_) | Yaml::Tagged(_) => None,
    }
}

/// A key at the start of a line, with everything down to the next.
struct Field<'a> {
    key: &'a str,
    index: usize,
    raw: String,
}

fn fields<'a>(
    lines: impl Iterator<Item = &'a str> + Clone,
    known: &dyn Fn(&str) -> bool,
) -> Vec<Field<'a>> {
    let last_close =
        lines.clone().enumerate().filter(|(_, line)| line.contains("</example>")).last();
    let mut in_example = false;
    let mut fields: Vec<Field> = Vec::new();
    for (index, line) in lines.enumerate() {
        // In a description, `user: …` is dialogue. Elsewhere it must not join the value above it.
        let in_description = fields.last().is_some_and(|field| squash(field.key) == "description");
        let starts_field = |(key, rest): &(&str, &str)| {
            known(&squash(key)) || (!in_description && (rest.is_empty() || rest.starts_with(' ')))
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
pub(super) fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    (is_word && !key.is_empty()).then_some((key, rest))
}

fn is_prose(line: &str) -> bool {
    line.starts_with(|first: char| !first.is_whitespace() && !"#-".contains(first))
}

fn depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'[' | b'{' => *depth + 1,
            b']' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn yaml_error(cause: &serde_yaml::Error, start: &Place) -> Error {
    let below = cause.location().map_or(0, |location| location.line().saturating_sub(1));
    // The parser counts lines from the front matter's start, which would mislead.
    let said = cause.to_string();
    let said = said.split_once(" at line ").map_or(said.as_str(), |(said, _)| said);
    start
        .at(start.line + below)
        .error(format_args!("the front matter is not valid YAML: {said}"))
        .hint("put quotes around a value that holds `: `, and indent with spaces")
}
