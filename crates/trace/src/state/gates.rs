//! The gates that wait for a decision.

use std::collections::BTreeMap;

use crate::event::{Event, Gate, GateId, Phase, Seq};

#[derive(Debug, Default)]
pub struct OpenGates(BTreeMap<GateId, (Seq, Gate)>);

impl OpenGates {
    /// Returns the gate that the event decides.
    pub fn apply(&mut self, seq: Seq, event: &Event) -> Option<Gate> {
        match event {
            Event::Gate(gate) => {
                // A new gate on the same subject replaces the old one.
                self.0.retain(|_, (_, open)| (open.kind, &open.task) != (gate.kind, &gate.task));
                self.0.insert(gate.id, (seq, gate.clone()));
            }
            Event::Decision(decision) => return Some(self.0.remove(&decision.gate)?.1),
            // What a gate showed of a task is out of date once the task changes state.
            Event::Task(change) => {
                self.0.retain(|_, (_, gate)| gate.task.as_ref() != Some(&change.task));
            }
            Event::Phase(change) if change.phase == Phase::Cancelled => self.0.clear(),
            _ => {}
        }
        None
    }

    pub fn get(&self, id: &GateId) -> Option<&Gate> {
        self.0.get(id).map(|(_, gate)| gate)
    }

    /// Each gate with the record that opened it, the oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Seq, &Gate)> {
        self.0.values().map(|(seq, gate)| (*seq, gate))
    }

    /// The oldest first.
    pub fn values(&self) -> impl Iterator<Item = &Gate> {
        self.iter().map(|(_, gate)| gate)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
