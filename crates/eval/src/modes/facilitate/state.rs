//! The state of a facilitated session, folded from its events.

use std::rc::Rc;

use convene_bus::{self as bus, Bus, Post, Seat};
use convene_trace::event::{
    AgentName, AskId, Conclusion, DeliveredAsk, Event, Message, MessageKind, Record, Seq,
    SessionStart, Verdict,
};

use super::{prompts, votes::VoteTally};
use crate::{engine::State, modes::Ending};

/// A message's body on the bus.
#[derive(Clone, Debug)]
pub(super) struct Body {
    pub(super) seq: Seq,
    pub(super) text: Rc<str>,
    pub(super) verdict: Option<Verdict>,
}

pub(super) type OpenAsk = bus::OpenAsk<Body>;

pub(super) struct FacilitateState {
    pub(super) start: Rc<SessionStart>,
    pub(super) bus: Bus<Body>,
    pub(super) round: u32,
    /// Who acts in the round under way, and what each is told. Empty between rounds.
    pub(super) woken: Vec<(Seat, String)>,
    /// The Asks of the latest delivery.
    pub(super) delivered: Vec<DeliveredAsk>,
    pub(super) votes: VoteTally,
    pub(super) conclusion: Option<Conclusion>,
    pub(super) latest_violation: Option<AskId>,
    pub(super) has_unread_tell: bool,
    /// How many of each the lead has sent. The chair picks its next step from these counts.
    pub(super) lead_announcements: u32,
    pub(super) lead_asks: u32,
    has_woken: Vec<bool>,
}

impl FacilitateState {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self {
            bus: Bus::new(start.roster.len()),
            round: 0,
            woken: Vec::new(),
            delivered: Vec::new(),
            votes: VoteTally::new(&start.roster),
            conclusion: None,
            latest_violation: None,
            has_unread_tell: false,
            lead_announcements: 0,
            lead_asks: 0,
            has_woken: vec![false; start.roster.len()],
            start,
        }
    }

    /// Every seat comes from the bus, which was made for this roster.
    pub(super) fn name(&self, seat: Seat) -> &AgentName {
        &self.start.roster[seat.0].name
    }

    pub(super) fn answer(&self, seat: Seat, ask: &OpenAsk, text: String) -> Message {
        let mut answer = Message::new(self.name(seat).clone(), MessageKind::Answer, text);
        answer.to = vec![self.name(ask.from).clone()];
        answer.ask_id = Some(AskId(ask.id.0));
        answer
    }

    /// Who owed whom an answer when the round began.
    pub(super) fn debts(&self) -> impl Iterator<Item = String> {
        self.bus.open_asks().map(|ask| {
            format!(
                "{} owes {} an answer to ask#{}",
                self.name(ask.to),
                self.name(ask.from),
                ask.id.0
            )
        })
    }

    /// The verdict, once the round in which it was given has ended. A success is checked against
    /// the votes again, since a no-go can arrive in the same round.
    pub(super) fn ending(&self) -> Option<Ending> {
        let Conclusion { success, summary, .. } = self.conclusion.as_ref()?;
        Some(match self.votes.unmet() {
            Some(unmet) if *success => Ending {
                success: false,
                summary: format!("The lead concluded with success, but {unmet}."),
            },
            _ => Ending { success: *success, summary: summary.clone() },
        })
    }

    pub(super) fn apply(&mut self, record: &Record, state: &State) {
        let seat_of = |name: &AgentName| state.seat(name.as_str()).map(Seat);
        let body_of = |text: &str, verdict| Body { seq: record.seq, text: text.into(), verdict };
        match &record.event {
            Event::Round(round) => {
                self.round = round.number;
                self.woken = round
                    .woken
                    .iter()
                    .filter_map(seat_of)
                    .map(|seat| (seat, self.wake(seat)))
                    .collect();
            }
            Event::Message(message) => {
                let Some(from) = seat_of(&message.from) else { return };
                let body = body_of(&message.text, message.verdict);
                let post = match (message.kind, message.ask_id) {
                    (MessageKind::Ask, _) => {
                        Post::Ask { to: message.to.iter().filter_map(seat_of).collect(), body }
                    }
                    (MessageKind::Answer, Some(ask)) => {
                        Post::Answer { ask: bus::AskId(ask.0), body }
                    }
                    _ => Post::Announce(body),
                };
                if self.bus.post(from, post).is_ok() {
                    self.votes.apply(record, state);
                    self.count(from, message);
                }
            }
            Event::Delivery(delivery) => {
                self.bus.deliver();
                self.votes.apply(record, state);
                self.woken.clear();
                self.delivered.clone_from(&delivery.asks);
            }
            Event::Reminder(reminder) => {
                if let Some(seat) = seat_of(&reminder.agent) {
                    self.bus.remind(seat, body_of(&reminder.text, None));
                }
            }
            Event::Tell(tell) => {
                self.has_unread_tell = true;
                self.bus.tell_lead(body_of(&prompts::told(tell), None));
            }
            Event::ProtocolViolation(violation) => self.latest_violation = violation.ask_id,
            Event::Conclusion(conclusion) => self.conclusion = Some(conclusion.clone()),
            _ => {}
        }
    }

    fn wake(&mut self, seat: Seat) -> String {
        let mail = self.bus.wake(seat);
        let is_first = !std::mem::replace(&mut self.has_woken[seat.0], true);
        match self.start.roster[seat.0].persona() {
            Some(_) => {
                self.has_unread_tell &= seat != Seat::LEAD;
                prompts::prompt(self, is_first, &mail)
            }
            None => String::new(),
        }
    }

    fn count(&mut self, from: Seat, message: &Message) {
        if from == Seat::LEAD && message.stand_in.is_none() {
            self.lead_asks += u32::from(message.kind == MessageKind::Ask);
            self.lead_announcements += u32::from(message.kind == MessageKind::Announce);
        }
    }
}
