//! Finds the password in a URL.

use std::ops::Range;

/// The password of the URL whose authority starts at `from`, just after `://`.
pub(super) fn password(text: &[u8], from: usize) -> Option<Range<usize>> {
    let is_inside = |byte: &&u8| byte.is_ascii_graphic() && !b"/\"'`<>[]\\".contains(byte);
    let authority = &text[from..from + text[from..].iter().take_while(is_inside).count()];
    let colon = authority.iter().position(|byte| *byte == b':')?;
    let (user, rest) = (&authority[..colon], &authority[colon + 1..]);
    if user.iter().any(|byte| b"?#".contains(byte)) || starts_with_port(rest) {
        return None;
    }
    let (password, host) = rest.split_at(end_of_password(rest)?);
    let start = from + colon + 1;
    (!is_placeholder(password) && !is_version(&host[1..])).then_some(start..start + password.len())
}

/// As in `localhost:8080?email=a@b.c`.
fn starts_with_port(text: &[u8]) -> bool {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (2..=5).contains(&digits) && text.get(digits).is_some_and(|next| b"?#,;".contains(next))
}

/// A password may hold an `@`. But in `a@evil.test#@good.test` the host is `evil.test`.
fn end_of_password(text: &[u8]) -> Option<usize> {
    let first = text.iter().position(|byte| *byte == b'@')?;
    let host = text[first..].split(|byte| b"?#,;&|".contains(byte)).next()?;
    let within = if host.contains(&b'.') { &text[..first + host.len()] } else { text };
    within.iter().rposition(|byte| *byte == b'@')
}

/// What follows the `@` in `docker://alpine:3.19@sha256:…` or `mvn://group:artifact@1.2.3`.
fn is_version(host: &[u8]) -> bool {
    let is_numeric = host.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    let dots = host.iter().filter(|byte| **byte == b'.').count();
    host.starts_with(b"sha256:")
        || host.starts_with(b"sha512:")
        || is_numeric && matches!(dots, 1 | 2)
}

/// A reviewer must be able to tell `$PASSWORD` from a password, and to see a command in its place.
fn is_placeholder(password: &[u8]) -> bool {
    let has = |part: &[u8]| password.windows(part.len()).any(|window| window == part);
    match password {
        [] | [b'$', _] | b"%s" | b"%v" | b"pass" | b"password" | b"secret" => true,
        [b'$', name @ ..] | [b'%', name @ .., b'%'] if is_name(name) => true,
        _ => {
            password.iter().all(|byte| *byte == b'*')
                || has(b"{") && has(b"}")
                || has(b"$(")
                || has(b"%(")
        }
    }
}

/// The parts of a password to hide. To a shell, `http://a:b&reboot&@host` is three commands, so
/// operators stay, and so does a name after one.
pub(super) fn parts_to_hide(text: &[u8], password: Range<usize>) -> Vec<Range<usize>> {
    let mut start = password.start;
    let mut parts = Vec::new();
    for part in text[password.clone()].split(|byte| b"$&;|(){}".contains(byte)) {
        if !part.is_empty() && (start == password.start || !is_name(part)) {
            parts.push(start..start + part.len());
        }
        start += part.len() + 1;
    }
    parts
}

/// A command, a variable or an assignment. In those, a letter seldom follows a digit.
fn is_name(text: &[u8]) -> bool {
    matches!(text, [b'A'..=b'Z' | b'a'..=b'z' | b'_', _, ..])
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.=".contains(byte))
        && !text.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
}
