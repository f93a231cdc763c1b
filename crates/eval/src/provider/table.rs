//! A YAML or JSON file that maps names to values, as scripts and price lists do.

use std::{collections::BTreeMap, fmt, marker::PhantomData, path::Path};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, MapAccess, Visitor},
};

use crate::{
    config::yaml::{self, ParseError},
    error::{Error, Result},
    text,
};

const FILE_BYTES: u64 = 16 << 20;

/// Errors in its content call the file `shown`.
pub(super) fn read<T: DeserializeOwned>(path: &Path, shown: &str) -> Result<BTreeMap<String, T>> {
    parse(&text::read_named(path, FILE_BYTES)?, shown)
}

fn parse<T: DeserializeOwned>(text: &str, shown: &str) -> Result<BTreeMap<String, T>> {
    // YAML reads most JSON, but not its escapes for characters beyond the first plane.
    let table = if serde_json::from_str::<de::IgnoredAny>(text).is_ok() {
        serde_json::from_str(text).map_err(|error| ParseError::new(error.line(), &error))
    } else {
        yaml::parse(text)
    };
    table.map(|Table(table)| table).map_err(|ParseError { line, message }| {
        Error::new(format_args!("{shown}:{line}: {message}"))
    })
}

/// A map in which a repeated name is an error, and does not replace the first.
struct Table<T>(BTreeMap<String, T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor(PhantomData))
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TableVisitor<T> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map with names as its keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Table<T>, A::Error> {
        let mut table = BTreeMap::new();
        while let Some(name) = map.next_key_seed(Checked(|name: &str| {
            if table.contains_key(name) {
                return Err(format!("`{name}` is listed twice"));
            }
            Ok(())
        }))? {
            table.insert(name, map.next_value()?);
        }
        Ok(Table(table))
    }
}

/// A key that is checked as it is read, so that an error has the key's own line.
pub(super) struct Checked<F>(pub(super) F);

impl<'de, F: FnOnce(&str) -> Result<(), String>> de::DeserializeSeed<'de> for Checked<F> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> Result<(), String>> Visitor<'_> for Checked<F> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<String, E> {
        (self.0)(name).map(|()| name.to_owned()).map_err(E::custom)
    }
}
