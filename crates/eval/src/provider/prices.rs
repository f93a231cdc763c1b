//! What tokens cost.

use std::{collections::BTreeMap, fmt, path::Path};

use convene_trace::event::Usage;
use serde::{
    Deserialize, Deserializer,
    de::{self, Unexpected, Visitor},
};

use super::{split, table};
use crate::{
    config::{self, provider::SCRIPT},
    env::Env,
    error::Result,
};

/// Anthropic's models, without `claude-`: input, output and cache read.
const ANTHROPIC: [(&[&str], Price); 11] = [
    (&["fable-5-2", "mythos-5-2"], Price::new(8.0, 40.0, 0.20)),
    (&["fable-5-1", "mythos-5-1"], Price::new(10.0, 50.0, 0.25)),
    (&["fable-5", "mythos-5"], Price::new(10.0, 50.0, 1.00)),
    (&["opus-5-6", "opus-5-5"], Price::new(4.0, 20.0, 0.20)),
    (&["opus-5", "opus-4-8", "opus-4-7", "opus-4-6"], Price::new(5.0, 25.0, 0.50)),
    (&["opus-4-5", "opus-4-5-20251101"], Price::new(5.0, 25.0, 0.50)),
    (&["sonnet-5-6"], Price::new(2.0, 10.0, 0.10)),
    (&["sonnet-5-5", "sonnet-5"], Price::new(2.0, 10.0, 0.20)),
    (&["sonnet-4-6"], Price::new(3.0, 15.0, 0.30)),
    (
        &["haiku-5-5"],
        Price {
            long_prompt: Some(LongPrompt { over: 100_000, times: Amount(5.0) }),
            ..Price::new(0.10, 0.50, 0.01)
        },
    ),
    (&["haiku-4-5", "haiku-4-5-20251001"], Price::new(1.0, 5.0, 0.10)),
];

#[derive(Clone, Debug)]
pub(crate) struct Prices {
    /// By `provider:name`, or by a bare name for any provider. The name may be an alias.
    overrides: BTreeMap<String, Price>,
}

/// In US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a price such as `{input: 3, output: 15}`")]
pub(super) struct Price {
    input: Amount,
    output: Amount,
    cache_read: Option<Amount>,
    cache_write: Option<Amount>,
    long_prompt: Option<LongPrompt>,
}

/// Every rate is multiplied once the prompt has more tokens than `over`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    over: u64,
    times: Amount,
}

impl Prices {
    pub(crate) fn built_in() -> Self {
        Self { overrides: BTreeMap::new() }
    }

    /// Whether a call's cost will be known: from a price, or because the gateway states it.
    pub(crate) fn knows(&self, model: &str, env: &Env) -> bool {
        self.of(model).is_some() || super::endpoint::states_costs(model, env)
    }

    pub(crate) fn with_overrides(file: &Path) -> Result<Self> {
        let overrides = table::read(file, &file.display().to_string()).map_err(|error| {
            error.hint(
                "list dollars per million tokens, as in `openai:my-model: {input: 3, output: 15}`",
            )
        })?;
        Ok(Self { overrides })
    }

    pub(super) fn of(&self, model: &str) -> Option<Price> {
        let (provider, name) = split(model);
        // `openai-chat` and `openai-responses` serve the same models as `openai`.
        let vendor = provider.split('-').next().unwrap_or(provider);
        let listed = |name: &str| {
            let keys = [format!("{provider}:{name}"), format!("{vendor}:{name}"), name.into()];
            keys.iter().find_map(|key| self.overrides.get(key).copied())
        };
        listed(name).or_else(|| listed(config::alias_of(name)?)).or_else(|| match vendor {
            SCRIPT | "ollama" => Some(Price::new(0.0, 0.0, 0.0)),
            "anthropic" => {
                let name = name.strip_prefix("claude-")?;
                ANTHROPIC.iter().find(|(names, _)| names.contains(&name)).map(|(_, price)| *price)
            }
            _ => None,
        })
    }
}

impl Price {
    const fn new(input: f64, output: f64, cache_read: f64) -> Self {
        Self {
            input: Amount(input),
            output: Amount(output),
            cache_read: Some(Amount(cache_read)),
            cache_write: None,
            long_prompt: None,
        }
    }

    pub(super) fn cost(&self, usage: &Usage) -> f64 {
        let input = self.input.0;
        let per_million = usage.input_tokens as f64 * input
            + usage.cache_read_input_tokens as f64 * self.cache_read.map_or(input, |rate| rate.0)
            + usage.cache_creation_input_tokens as f64
                * self.cache_write.map_or(input * 1.25, |rate| rate.0)
            + usage.output_tokens as f64 * self.output.0;
        let long = self.long_prompt.filter(|long| usage.prompt_tokens() > long.over);
        per_million * long.map_or(1.0, |long| long.times.0) / 1e6
    }
}

/// A number that cannot make a cost negative, infinite or NaN, any of which would defeat a budget.
#[derive(Clone, Copy, Debug)]
struct Amount(f64);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_f64(AmountVisitor)
    }
}

struct AmountVisitor;

impl Visitor<'_> for AmountVisitor {
    type Value = Amount;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number from 0 to a billion")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Amount, E> {
        if (0.0..=1e9).contains(&number) {
            return Ok(Amount(number));
        }
        Err(E::invalid_value(Unexpected::Float(number), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Amount, E> {
        self.visit_f64(number as f64)
    }
}
