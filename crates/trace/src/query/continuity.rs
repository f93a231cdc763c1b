//! Whether a file holds one run, and all of it.

use crate::{
    event::{ConversationId, Event, System},
    read::{Line, Origin},
};

#[derive(Clone, Debug, Default)]
pub(super) struct Continuity {
    pub(super) has_gaps: bool,
    pub(super) later_runs: u64,
    next_seq: u64,
    /// A stream without envelopes has no `seq`, so a new session id marks a new run.
    session: Option<ConversationId>,
}

impl Continuity {
    /// Takes in the next line, and returns whether it is the first of another run.
    pub(super) fn begins_another_run(&mut self, line: &Line) -> bool {
        let is_another = match (line.origin, &line.event) {
            (Origin::Bare, Event::System(System::Init(init))) => self
                .session
                .replace(init.session_id.clone())
                .is_some_and(|earlier| earlier != init.session_id),
            (Origin::Bare | Origin::SessionLog, _) => false,
            _ => {
                let expected = std::mem::replace(&mut self.next_seq, line.seq.0.saturating_add(1));
                self.has_gaps |= line.seq.0 > expected;
                line.seq.0 == 0 && expected > 0
            }
        };
        self.later_runs += u64::from(is_another);
        is_another
    }
}
