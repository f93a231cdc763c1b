//! What went wrong on the way, whether or not it decided the ending.

use serde::Serialize;

use super::{activity::Refusal, recent::Recent};
use crate::event::{AgentName, DigestReason, Event, Seq, StopReason, System, WakeEnd};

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
                    retry.error_status.map(|it| format!(" (HTTP {it})")).unwrap_or_default();
                (source, Kind::Retry, format!("model call retried{status}: {}", retry.error))
            }
            Event::Result(end)
                if end.subtype == WakeEnd::ErrorDuringExecution
                    || (end.subtype == WakeEnd::Success && end.is_error) =>
            {
                (source, Kind::ModelFailure, format!("model call failed: {}", end.result))
            }
            Event::Assistant(reply) if reply.message.stop_reason == StopReason::Refusal => {
                (source, Kind::ModelFailure, "the model declined to reply".into())
            }
            Event::Denial(it) => {
                (&it.agent, Kind::Denial, format!("{} denied: {}", it.tool, it.reason))
            }
            Event::Reminder(it) => (&it.agent, Kind::Reminder, format!("reminded: {}", it.text)),
            Event::ProtocolViolation(it) => {
                (&it.agent, Kind::ProtocolViolation, format!("protocol violation: {}", it.reason))
            }
            Event::Digest(it) => {
                let cause = match it.reason {
                    DigestReason::Overflow => "its context overflowed",
                    DigestReason::Redacted => "a reply held a secret",
                };
                (&it.agent, Kind::Digest, format!("went on from a digest: {cause}"))
            }
            Event::Warning(it) => return self.note(seq, None, Kind::Warning, it.text.clone()),
            _ => return,
        };
        self.note(seq, Some(agent), kind, text);
    }

    pub(super) fn refused(&mut self, seq: Seq, agent: &AgentName, refusal: &Refusal) {
        let text = format!("{} refused: {}", refusal.tool, refusal.reason);
        self.note(seq, Some(agent), Kind::Refusal, text);
    }

    fn note(&mut self, seq: Seq, agent: Option<&AgentName>, kind: Kind, text: String) {
        let is_same = |it: &Trouble| it.agent.as_ref() == agent && it.text == text;
        let before = self.0.iter().find(|it| is_same(it)).map_or(0, |it| it.count);
        self.0.retain(|it| !is_same(it));
        self.0.push(Trouble { seq, agent: agent.cloned(), kind, text, count: before + 1 });
    }
}
