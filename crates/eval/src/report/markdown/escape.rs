//! Text as Markdown in which nothing takes effect.
//!
//! The only escape is code, as a span or a block. After a backslash, a forge would still act on a
//! mention, an address or the number of an issue.

use convene_trace::{one_line, printable};

const CALL_BYTES: usize = 80;
const OPENING: [char; 3] = ['(', '"', '\''];
const CLOSING: [char; 9] = [')', '"', '\'', ',', '.', ';', ':', '!', '?'];

/// Text for people: ordinary words stay as they are, and all others become code. Text with a layout
/// of its own becomes a block.
pub(crate) fn prose(text: &str) -> String {
    let has_layout = text.lines().skip(1).any(|line| line.starts_with([' ', '\t', '`']));
    if has_layout {
        return block("text", text);
    }
    let lines = text.lines().map(phrase).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\\\n")
}

/// As [`prose`], on one line.
pub(crate) fn phrase(text: &str) -> String {
    let line = one_line(text, usize::MAX);
    let words = words(&line).into_iter().enumerate().map(|(at, text)| match at {
        0 if opens_list(text) => code(text, usize::MAX),
        _ => word(text),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Splits at spaces, but not in the text's own code spans, nor in a short call such as `f(a, b)`.
fn words(line: &str) -> Vec<&str> {
    let (mut words, mut start, mut whole_until) = (Vec::new(), 0, 0);
    let has_spans = line.matches('`').count().is_multiple_of(2);
    for (at, byte) in line.bytes().enumerate() {
        let (closer, reach) = match byte {
            _ if at < whole_until => continue,
            b' ' => {
                words.push(&line[start..at]);
                start = at + 1;
                continue;
            }
            b'`' if has_spans => (b'`', usize::MAX),
            b'(' if at > start => (b')', CALL_BYTES),
            b'[' => (b']', CALL_BYTES),
            b'{' => (b'}', CALL_BYTES),
            _ => continue,
        };
        let mut rest = line.bytes().skip(at + 1).take(reach);
        whole_until = rest.position(|byte| byte == closer).map_or(0, |length| at + length + 2);
    }
    words.push(&line[start..]);
    words
}

fn opens_list(word: &str) -> bool {
    word.strip_suffix(['.', ')']).is_some_and(|number| number.bytes().all(|b| b.is_ascii_digit()))
}

fn word(word: &str) -> String {
    let (before, rest) = word.split_at(word.len() - word.trim_start_matches(OPENING).len());
    let (core, after) = rest.split_at(rest.trim_end_matches(CLOSING).len());
    let span = core.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let (before, core, after) = match span {
        Some(span) if !span.contains('`') && !span.trim().is_empty() => (before, span, after),
        _ if matches!(core, "e.g" | "i.e") => return word.to_owned(),
        _ if !core.is_empty() && is_ordinary(core) => return word.to_owned(),
        // Its last bracket or quote belongs to it, as in `run()`.
        _ if core.is_empty() || core.contains(OPENING) => {
            match word.trim_end_matches([',', '.', ';', ':']) {
                "" => ("", word, ""),
                core => ("", core, &word[core.len()..]),
            }
        }
        _ => (before, core, after),
    };
    format!("{before}{}{after}", code(core, usize::MAX))
}

/// Such as `naïve`, `no-go`, `it's` or `1,000.5`. `GH-1` would link to an issue.
fn is_ordinary(word: &str) -> bool {
    let bytes = word.as_bytes();
    bytes.iter().enumerate().all(|(at, byte)| {
        let (previous, next) = (bytes[..at].last(), bytes.get(at + 1));
        match byte {
            b'-' | b'\'' => previous.is_some() && next.is_some_and(u8::is_ascii_alphabetic),
            b'.' | b',' => [previous, next].iter().all(|it| it.is_some_and(u8::is_ascii_digit)),
            _ => byte.is_ascii_alphanumeric() || !byte.is_ascii(),
        }
    })
}

pub(crate) fn code(text: &str, width: usize) -> String {
    let line = one_line(text, width);
    let fence = fence_for(&line, 1);
    match line.contains('`') {
        _ if line.is_empty() => line,
        true => format!("{fence} {line} {fence}"),
        false => format!("{fence}{line}{fence}"),
    }
}

/// A span or a phrase in a table, where a bare `|` would end the cell.
pub(crate) fn cell(inline: &str) -> String {
    inline.replace('|', "\\|")
}

/// A fenced block that starts on a line of its own, and keeps the indentation of its first line.
pub(crate) fn block(language: &str, text: &str) -> String {
    let (fence, text) = (fence_for(text, 3), printable(text));
    format!("\n{fence}{language}\n{text}\n{fence}\n")
}

pub(crate) fn fenced(text: &str) -> String {
    block("text", text.trim()).trim_start().to_owned()
}

/// More backticks than any run of them in `text`.
fn fence_for(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(at_least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn a_sentence_reads_as_it_was_written() {
        let text = "It's a no-go (e.g., app.py): `a; rm x` runs os.system(a, b), for @me and GH-1, 1.5 times.";
        insta::assert_snapshot!(prose(text), @"It's a no-go (e.g., `app.py`): `a; rm x` runs `os.system(a, b)`, for `@me` and `GH-1`, 1.5 times.");
    }

    const PIECES: &[&str] = &[
        " ", " ", "\n", "\r", "\t", "`", "```", "\\", "a", "é", "1", ".", ",", ":", "!", "(", ")",
        "\"", "'", "-", "=", "*", "_", "~", "|", "#", "@me", "<b>", "<!--", "&amp;", "[x]", "[",
        "]", "{", "}", "$", "/", "www.", "http://",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2_000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn nothing_outside_code_is_more_than_words(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12),
        ) {
            let page = prose(&pieces.concat());
            let live = regex::Regex::new(r"[^\p{L}\d ()'\x22,.;:!?-]|\p{L}[.:]\p{L}|-\d").unwrap();
            let mut is_in_block = false;
            for event in Parser::new_ext(&page, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                    Event::End(_) => is_in_block = false,
                    Event::Start(Tag::Paragraph) | Event::Code(_) | Event::HardBreak => {}
                    Event::Text(text) => prop_assert!(is_in_block || !live.is_match(&text), "{page}"),
                    event => prop_assert!(false, "{event:?} in {page}"),
                }
            }
        }
    }
}
