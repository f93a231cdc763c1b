//! Shortens text that has been cleaned, so that no cut can lay half a secret bare.

use std::borrow::Cow;

/// The most text in one result.
pub(super) const RESULT_BYTES: usize = 40_000;
const LINE_BYTES: usize = 2_000;

/// At most `bytes` from the start of `text`, in whole lines where it has any.
pub(super) fn head(text: &str, bytes: usize) -> &str {
    let head = &text[..text.floor_char_boundary(bytes)];
    match head.rfind('\n') {
        Some(last) if head.len() < text.len() && last >= bytes / 2 => &head[..=last],
        _ => head,
    }
}

/// At most `bytes` from the end of `text`, in whole lines where it has any.
pub(super) fn tail(text: &str, bytes: usize) -> &str {
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..];
    match tail.find('\n') {
        Some(first) if tail.len() < text.len() && first < bytes / 2 => &tail[first + 1..],
        _ => tail,
    }
}

/// A result that is built line by line until it is full.
#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    pub(super) lines: usize,
    /// Whether a line was too long to show whole.
    pub(super) cut_line: bool,
}

impl Page {
    /// Adds a line, unless the page is full.
    pub(super) fn push(&mut self, prefix: &str, line: &str) -> bool {
        let shown = match head(line, LINE_BYTES) {
            start if start.len() == line.len() => Cow::Borrowed(line),
            start => Cow::Owned(format!("{start}… [{} more bytes]", line.len() - start.len())),
        };
        let fits = self.text.len() + prefix.len() + shown.len() < RESULT_BYTES;
        if fits {
            self.cut_line |= matches!(shown, Cow::Owned(_));
            self.text.extend([prefix, &shown, "\n"]);
            self.lines += 1;
        }
        fits
    }
}

/// Adds the runtime's own words to a result, on a line of their own.
pub(super) fn note(text: &mut String, note: impl std::fmt::Display) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(&format!("[{note}]"));
}
