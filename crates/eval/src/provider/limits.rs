//! Limits on a model call's time, retries and size.

use std::{num::NonZeroU32, time::Duration};

use crate::{
    env::Env,
    error::{Error, Result},
};

pub(super) const MIB: usize = 1 << 20;
pub(super) const EVENT_BYTES: usize = 8 * MIB;
/// Streams spend some 300 bytes on each token, and the longest replies have 128,000.
pub(super) const STREAM_BYTES: usize = 64 * MIB;
pub(super) const REPLY_BYTES: usize = 4 * MIB;
pub(super) const REPLY_BLOCKS: usize = 1_000;
pub(super) const DOCUMENT_BYTES: usize = 64 << 10;

/// The limits that a user can set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) retries: Option<u32>,
    pub(super) output_tokens: Option<NonZeroU32>,
    /// The size of context to ask Ollama for.
    pub(super) context_tokens: Option<NonZeroU32>,
    /// How long a server may send nothing at all.
    pub(super) silence: Duration,
}

impl Limits {
    pub(super) fn from_env(env: &Env) -> Result<Self> {
        Self::with_usual_silence(Duration::from_secs(300), env)
    }

    pub(super) fn with_usual_silence(silence: Duration, env: &Env) -> Result<Self> {
        let duration = |text: &str| {
            let allowed = Duration::from_millis(1)..=Duration::from_secs(24 * 3600);
            humantime::parse_duration(text).ok().filter(|limit| allowed.contains(limit))
        };
        Ok(Self {
            retries: setting(env, "CONVENE_MAX_RETRIES", "a whole number", |n| n.parse().ok())?,
            output_tokens: setting(env, "CONVENE_MAX_OUTPUT_TOKENS", "a number above 0", |n| {
                n.parse().ok()
            })?,
            // The variable is Ollama's own, which reads 0 and nonsense as unset.
            context_tokens: env.get("OLLAMA_CONTEXT_LENGTH").and_then(|n| n.parse().ok()),
            silence: setting(
                env,
                "CONVENE_IDLE_TIMEOUT",
                "a time such as 90s, up to 24h",
                duration,
            )?
            .unwrap_or(silence),
        })
    }

    /// How long a server may send only keep-alives, as it does while a model thinks unseen.
    pub(super) fn stall(&self) -> Duration {
        self.silence * 3
    }
}

fn setting<T>(
    env: &Env,
    variable: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let invalid =
        |text| Error::new(format!("{variable} is `{text}`")).hint(format!("set it to {expected}"));
    env.get(variable).map(|text| parse(text).ok_or_else(|| invalid(text))).transpose()
}
