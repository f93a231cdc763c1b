//! Decides, from its value and its surroundings, whether a credential's shape is surely a secret.

use std::{cell::OnceCell, fmt};

use base64::{Engine, engine::general_purpose::STANDARD};
use convene_trace::{Credential, Family};

use super::{
    placeholder::{is_filler, is_generic_password, is_placeholder, is_reference, turns},
    samples::{holds_samples, words},
};
use crate::checks::paths::stem_and_extension;

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    NoSecret,
    Doubtful(Doubt),
    Secret,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    Sample,
    Comment,
    Weak,
    LocalHost,
    OftenPublic,
    Moved,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sample => "in a test, a sample or vendored code",
            Self::Comment => "in a comment, so perhaps a sample",
            Self::Weak => "a simple one, so perhaps a sample",
            Self::LocalHost => "for a local host",
            Self::OftenPublic => "of a kind that is often public",
            Self::Moved => "the base has it in another file",
        })
    }
}

use Verdict::{Doubtful, NoSecret, Secret};

/// Words in a name whose value is published by design, or is no credential.
const HARMLESS_NAMES: &[&str] = &["encrypted", "hash", "hashed", "public", "publishable"];
/// Before `token`, these name a value that grants no access.
const HARMLESS_TOKENS: &[&str] =
    &["continuation", "csrf", "next", "page", "pagination", "render", "sync", "xsrf"];
/// Services whose keys are made to be sent to browsers and apps.
const PUBLIC_SERVICES: &[&str] =
    &["algolia", "docsearch", "firebase", "google_app_id", "mobilesdk_app_id"];
/// Their tokens only upload reports, and open projects commit them so that forks can.
const COVERAGE_SERVICES: &[&str] = &["codecov.y", "coveralls.y"];
/// In these, a value without quotes is an expression.
const CODE: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "dart", "ex", "go", "h", "hpp", "java", "js", "jsx", "kt",
    "kts", "lua", "map", "mjs", "php", "pl", "py", "rb", "rs", "scala", "swift", "tf", "ts", "tsx",
    "vue",
];

pub(super) struct Judge<'a> {
    path: &'a str,
    text: &'a str,
    /// Where the tests and samples of this file start.
    samples_from: Option<usize>,
    names_public_service: OnceCell<bool>,
}

/// A candidate, and the nearby text on its line.
struct Place<'a> {
    /// Like `before`, with the end of the line above, where a name may stand.
    lead: &'a str,
    before: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> Judge<'a> {
    pub(super) fn new(path: &'a str, text: &'a str) -> Self {
        let inline_tests = || text.find("#[cfg(test)]\nmod tests {");
        let samples_from = holds_samples(path).then_some(0).or_else(inline_tests);
        Self { path, text, samples_from, names_public_service: OnceCell::new() }
    }

    pub(super) fn verdict(&self, credential: &Credential) -> Verdict {
        let Some(place) = self.place(credential) else { return NoSecret };
        let by_value = match credential.shape.family {
            Family::PrivateKey if is_filler(place.value.as_bytes()) => NoSecret,
            Family::PrivateKey if place.value.len() < 38 => Doubtful(Doubt::Weak),
            Family::PrivateKey if place.value.len() > 100 => Secret,
            _ if is_placeholder(place.value) => NoSecret,
            Family::ModelKey | Family::LiveToken => return self.live_token(&place),
            Family::PrivateKey => Secret,
            Family::TestToken | Family::WebToken => Doubtful(Doubt::OftenPublic),
            Family::Header => self.header(&place),
            Family::UrlPassword => url_password(&place),
            Family::Assignment => self.assignment(&place),
        };
        let is_sample = self.samples_from.is_some_and(|from| from <= credential.range.start);
        let is_key = credential.shape.family == Family::PrivateKey;
        match by_value {
            Doubtful(Doubt::Weak | Doubt::LocalHost) if is_sample => NoSecret,
            Secret if is_sample => Doubtful(Doubt::Sample),
            Secret if !is_key && is_comment(place.before) => Doubtful(Doubt::Comment),
            verdict => verdict,
        }
    }

    fn place(&self, credential: &Credential) -> Option<Place<'a>> {
        const REACH: usize = 200;
        let (text, range) = (self.text, credential.range.clone());
        let before =
            text.get(text.ceil_char_boundary(range.start.saturating_sub(REACH))..range.start)?;
        let after = text.get(range.end..text.floor_char_boundary(range.end + REACH))?;
        Some(Place {
            lead: before,
            before: before.rsplit('\n').next()?,
            value: text.get(range)?,
            after: after.split('\n').next()?,
        })
    }

    /// A live token is one wherever it stands.
    fn live_token(&self, place: &Place) -> Verdict {
        let is_signed_link =
            ["Credential=", "AWSAccessKeyId="].iter().any(|name| place.before.ends_with(name));
        if is_in_encoded_data(place) {
            NoSecret
        } else if is_signed_link || place.value.starts_with("AIza") && self.names_public_service() {
            Doubtful(Doubt::OftenPublic)
        } else {
            Secret
        }
    }

    fn header(&self, place: &Place) -> Verdict {
        let decoded =
            STANDARD.decode(place.value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match decoded.as_deref().and_then(|pair| pair.split_once(':')) {
            Some((user, password)) => self::password(user, password),
            None => self.random_value(place),
        }
    }

    fn assignment(&self, place: &Place) -> Verdict {
        let Place { lead, before, value, .. } = *place;
        let is_quoted = before.ends_with(['"', '\'', '`']);
        let extension = stem_and_extension(self.path).1;
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        let mut parts = lead.rsplit(|c| !is_name(c)).filter(|part| !part.is_empty());
        let name =
            parts.find(|part| !["str", "string", "String", "static", "value"].contains(part));
        let name: Vec<String> = words(name.unwrap_or_default()).collect();
        // In code, a connection string has its password within the quotes of the whole.
        let is_in_string = before.matches('"').count() % 2 == 1 && before.ends_with('=');
        if !is_quoted && !is_in_string && CODE.contains(&extension)
            || is_harmless(&name)
            || is_reference(value)
            || is_version(value)
            || is_generic_password(value)
        {
            return NoSecret;
        }
        let is_password = name.iter().any(|word| {
            ["password", "passwd", "passphrase", "pwd", "secret"]
                .iter()
                .any(|end| word.ends_with(end))
        }) || name.len() > 1 && name.last().is_some_and(|word| word == "pass");
        let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
        let has_symbol = has(|byte| b"!@#$%^&*?~+".contains(byte));
        let (lower, upper, digit) =
            (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase), has(u8::is_ascii_digit));
        let is_strong = has_symbol && digit && (lower || upper) && value.len() >= 10
            || lower && upper && value.len() >= 12 && turns(value) >= 4;
        match self.random_value(place) {
            NoSecret if is_password && is_strong => Secret,
            NoSecret
                if is_password
                    && (digit || has_symbol)
                    && (lower || upper)
                    && !has(|byte| b"_/.".contains(byte)) =>
            {
                Doubtful(Doubt::Weak)
            }
            verdict => verdict,
        }
    }

    fn random_value(&self, place: &Place) -> Verdict {
        if place.value.len() < 20 || turns(place.value) < 4 {
            NoSecret
        } else if COVERAGE_SERVICES.iter().any(|service| self.path.contains(service))
            || place.before.to_ascii_lowercase().contains("key") && self.names_public_service()
        {
            Doubtful(Doubt::OftenPublic)
        } else {
            Secret
        }
    }

    fn names_public_service(&self) -> bool {
        *self.names_public_service.get_or_init(|| {
            let text = self.text.to_ascii_lowercase();
            PUBLIC_SERVICES.iter().any(|service| text.contains(service))
        })
    }
}

fn url_password(place: &Place) -> Verdict {
    let user = place.before.rsplit('/').next().unwrap_or_default().trim_end_matches(':');
    let host = place.after.trim_start_matches('@');
    let host = host
        .split(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c))
        .next()
        .unwrap_or_default();
    let is_reserved = host.split('.').any(|label| label == "example")
        || [".test", ".invalid"].iter().any(|end| host.ends_with(end));
    let is_local = ["localhost", "127.0.0.1", "0.0.0.0"].contains(&host);
    let is_random = place.value.len() >= 16 && turns(place.value) >= 4;
    match password(user, place.value) {
        Secret if is_reserved && !is_random => Doubtful(Doubt::Weak),
        Secret if is_local => Doubtful(Doubt::LocalHost),
        // A name without a dot is a container's, as in a Compose file.
        Secret if !host.is_empty() && !host.contains('.') && !is_random => {
            Doubtful(Doubt::LocalHost)
        }
        Doubtful(_) if is_reserved || is_local => NoSecret,
        verdict => verdict,
    }
}

/// A value that is known to be a password, if it is anything.
fn password(user: &str, password: &str) -> Verdict {
    let letters =
        password.bytes().filter(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(byte)).count();
    if password.len() < 6
        || password == user
        || password == "x-oauth-basic"
        || is_placeholder(password)
        || is_generic_password(password)
        || is_reference(password)
    {
        NoSecret
    } else if password.len() < 8 || letters == password.len() || letters == 0 {
        Doubtful(Doubt::Weak)
    } else {
        Secret
    }
}

fn is_harmless(name: &[String]) -> bool {
    let is_harmless_token =
        |pair: &[String]| HARMLESS_TOKENS.contains(&pair[0].as_str()) && pair[1] == "token";
    name.iter().any(|word| HARMLESS_NAMES.contains(&word.as_str()))
        || name.windows(2).any(is_harmless_token)
        || name.last().is_some_and(|word| word == "bypass" || word == "compass")
}

/// As in `"js-tokens": "^4.0.0-rc1"`.
fn is_version(value: &str) -> bool {
    let mut parts = value.trim_start_matches(['^', '~', '>', '=', 'v']).split('.');
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    parts.next().is_some_and(is_number) && parts.next().is_some_and(is_number)
}

/// Enough base64 spells a token's prefix by chance.
fn is_in_encoded_data(place: &Place) -> bool {
    const ENOUGH: usize = 48;
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(byte);
    let length = place.before.bytes().rev().take_while(is_encoded).count();
    let lead = &place.before[place.before.len() - length..];
    length >= ENOUGH && lead.bytes().filter(u8::is_ascii_uppercase).count() * 4 >= length
}

fn is_comment(before: &str) -> bool {
    ["// ", "///", "//!", "# ", "* ", "/*", "-- ", ">>> "]
        .iter()
        .any(|start| before.trim_start().starts_with(start))
}
