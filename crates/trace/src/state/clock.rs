//! Running time, which leaves out waits for a person and the time between processes.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;

use super::OpenGates;
use crate::event::{ConversationId, Event, System};

#[derive(Debug, Default)]
pub struct Clock {
    /// Up to the latest event.
    elapsed: Duration,
    latest_event: Option<Timestamp>,
    awake: HashSet<ConversationId>,
    is_at_gate: bool,
    /// Set from a summary until a resume. A person may add events in between.
    has_ended: bool,
}

impl Clock {
    /// `gates` must have seen the event already.
    pub(super) fn apply(&mut self, time: Option<Timestamp>, event: &Event, gates: &OpenGates) {
        let is_new_process = matches!(event, Event::SessionStart(_) | Event::Resumed(_));
        if is_new_process {
            self.awake.clear();
            self.has_ended = false;
        } else if let Some((before, now)) = self.latest_event.zip(time) {
            // No time has passed if the system's clock was set back.
            let passed = Duration::try_from(now.duration_since(before)).unwrap_or_default();
            self.elapsed = self.running_time(passed);
        }
        match event {
            Event::System(System::Init(init)) => _ = self.awake.insert(init.session_id.clone()),
            Event::Result(result) => _ = self.awake.remove(&result.session_id),
            Event::Summary(_) => self.has_ended = true,
            _ => {}
        }
        self.latest_event = time.or(self.latest_event);
        self.is_at_gate = !gates.is_empty();
    }

    /// Whether a gate is open and no model is at work.
    pub fn is_waiting_for_person(&self) -> bool {
        self.is_at_gate && self.awake.is_empty()
    }

    /// The running time, given how long ago the latest event was.
    pub fn running_time(&self, since_latest_event: Duration) -> Duration {
        if self.has_ended || self.is_waiting_for_person() {
            self.elapsed
        } else {
            self.elapsed.saturating_add(since_latest_event)
        }
    }
}
