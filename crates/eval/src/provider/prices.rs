//! What tokens cost.

use std::{collections::BTreeMap, fmt, path::Path};

use convene_trace::event::Usage;
use serde::{
    Deserialize, Deserializer,
    de::{self, Unexpected, Visitor},
};

use super::{price_list, split, table};
use crate::{
    config::{self, provider::SCRIPT},
    env::Env,
    error::Result,
};

/// What Claude costs when the data must stay in one region, against the global price.
pub(super) const REGIONAL_PREMIUM: f64 = 1.1;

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
    /// A user's own price is final, while a built-in one is the global endpoint's.
    #[serde(skip)]
    pub(super) is_built_in: bool,
}

/// Every rate is multiplied once the prompt has more tokens than `over`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    over: u64,
    times: Amount,
    /// For the output, where it differs.
    output_times: Option<Amount>,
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
            SCRIPT | "ollama" => Some(Price::FREE),
            _ => price_list::find(name, jiff::Timestamp::now()),
        })
    }
}

impl Price {
    const FREE: Self = Self {
        input: Amount(0.0),
        output: Amount(0.0),
        cache_read: None,
        cache_write: None,
        long_prompt: None,
        is_built_in: true,
    };

    pub(super) fn cost(&self, usage: &Usage) -> f64 {
        let input = self.input.0;
        let prompt = usage.input_tokens as f64 * input
            + usage.cache_read_input_tokens as f64 * self.cache_read.map_or(input, |rate| rate.0)
            + usage.cache_creation_input_tokens as f64
                * self.cache_write.map_or(input * 1.25, |rate| rate.0);
        let output = usage.output_tokens as f64 * self.output.0;
        let (times, output_times) = match self.long_prompt {
            Some(long) if usage.prompt_tokens() > long.over => {
                (long.times.0, long.output_times.unwrap_or(long.times).0)
            }
            _ => (1.0, 1.0),
        };
        (prompt * times + output * output_times) / 1e6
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
