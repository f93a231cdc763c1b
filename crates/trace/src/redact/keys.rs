//! Finds the bodies of private keys.
//!
//! Only base64 is removed, line by line. Whatever else stands between the armour lines stays: a
//! diff's signs, line numbers, quotes, and any code that someone hoped to hide from a reviewer.

use std::{ops::Range, sync::LazyLock};

use memchr::memmem::{self, Finder};

use super::{
    is_base64,
    words::{is_like_a_name, is_words},
};

/// A run of base64 that is at least this long counts as a line of a key.
const FULL_LINE: usize = 24;
/// The most bytes of prefixes and headers between two such lines, or before the first.
const WIDEST_GAP: usize = 300;

static LABEL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("PRIVATE KEY"));

/// The lines of each key's body.
pub(super) fn bodies(text: &[u8]) -> Vec<Vec<Range<usize>>> {
    let mut bodies = Vec::new();
    let mut armours = LABEL.find_iter(text).filter_map(|at| Armour::around(text, at)).peekable();
    let mut previous: Option<Armour> = None;
    while let Some(armour) = armours.next() {
        // `head` or `tail` may have cut off the BEGIN or the END line.
        let lines = if armour.opens {
            let end = armours.peek().map_or(text.len(), |next| next.range.start);
            lines_after(text, armour.range.end..end.max(armour.range.end))
        } else if previous.as_ref().is_some_and(|previous| previous.opens) {
            Vec::new()
        } else {
            let start = previous.as_ref().map_or(0, |previous| previous.range.end);
            lines_before(text, start.min(armour.range.start)..armour.range.start)
        };
        bodies.push(lines);
        previous = Some(armour);
    }
    bodies
}

/// A line such as `-----END RSA PRIVATE KEY-----`.
struct Armour {
    range: Range<usize>,
    opens: bool,
}

impl Armour {
    fn around(text: &[u8], label: usize) -> Option<Self> {
        let after = label + LABEL.needle().len();
        let tails = [&b"-----"[..], b" BLOCK-----"];
        let tail = tails.into_iter().find(|tail| text[after..].starts_with(tail))?;
        let near = label.saturating_sub(32);
        let start = near + memmem::rfind(&text[near..label], b"-----")?;
        let opens = text[start..].starts_with(b"-----BEGIN ");
        (opens || text[start..].starts_with(b"-----END "))
            .then_some(Self { range: start..after + tail.len(), opens })
    }
}

fn lines_after(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut edge = within.start;
    for run in runs(text, within.clone()) {
        if run.start - edge > WIDEST_GAP {
            break;
        }
        if is_full_line(text, run.clone()) {
            edge = run.end;
            lines.push(run);
        }
    }
    with_short_line(text, lines, within.end)
}

fn lines_before(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut lines: Vec<_> =
        runs(text, within.clone()).filter(|run| is_full_line(text, run.clone())).collect();
    let mut edge = within.end;
    let apart = lines
        .iter()
        .rposition(|line| std::mem::replace(&mut edge, line.start) - line.end > WIDEST_GAP);
    lines.drain(..apart.map_or(0, |last| last + 1));
    with_short_line(text, lines, within.end)
}

/// A long name is no line of a key, and neither is the hash that pins a dependency.
fn is_full_line(text: &[u8], run: Range<usize>) -> bool {
    let is_hash = matches!(text[..run.start], [.., b'@' | b':' | b'=' | b' ' | b'"' | b'\''])
        && text[run.clone()].iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    run.len() >= FULL_LINE && !is_hash && !is_words(&text[run])
}

/// Adds the key's last line, which may be of any length, when the closing armour comes next.
fn with_short_line(text: &[u8], mut lines: Vec<Range<usize>>, end: usize) -> Vec<Range<usize>> {
    if let Some(start) = lines.last().map(|line| line.end)
        && end - start <= WIDEST_GAP
        && text[end..].starts_with(b"-----END ")
    {
        let is_break = |at: &usize| text[*at] == b'\n' || text[*at..].starts_with(b"\\n");
        let mut edges: Vec<_> = (start..end).filter(is_break).collect();
        if edges.is_empty() {
            edges = vec![start, end];
        }
        let last_run =
            |edges: &[usize]| runs(text, edges[0]..edges[1]).filter(|run| run.len() > 1).last();
        let is_tail = |run: &Range<usize>| {
            let run = &text[run.clone()];
            run.len() < FULL_LINE && (run.ends_with(b"=") || !is_like_a_name(run))
        };
        lines.extend(edges.windows(2).find_map(last_run).filter(is_tail));
    }
    lines
}

/// The runs of base64, without the letter of an escape or a diff's plus sign before them.
fn runs(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut at = within.start;
    std::iter::from_fn(move || {
        let start = at + text[at..within.end].iter().position(|byte| is_base64(*byte))?;
        let rest = &text[start..within.end];
        // Padding ends a run, so `name=value` is two.
        let digits = rest.iter().take_while(|byte| is_base64(**byte) && **byte != b'=').count();
        at = start + digits + rest[digits..].iter().take_while(|byte| **byte == b'=').count();
        let is_prefixed = matches!(text[..=start], [.., b'\\', b'n' | b'r'] | [.., b'\n', b'+']);
        Some(start + usize::from(is_prefixed)..at)
    })
}
