//! TOML, JSON and YAML as one tree, in which each value knows its line.

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::config::yaml;
pub(super) use crate::config::yaml::ParseError as SyntaxError;

/// Indexing gives a missing node where there is no such key, so that look-ups can be chained.
#[derive(Debug)]
pub(super) struct Node {
    /// From 1. YAML has none, and says 1.
    pub(super) line: usize,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Missing,
    Text(String),
    Flag(bool),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
    Other,
}

static MISSING: Node = Node { line: 1, value: Value::Missing };

/// Turns byte offsets, in any order, into line numbers.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub(super) fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub(super) fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}

impl Node {
    pub(super) fn toml(text: &str) -> Result<Self, SyntaxError> {
        let lines = Lines::of(text);
        let table = DeTable::parse(text).map_err(|error| SyntaxError {
            line: lines.at(error.span().map_or(0, |span| span.start)),
            message: error.message().into(),
        })?;
        Ok(from_toml(&Spanned::new(0..0, DeValue::Table(table.into_inner())), &lines))
    }

    pub(super) fn json(text: &str) -> Result<Self, SyntaxError> {
        // The package managers refuse what only the lenient parser takes.
        serde_json::from_str::<serde::de::IgnoredAny>(text)
            .map_err(|error| SyntaxError::new(error.line(), &error))?;
        Self::json_with_comments(text)
    }

    pub(super) fn json_with_comments(text: &str) -> Result<Self, SyntaxError> {
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())
                .map_err(|error| SyntaxError {
                    line: error.line_display(),
                    message: error.kind().to_string(),
                })?;
        let missing = Self { line: 1, value: Value::Missing };
        Ok(parsed.value.map_or(missing, |value| from_json(value, &Lines::of(text))))
    }

    pub(super) fn yaml(text: &str) -> Result<Self, SyntaxError> {
        yaml::parse(text).map(from_yaml)
    }

    pub(super) fn exists(&self) -> bool {
        !matches!(self.value, Value::Missing)
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn flag(&self) -> Option<bool> {
        if let Value::Flag(flag) = self.value { Some(flag) } else { None }
    }

    /// The items of a list.
    pub(super) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// The items of a list that are text.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::text)
    }

    /// The keys and values of a table.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Value::Table(entries) = &self.value { &entries[..] } else { &[] };
        entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// This node, or `other` if it is missing.
    pub(super) fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.exists() { self } else { other }
    }
}

impl std::ops::Index<&str> for Node {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let Value::Table(entries) = &self.value else { return &MISSING };
        // Of two equal keys in JSON, the last counts.
        entries.iter().rfind(|(name, _)| name == key).map_or(&MISSING, |(_, value)| value)
    }
}

fn from_toml(value: &Spanned<DeValue>, lines: &Lines) -> Node {
    let line = lines.at(value.span().start);
    let value = match value.get_ref() {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Boolean(flag) => Value::Flag(*flag),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| from_toml(item, lines)).collect())
        }
        DeValue::Table(table) => Value::Table(
            table
                .iter()
                .map(|(key, value)| (key.get_ref().to_string(), from_toml(value, lines)))
                .collect(),
        ),
        _ => Value::Other,
    };
    Node { line, value }
}

fn from_json(value: ast::Value, lines: &Lines) -> Node {
    let line = lines.at(value.start());
    let value = match value {
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::BooleanLit(flag) => Value::Flag(flag.value),
        ast::Value::Array(array) => {
            Value::List(array.elements.into_iter().map(|item| from_json(item, lines)).collect())
        }
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter();
            Value::Table(
                entries.map(|it| (it.name.into_string(), from_json(it.value, lines))).collect(),
            )
        }
        _ => Value::Other,
    };
    Node { line, value }
}

fn from_yaml(value: serde_yaml::Value) -> Node {
    let value = match value {
        serde_yaml::Value::String(text) => Value::Text(text),
        serde_yaml::Value::Bool(flag) => Value::Flag(flag),
        serde_yaml::Value::Sequence(items) => {
            Value::List(items.into_iter().map(from_yaml).collect())
        }
        serde_yaml::Value::Mapping(table) => {
            let entry = |(key, value): (serde_yaml::Value, _)| {
                Some((key.as_str()?.to_owned(), from_yaml(value)))
            };
            Value::Table(table.into_iter().filter_map(entry).collect())
        }
        _ => Value::Other,
    };
    Node { line: 1, value }
}
