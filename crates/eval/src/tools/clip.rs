//! Shortens output. Text is sanitized first, since a cut secret could no longer be recognised.

use std::borrow::Cow;

use super::OutputSanitizer;
use crate::process::Capture;

/// The most text in one result.
pub(super) const RESULT_BYTES: usize = 40_000;
const LINE_BYTES: usize = 2_000;
/// Text this close to unread bytes is not shown, since the redactor cannot recognise half a secret.
pub(super) const MARGIN: usize = 16 * 1024;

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

/// A command's output, cleaned and cut to about `bytes`, and whether it was cut. `rest` says how
/// to get what is left out. That is counted in lines, since bytes vary with the checkout's path.
pub(super) fn command_output(
    output: Capture,
    sanitizer: &OutputSanitizer,
    bytes: usize,
    rest: &str,
) -> (String, bool) {
    let clean =
        |raw: &[u8]| sanitizer.clean(&String::from_utf8_lossy(raw).replace('\0', "\u{2400}"));
    let lines = output.lines();
    let (start, end) = output.into_ends();
    let (start, end) = (clean(&start), end.as_deref().map(clean));
    if end.is_none() && start.len() <= bytes {
        return (start, false);
    }
    let margin = if end.is_some() { MARGIN } else { 0 };
    let safe = |text: &str, bytes: usize| bytes.min(text.len().saturating_sub(margin));
    let end = end.as_ref().unwrap_or(&start);
    let mut shown = head(&start, safe(&start, bytes / 3 * 2)).to_owned();
    let end = tail(end, safe(end, bytes / 3));
    let kept = shown.matches('\n').count() + end.matches('\n').count();
    match lines.saturating_sub(kept as u64) {
        0 | 1 => note(&mut shown, format_args!("parts of long lines left out: {rest}")),
        lines => note(&mut shown, format_args!("{lines} lines left out: {rest}")),
    }
    (format!("{shown}\n{end}"), true)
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

/// Appends a note from convene to a result, in brackets on its own line.
pub(super) fn note(text: &mut String, note: impl std::fmt::Display) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(&format!("[{note}]"));
}
