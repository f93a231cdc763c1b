//! The Asks that have no answer yet.

use std::collections::{BTreeMap, VecDeque};

use crate::event::{AgentName, AskId, Event, MessageKind, Phase, Seq};

/// Bounds the memory that a damaged trace, whose Asks are never delivered, can take.
const MOST_UNDELIVERED: usize = 10_000;

/// One question to one agent, with whatever the caller keeps about it.
#[derive(Clone, Debug)]
pub struct Ask<T> {
    /// The record that holds the question.
    pub seq: Seq,
    pub from: AgentName,
    pub to: AgentName,
    pub details: T,
}

#[derive(Debug)]
pub struct OpenAsks<T = ()> {
    /// An Ask gets its id when the round ends.
    undelivered: VecDeque<Ask<T>>,
    delivered: BTreeMap<AskId, Ask<T>>,
    is_planning: bool,
    /// Who acts in the current round.
    woken: Vec<AgentName>,
}

impl<T> Default for OpenAsks<T> {
    fn default() -> Self {
        let (undelivered, delivered, woken) = Default::default();
        Self { undelivered, delivered, is_planning: false, woken }
    }
}

impl<T> OpenAsks<T> {
    /// Returns the Ask that the event answers. `details` is called with the text of a new Ask.
    pub fn apply(
        &mut self,
        seq: Seq,
        event: &Event,
        details: impl Fn(&str) -> T,
    ) -> Option<Ask<T>> {
        match event {
            Event::Message(ask) if ask.kind == MessageKind::Ask => {
                for to in &ask.to {
                    let (from, to, details) = (ask.from.clone(), to.clone(), details(&ask.text));
                    self.undelivered.push_back(Ask { seq, from, to, details });
                }
                self.undelivered.drain(..self.undelivered.len().saturating_sub(MOST_UNDELIVERED));
            }
            Event::Message(answer) if answer.kind == MessageKind::Answer => {
                // Early releases of fit-eval have no ids: an answer settles the oldest question.
                let id = answer.ask_id.or_else(|| Some(self.owed_by(&answer.from).next()?.0))?;
                return self.delivered.remove(&id);
            }
            Event::Round(round) => self.woken.clone_from(&round.woken),
            Event::Delivery(delivery) => {
                // A planner is never reminded: what it has not answered in its turn is dropped.
                if self.is_planning {
                    self.delivered.retain(|_, ask| !self.woken.contains(&ask.to));
                }
                for given in &delivery.asks {
                    let is_same = |ask: &Ask<T>| ask.seq == given.message && ask.to == given.to;
                    let index = self.undelivered.iter().position(is_same);
                    if let Some(ask) = index.and_then(|index| self.undelivered.remove(index)) {
                        self.delivered.insert(given.ask_id, ask);
                    }
                }
            }
            Event::Phase(change) => {
                *self = Self { is_planning: change.phase == Phase::Planning, ..Self::default() };
            }
            _ => {}
        }
        None
    }

    /// The oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Ask<T>> {
        self.delivered.values().chain(&self.undelivered)
    }

    /// The Asks that have reached `agent`, the oldest first.
    pub fn owed_by(&self, agent: &AgentName) -> impl Iterator<Item = (AskId, &Ask<T>)> {
        self.delivered.iter().filter(move |(_, ask)| ask.to == *agent).map(|(id, ask)| (*id, ask))
    }
}
