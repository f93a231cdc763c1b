//! The providers that a model's name may start with.

use crate::{
    env::Env,
    error::{Error, Result},
};

/// The pseudo-provider that plays fixed replies from a file.
pub(crate) const SCRIPT: &str = "script";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Provider {
    Anthropic,
    Bedrock,
    Vertex,
    Foundry,
    /// With the API to use, if the user chose one.
    OpenAi(Option<Api>),
    Azure(Api),
    Ollama,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Api {
    Messages,
    Chat,
    Responses,
    Ollama,
}

/// The variables by which Claude Code is told to use a cloud.
const CLOUD_SWITCHES: [(&str, Provider); 4] = [
    ("CLAUDE_CODE_USE_BEDROCK", Provider::Bedrock),
    ("CLAUDE_CODE_USE_MANTLE", Provider::Bedrock),
    ("CLAUDE_CODE_USE_VERTEX", Provider::Vertex),
    ("CLAUDE_CODE_USE_FOUNDRY", Provider::Foundry),
];

impl Provider {
    const ALL: [(&str, Self); 10] = [
        ("anthropic", Self::Anthropic),
        ("bedrock", Self::Bedrock),
        ("vertex", Self::Vertex),
        ("foundry", Self::Foundry),
        ("openai", Self::OpenAi(None)),
        ("openai-chat", Self::OpenAi(Some(Api::Chat))),
        ("openai-responses", Self::OpenAi(Some(Api::Responses))),
        ("azure", Self::Azure(Api::Responses)),
        ("azure-chat", Self::Azure(Api::Chat)),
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

    pub(crate) fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, provider)| *provider == self).map_or("", |(name, _)| name)
    }

    pub(crate) fn serves_claude(self) -> bool {
        matches!(self, Self::Anthropic | Self::Bedrock | Self::Vertex | Self::Foundry)
    }

    /// The cloud that Claude Code would use, and the variable that says so.
    pub(super) fn chosen_cloud(env: &Env) -> Option<(&'static str, Self)> {
        CLOUD_SWITCHES.into_iter().find(|(variable, _)| env.is_on(variable))
    }

    /// The provider of a model that names none. A key for Anthropic's own API comes before a
    /// cloud's switch, which may be set for another program.
    pub(super) fn default_for(env: &Env) -> Self {
        let Some((_, cloud)) = Self::chosen_cloud(env) else { return Self::Anthropic };
        let token_is_for_cloud = cloud.skips_auth(env) && env.get("ANTHROPIC_BASE_URL").is_none();
        let has_key = env.get("ANTHROPIC_API_KEY").is_some()
            || (env.get("ANTHROPIC_AUTH_TOKEN").is_some() && !token_is_for_cloud);
        if has_key { Self::Anthropic } else { cloud }
    }

    /// Whether a gateway holds the cloud's credentials, so that convene needs none of them.
    pub(crate) fn skips_auth(self, env: &Env) -> bool {
        let variables: &[&str] = match self {
            Self::Bedrock => &["CLAUDE_CODE_SKIP_BEDROCK_AUTH", "CLAUDE_CODE_SKIP_MANTLE_AUTH"],
            Self::Vertex => &["CLAUDE_CODE_SKIP_VERTEX_AUTH"],
            Self::Foundry => &["CLAUDE_CODE_SKIP_FOUNDRY_AUTH"],
            _ => &[],
        };
        variables.iter().any(|variable| env.is_on(variable))
    }

    /// How the names of a cloud's general credentials start. They buy model calls too.
    pub(crate) fn credential_prefixes(self, env: &Env) -> &'static [&'static str] {
        // With these variables, a step of a GitHub job can log in as the job.
        const JOB: &str = "ACTIONS_ID_TOKEN_";
        match self {
            Self::Bedrock => &["AWS_", JOB],
            Self::Vertex => &["GOOGLE_", "CLOUDSDK_", JOB],
            Self::Foundry | Self::Azure(_) => &["AZURE_", JOB],
            Self::Anthropic if env.get("ANTHROPIC_FEDERATION_RULE_ID").is_some() => &[JOB],
            Self::Anthropic | Self::OpenAi(_) | Self::Ollama => &[],
        }
    }
}

/// A model's provider and name. The name may hold more colons, as in `ollama:qwen3:8b`.
pub(crate) fn split(model: &str) -> (&str, &str) {
    model.split_once(':').unwrap_or(("anthropic", model))
}

/// Whether `name` is an id that only Bedrock has, such as `us.anthropic.claude-sonnet-5-6`.
pub(crate) fn is_bedrock_id(name: &str) -> bool {
    let is_prefix = |text: &str| text.chars().all(|c| c.is_ascii_lowercase() || "-.".contains(c));
    name.starts_with("arn:")
        || name.split_once("anthropic.claude").is_some_and(|(before, _)| is_prefix(before))
}
