//! What a replay takes from the recorded run, because a clock or a person decided it.

use convene_trace::event::{Event, LimitKind, Phase, TaskChange, TaskState};

use super::planning_state::PlanningState;
use crate::engine::Recording;

/// The events from the start of this planning phase to the start of the next.
fn planning_events<'a>(recording: &'a Recording, planning: &PlanningState) -> &'a [Event] {
    let begins_one =
        |event: &Event| matches!(event, Event::Phase(change) if change.phase == Phase::Planning);
    recording.milestones().split(begins_one).nth(planning.number as usize).unwrap_or_default()
}

/// Whether time had run out before another turn could begin.
pub(super) fn ran_out_of_time(recording: &Recording, planning: &PlanningState) -> bool {
    let events = planning_events(recording, planning);
    let turns = events.iter().filter(|event| matches!(event, Event::Round(_))).count();
    turns <= planning.turns_taken as usize
        && events.iter().any(
            |event| matches!(event, Event::Limit(limit) if limit.limit == LimitKind::PlanningTimeout),
        )
}

pub(super) fn got_recap(recording: &Recording, planning: &PlanningState) -> bool {
    planning_events(recording, planning)
        .iter()
        .any(|event| matches!(event, Event::Recap(recap) if recap.author.is_some()))
}

/// A change of a task's state that a person or a lost private copy caused.
pub(super) struct Intervention<'a> {
    /// How many changes of state came before it, not counting those to `proposed`.
    pub(super) position: usize,
    pub(super) change: &'a TaskChange,
    /// The task's owner had finished by then.
    pub(super) follows_work: bool,
}

pub(super) fn interventions(recording: &Recording) -> Vec<Intervention<'_>> {
    let mut finished = std::collections::HashSet::new();
    let mut found = Vec::new();
    let mut position = 0;
    for event in recording.milestones() {
        match event {
            Event::Changes(changes) => _ = finished.insert(&changes.task),
            Event::Task(change) if change.state != TaskState::Proposed => {
                let follows_work = finished.remove(&change.task);
                // Only a lost private copy sends a task back before its owner has finished.
                let lost_its_copy = change.state == TaskState::Pending && !follows_work;
                if change.forced || lost_its_copy {
                    found.push(Intervention { position, change, follows_work });
                }
                position += 1;
            }
            _ => {}
        }
    }
    found
}
