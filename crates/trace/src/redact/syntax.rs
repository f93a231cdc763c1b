//! Reads the credential that starts at, or follows, the literal of a shape.

use std::ops::Range;

use super::{
    ends_wrapped, is_base64,
    shapes::{alphanumeric, dotted, url_safe},
    url,
    words::{is_like_a_name, is_words},
};

/// Whether a byte belongs to a class of characters.
type Class = fn(u8) -> bool;

/// What follows the literal.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// A minimum number of characters of a class. The literal is part of the credential.
    Token(Class, usize),
    /// Like `Token`, but the literal is a label: only the value after it is the credential.
    Labelled(Class, usize),
    /// A scheme such as `Bearer`, and its value.
    Authorization,
    /// The sixteen capitals and digits of an AWS key id.
    KeyId,
    /// Three parts with dots between them.
    Jwt,
    /// Base64, over as many lines as it fills.
    Wrapped,
    /// `user:password@`
    UserInfo,
    /// The rest of a name, an assignment and a literal value.
    Assigned,
}

impl Syntax {
    /// Whether the literal is a name, which may be in any letter case.
    pub(super) fn ignores_case(self) -> bool {
        matches!(self, Self::Labelled(..) | Self::Authorization | Self::Assigned)
    }

    /// Where the secret lies, if there is one at `literal`.
    pub(super) fn secret(self, text: &[u8], literal: Range<usize>) -> Option<Range<usize>> {
        let Range { start, end } = literal;
        match self {
            Self::Token(..) | Self::KeyId | Self::Jwt if !starts_word(&text[..start]) => None,
            Self::Token(class, least) => Some(start..value(text, end, class, least)?.end),
            Self::Labelled(class, least) => {
                let from = after_label(text, end);
                let is_apart = from > end || text[..end].ends_with(b"/");
                is_apart.then(|| value(text, from, class, least))?
            }
            Self::Authorization => authorization(text, after_label(text, end)),
            Self::KeyId => {
                let id = &text[end..run(text, end, alphanumeric)];
                let is_name = || id.iter().all(u8::is_ascii_alphabetic) && is_words(id);
                (id.len() == 16 && !id.iter().any(u8::is_ascii_lowercase) && !is_name())
                    .then_some(start..end + 16)
            }
            Self::Jwt => Some(start..end_of_jwt(text, end)?),
            Self::Wrapped => Some(start..end_of_wrapped(text, end)).filter(|all| all.end > end),
            Self::UserInfo => url::password(text, end),
            Self::Assigned => assigned(text, end),
        }
    }
}

/// Where the characters of `class` that start at `from` end.
fn run(text: &[u8], from: usize, class: Class) -> usize {
    from + text[from..].iter().take_while(|byte| class(**byte)).count()
}

/// At least `least` characters of `class` that are not words. A name after a dot may be a method
/// that is called, so the value ends before it.
fn value(text: &[u8], from: usize, class: Class, least: usize) -> Option<Range<usize>> {
    let part = |from: usize| {
        let length = text[from..].iter().take_while(|byte| **byte != b'.' && class(**byte)).count();
        from..from + length
    };
    let mut end = part(from).end;
    while class(b'.') && text.get(end) == Some(&b'.') && !is_like_a_name(&text[part(end + 1)]) {
        end = part(end + 1).end;
    }
    (end - from >= least && !is_words(&text[from..end])).then_some(from..end)
}

/// Skips what stands between a name and its value, as in `"name": "`, `['name'] = '` or `name=`.
fn after_label(text: &[u8], end: usize) -> usize {
    let is_index = matches!(text[end..], [b'"' | b'\'', b']' | b',', ..]);
    run(text, if is_index { end + 2 } else { end }, |byte| b" \t:=>\"'`\\".contains(&byte))
}

fn authorization(text: &[u8], from: usize) -> Option<Range<usize>> {
    let scheme = from..from + text[from..].iter().take(8).position(|byte| *byte == b' ')?;
    let from = run(text, scheme.end, |byte| byte == b' ');
    match text[scheme].to_ascii_lowercase().as_slice() {
        b"basic" => value(text, from, is_base64, 16),
        b"bearer" | b"token" => {
            value(text, from, |byte| dotted(byte) || is_base64(byte) || byte == b'~', 20)
        }
        _ => None,
    }
}

fn end_of_jwt(text: &[u8], from: usize) -> Option<usize> {
    // A header is short, and the bound keeps a run of false starts linear.
    let dot = from + text[from..].iter().take(2048).take_while(|byte| url_safe(**byte)).count();
    let claims = text[dot..].starts_with(b".eyJ").then(|| run(text, dot + 1, url_safe))?;
    if text.get(claims) != Some(&b'.') || is_words(&text[from..claims]) {
        return None;
    }
    let end = run(text, claims + 1, url_safe);
    Some(if is_like_a_name(&text[claims + 1..end]) { claims } else { end })
}

fn end_of_wrapped(text: &[u8], from: usize) -> usize {
    let mut end = run(text, from, is_base64);
    while ends_wrapped(&text[..end]) {
        let next = match text[end..] {
            [b'\n', ..] => end + 1,
            [b'\r', b'\n', ..] => end + 2,
            _ => break,
        };
        let line = next..run(text, next, is_base64);
        if is_like_a_name(&text[line.clone()]) {
            break;
        }
        end = line.end;
    }
    end
}

/// The value in `password = "…"`, `secret: str = '…'`, `API_KEY=…` or `<token>…</token>`.
fn assigned(text: &[u8], from: usize) -> Option<Range<usize>> {
    const SHORTEST: usize = 8;
    const LONGEST: usize = 512;
    // A name that goes on in another way, such as `token_url`, only describes a secret.
    const NAME_ENDINGS: &[&str] =
        &["word", "wd", "phrase", "_key_base", "keybase", "_key", "-key", "key", "_access_key"];
    const TYPES: &[&str] = &[": string", ": &'static str", ": &str", ": str", " string"];
    const OPERATORS: &[&str] = &[":=", "=>", "=", ":", ">"];

    let text = &text[..text.len().min(from + LONGEST)];
    let skip = |at: usize, choices: &[&str]| {
        let is_next = |choice: &&&str| {
            text[at..]
                .get(..choice.len())
                .is_some_and(|next| next.eq_ignore_ascii_case(choice.as_bytes()))
        };
        choices.iter().find(is_next).map(|choice| at + choice.len())
    };
    let skip_any = |at: usize, choices: &[&str]| skip(at, choices).unwrap_or(at);
    let skip_spaces = |at: usize| run(text, at, |byte| matches!(byte, b' ' | b'\t'));

    let name_end = skip_any(skip_any(from, NAME_ENDINGS), &["\"]", "']", "\"", "'"]);
    let next = skip_spaces(skip_any(name_end, TYPES));
    let start = match skip(next, OPERATORS) {
        Some(operator_end) => skip_spaces(operator_end),
        None => start_without_operator(text, name_end, next)?,
    };
    let value = match *text.get(start)? {
        quote @ (b'"' | b'\'' | b'`') => {
            let is_inside = |byte: &&u8| byte.is_ascii_graphic() && **byte != quote;
            let end = start + 1 + text[start + 1..].iter().take_while(is_inside).count();
            (text.get(end) == Some(&quote)).then_some(start + 1..end)?
        }
        b'=' | b':' => return None,
        // Without quotes, brackets and the like make it an expression.
        _ => {
            let is_plain =
                |byte: u8| byte.is_ascii_graphic() && !b"()[]{}<>,;\"'`\\".contains(&byte);
            let end = run(text, start, is_plain);
            let is_whole = match text[end..] {
                [] | [b';' | b'"' | b'\'', ..] | [b'<', b'/', ..] => true,
                [next, ..] => next.is_ascii_whitespace(),
            };
            is_whole.then_some(start..end)?
        }
    };
    let found = &text[value.clone()];
    let is_name = found.iter().all(|byte| dotted(*byte) || *byte == b'/')
        && (is_words(found) || !found.iter().any(u8::is_ascii_digit));
    (found.len() >= SHORTEST && !is_name).then_some(value)
}

/// Where the value starts in `define('NAME', '…')`, `key="NAME" value="…"`, Kubernetes' `value:` on
/// the line below, Gradle's `password "…"` and a Dockerfile's `ENV NAME …`.
fn start_without_operator(text: &[u8], name_end: usize, next: usize) -> Option<usize> {
    let skip_white = |at: usize| run(text, at, |byte| byte.is_ascii_whitespace());
    let is_quote = |at: usize| matches!(text.get(at), Some(b'"' | b'\''));
    let word = skip_white(next);
    if text[word..].starts_with(b"value=") || text[word..].starts_with(b"value:") {
        return Some(run(text, word + "value=".len(), |byte| byte == b' '));
    }
    if is_quote(name_end - 1) {
        let is_argument = text.get(next) == Some(&b',');
        return is_argument.then(|| skip_white(next + 1)).filter(|start| is_quote(*start));
    }
    let name = text[..name_end].iter().rev().take(100).take_while(|byte| url_safe(**byte));
    let is_env = text[..name_end - name.count()].ends_with(b"ENV ");
    (next > name_end && (is_quote(next) || is_env)).then_some(next)
}

/// An escape such as `\n` or `%3D` ends in a letter without being part of the word that follows.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric() || ends_in_colour(before),
        [] => true,
    }
}

/// Whether `text` ends in a terminal's colour code, as `grep --color` puts before a match.
fn ends_in_colour(text: &[u8]) -> bool {
    let mut code = text.iter().rev().skip(1).take(16);
    code.find(|byte| !byte.is_ascii_digit() && **byte != b';') == Some(&b'[')
        && code.next() == Some(&0x1b)
}
