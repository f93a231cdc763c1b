//! The one fold behind the file and the dashboard.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    activity::Activity,
    row::{Row, RowId},
    work::Work,
};
use crate::{
    event::{AgentName, Budgets, Event, Message, MessageKind, StandIn, Vote},
    query::{Overview, entries},
    read::Line,
};

#[derive(Default)]
pub(super) struct Fold {
    pub(super) overview: Overview,
    pub(super) activity: Activity,
    pub(super) work: Work,
    /// For a trace whose summary has no votes, or that has no summary.
    pub(super) votes: BTreeMap<AgentName, Vote>,
    pub(super) budgets: Budgets,
    pub(super) messages: u64,
    /// Up to the last line, less the waits for a person.
    pub(super) running_ms: u64,
    next: RowId,
}

impl Fold {
    /// Takes in the next line, and returns its rows.
    pub(super) fn add(&mut self, line: &Line) -> Vec<Row> {
        self.count_time(line);
        self.overview.add(line);
        self.work.add(self.next, &line.event);
        match &line.event {
            Event::SessionStart(start) => self.budgets = start.budgets.clone(),
            Event::Resumed(resumed) => self.budgets = resumed.budgets.clone(),
            Event::Message(message) => self.add_message(line, message),
            _ => {}
        }
        let at = self.overview.span().zip(line.time).map(|((first, _), now)| between(first, now));
        let row = |entry| {
            let mut row = Row::new(line, &entry, at);
            self.activity.link(self.next, &mut row, &line.event, entry.block);
            self.next.0 += 1;
            row
        };
        entries(&line.source, &line.event).map(row).collect()
    }

    pub(super) fn is_waiting_for_person(&self) -> bool {
        self.work.is_at_gate() && self.activity.is_idle()
    }

    fn count_time(&mut self, line: &Line) {
        let was_stopped =
            matches!(line.event, Event::Resumed(_)) || self.overview.summary().is_some();
        if let Some(((_, last), now)) = self.overview.span().zip(line.time)
            && !(was_stopped || line.is_rebuilt() || self.is_waiting_for_person())
        {
            self.running_ms = self.running_ms.saturating_add(between(last, now));
        }
    }

    /// A vote stands until the next one. Without any, an agent's last answer speaks for it.
    fn add_message(&mut self, line: &Line, message: &Message) {
        self.messages += u64::from(message.stand_in.is_none());
        let lead = self.overview.agents().first().map(|agent| agent.name());
        let is_to_lead = lead.is_some_and(|lead| message.to.contains(lead));
        if message.kind != MessageKind::Answer
            || !is_to_lead
            || message.stand_in == Some(StandIn::VoteRequest)
        {
            return;
        }
        let from = &message.from;
        let vote = self.votes.entry(from.clone()).or_insert_with(|| Vote::new(from.clone(), false));
        if message.verdict.is_some() || vote.verdict.is_none() {
            vote.verdict = message.verdict;
            vote.message = Some(message.text.clone());
            vote.seq = Some(line.seq);
        }
    }
}

/// Milliseconds, and none if a clock was set back.
pub(super) fn between(earlier: Timestamp, later: Timestamp) -> u64 {
    u64::try_from(later.as_millisecond().saturating_sub(earlier.as_millisecond())).unwrap_or(0)
}
