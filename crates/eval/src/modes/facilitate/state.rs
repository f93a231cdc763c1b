//! The state of a facilitated session, folded from its events.

use std::rc::Rc;

use convene_bus::{self as bus, Bus, Post, Seat};
use convene_trace::event::{
    AgentName, AskId, Conclusion, DeliveredAsk, Event, Member, Message, MessageKind, Record, Role,
    Seq, SessionStart, StandIn, Verdict,
};

use super::{
    prompts,
    review::ReviewState,
    tree::TreeState,
    votes::{Expired, VoteTally},
};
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
    /// Who acts in the round under way, and the mail of each. Empty between rounds.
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
    pub(super) has_asked_checks_first: bool,
    pub(super) tree: TreeState,
    pub(super) review: ReviewState,
}

/// The members with a seat on the bus: all but the verifier, which comes last.
fn seated(start: &SessionStart) -> &[Member] {
    match start.roster.split_last() {
        Some((last, others)) if last.role == Role::Verifier && !others.is_empty() => others,
        _ => &start.roster,
    }
}

impl FacilitateState {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self {
            bus: Bus::new(seated(&start).len()),
            round: 0,
            woken: Vec::new(),
            delivered: Vec::new(),
            votes: VoteTally::new(&start),
            conclusion: None,
            latest_violation: None,
            has_unread_tell: false,
            lead_announcements: 0,
            lead_asks: 0,
            has_asked_checks_first: false,
            tree: TreeState::default(),
            review: ReviewState::default(),
            start,
        }
    }

    /// Every seat comes from the bus, which was made for this roster.
    pub(super) fn name(&self, seat: Seat) -> &AgentName {
        &self.start.roster[seat.0].name
    }

    pub(super) fn seated(&self) -> &[Member] {
        seated(&self.start)
    }

    /// The participants that the change concerns.
    pub(super) fn applicable(&self) -> impl Iterator<Item = (Seat, &Member)> {
        let participants = self.seated().iter().enumerate().skip(1);
        participants
            .filter(|(_, member)| self.votes.is_in_scope(&member.name))
            .map(|(seat, member)| (Seat(seat), member))
    }

    pub(super) fn message(&self, from: Seat, kind: MessageKind, text: String) -> Message {
        Message::new(self.name(from).clone(), kind, text)
    }

    /// A question that the runtime asks in the lead's name.
    pub(super) fn ask_for_lead(&self, why: StandIn, question: &str, to: Vec<AgentName>) -> Event {
        let mut ask = self.message(Seat::LEAD, MessageKind::Ask, question.to_owned());
        (ask.to, ask.stand_in) = (to, Some(why));
        Event::Message(ask)
    }

    pub(super) fn answer(&self, seat: Seat, ask: &OpenAsk, text: String) -> Message {
        let mut answer = self.message(seat, MessageKind::Answer, text);
        answer.to = vec![self.name(ask.from).clone()];
        answer.ask_id = Some(AskId(ask.id.0));
        answer
    }

    /// Who owed whom an answer when the round began.
    pub(super) fn debts(&self) -> impl Iterator<Item = String> {
        self.bus.open_asks().map(|ask| {
            let (debtor, asker) = (self.name(ask.to), self.name(ask.from));
            format!("{debtor} owes {asker} an answer to ask#{}", ask.id.0)
        })
    }

    /// The verdict, once the round in which it was given has ended. A success is checked against
    /// the votes again, since a no-go can arrive in the same round.
    pub(super) fn ending(&self) -> Option<Ending> {
        let Conclusion { success, summary, .. } = self.conclusion.as_ref()?;
        Some(match self.votes.unmet(Expired::Lacking) {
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
        self.tree.apply(record);
        self.review.apply(&record.event);
        if !matches!(record.event, Event::Message(_) | Event::SessionStart(_)) {
            self.votes.apply(record, state);
        }
        match &record.event {
            Event::Round(round) => {
                self.round = round.number;
                let seats = round.woken.iter().filter_map(seat_of);
                self.woken = seats.map(|seat| (seat, self.wake(seat))).collect();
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
        // Between rounds nobody is reading, so there is no timing to hide.
        if self.woken.is_empty()
            && matches!(
                record.event,
                Event::Tree(_) | Event::Change(_) | Event::Repro(_) | Event::Ruling(_)
            )
        {
            self.votes.deliver();
        }
    }

    fn wake(&mut self, seat: Seat) -> String {
        let mail = self.bus.wake(seat);
        match self.start.roster[seat.0].persona() {
            Some(_) => {
                self.has_unread_tell &= seat != Seat::LEAD;
                prompts::mail_for(self, &mail)
            }
            None => String::new(),
        }
    }

    fn count(&mut self, from: Seat, message: &Message) {
        self.has_asked_checks_first |= message.stand_in == Some(StandIn::ChecksFirst);
        if from == Seat::LEAD && message.stand_in.is_none() {
            self.lead_asks += u32::from(message.kind == MessageKind::Ask);
            self.lead_announcements += u32::from(message.kind == MessageKind::Announce);
        }
    }
}
