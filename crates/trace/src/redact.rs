//! Takes secrets out of text.

use std::borrow::Cow;

/// Replaces secrets with markers that name their kind.
#[derive(Debug, Default)]
pub struct Redactor {
    secrets: Vec<(String, String)>,
}

impl Redactor {
    /// Hides the values of the secret-looking ones among `variables`.
    pub fn new<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let secrets = variables
            .into_iter()
            .filter(|(name, value)| name.ends_with("_KEY") && value.len() >= 8)
            .map(|(name, value)| (value.to_owned(), format!("[REDACTED:{name}]")))
            .collect();
        Self { secrets }
    }

    /// `text` without its secrets; borrowed when it had none.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.iter().fold(Cow::Borrowed(text), |text, (value, marker)| {
            if text.contains(value) { text.replace(value, marker).into() } else { text }
        })
    }
}
