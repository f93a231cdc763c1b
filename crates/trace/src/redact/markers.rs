//! Recognises markers in a text that was redacted earlier, perhaps with other secrets.

use std::sync::LazyLock;

use regex::Regex;

use super::MARKER_OPENING;

static MARKER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r"{}[^\]\n]+\]", regex::escape(MARKER_OPENING))).ok());

/// Whether `text` holds a marker of any kind.
pub fn has_marker(text: &str) -> bool {
    text.contains(MARKER_OPENING)
}

/// Whether `real` is `redacted` with some text in the place of each marker.
pub fn fills_markers(real: &str, redacted: &str) -> bool {
    let Some(marker) = &*MARKER else { return false };
    let kept: Vec<_> = marker.split(redacted).map(regex::escape).collect();
    Regex::new(&format!("^{}$", kept.join(".+"))).is_ok_and(|pattern| pattern.is_match(real))
}
