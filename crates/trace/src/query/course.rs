//! Whether a file holds one run, and all of it.

use crate::{
    event::{ConversationId, Event, System},
    read::{Line, Origin},
};

#[derive(Clone, Debug, Default)]
pub(super) struct Course {
    pub(super) has_gaps: bool,
    pub(super) later_runs: u64,
    next_seq: u64,
    /// All that tells runs apart in a stream without envelopes.
    session: Option<ConversationId>,
}

impl Course {
    /// Takes the next line of the file into account.
    pub(super) fn begins_another_run(&mut self, line: &Line) -> bool {
        let is_another = match (line.origin, &line.event) {
            (Origin::Bare, Event::System(System::Init(init))) => self
                .session
                .replace(init.session_id.clone())
                .is_some_and(|it| it != init.session_id),
            (Origin::Bare, _) => false,
            _ => {
                let due = std::mem::replace(&mut self.next_seq, line.seq.0.saturating_add(1));
                self.has_gaps |= line.seq.0 > due;
                line.seq.0 == 0 && due > 0
            }
        };
        self.later_runs += u64::from(is_another);
        is_another
    }
}
