//! The providers that a model's name may start with.

use crate::error::{Error, Result};

/// The pseudo-provider that plays fixed replies from a file.
pub(crate) const SCRIPT: &str = "script";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Provider {
    Anthropic,
    /// With the API to use, if the user chose one.
    OpenAi(Option<Api>),
    Ollama,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Api {
    Messages,
    Chat,
    Responses,
}

impl Provider {
    const ALL: [(&str, Self); 5] = [
        ("anthropic", Self::Anthropic),
        ("openai", Self::OpenAi(None)),
        ("openai-chat", Self::OpenAi(Some(Api::Chat))),
        ("openai-responses", Self::OpenAi(Some(Api::Responses))),
        ("ollama", Self::Ollama),
    ];

    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|(known, _)| *known == name);
        found.map(|(_, provider)| provider).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|(known, _)| *known).chain([SCRIPT]).collect();
            Error::new(format_args!("there is no provider `{name}`"))
                .suggest(name, names.iter().copied())
                .hint(format_args!(
                    "write provider:name, as in `ollama:qwen3:8b`; the providers are {}",
                    names.join(", ")
                ))
        })
    }
}
