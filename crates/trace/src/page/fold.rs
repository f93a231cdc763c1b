//! Turns lines into rows and keeps the page's state, for both the file and the dashboard.

use jiff::Timestamp;

use super::{
    activity::Activity,
    row::{Row, RowId},
    work::Work,
};
use crate::{
    query::{Overview, entries},
    read::Line,
    state::{RunState, Votes},
};

#[derive(Default)]
pub(super) struct Fold {
    pub(super) overview: Overview,
    pub(super) activity: Activity,
    pub(super) work: Work,
    pub(super) votes: Votes,
    pub(super) run: RunState,
    next: RowId,
}

impl Fold {
    /// Takes in the next line, and returns its rows.
    pub(super) fn add(&mut self, line: &Line) -> Vec<Row> {
        self.overview.add(line);
        self.run.apply(line.seq, line.time, &line.event);
        self.votes.apply(&line.source, line.seq, &line.event);
        self.work.add(self.next, line, &self.run.open_gates);
        let at = self.overview.span().zip(line.time).map(|((first, _), now)| between(first, now));
        let row = |entry| {
            let mut row = Row::new(line, &entry, at);
            self.activity.link(self.next, &mut row, line, entry.block);
            self.next.0 += 1;
            row
        };
        entries(&line.source, &line.event).map(row).collect()
    }
}

/// The milliseconds between two times, or 0 if the clock was set back.
pub(super) fn between(earlier: Timestamp, later: Timestamp) -> u64 {
    u64::try_from(later.as_millisecond().saturating_sub(earlier.as_millisecond())).unwrap_or(0)
}
