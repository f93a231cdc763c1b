//! A tool call's arguments, and the ways in which it can end.

use std::{fmt::Display, path::PathBuf};

use convene_trace::event::Image;
use serde_json::Value;

use super::{OutputSanitizer, clip};

/// Arguments as models really send them: with extras, with nulls, and with numbers in quotes.
pub(super) struct Arguments(pub(super) Value);

impl Arguments {
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// A text that must be given, though it may be empty.
    pub(super) fn text(&self, name: &str) -> Result<&str, Refusal> {
        let value =
            self.get(name).ok_or_else(|| Refusal::error(format_args!("`{name}` is required")));
        value?.as_str().ok_or_else(|| wrong(name, "a string"))
    }

    /// An empty text counts as not given.
    pub(super) fn option(&self, name: &str) -> Result<Option<&str>, Refusal> {
        let text = self.get(name).map(|_| self.text(name)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let Some(value) = self.get(name).filter(|value| *value != "") else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(number) if number >= 0.0 => Ok(Some(number as usize)),
            _ => Err(wrong(name, "a number, 0 or more")),
        }
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool, Refusal> {
        let Some(value) = self.get(name) else { return Ok(false) };
        let flag = value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
        flag.ok_or_else(|| wrong(name, "true or false"))
    }
}

fn wrong(name: &str, expected: &str) -> Refusal {
    Refusal::error(format_args!("`{name}` must be {expected}"))
}

/// The result of a call that ran. Its text is sanitized and clipped.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub(super) text: String,
    pub(super) failed: bool,
    pub(super) clipped: bool,
    /// The reason, if a grant or the sandbox stood in the way.
    pub(super) denial: Option<String>,
    /// The absolute paths of the files whose contents the text shows.
    pub(super) looked_at: Vec<PathBuf>,
    pub(super) image: Option<Image>,
    /// A command's own exit code, if it started and ran to its end.
    pub(super) exit_code: Option<i32>,
}

impl Outcome {
    /// Text that another program gave, of any length.
    pub(super) fn of_text(text: &str, sanitizer: &OutputSanitizer) -> Self {
        let start = clip::head(text, clip::RESULT_BYTES + 2 * clip::MARGIN);
        let clean = sanitizer.clean(start);
        let margin = if start.len() < text.len() { clip::MARGIN } else { 0 };
        let shown = clip::head(&clean, clip::RESULT_BYTES.min(clean.len().saturating_sub(margin)));
        let mut outcome = Self { clipped: shown.len() < clean.len(), ..shown.to_owned().into() };
        if outcome.clipped {
            outcome.note(format_args!(
                "the result has {} bytes, and the rest is left out",
                text.len()
            ));
        }
        outcome
    }

    /// Appends a note from convene to the text.
    pub(super) fn note(&mut self, note: impl Display) {
        clip::note(&mut self.text, note);
    }
}

impl From<String> for Outcome {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Why a call was not carried out, in words that the model can act on. Not sanitized yet.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) reason: String,
    /// Whether a grant stood in the way, and not a mistake.
    pub(super) denied: bool,
}

impl Refusal {
    pub(super) fn error(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), denied: false }
    }

    pub(super) fn denied(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), denied: true }
    }
}
