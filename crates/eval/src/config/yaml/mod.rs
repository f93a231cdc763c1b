//! The one place where YAML text is parsed.

mod events;
mod limits;

use std::{fmt::Display, marker::PhantomData};

use serde::de::{DeserializeOwned, DeserializeSeed};

pub(super) use self::limits::Size;

#[derive(Debug)]
pub(crate) struct ParseError {
    /// Counted from 1, in the text that was parsed.
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl ParseError {
    /// Drops the parser's own "at line N", which is wrong for text from the middle of a file.
    pub(crate) fn new(line: usize, cause: &impl Display) -> Self {
        let message = cause.to_string();
        Self { line, message: message.split(" at line ").next().unwrap_or_default().into() }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    parse_seed(text, PhantomData)
}

pub(crate) fn parse_seed<'a, S: DeserializeSeed<'a>>(
    text: &'a str,
    seed: S,
) -> Result<S::Value, ParseError> {
    Size::default().add(text)?;
    seed.deserialize(serde_yaml::Deserializer::from_str(text))
        .map_err(|cause| ParseError::new(cause.location().map_or(1, |at| at.line()), &cause))
}
