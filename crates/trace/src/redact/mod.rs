//! Takes secrets out of text.
//!
//! `values` finds the values of secret environment variables, `scan` finds the credentials that
//! `shapes` lists, and `keys` finds private keys. This module replaces each find with a marker.

mod keys;
pub(crate) mod markers;
pub(crate) mod scan;
pub(crate) mod shapes;
mod syntax;
#[cfg(test)]
mod tests;
mod url;
mod values;
mod variables;
mod words;

use std::{borrow::Cow, cmp::Reverse, fmt, ops::Range};

use values::Values;

const MARKER_OPENING: &str = "[REDACTED:";

/// Nothing shorter counts as a secret, so most ids and names need no search.
const SHORTEST_SECRET: usize = 6;

/// Replaces secrets with markers that name their kind, such as `[REDACTED:github-token]`.
///
/// Lines keep their numbers, and redacting a second time changes nothing.
#[derive(Default)]
pub struct Redactor {
    values: Values,
}

/// Where a secret lies in a text.
struct Found<'a> {
    range: Range<usize>,
    kind: &'a str,
}

impl Redactor {
    /// Hides the values of the secret-looking ones among `variables`, beside well-known
    /// credential shapes and private keys.
    pub fn new<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let secrets = variables.into_iter().flat_map(|(name, value)| {
            variables::secrets_in(name, value).into_iter().map(move |secret| (name, secret))
        });
        Self { values: Values::new(secrets) }
    }

    /// Whether a variable looks as if it holds a secret, or the path to one.
    pub fn looks_secret(name: &str, value: &str) -> bool {
        variables::has_secret_name(name) || !variables::secrets_in(name, value).is_empty()
    }

    /// Whether a variable of this name holds a secret, or says where one is.
    pub fn is_secret_name(name: &str) -> bool {
        variables::has_secret_name(name)
    }

    /// `text` without its secrets; borrowed when it had none.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        // A marker creates a word boundary, after which the next text may match as a credential.
        // The passes are limited, since crafted text could repeat that without end.
        const PASSES: usize = 8;
        let mut text = Cow::Borrowed(text);
        for _ in 0..PASSES {
            let found = self.find(&text);
            if found.is_empty() {
                break;
            }
            text = Cow::Owned(mark(&text, found));
        }
        text
    }

    /// How many of this redactor's markers `text` holds.
    pub fn count_markers(&self, text: &str) -> usize {
        let is_marker = |rest: &&str| {
            let mut kinds = self.values.kinds().chain(shape_kinds());
            kinds.any(|kind| rest.strip_prefix(kind).is_some_and(|end| end.starts_with(']')))
        };
        text.split(MARKER_OPENING).skip(1).filter(is_marker).count()
    }

    fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        if text.len() >= SHORTEST_SECRET {
            self.values.find(text, &mut found);
            let text = text.as_bytes();
            for credential in scan::by_shape(text) {
                let kind = credential.shape.kind;
                let parts = credential.parts_to_hide(text);
                found.extend(parts.into_iter().map(|range| Found { range, kind }));
            }
            let key_lines = keys::bodies(text).into_iter().flatten();
            found.extend(key_lines.map(|range| Found { range, kind: shapes::PRIVATE_KEY.kind }));
        }
        found
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

fn shape_kinds<'a>() -> impl Iterator<Item = &'a str> {
    shapes::SHAPES.iter().map(|shape| shape.kind)
}

/// Secrets that overlap share the marker of the one that starts first.
fn mark(text: &str, mut found: Vec<Found<'_>>) -> String {
    found.sort_by_key(|secret| (secret.range.start, Reverse(secret.range.end)));
    let mut marked = String::with_capacity(text.len());
    let mut done = 0;
    for Found { range, kind } in found {
        let (start, end) =
            (text.floor_char_boundary(range.start), text.ceil_char_boundary(range.end));
        if start >= done {
            marked.extend([&text[done..start], MARKER_OPENING, kind, "]"]);
            done = start;
        }
        if end > done {
            marked.extend(text[done..end].matches('\n'));
            done = end;
        }
    }
    marked + &text[done..]
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Whether `text` ends in a full line of base64, which the next line may continue.
fn ends_wrapped(text: &[u8]) -> bool {
    const NARROWEST_WRAP: usize = 60;
    let line = text.last_chunk::<NARROWEST_WRAP>();
    line.is_some_and(|line| line.iter().all(|byte| is_base64(*byte) || matches!(byte, b'-' | b'_')))
}
