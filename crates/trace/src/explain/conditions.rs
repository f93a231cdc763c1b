//! What can be asked of a trace, as flags and as a session's `expect` spell it.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, IntoDeserializer, value},
};
use serde_json::Value;

use super::{Percent, Places};
use crate::{
    event::{AgentName, Outcome, Phase, Verdict},
    query::Pattern,
};

/// Conditions that must all hold. Each key is the name of a flag of `trace assert`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Conditions {
    /// How the run must have ended.
    pub outcome: Option<Ending>,
    /// The vote that each agent must hold at the end.
    pub vote: BTreeMap<AgentName, Verdict>,
    /// Each tool was called, whatever came of the call.
    #[serde(deserialize_with = "tools")]
    pub called: Vec<ByAgent<String>>,
    /// None of these tools was called, not even in a call that was denied.
    #[serde(deserialize_with = "tools")]
    pub never_called: Vec<ByAgent<String>>,
    /// Each pattern is in something that an agent said.
    #[serde(deserialize_with = "parsed")]
    pub message: Vec<ByAgent<Pattern>>,
    /// None of these patterns is in anything that an agent said.
    #[serde(deserialize_with = "parsed")]
    pub no_message: Vec<ByAgent<Pattern>>,
    /// Each of these has an open finding.
    #[serde(deserialize_with = "parsed")]
    pub finding: Vec<ByAgent<Places>>,
    /// None of these has an open finding.
    #[serde(deserialize_with = "parsed")]
    pub no_finding: Vec<ByAgent<Places>>,
    /// Each of these has a blocker.
    #[serde(deserialize_with = "parsed")]
    pub blocker: Vec<ByAgent<Places>>,
    /// None of these has a blocker.
    #[serde(deserialize_with = "parsed")]
    pub no_blocker: Vec<ByAgent<Places>>,
    /// At least this share of the changed lines is covered.
    pub min_coverage: Option<Percent>,
    /// Each phase was reached.
    #[serde(alias = "phases", deserialize_with = "phases")]
    pub phase: Vec<Phase>,
    /// The cost is known, and at most this many US dollars.
    pub max_cost: Option<f64>,
    /// There were at most this many model calls.
    pub max_turns: Option<u64>,
    /// There were at most this many tokens, in and out.
    pub max_tokens: Option<u64>,
    /// Whose calls, messages, findings and spending count, where a condition names nobody.
    pub agent: Option<AgentName>,
}

/// Something that one agent did, or that anyone did.
#[derive(Clone, Debug, derive_new::new)]
#[non_exhaustive]
pub struct ByAgent<T> {
    /// The agent; `None` for any agent.
    pub agent: Option<AgentName>,
    /// The tool, the pattern or the places.
    pub what: T,
}

/// A run's outcome, or `incomplete` where it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending(Option<Outcome>);

/// A condition that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConditionError(pub(super) String);

impl Ending {
    const INCOMPLETE: &str = "incomplete";

    /// The outcome, unless the run is incomplete.
    pub fn outcome(self) -> Option<Outcome> {
        self.0
    }
}

impl From<Option<Outcome>> for Ending {
    fn from(outcome: Option<Outcome>) -> Self {
        Self(outcome)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(outcome) => outcome.fmt(f),
            None => f.pad(Self::INCOMPLETE),
        }
    }
}

impl FromStr for Ending {
    type Err = ConditionError;

    fn from_str(name: &str) -> Result<Self, ConditionError> {
        if name == Self::INCOMPLETE {
            return Ok(Self(None));
        }
        let outcome = Outcome::deserialize(name.into_deserializer());
        outcome.map(|outcome| Self(Some(outcome))).map_err(|error: value::Error| {
            ConditionError(format!("{error}, `{}`", Self::INCOMPLETE))
        })
    }
}

impl Serialize for Ending {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Ending {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// Reads `TOOL` or `AGENT:TOOL`.
impl FromStr for ByAgent<String> {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        let (agent, tool) = match text.rsplit_once(':') {
            Some((agent, tool)) => (Some(agent.trim().into()), tool.trim()),
            None => (None, text.trim()),
        };
        match tool.trim_start_matches(crate::read::BUS_PREFIX) {
            "" => Err(ConditionError(format!("`{text}` names no tool"))),
            tool => Ok(Self::new(agent, tool.to_owned())),
        }
    }
}

fn tools<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ByAgent<String>>, D::Error> {
    let tool = |text: ByAgent<String>| {
        let tool: ByAgent<String> = text.what.parse().map_err(D::Error::custom)?;
        Ok(ByAgent::new(tool.agent.or(text.agent), tool.what))
    };
    texts(from)?.into_iter().map(tool).collect()
}

fn parsed<'de, D, T>(from: D) -> Result<Vec<ByAgent<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    let parse = |text: ByAgent<String>| {
        Ok(ByAgent::new(text.agent, text.what.parse().map_err(D::Error::custom)?))
    };
    texts(from)?.into_iter().map(parse).collect()
}

fn phases<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Phase>, D::Error> {
    let phase = |text: ByAgent<String>| Phase::deserialize(text.what.into_deserializer());
    texts(from)?.into_iter().map(phase).collect()
}

/// Reads a text, a map from agents to texts, or a list of either.
fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ByAgent<String>>, D::Error> {
    let mut found = Vec::new();
    let mut unread = vec![(None, Value::deserialize(from)?)];
    while let Some((agent, value)) = unread.pop() {
        match value {
            Value::String(text) => found.push(ByAgent::new(agent, text)),
            Value::Array(items) => {
                unread.extend(items.into_iter().rev().map(|item| (agent.clone(), item)));
            }
            Value::Object(agents) if agent.is_none() => {
                unread.extend(
                    agents.into_iter().rev().map(|(name, value)| (Some(name.into()), value)),
                );
            }
            other => return Err(D::Error::custom(format!("expected text in quotes, not {other}"))),
        }
    }
    Ok(found)
}
