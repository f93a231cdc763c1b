//! What a clock or a person decided in a recorded run, which its replay must decide alike.

use convene_trace::event::{Event, LimitKind, Phase, TaskChange, TaskState};

use super::{board::COPY_LOST, table::Table};
use crate::engine::Recording;

/// The events from the start of this planning to the start of the next.
fn planning<'a>(recording: &'a Recording, table: &Table) -> &'a [Event] {
    let begins_one =
        |event: &Event| matches!(event, Event::Phase(change) if change.phase == Phase::Planning);
    recording.milestones().split(begins_one).nth(table.number as usize).unwrap_or_default()
}

/// Whether time had run out before another turn could begin.
pub(super) fn ran_out_of_time(recording: &Recording, table: &Table) -> bool {
    let events = planning(recording, table);
    let turns = events.iter().filter(|event| matches!(event, Event::Round(_))).count();
    turns <= table.turns_taken as usize
        && events.iter().any(
            |event| matches!(event, Event::Limit(it) if it.limit == LimitKind::PlanningTimeout),
        )
}

pub(super) fn got_recap(recording: &Recording, table: &Table) -> bool {
    planning(recording, table)
        .iter()
        .any(|event| matches!(event, Event::Recap(recap) if recap.author.is_some()))
}

/// A move of a task that did not follow from the run's own course.
pub(super) struct Intervention<'a> {
    /// How many moves the scheduler had made or met before it.
    pub(super) place: usize,
    pub(super) change: &'a TaskChange,
    /// The task's owner had finished by then.
    pub(super) follows_work: bool,
}

pub(super) fn interventions(recording: &Recording) -> Vec<Intervention<'_>> {
    let mut finished = std::collections::HashSet::new();
    let mut found = Vec::new();
    let mut place = 0;
    for event in recording.milestones() {
        match event {
            Event::Changes(changes) => drop(finished.insert(&changes.task)),
            Event::Task(change) if change.state != TaskState::Proposed => {
                let follows_work = finished.remove(&change.task);
                if change.forced || change.reason == COPY_LOST {
                    found.push(Intervention { place, change, follows_work });
                }
                place += 1;
            }
            _ => {}
        }
    }
    found
}
