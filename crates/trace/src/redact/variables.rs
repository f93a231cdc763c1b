//! Which environment variables hold secrets.

use super::{SHORTEST_SECRET, scan, shapes::Family};

/// These must be whole words of a name, so that `GIT_AUTHOR_NAME` and `KEYBOARD` do not match.
const WORDS: &[&str] = &[
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "COOKIE",
    "CREDS",
    "DSN",
    "JWT",
    "KEY",
    "KEYS",
    "PASS",
    "PAT",
    "PSK",
    "PW",
    "PWD",
    "WEBHOOK",
];

/// Endings of a word, as in `PGPASSWORD`.
const WORD_ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "TOKEN",
];

/// Last words of names whose value only describes a secret, as in `TOKEN_FILE`.
const DESCRIPTIONS: &[&str] = &[
    "BACKEND", "DIR", "FILE", "HELPER", "METHOD", "MODE", "NAME", "PATH", "PROVIDER", "SOCK",
    "TYPE", "USER", "USERNAME",
];

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

pub(super) fn has_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    name.contains("CONNECTION_STRING")
        || words(&name)
            .any(|word| WORDS.contains(&word) || WORD_ENDINGS.iter().any(|end| word.ends_with(end)))
}

/// The parts of `value` to hide wherever they turn up: all of it under a secret-looking name, and
/// under any name what has a credential's shape, such as the password in a database's address.
pub(super) fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let value = value.trim();
    let mut secrets: Vec<_> = scan::by_shape(value.as_bytes())
        .into_iter()
        .filter(|found| found.shape.family != Family::Assignment)
        .filter_map(|found| value.get(found.range))
        .collect();
    if name.ends_with("_CUSTOM_HEADERS") {
        secrets.extend(value.lines().filter_map(secret_in_header));
    }
    if value.contains("PRIVATE KEY-----") || has_secret_name(name) && !describes(name, value) {
        secrets.push(value);
    }
    secrets.retain(|secret| is_distinctive(secret));
    secrets
}

/// The value of a `Name: value` line with a secret-looking name, less a scheme such as `Bearer`.
fn secret_in_header(line: &str) -> Option<&str> {
    let (name, value) = line.split_once(':')?;
    if has_secret_name(name) { value.split_whitespace().next_back() } else { None }
}

fn describes(name: &str, value: &str) -> bool {
    let last = words(name).next_back().unwrap_or_default();
    // Base64 may start with a slash too, but has no dot.
    let is_path = value.starts_with('/') && value.contains('.') && !value.contains(['\n', '=']);
    is_path || DESCRIPTIONS.iter().any(|word| last.eq_ignore_ascii_case(word))
}

/// Hiding every `true`, `secret` or `100000` would ruin the text and protect nothing.
fn is_distinctive(value: &str) -> bool {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphabetic())
        || value.bytes().all(|byte| byte.is_ascii_digit());
    value.len() >= if is_plain { 8 } else { SHORTEST_SECRET }
}
