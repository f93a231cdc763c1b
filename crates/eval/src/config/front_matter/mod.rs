//! Reads the front matter of profiles, sessions, runbooks and suite scenarios.
//!
//! Many agent files in use are not valid YAML, mostly for a `: ` in their description. Those are
//! read line by line, and only a known key ends a description.

mod folded;
mod lines;
mod split;

use std::{
    collections::{HashMap, HashSet},
    fmt::{self, Display},
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use serde_yaml::Value as Yaml;

use self::lines::{fields, is_prose};
pub(crate) use self::{
    lines::{key_of, scan_keys, scan_name},
    split::{has_yaml_name, markdown_lines, split, split_session},
};
use super::{flag::Value, yaml};
use crate::error::{Error, Result};

/// A line of a file.
#[derive(Clone, Debug)]
pub(super) struct Location {
    /// The file's name for messages.
    pub(super) file: PathBuf,
    /// The absolute folder that the file's own paths start from.
    pub(super) folder: PathBuf,
    pub(super) line: usize,
}

impl Location {
    pub(super) fn at(&self, line: usize) -> Self {
        Self { line, ..self.clone() }
    }

    pub(super) fn error(&self, message: impl Display) -> Error {
        self.at_location(Error::new(message))
    }

    pub(super) fn at_location(&self, error: Error) -> Error {
        Error { message: format!("{self}: {}", error.message), ..error }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) value: Yaml,
    pub(super) location: Location,
    /// The value as it was written.
    raw: String,
    /// The key comes after unquoted prose, so it may only be a line of that prose.
    pub(super) below_prose: bool,
}

#[derive(Debug, Default)]
pub(crate) struct FrontMatter {
    pub(super) entries: Vec<Entry>,
    /// Lines that look like a known key, but are inside another key's value.
    pub(super) unread_keys: Vec<(String, Location)>,
    /// Set if the text is not valid YAML, and was read line by line.
    pub(super) yaml_error: Option<Error>,
}

/// Drops a key's letter case and separators, so that `maxTurns` equals `max-turns`.
pub(super) fn normalize_key(key: &str) -> String {
    key.chars().filter(|letter| !"-_ ".contains(*letter)).flat_map(char::to_lowercase).collect()
}

impl FrontMatter {
    /// Reads `text`, which starts at `start`. `known` says whether a normalized key is one to look
    /// for.
    pub(super) fn read(text: &str, start: &Location, known: &dyn Fn(&str) -> bool) -> Result<Self> {
        // Checked first, since text that is only invalid is read line by line.
        yaml::Size::default().add(text).map_err(|cause| past_limit(&cause, start))?;
        let mut front_matter = match yaml::parse::<Yaml>(text) {
            Ok(Yaml::Null) => Self::default(),
            Ok(Yaml::Mapping(mapping)) => Self::from_yaml(mapping, text, start),
            Ok(_) => Self::from_lines(text, start, known, start.error("expected `key: value`"))?,
            Err(cause) => Self::from_lines(text, start, known, invalid_yaml(&cause, start))?,
        };
        let mut keys = HashSet::new();
        for entry in &front_matter.entries {
            let key = normalize_key(&entry.key);
            if known(&key) && !keys.insert(key) {
                return Err(entry.location.error(format_args!("`{}` is given twice", entry.key)));
            }
        }
        for (line, number) in text.lines().zip(start.line..) {
            let line = if front_matter.yaml_error.is_some() { line.trim_start() } else { line };
            if let Some(key) =
                key_of(line).map(|(key, _)| normalize_key(key)).filter(|key| known(key))
                && !keys.contains(&key)
            {
                front_matter.unread_keys.push((key, start.at(number)));
            }
        }
        Ok(front_matter)
    }

    /// The front matter of a session or a runbook, which must be valid YAML.
    pub(crate) fn of_session(text: &str, file: &Path, is_runbook: bool) -> Result<Self> {
        let document = split_session(text, file, is_runbook)?;
        let line = document.front_matter_line;
        let start = Location { file: file.into(), folder: PathBuf::new(), line };
        let mut front_matter =
            Self::read(document.front_matter.unwrap_or_default(), &start, &|_| false)?;
        front_matter.yaml_error.take().map_or(Ok(front_matter), Err)
    }

    /// The front matter and the body of another program's file, of which only `keys` matter.
    pub(super) fn with_body<'a>(
        text: &'a str,
        file: &Path,
        keys: &[&str],
    ) -> Result<(Self, &'a str)> {
        let document = split(text, file)?;
        let line = document.front_matter_line;
        let start = Location { file: file.into(), folder: PathBuf::new(), line };
        let known = |key: &str| keys.iter().any(|known| normalize_key(known) == key);
        let front_matter = Self::read(document.front_matter.unwrap_or_default(), &start, &known)?;
        Ok((front_matter, document.body.trim()))
    }

    /// The value of `key`, unless it is absent or null.
    pub(crate) fn value(&self, key: &str) -> Option<&Yaml> {
        self.get(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    pub(crate) fn deserialize<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.value(key).map(T::deserialize).transpose().map_err(|why| self.invalid(key, why))
    }

    /// The items of `key`. A value that is not a list is a list of one.
    pub(crate) fn list(&self, key: &str) -> &[Yaml] {
        match self.value(key) {
            Some(Yaml::Sequence(items)) => items,
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        }
    }

    /// An error about the value of `key`, with its file and line.
    pub(crate) fn invalid(&self, key: &str, reason: impl Display) -> Error {
        match self.get(key) {
            Some(entry) => entry.invalid(reason),
            None => Error::new(format_args!("invalid `{key}`: {reason}")),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Entry> {
        let key = normalize_key(key);
        self.entries.iter().find(|entry| normalize_key(&entry.key) == key)
    }

    fn from_yaml(mapping: serde_yaml::Mapping, text: &str, start: &Location) -> Self {
        let margin = text.lines().find(|line| key_of(line.trim_start()).is_some());
        let margin = margin.map_or(0, |line| line.len() - line.trim_start_matches(' ').len());
        let fields = fields(text.lines().map(|line| line.get(margin..).unwrap_or(line)), &|_| true);
        let fields: HashMap<_, _> = fields.iter().rev().map(|field| (field.key, field)).collect();
        let entry = |(key, value)| {
            let key = scalar(&key).unwrap_or_default();
            let field = fields.get(key.as_str()).copied();
            let location = start.at(start.line + field.map_or(0, |field| field.index));
            let raw = field.map(|field| field.raw.trim().to_owned()).unwrap_or_default();
            Entry { key, value, location, raw, below_prose: false }
        };
        Self { entries: mapping.into_iter().map(entry).collect(), ..Self::default() }
    }

    fn from_lines(
        text: &str,
        start: &Location,
        known: &dyn Fn(&str) -> bool,
        yaml_error: Error,
    ) -> Result<Self> {
        let mut size = yaml::Size::default();
        let mut below_prose = false;
        let mut entries = Vec::new();
        for field in fields(text.lines(), known) {
            let alone = format!("key: {}", field.raw.replace("\n\t", "\n  "));
            let location = start.at(start.line + field.index);
            size.add(&alone).map_err(|cause| past_limit(&cause, &location))?;
            let parsed = yaml::parse::<serde_yaml::Mapping>(&alone).ok();
            let has_prose =
                !known(&normalize_key(field.key)) || field.raw.lines().skip(1).any(is_prose);
            let raw = field.raw.trim().to_owned();
            let value = parsed.and_then(|mut mapping| mapping.remove("key"));
            entries.push(Entry {
                key: field.key.into(),
                value: value.unwrap_or_else(|| Yaml::String(raw.clone())),
                location,
                raw,
                below_prose,
            });
            below_prose |= has_prose;
        }
        Ok(Self { entries, unread_keys: Vec::new(), yaml_error: Some(yaml_error) })
    }
}

impl Entry {
    /// The value in a flag's syntax: a list is joined with commas, and a null is empty.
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

    /// The value as text, even if YAML read it as something else.
    pub(super) fn prose(&self) -> String {
        self.value.as_str().unwrap_or(&self.raw).trim().into()
    }

    pub(super) fn invalid(&self, reason: impl Display) -> Error {
        self.location.error(format_args!("invalid `{}`: {reason}", self.key))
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

fn past_limit(cause: &yaml::ParseError, start: &Location) -> Error {
    start.at(start.line + cause.line.saturating_sub(1)).error(&cause.message)
}

fn invalid_yaml(cause: &yaml::ParseError, start: &Location) -> Error {
    start
        .at(start.line + cause.line.saturating_sub(1))
        .error(format_args!("the front matter is not valid YAML: {}", cause.message))
        .hint("put quotes around a value that holds `: `, and indent with spaces")
}
