//! What a model takes, as far as its name tells.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use super::{
    Request,
    compat::{Quirk, Quirks},
};
use crate::config::provider::Api;

/// The output limit for a model that is not known. Thinking counts against it.
pub(super) const USUAL_OUTPUT_TOKENS: u32 = 32_000;

/// A major and a minor number.
type Version = (u32, u32);

/// A Claude model, under any provider's spelling of its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Claude<'a> {
    pub(super) family: &'a str,
    pub(super) version: Version,
}

impl<'a> Claude<'a> {
    pub(super) fn named(name: &'a str) -> Option<Self> {
        // The family follows the version up to 3.7. A date is too long to be a minor number.
        static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?-u)claude-(?:([a-z]+)-)?(\d{1,2})(?:[-.](\d{1,2})\b)?\b(?:-([a-z]+))?")
                .ok()
        });
        if !name.contains("claude-") {
            return None;
        }
        let id = ID.as_ref()?.captures(name)?;
        let number = |group| id.get(group).and_then(|digits| digits.as_str().parse().ok());
        let family = id.get(1).or(id.get(4))?.as_str();
        Some(Self { family, version: (number(2)?, number(3).unwrap_or(0)) })
    }

    pub(super) fn output_tokens(self) -> u32 {
        match (self.family, self.version) {
            (_, version) if version < (3, 5) => 4_096,
            (_, (3, 5)) => 8_192,
            ("opus", (4, ..5)) => USUAL_OUTPUT_TOKENS,
            ("sonnet" | "haiku", _) | (_, (4, 5)) => 64_000,
            _ => 128_000,
        }
    }

    /// Whether to ask for adaptive thinking. From version 5 on, it cannot be turned off.
    pub(super) fn thinks(self, effort: Option<&str>) -> bool {
        self.version >= (5, 0) || (self.version >= (4, 6) && effort != Some("none"))
    }

    /// Whether an endpoint that keeps the data in one region costs more than a global one.
    pub(super) fn has_regional_price(self) -> bool {
        self.version >= (4, 5)
    }
}

/// The id at Anthropic, without a date.
impl fmt::Display for Claude<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "claude-{}-{}-{}", self.family, self.version.0, self.version.1)
    }
}

/// The version of one of OpenAI's GPT models.
fn gpt_version(name: &str) -> Option<Version> {
    let number = without_vendor(name).strip_prefix("gpt-")?;
    let number = number.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    // Azure spells GPT-3.5 without its dot.
    Some((major.parse().ok().filter(|major| *major != 35)?, minor.parse().ok()?))
}

fn is_o_series(name: &str) -> bool {
    ["o1", "o3", "o4"].contains(&without_vendor(name).split('-').next().unwrap_or_default())
}

/// Whether it is one of OpenAI's models that reason.
pub(super) fn is_openai_reasoner(name: &str) -> bool {
    is_o_series(name) || gpt_version(name).is_some_and(|version| version >= (5, 0))
}

/// Gateways write `vendor/model`.
pub(super) fn without_vendor(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    const COMMON: &[Self] = &[Self::Low, Self::Medium, Self::High];

    /// The level to send: the highest that the model has, up to the one asked for, else its lowest.
    pub(super) fn of(request: Request<'_>, api: Api, quirks: Quirks) -> Option<Self> {
        let asked = request.effort.filter(|_| !quirks.has(Quirk::NoEffort))?;
        let asked: Result<Self, serde::de::value::Error> =
            Self::deserialize(asked.into_deserializer());
        let asked = asked.ok()?;
        let levels = Self::levels(request.model_name(), api).iter().copied().filter(|level| {
            // A little thinking is not rounded down to none.
            (*level != Self::None || asked == Self::None)
                && (Self::COMMON.contains(level) || !quirks.has(Quirk::CommonEffort))
        });
        levels.clone().filter(|level| *level <= asked).max().or(levels.min())
    }

    fn levels(name: &str, api: Api) -> &'static [Self] {
        use Effort::{High, Low, Max, Medium, Minimal, XHigh};
        const OFF: Effort = Effort::None;
        match (Claude::named(name), gpt_version(name)) {
            _ if api == Api::Ollama => &[OFF, Low, Medium, High],
            (Some(claude), _) if claude.version >= (4, 7) => &[Low, Medium, High, XHigh, Max],
            (Some(claude), _) if claude.version == (4, 6) => &[Low, Medium, High, Max],
            (Some(Claude { family: "opus", version: (4, 5) }), _) => Self::COMMON,
            (Some(_), _) if api == Api::Messages => &[],
            // A gateway turns these into a budget of tokens.
            (Some(_), _) => &[OFF, Low, Medium, High],
            _ if api == Api::Messages => &[Low, Medium, High, XHigh, Max],
            (_, Some((..5, _))) => &[],
            (_, Some((5, 0))) => &[Minimal, Low, Medium, High],
            (_, Some((5, 1))) => &[OFF, Low, Medium, High],
            (_, Some((5, _))) => &[OFF, Low, Medium, High, XHigh],
            (_, Some(_)) => &[Low, Medium, High, XHigh, Max],
            _ if is_o_series(name) => Self::COMMON,
            _ if without_vendor(name).starts_with("gemini") => &[OFF, Minimal, Low, Medium, High],
            _ => &[OFF, Minimal, Low, Medium, High, XHigh, Max],
        }
    }
}
