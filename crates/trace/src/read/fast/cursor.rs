//! Steps through compact JSON, checking what it passes and building only what is asked for.
//!
//! Every step gives `None` on anything unusual, valid or not, and leaves that line to
//! serde_json. That is what keeps this short and fast.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

/// Well below serde_json's limit on nesting, so that it accepts whatever is accepted here.
const MAX_DEPTH: u32 = 64;

pub(super) struct Cursor<'a> {
    json: &'a str,
    rest: &'a [u8],
    /// Whether a field was skipped that the caller does not know.
    pub(super) has_skipped_unknown: bool,
}

/// A JSON string that has been checked, but not unescaped.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    /// The string as written, quotes included.
    json: &'a str,
    has_escapes: bool,
}

impl<'a> Quoted<'a> {
    pub(super) const EMPTY: Self = Self { json: "\"\"", has_escapes: false };

    pub(super) fn text(self) -> Option<Cow<'a, str>> {
        match self.has_escapes {
            true => serde_json::from_str(self.json).ok().map(Cow::Owned),
            false => self.json.get(1..self.json.len() - 1).map(Cow::Borrowed),
        }
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { json, rest: json.as_bytes(), has_skipped_unknown: false }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(super) fn go_to_last_byte(&mut self) {
        self.advance(self.rest.len().saturating_sub(1));
    }

    #[inline(always)]
    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest.get(bytes..).unwrap_or_default();
    }

    /// The text between `start`, an earlier value of `rest`, and the current position.
    #[inline(always)]
    fn since(&self, start: &[u8]) -> Option<&'a str> {
        self.json.get(self.json.len() - start.len()..self.json.len() - self.rest.len())
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    #[inline(always)]
    pub(super) fn sees(&self, expected: &str) -> bool {
        self.rest.starts_with(expected.as_bytes())
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, expected: &str) -> Option<()> {
        self.rest.strip_prefix(expected.as_bytes()).map(|rest| self.rest = rest)
    }

    /// Gives each key to `field`, which must step over its value.
    #[inline(always)]
    pub(super) fn object(
        &mut self,
        mut field: impl FnMut(&mut Self, &'a [u8]) -> Option<()>,
    ) -> Option<()> {
        self.list("{", "}", |cursor| {
            let key = cursor.word()?;
            cursor.eat(":")?;
            field(cursor, key)
        })
    }

    #[inline(always)]
    pub(super) fn array(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.list("[", "]", item)
    }

    #[inline(always)]
    fn list(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.eat(open)?;
        if self.eat(close).is_some() {
            return Some(());
        }
        loop {
            item(self)?;
            if self.eat(",").is_none() {
                return self.eat(close);
            }
        }
    }

    /// A string without escapes.
    #[inline(always)]
    pub(super) fn word(&mut self) -> Option<&'a [u8]> {
        self.eat("\"")?;
        let (word, rest) = self.rest.split_at_checked(ordinary_length(self.rest))?;
        self.rest = rest.strip_prefix(b"\"")?;
        Some(word)
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<Quoted<'a>> {
        let start = self.rest;
        let has_escapes = self.pass_string()?;
        Some(Quoted { json: self.since(start)?, has_escapes })
    }

    /// Returns whether the string had escapes.
    #[inline(always)]
    fn pass_string(&mut self) -> Option<bool> {
        self.eat("\"")?;
        let mut has_escapes = false;
        loop {
            self.advance(ordinary_length(self.rest));
            if self.eat("\"").is_some() {
                return Some(has_escapes);
            }
            has_escapes = true;
            let escape = match self.rest {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', hex @ ..] if hex.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            self.advance(escape);
        }
    }

    #[inline(always)]
    fn digits(&mut self) -> usize {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.advance(count);
        count
    }

    /// A number that is too short to overflow a float.
    #[inline(always)]
    fn number(&mut self) -> Option<&'a str> {
        let start = self.rest;
        self.eat("-");
        let mut is_valid = self.eat("0").is_some() || (1..100).contains(&self.digits());
        if self.eat(".").is_some() {
            is_valid &= self.digits() > 0;
        }
        if self.eat("e").is_some() {
            self.eat("-");
            is_valid &= (1..=2).contains(&self.digits());
        }
        if is_valid { self.since(start) } else { None }
    }

    #[inline(always)]
    pub(super) fn parse_number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.number()?.parse().ok()
    }

    pub(super) fn boolean(&mut self) -> Option<bool> {
        self.eat("true").map(|()| true).or_else(|| self.eat("false").map(|()| false))
    }

    #[inline(always)]
    pub(super) fn nullable<T>(
        &mut self,
        value: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        if self.eat("null").is_some() { Some(None) } else { value(self).map(Some) }
    }

    /// Any value, by way of serde_json.
    pub(super) fn parse<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(self.spanned(Self::skip)?).ok()
    }

    /// The JSON text that `step` moves over.
    #[inline(always)]
    pub(super) fn spanned(
        &mut self,
        step: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<&'a str> {
        let start = self.rest;
        step(self)?;
        self.since(start)
    }

    #[inline(always)]
    pub(super) fn skip(&mut self) -> Option<()> {
        self.skip_at(0)
    }

    /// Skips the value of a field that the caller does not know.
    #[inline(always)]
    pub(super) fn skip_unknown(&mut self) -> Option<()> {
        self.has_skipped_unknown = true;
        self.skip()
    }

    #[inline(always)]
    fn skip_at(&mut self, depth: u32) -> Option<()> {
        match self.peek()? {
            b'"' => self.pass_string().map(drop),
            b'{' | b'[' => self.skip_nested(depth),
            b'n' => self.eat("null"),
            b't' => self.eat("true"),
            b'f' => self.eat("false"),
            _ => self.number().map(drop),
        }
    }

    fn skip_nested(&mut self, depth: u32) -> Option<()> {
        match self.peek()? {
            _ if depth == MAX_DEPTH => None,
            b'{' => self.object(|cursor, _| cursor.skip_at(depth + 1)),
            _ => self.array(|cursor| cursor.skip_at(depth + 1)),
        }
    }
}

/// How far it is to the next quote, backslash or control character, eight bytes at a time.
#[inline(always)]
fn ordinary_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
    let mut rest = bytes;
    while let Some((&eight, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(eight);
        // With its second bit flipped, a quote is the byte right above the control characters.
        let found = below(word ^ (ONES * 0x02), 0x21) | below(word ^ (ONES * 0x5c), 1);
        if let found @ 1.. = found & (ONES * 0x80) {
            return bytes.len() - rest.len() + found.trailing_zeros() as usize / 8;
        }
        rest = after;
    }
    let last = rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
    bytes.len() - rest.len() + last
}

/// Lists and texts that have been checked before. An agent repeats its briefing and its tools
/// whenever it starts or wakes, and comparing them is quicker than stepping through them.
#[derive(Default)]
pub(in crate::read) struct KnownValues(Vec<String>);

impl KnownValues {
    const CAPACITY: usize = 32;

    /// Steps over a list or a text. Unlike a number, neither can be the start of a longer value.
    pub(super) fn pass(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        if self.0.iter().any(|value| cursor.eat(value).is_some()) {
            return Some(());
        }
        let value =
            matches!(cursor.peek()?, b'[' | b'"').then(|| cursor.spanned(Cursor::skip))??;
        if self.0.len() == Self::CAPACITY {
            self.0.clear();
        }
        self.0.push(value.to_owned());
        Some(())
    }
}
