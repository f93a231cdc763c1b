//! The regular expressions of searches and conditions.

use std::{fmt, str::FromStr};

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, de::Error};

/// A regular expression. It ignores case unless it says `(?-i)`, and `^` and `$` are a line's ends.
#[derive(Clone, Debug)]
pub struct Pattern(pub(crate) Regex);

/// Why a text is not a valid pattern.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Pattern {
    /// Whether the pattern matches anywhere in `text`.
    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(pattern: &str) -> Result<Self, PatternError> {
        // An unset variable in a script must not become a condition that always holds.
        if pattern.is_empty() {
            return Err(PatternError("an empty pattern would match anything".into()));
        }
        let regex = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build();
        regex.map(Self).map_err(|error| PatternError(error.to_string()))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.0)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
