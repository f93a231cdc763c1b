//! The formats of credentials. Each starts at a literal, so there is no regex to build.

use super::{
    is_base64,
    syntax::Syntax::{
        self, Assigned, Authorization, Jwt, KeyId, Labelled, Token, UserInfo, Wrapped,
    },
};

/// One format of credential.
pub struct Shape {
    /// The name in a marker, such as `github-token`.
    pub kind: &'static str,
    /// Such as `a GitHub token`.
    pub description: &'static str,
    /// What the shape tells about it.
    pub family: Family,
    pub(super) starts: &'static [&'static str],
    pub(super) syntax: Syntax,
}

/// What a shape tells about a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The key of a provider of models.
    ModelKey,
    /// Another service's live token.
    LiveToken,
    /// A token for a service's test mode.
    TestToken,
    /// A key that anyone can make.
    PrivateKey,
    /// A token that may be public, or long expired.
    WebToken,
    /// Whatever an HTTP header carries.
    Header,
    /// Whatever a URL carries as its password.
    UrlPassword,
    /// Whatever is assigned to a secret-looking name.
    Assignment,
}

use Family::{
    Assignment, Header, LiveToken, ModelKey, PrivateKey, TestToken, UrlPassword, WebToken,
};

const fn shape(
    kind: &'static str,
    description: &'static str,
    family: Family,
    starts: &'static [&'static str],
    syntax: Syntax,
) -> Shape {
    Shape { kind, description, family, starts, syntax }
}

/// The literals spell the start of a key file in base64, as in a kubeconfig. `keys` finds the
/// plain form.
pub(super) const PRIVATE_KEY: Shape = shape(
    "private-key",
    "a private key",
    PrivateKey,
    &[
        "LS0tLS1CRUdJTiBQUklWQVRFIEtF",
        "LS0tLS1CRUdJTiBSU0EgUFJJVkFU",
        "LS0tLS1CRUdJTiBFQyBQUklWQVRF",
        "LS0tLS1CRUdJTiBPUEVOU1NIIFBS",
    ],
    Wrapped,
);

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    shape("anthropic-key", "an Anthropic API key", ModelKey, &["sk-ant-"], Token(url_safe, 20)),
    shape("openai-key", "an OpenAI API key", ModelKey, &["sk-proj-", "sk-svcacct-", "sk-admin-"], Token(url_safe, 20)),
    shape("openrouter-key", "an OpenRouter API key", ModelKey, &["sk-or-"], Token(url_safe, 20)),
    shape("api-key", "an API key", LiveToken, &["sk-"], Token(alphanumeric, 32)),
    shape("github-token", "a GitHub token", LiveToken, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], Token(url_safe, 30)),
    shape("gitlab-token", "a GitLab token", LiveToken, &["glpat-", "glrt-", "gldt-", "glptt-"], Token(dotted, 20)),
    shape("aws-access-key", "an AWS access key", LiveToken, &["AKIA", "ASIA"], KeyId),
    shape("aws-secret-key", "an AWS secret key", LiveToken, &["secret_access_key", "secret-access-key", "secretaccesskey"], Labelled(is_base64, 40)),
    shape("azure-storage-key", "an Azure Storage key", LiveToken, &["accountkey", "account_key"], Labelled(is_base64, 80)),
    shape("google-api-key", "a Google API key", LiveToken, &["AIza"], Token(url_safe, 35)),
    shape("google-token", "a Google OAuth credential", LiveToken, &["ya29.", "GOCSPX-"], Token(dotted, 28)),
    shape("slack-token", "a Slack token", LiveToken, &["xoxb-", "xoxp-", "xoxa-", "xoxe-", "xoxr-", "xoxs-", "xapp-"], Token(url_safe, 20)),
    shape("slack-webhook", "a Slack webhook", LiveToken, &["hooks.slack.com/services/"], Labelled(is_base64, 40)),
    shape("stripe-key", "a Stripe key", LiveToken, &["sk_live_", "rk_live_"], Token(alphanumeric, 16)),
    shape("stripe-key", "a Stripe test key", TestToken, &["sk_test_"], Token(alphanumeric, 20)),
    shape("stripe-key", "a webhook's signing secret", PrivateKey, &["whsec_"], Token(alphanumeric, 20)),
    shape("shopify-token", "a Shopify token", LiveToken, &["shpat_", "shpss_"], Token(alphanumeric, 32)),
    shape("digitalocean-token", "a DigitalOcean token", LiveToken, &["dop_v1_"], Token(alphanumeric, 64)),
    shape("sendgrid-key", "a SendGrid key", LiveToken, &["SG."], Token(dotted, 66)),
    shape("npm-token", "an npm token", LiveToken, &["npm_"], Token(alphanumeric, 36)),
    shape("pypi-token", "a PyPI token", LiveToken, &["pypi-AgE"], Token(url_safe, 40)),
    shape("rubygems-key", "a RubyGems key", LiveToken, &["rubygems_"], Token(alphanumeric, 48)),
    shape("huggingface-token", "a Hugging Face token", LiveToken, &["hf_"], Token(alphanumeric, 34)),
    shape("docker-token", "a Docker token", LiveToken, &["dckr_pat_"], Token(url_safe, 20)),
    shape("vault-token", "a Vault token", LiveToken, &["hvs."], Token(url_safe, 24)),
    shape("age-key", "an age key", PrivateKey, &["AGE-SECRET-KEY-1"], Token(alphanumeric, 58)),
    shape("jwt", "a JSON Web Token", WebToken, &["eyJ"], Jwt),
    // CI checkouts leave one of these in `.git/config`.
    shape("authorization", "a credential in a header", Header, &["authorization"], Authorization),
    shape("authorization", "a credential in a header", Header, &["api-key", "auth-token", "private-token"], Labelled(dotted, 20)),
    PRIVATE_KEY,
    shape("url-password", "a password in a URL", UrlPassword, &["://"], UserInfo),
    shape("assigned-secret", "a secret assigned to a variable", Assignment, &["secret", "token", "pass", "pwd", "api_key", "apikey", "access_key", "accesskey", "private_key", "privatekey"], Assigned),
];

pub(super) fn alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub(super) fn url_safe(byte: u8) -> bool {
    alphanumeric(byte) || matches!(byte, b'_' | b'-')
}

pub(super) fn dotted(byte: u8) -> bool {
    url_safe(byte) || byte == b'.'
}
