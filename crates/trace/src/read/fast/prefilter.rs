//! Tells from a line's bytes that it cannot hold what a query looks for.

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind, literal::Extractor};

use crate::read::BUS_PREFIX;

/// Lets through every line that may match, and a few more.
#[derive(Clone)]
pub(crate) struct Prefilter {
    needles: Regex,
    /// Finds `\u`, which can spell any character and so hide a match from `needles`.
    unicode_escape: Finder<'static>,
}

impl Prefilter {
    /// For lines with a text that `pattern` matches, ignoring case. `None` unless every match
    /// must contain one of a few literals.
    pub(crate) fn for_pattern(pattern: &str) -> Option<Self> {
        let hir = regex_syntax::parse(pattern).ok()?;
        let parts = match hir.kind() {
            HirKind::Concat(parts) => parts.as_slice(),
            _ => std::slice::from_ref(&hir),
        };
        let shortest = |needles: &Vec<String>| needles.iter().map(String::len).min();
        let needles = (0..parts.len().min(16))
            .filter_map(|from| required_literals(&Hir::concat(parts[from..].to_vec())))
            .max_by_key(shortest)?;
        Self::new(&needles.join("|"), true)
    }

    /// For lines that call the tool `name`, and not those that merely offer it.
    pub(crate) fn for_tool(name: &str) -> Option<Self> {
        if verbatim_part(name) != name {
            return None;
        }
        let name = regex::escape(name);
        Self::new(&format!(r#""name"(?-u:\s)*:(?-u:\s)*"({BUS_PREFIX})?{name}""#), false)
    }

    fn new(needles: &str, ignore_case: bool) -> Option<Self> {
        let needles = RegexBuilder::new(needles).case_insensitive(ignore_case).build().ok()?;
        Some(Self { needles, unicode_escape: Finder::new(br"\u") })
    }

    /// Whether `bytes` may hold anything of interest.
    pub(in crate::read) fn may_match(&self, bytes: &[u8]) -> bool {
        self.needles.is_match(bytes) || self.unicode_escape.find(bytes).is_some()
    }
}

/// Whether a trimmed line begins and ends as an event does.
pub(in crate::read) fn looks_whole(line: &[u8]) -> bool {
    (line.starts_with(b"{\"source\":") && line.ends_with(b"}}"))
        || (line.starts_with(b"{\"type\":") && line.ends_with(b"}"))
}

/// Escaped literals, one of which is in the JSON of every text that `hir` matches.
fn required_literals(hir: &Hir) -> Option<Vec<String>> {
    let literals = Extractor::new().extract(hir);
    let needle = |literal: &regex_syntax::hir::literal::Literal| {
        let text = String::from_utf8_lossy(literal.as_bytes());
        Some(regex::escape(verbatim_part(&text))).filter(|needle| !needle.is_empty())
    };
    literals.literals()?.iter().map(needle).collect()
}

/// The longest part of `text` that is written as it is in JSON. It excludes U+FFFD, which
/// decoding puts in place of invalid bytes.
fn verbatim_part(text: &str) -> &str {
    let differs =
        |character| matches!(character, '"' | '\\' | '/' | '\0'..' ' | char::REPLACEMENT_CHARACTER);
    text.split(differs).max_by_key(|part| part.len()).unwrap_or_default()
}
