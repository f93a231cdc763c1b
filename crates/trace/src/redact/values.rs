//! Finds known secrets, as they are and in the encodings that commands commonly give them.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};

use super::{Found, MARKER_OPENING, SHORTEST_SECRET, ends_wrapped};

#[derive(Default)]
pub(super) struct Values {
    needles: Vec<Needle>,
    /// Matches only the start of each needle, so it is quick to build even for long secrets.
    starts: Option<AhoCorasick>,
}

struct Needle {
    text: String,
    /// The variable's name.
    kind: String,
}

impl Values {
    pub(super) fn new<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut needles = Vec::new();
        for (name, secret) in secrets {
            needles
                .extend(forms(secret).into_iter().map(|text| Needle { text, kind: name.into() }));
        }
        let mut values = Self { needles, starts: None };
        // A secret that is part of a marker would be found again in every marker.
        let kinds = values.kinds().chain(super::shape_kinds());
        let markers: String = kinds.flat_map(|kind| [MARKER_OPENING, kind, "]"]).collect();
        values.needles.retain(|needle| !markers.contains(&needle.text));
        if !values.needles.is_empty() {
            let starts = values
                .needles
                .iter()
                .map(|Needle { text, .. }| text.as_bytes().get(..12).unwrap_or(text.as_bytes()));
            let kind = Some(AhoCorasickKind::ContiguousNFA);
            values.starts = AhoCorasick::builder().kind(kind).build(starts).ok();
        }
        values
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = &str> {
        self.needles.chunk_by(|a, b| a.kind == b.kind).map(|same| same[0].kind.as_str())
    }

    pub(super) fn find<'a>(&'a self, text: &str, found: &mut Vec<Found<'a>>) {
        let Some(starts) = &self.starts else { return };
        let mut search = |haystack: &[u8], place: &dyn Fn(usize) -> usize| {
            for hit in starts.find_overlapping_iter(haystack) {
                let Needle { text, kind } = &self.needles[hit.pattern().as_usize()];
                if haystack[hit.start()..].starts_with(text.as_bytes()) {
                    let range = place(hit.start())..place(hit.start() + text.len());
                    found.push(Found { range, kind });
                }
            }
        };
        search(text.as_bytes(), &|offset| offset);
        if let Some(decoded) = Decoded::of(text) {
            search(&decoded.bytes, &|offset| decoded.source_of(offset));
        }
    }
}

/// What `secret` may look like once [`Decoded`].
fn forms(secret: &str) -> Vec<String> {
    let mut forms = vec![secret.to_owned(), secret.replace(' ', "+")];
    if let Ok(json) = serde_json::to_string(secret) {
        forms.push(json[1..json.len() - 1].to_owned());
    }
    // Tools print lines one by one, with their own prefixes and line ends.
    let lines = secret.lines().map(str::trim);
    forms.extend(
        lines.filter(|line| line.len() >= 16 && !line.starts_with("-----")).map(Into::into),
    );
    for offset in 0..3 {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        // Keep only the characters that do not depend on the bytes around the secret.
        let inner = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        forms.extend([inner.to_owned(), inner.replace('+', "-").replace('/', "_")]);
    }
    forms.retain(|form| form.len() >= SHORTEST_SECRET);
    forms.sort();
    forms.dedup();
    forms
}

/// A text with its percent escapes decoded and its wrapped base64 joined. Encoders differ in what
/// they escape and where they wrap, so no list of needles could cover them.
struct Decoded {
    bytes: Vec<u8>,
    /// Offsets in `bytes` and in the source just after each escape or line break that was removed.
    steps: Vec<(usize, usize)>,
}

impl Decoded {
    /// `None` when it would equal `text`.
    fn of(text: &str) -> Option<Self> {
        let source = text.as_bytes();
        let mut decoded = Self { bytes: Vec::new(), steps: Vec::new() };
        let mut done = 0;
        for at in memchr::memchr2_iter(b'%', b'\n', source) {
            let (start, end, byte) = if source[at] == b'%' {
                let digit = |at: usize| char::from(*source.get(at)?).to_digit(16);
                let Some((high, low)) = digit(at + 1).zip(digit(at + 2)) else { continue };
                (at, at + 3, u8::try_from(high * 16 + low).ok())
            } else {
                let line = source[..at].strip_suffix(b"\r").unwrap_or(&source[..at]);
                if !ends_wrapped(line) {
                    continue;
                }
                (line.len(), at + 1, None)
            };
            decoded.bytes.extend_from_slice(&source[done..start]);
            decoded.bytes.extend(byte);
            decoded.steps.push((decoded.bytes.len(), end));
            done = end;
        }
        (done > 0).then(|| {
            decoded.bytes.extend_from_slice(&source[done..]);
            decoded
        })
    }

    fn source_of(&self, offset: usize) -> usize {
        let passed = &self.steps[..self.steps.partition_point(|(decoded, _)| *decoded <= offset)];
        passed.last().map_or(offset, |(decoded, source)| source + (offset - decoded))
    }
}
