//! Searches a text for every shape of credential in one pass.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{
    keys,
    shapes::{Family, PRIVATE_KEY, SHAPES, Shape},
    url,
};

/// Something in a text that has the shape of a credential.
pub struct Credential {
    /// Its format.
    pub shape: &'static Shape,
    /// Where the secret lies. For a private key, from its body's first line to its last.
    pub range: Range<usize>,
}

impl Credential {
    /// The parts to replace with markers. A value that is only assigned to a secret-looking name
    /// has none: it may be an address or an id that a reviewer must see.
    pub(super) fn parts_to_hide(self, text: &[u8]) -> Vec<Range<usize>> {
        match self.shape.family {
            Family::Assignment => Vec::new(),
            Family::UrlPassword => url::parts_to_hide(text, self.range),
            _ => vec![self.range],
        }
    }
}

/// The credentials in `text`, in order. Samples and placeholders of the right shape are among them.
pub fn scan(text: &[u8]) -> Vec<Credential> {
    let mut found = by_shape(text);
    for credential in &mut found {
        // A header or a URL may carry a token that names its issuer.
        let range = credential.range.clone();
        if matches!(credential.shape.family, Family::Header | Family::UrlPassword)
            && let Some(token) = by_shape(&text[range.clone()]).first()
            && token.range.start == 0
        {
            credential.shape = token.shape;
        }
    }
    found.extend(keys::bodies(text).iter().filter_map(|lines| {
        Some(Credential { shape: &PRIVATE_KEY, range: lines.first()?.start..lines.last()?.end })
    }));
    // Of two that overlap, the one with a format of its own says more than an assignment.
    let is_assigned = |found: &Credential| found.shape.family == Family::Assignment;
    found.sort_by_key(|found| (found.range.start, is_assigned(found)));
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps && is_assigned(earlier) {
            std::mem::swap(later, earlier);
        }
        overlaps
    });
    found
}

/// Whether `text` holds the start of a model provider's key.
pub fn has_model_key_prefix(text: &str) -> bool {
    let shapes = SHAPES.iter().filter(|shape| shape.family == Family::ModelKey);
    shapes.flat_map(|shape| shape.starts).any(|start| text.contains(start))
}

/// The literals that the shapes start with.
struct Literals {
    searcher: Option<AhoCorasick>,
    /// In the order of the searcher's patterns.
    shapes: Vec<(&'static str, &'static Shape)>,
}

static LITERALS: LazyLock<Literals> = LazyLock::new(|| {
    let with_shape = |shape: &'static Shape| shape.starts.iter().map(move |start| (*start, shape));
    let shapes: Vec<_> = SHAPES.iter().flat_map(with_shape).collect();
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(shapes.iter().map(|(start, _)| start));
    Literals { searcher: searcher.ok(), shapes }
});

/// All but the private keys between armour lines.
pub(super) fn by_shape(text: &[u8]) -> Vec<Credential> {
    let Literals { searcher, shapes } = &*LITERALS;
    let mut found = Vec::new();
    let mut done = 0;
    for hit in searcher.iter().flat_map(|searcher| searcher.find_iter(text)) {
        let (literal, shape) = shapes[hit.pattern().as_usize()];
        if hit.start() < done
            || !shape.syntax.ignores_case() && text[hit.range()] != *literal.as_bytes()
        {
            continue;
        }
        if let Some(range) = shape.syntax.secret(text, hit.range()) {
            // An assigned value is not redacted, so the search goes on inside it.
            if shape.family != Family::Assignment {
                done = range.end;
            }
            found.push(Credential { shape, range });
        }
    }
    found
}
