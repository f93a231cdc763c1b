//! What went wrong on the way, whether or not it decided the ending.

use serde::Serialize;

use super::recent::Recent;
use crate::event::{AgentName, DigestReason, Event, Seq, StopReason, System, WakeEnd};
use crate::state::end_of;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Trouble {
    pub(super) seq: Seq,
    pub(super) agent: Option<AgentName>,
    pub(super) kind: Kind,
    pub(super) text: String,
    /// How often it happened. `seq` is the last time.
    pub(super) count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Retry,
    ModelFailure,
    Denial,
    Refusal,
    Reminder,
    ProtocolViolation,
    Digest,
    Warning,
}

#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub(super) struct Troubles(pub(super) Recent<Trouble, 50>);

impl Troubles {
    pub(super) fn add(&mut self, seq: Seq, source: &AgentName, event: &Event) {
        let (agent, kind, text) = match event {
            Event::System(System::ApiRetry(retry)) => {
                let status =
                    retry.error_status.map(|code| format!(" (HTTP {code})")).unwrap_or_default();
                (source, Kind::Retry, format!("model call retried{status}: {}", retry.error))
            }
            Event::System(System::Fallback(fallback)) => {
                let text = format!("{} took over: {}", fallback.model, fallback.error);
                (source, Kind::ModelFailure, text)
            }
            Event::Result(end) if end_of(end) == WakeEnd::ErrorDuringExecution => {
                (source, Kind::ModelFailure, format!("model call failed: {}", end.result))
            }
            Event::Assistant(reply) if reply.message.stop_reason == StopReason::Refusal => {
                (source, Kind::ModelFailure, "the model declined to reply".into())
            }
            Event::Denial(denial) => {
                (&denial.agent, Kind::Denial, format!("{} denied: {}", denial.tool, denial.reason))
            }
            Event::Reminder(reminder) => {
                (&reminder.agent, Kind::Reminder, format!("reminded: {}", reminder.text))
            }
            Event::ProtocolViolation(violation) => (
                &violation.agent,
                Kind::ProtocolViolation,
                format!("protocol violation: {}", violation.reason),
            ),
            Event::Digest(digest) => {
                let cause = match digest.reason {
                    DigestReason::Overflow => "its context overflowed",
                    DigestReason::Redacted => "a reply held a secret",
                    DigestReason::Rejected => "its provider rejected the history",
                    DigestReason::Restarted => "its program was started anew",
                };
                (&digest.agent, Kind::Digest, format!("went on from a digest: {cause}"))
            }
            Event::Warning(warning) => {
                return self.note(seq, None, Kind::Warning, warning.text.clone());
            }
            _ => return,
        };
        self.note(seq, Some(agent), kind, text);
    }

    pub(super) fn note(&mut self, seq: Seq, agent: Option<&AgentName>, kind: Kind, text: String) {
        let is_same = |trouble: &Trouble| trouble.agent.as_ref() == agent && trouble.text == text;
        let before =
            self.0.iter().find(|trouble| is_same(trouble)).map_or(0, |trouble| trouble.count);
        self.0.retain(|trouble| !is_same(trouble));
        self.0.push(Trouble { seq, agent: agent.cloned(), kind, text, count: before + 1 });
    }
}
