//! Turns lines into rows and keeps the page's state, for both the file and the dashboard.

use jiff::Timestamp;

use super::{
    activity::Activity,
    change::ChangeRows,
    findings::Evidence,
    row::{Row, RowId},
    tells::UnreadTells,
    work::Work,
};
use crate::{
    query::Overview,
    read::Line,
    state::{RunState, Votes},
};

#[derive(Default)]
pub(super) struct Fold {
    pub(super) overview: Overview,
    pub(super) activity: Activity,
    pub(super) work: Work,
    pub(super) change: ChangeRows,
    pub(super) evidence: Evidence,
    pub(super) tells: UnreadTells,
    pub(super) votes: Votes,
    pub(super) run: RunState,
    next: RowId,
}

impl Fold {
    /// Takes in the next line, and returns its rows.
    pub(super) fn add(&mut self, line: &Line) -> Vec<Row> {
        self.overview.add(line);
        let decided = self.run.apply(line.seq, line.time, &line.event);
        self.votes.apply(&line.source, line.seq, &line.event);
        self.work.add(self.next, line, &self.run.open_gates);
        self.tells.add(self.next, line, self.overview.start());
        let at = self.overview.span().zip(line.time).map(|((first, _), now)| between(first, now));
        let row = |entry| {
            let mut row = Row::new(line, &entry, at, decided.as_ref());
            self.activity.link(self.next, &mut row, line, entry.block);
            self.change.link(self.next, &mut row, &line.event, entry.block);
            self.evidence.link(self.next, &mut row, &line.event, entry.block);
            self.next.0 += 1;
            row
        };
        line.entries().map(row).collect()
    }
}

/// The milliseconds between two times, or 0 if the clock was set back.
pub(super) fn between(earlier: Timestamp, later: Timestamp) -> u64 {
    u64::try_from(later.as_millisecond().saturating_sub(earlier.as_millisecond())).unwrap_or(0)
}
