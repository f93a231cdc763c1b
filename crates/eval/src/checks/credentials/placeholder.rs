//! Values that have a credential's shape and only stand for one.

use super::samples::words;

/// The starts of the random parts of values that vendors' manuals and RFCs print.
const DOCUMENTED: &[&str] = &[
    "16C7e42F292c6912E771", // GitHub
    "1B4a2e77838347a7E420", // GitHub
    "4eC39HqLyjWDarjtT1zd", // Stripe
    "Eby8vdM02xNOcqFlqUwJ", // Azure's storage emulator
    "C2y6yDjf5/R+ob0N8A7C", // Azure's Cosmos DB emulator
    "SflKxwRJSMeKKF2QT4fw", // jwt.io
    "QWxhZGRpbjpvcGVuIHNl", // RFC 7617
    "2YotnFZFEjr1zCsicMWp", // RFC 6749
    "tGzv3JOkF0XG5Qx2TlKW", // RFC 6749
    "czZCaGRSa3F0Mz",       // RFC 6749
];

/// Long enough that chance does not spell them in a token.
const MARKS: &[&str] = &[
    "changeit",
    "changeme",
    "dummy",
    "example",
    "insecure",
    "placeholder",
    "redacted",
    "replace",
    "sample",
    "xxxxx",
    "*****",
    "...",
];

/// These count only as whole words.
const WORDS: &[&str] = &["fake", "here", "todo", "your"];

/// The words of which a sample password is made.
const GENERIC: &[&str] = &[
    "a", "admin", "api", "bar", "db", "foo", "key", "my", "new", "old", "pass", "passwd",
    "password", "pw", "pwd", "secret", "some", "super", "test", "the", "token", "user", "word",
];

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    DOCUMENTED.iter().any(|known| value.contains(known))
        || MARKS.iter().any(|mark| lower.contains(mark))
        || lower.split(['_', '-', '.']).any(|word| WORDS.contains(&word))
        || is_filler(lower.as_bytes())
}

/// Such as `aaaaaaaa` or `abcdef123456`, after a prefix.
pub(super) fn is_filler(value: &[u8]) -> bool {
    let tail = &value[value.len() / 4..];
    let in_step = tail.windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) <= 1).count();
    tail.len() >= 6 && 4 * in_step >= 3 * (tail.len() - 1)
}

/// Such as `my_password` or `Secret123`.
pub(super) fn is_generic_password(value: &str) -> bool {
    let value = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    is_plain && words(value).all(|word| is_made_of_generic_words(&word))
}

fn is_made_of_generic_words(mut text: &str) -> bool {
    while let Some(word) =
        GENERIC.iter().filter(|word| text.starts_with(**word)).max_by_key(|word| word.len())
    {
        text = &text[word.len()..];
    }
    text.is_empty()
}

/// A value that is filled in later, or that says where the secret is.
pub(super) fn is_reference(value: &str) -> bool {
    const PARTS: &[&str] = &[
        "${", "{{", "#{", "<%", "%(", "://", "::", "->", "()", "[^", "\\d", "\\w", "\\s", ".*",
        "a-z", "0-9]",
    ];
    const STARTS: &[&str] = &[
        "./", "../", "~/", "$(", "0x", "arn:", "ENC[", "ENC(", "sha1", "sha256", "sha512",
        "pbkdf2", "$2a$", "$2b$", "$2y$", "$argon2", "$1$", "$5$", "$6$",
    ];
    let is_variable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:-%@/$".contains(&byte))
            && turns(name) < 4
    };
    let is_path = value.starts_with('/') && !value.contains(['!', '#', '&', '?', '^']);
    PARTS.iter().any(|part| value.contains(part))
        || STARTS.iter().any(|start| value.starts_with(start))
        || is_path
        || value.strip_prefix(['$', '%', '@', '*', '&', '!']).is_some_and(is_variable)
        || matches!(value.as_bytes(), [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'])
}

/// How often letters and digits take turns, which in a name they seldom do.
pub(super) fn turns(value: &str) -> usize {
    let is_turn = |pair: &&[u8]| {
        pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic)
    };
    value.as_bytes().windows(2).filter(is_turn).count()
}
