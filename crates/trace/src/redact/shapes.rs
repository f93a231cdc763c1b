//! Finds credentials by their format. Each starts at a literal, so there is no regex to build.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{Found, ends_wrapped, is_base64, keys};

struct Shape {
    kind: &'static str,
    starts: &'static [&'static str],
    rest: Rest,
}

/// What follows the literal.
enum Rest {
    /// A minimum number of characters of a class. The literal is part of the credential.
    Token(fn(u8) -> bool, usize),
    /// Like `Token`, but the literal is a label: only the value after it is the credential.
    Labelled(fn(u8) -> bool, usize),
    /// The sixteen capitals and digits of an AWS key id.
    KeyId,
    /// Three parts with dots between them.
    Jwt,
    /// Base64, over as many lines as it fills.
    Wrapped,
    /// `user:password@`
    UserInfo,
}

use Rest::{Jwt, KeyId, Labelled, Token, UserInfo, Wrapped};

const fn shape(kind: &'static str, starts: &'static [&'static str], rest: Rest) -> Shape {
    Shape { kind, starts, rest }
}

const SHAPES: &[Shape] = &[
    shape("anthropic-key", &["sk-ant-"], Token(url_safe, 20)),
    shape("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], Token(url_safe, 20)),
    shape("openrouter-key", &["sk-or-v1-"], Token(alphanumeric, 32)),
    shape("api-key", &["sk-"], Token(alphanumeric, 32)),
    shape("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Token(url_safe, 30)),
    shape("github-token", &["github_pat_"], Token(url_safe, 30)),
    shape("gitlab-token", &["glpat-", "glrt-", "gldt-", "glptt-"], Token(dotted, 20)),
    shape("aws-access-key", &["AKIA", "ASIA"], KeyId),
    shape(
        "aws-secret-key",
        &["secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"],
        Labelled(is_base64, 40),
    ),
    shape("azure-storage-key", &["AccountKey"], Labelled(is_base64, 80)),
    shape("google-api-key", &["AIza"], Token(url_safe, 35)),
    shape("google-token", &["ya29.", "GOCSPX-"], Token(dotted, 28)),
    shape(
        "slack-token",
        &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"],
        Token(url_safe, 20),
    ),
    shape("slack-webhook", &["hooks.slack.com/services/"], Labelled(is_base64, 40)),
    shape("stripe-key", &["sk_live_", "rk_live_", "sk_test_", "whsec_"], Token(alphanumeric, 20)),
    shape("sendgrid-key", &["SG."], Token(dotted, 66)),
    shape("npm-token", &["npm_"], Token(alphanumeric, 36)),
    shape("pypi-token", &["pypi-AgE"], Token(url_safe, 50)),
    shape("huggingface-token", &["hf_"], Token(alphanumeric, 34)),
    shape("docker-token", &["dckr_pat_"], Token(url_safe, 20)),
    shape("vault-token", &["hvs."], Token(url_safe, 24)),
    shape("age-key", &["AGE-SECRET-KEY-1"], Token(alphanumeric, 58)),
    shape("jwt", &["eyJ"], Jwt),
    // CI checkouts leave the first of these in `.git/config`.
    shape(
        "authorization",
        &["AUTHORIZATION: basic", "Authorization: Basic"],
        Labelled(is_base64, 16),
    ),
    shape("authorization", &["Authorization: Bearer"], Labelled(dotted, 32)),
    // A key file in base64, as in a kubeconfig. These spell the start of its first line.
    shape(
        keys::KIND,
        &[
            "LS0tLS1CRUdJTiBQUklWQVRFIEtF",
            "LS0tLS1CRUdJTiBSU0EgUFJJVkFU",
            "LS0tLS1CRUdJTiBFQyBQUklWQVRF",
            "LS0tLS1CRUdJTiBPUEVOU1NIIFBS",
        ],
        Wrapped,
    ),
    shape("url-password", &["://"], UserInfo),
];

static STARTS: LazyLock<(Option<AhoCorasick>, Vec<&Shape>)> = LazyLock::new(|| {
    let (starts, shapes): (Vec<&str>, _) = SHAPES
        .iter()
        .flat_map(|shape| shape.starts.iter().map(move |start| (*start, shape)))
        .unzip();
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
    (builder.build(starts).ok(), shapes)
});

pub(super) fn kinds<'a>() -> impl Iterator<Item = &'a str> {
    SHAPES.iter().map(|shape| shape.kind)
}

pub(super) fn find(text: &str, found: &mut Vec<Found<'_>>) {
    let (Some(starts), shapes) = &*STARTS else { return };
    let mut done = 0;
    for hit in starts.find_iter(text) {
        let shape = shapes[hit.pattern().as_usize()];
        if hit.start() >= done
            && let Some(range) = shape.rest.secret(text.as_bytes(), hit.range())
        {
            done = range.end;
            found.push(Found { range, kind: shape.kind });
        }
    }
}

impl Rest {
    fn secret(&self, text: &[u8], literal: Range<usize>) -> Option<Range<usize>> {
        let run = |from: usize, class: fn(u8) -> bool| {
            from + text[from..].iter().take_while(|byte| class(**byte)).count()
        };
        let Range { start, end } = literal;
        match *self {
            Token(..) | KeyId | Jwt if !starts_word(&text[..start]) => None,
            Token(class, least) => {
                Some(start..run(end, class)).filter(|all| all.end - end >= least)
            }
            KeyId => {
                let id = &text[end..run(end, alphanumeric)];
                (id.len() == 16 && !id.iter().any(u8::is_ascii_lowercase))
                    .then_some(start..end + 16)
            }
            Jwt => {
                // A header is short, and the bound keeps a run of false starts linear.
                let header = text[end..].iter().take(2048).take_while(|byte| url_safe(**byte));
                let dot = end + header.count();
                let claims = text[dot..].starts_with(b".eyJ").then(|| run(dot + 1, url_safe))?;
                (text.get(claims) == Some(&b'.')).then(|| start..run(claims + 1, url_safe))
            }
            Labelled(class, least) => {
                let value = run(end, |byte| b" \t:=\"'\\".contains(&byte));
                Some(value..run(value, class)).filter(|value| value.len() >= least)
            }
            Wrapped => {
                let mut stop = run(end, is_base64);
                while text.get(stop) == Some(&b'\n') && ends_wrapped(&text[..stop]) {
                    stop = run(stop + 1, is_base64);
                }
                (stop > end).then_some(start..stop)
            }
            UserInfo => {
                let stop =
                    run(end, |byte| byte.is_ascii_graphic() && !b"/\"'`<>[]\\".contains(&byte));
                let at = end + text[end..stop].iter().rposition(|byte| *byte == b'@')?;
                let password = end + text[end..at].iter().position(|byte| *byte == b':')? + 1..at;
                (!is_placeholder(&text[password.clone()])).then_some(password)
            }
        }
    }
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

/// A reviewer must be able to tell `$PASSWORD` from a password, and to see a command in its place.
fn is_placeholder(password: &[u8]) -> bool {
    matches!(password, [] | [b'$' | b'*', ..] | b"%s" | b"pass" | b"password" | b"secret")
        || password.iter().any(|byte| b"{}()|;".contains(byte))
}

fn alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

fn url_safe(byte: u8) -> bool {
    alphanumeric(byte) || matches!(byte, b'_' | b'-')
}

fn dotted(byte: u8) -> bool {
    url_safe(byte) || byte == b'.'
}
