//! The bus's state and rules.

use std::collections::{BTreeMap, BTreeSet};

use crate::{AskId, Mail, Next, OpenAsk, Post, Refusal, Seat};

/// The messages of one session, and who owes whom an answer.
///
/// Within a round a seat sees only its own posts; everything else changes on delivery.
#[derive(Clone, Debug)]
pub struct Bus<M> {
    seats: Vec<Mailbox<M>>,
    open: BTreeMap<AskId, OpenAsk<M>>,
    /// Kept once, and not for each reader, so that memory stays in proportion to the traffic.
    announcements: Vec<(Arrival, Seat, M)>,
    asks_given: u64,
    arrivals: Arrival,
    lead_was_reminded: bool,
}

/// The order in which mail was delivered.
type Arrival = u64;

#[derive(Clone, Debug)]
struct Mailbox<M> {
    inbox: Vec<(Arrival, Mail<M>)>,
    notes: Vec<M>,
    outbox: Vec<Post<M>>,
    announcements_read: usize,
    owes: BTreeMap<AskId, AskState>,
    awaited_answers: usize,
    is_ready: bool,
}

/// How far a seat has got with an Ask that it owes an answer to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum AskState {
    Unread,
    /// Read at the latest wake-up.
    Fresh,
    /// Read at an earlier wake-up.
    Old,
    Reminded,
}

impl<M: Clone> Bus<M> {
    /// A bus for a roster of this length, whose lead is ready to wake.
    pub fn new(seats: usize) -> Self {
        let mailbox = |seat| Mailbox {
            inbox: Vec::new(),
            notes: Vec::new(),
            outbox: Vec::new(),
            announcements_read: 0,
            owes: BTreeMap::new(),
            awaited_answers: 0,
            is_ready: Seat(seat) == Seat::LEAD,
        };
        Self {
            seats: (0..seats).map(mailbox).collect(),
            open: BTreeMap::new(),
            announcements: Vec::new(),
            asks_given: 0,
            arrivals: 0,
            lead_was_reminded: false,
        }
    }

    /// What must happen before the session can move on.
    pub fn next(&self) -> Next {
        if self.seats.iter().any(|mailbox| !mailbox.outbox.is_empty()) {
            return Next::Deliver;
        }
        let ready: Vec<_> =
            self.roster().filter(|(_, mailbox)| mailbox.is_ready).map(|(seat, _)| seat).collect();
        if !ready.is_empty() {
            return Next::Wake(ready);
        }
        match self.open.values().next_back() {
            Some(ask) if self.state_of(ask) == Some(AskState::Reminded) => {
                Next::GiveUp(ask.to, ask.id)
            }
            Some(ask) => Next::Remind(ask.to, Some(ask.id)),
            None if self.has_notes(Seat::LEAD) => Next::Wake(vec![Seat::LEAD]),
            None if self.lead_was_reminded || self.seats.is_empty() => Next::Stalled,
            None => Next::Remind(Seat::LEAD, None),
        }
    }

    /// Hands a seat its mail, in the order of delivery, with system notes last.
    pub fn wake(&mut self, seat: Seat) -> Vec<Mail<M>> {
        let Some(mailbox) = self.seats.get_mut(seat.0) else { return Vec::new() };
        mailbox.is_ready = false;
        for state in mailbox.owes.values_mut() {
            *state = match *state {
                AskState::Unread => AskState::Fresh,
                AskState::Fresh | AskState::Old => AskState::Old,
                AskState::Reminded => AskState::Reminded,
            };
        }
        let mut mail = std::mem::take(&mut mailbox.inbox);
        let unread = self.announcements.iter().skip(mailbox.announcements_read);
        mail.extend(unread.filter(|(_, from, _)| *from != seat).map(|(arrival, from, body)| {
            (*arrival, Mail::Shared { from: *from, body: body.clone() })
        }));
        mailbox.announcements_read = self.announcements.len();
        mail.sort_by_key(|(arrival, _)| *arrival);
        mail.into_iter()
            .map(|(_, mail)| mail)
            .chain(mailbox.notes.drain(..).map(Mail::System))
            .collect()
    }

    /// Whether [`Self::post`] would accept this.
    pub fn check(&self, from: Seat, post: &Post<M>) -> Result<(), Refusal> {
        let exists = |seat: Seat| self.seats.get(seat.0).map(drop).ok_or(Refusal::NoSuchSeat(seat));
        exists(from)?;
        match post {
            Post::Ask { to, .. } if to.is_empty() || to.contains(&from) => {
                Err(Refusal::NobodyToAsk)
            }
            Post::Ask { to, .. } => to.iter().copied().try_for_each(exists),
            Post::Answer { ask, .. } if !self.owed_by(from).any(|owed| owed.id == *ask) => {
                Err(Refusal::NotOwed(*ask))
            }
            Post::Answer { .. } | Post::Announce(_) => Ok(()),
        }
    }

    /// Holds a message until the round ends.
    pub fn post(&mut self, from: Seat, mut post: Post<M>) -> Result<(), Refusal> {
        self.check(from, &post)?;
        let mailbox = self.seats.get_mut(from.0).ok_or(Refusal::NoSuchSeat(from))?;
        match &mut post {
            Post::Ask { to, .. } => *to = BTreeSet::from_iter(to.drain(..)).into_iter().collect(),
            Post::Answer { ask, .. } => drop(mailbox.owes.remove(ask)),
            Post::Announce(_) => {}
        }
        mailbox.outbox.push(post);
        Ok(())
    }

    /// The Asks that the next delivery will open, with the ids that it will give them.
    pub fn undelivered_asks(&self) -> Vec<OpenAsk<M>> {
        let mut asks = Vec::new();
        for (from, mailbox) in self.roster() {
            for post in &mailbox.outbox {
                let Post::Ask { to, body } = post else { continue };
                for to in to {
                    let id = AskId(self.asks_given + asks.len() as u64 + 1);
                    asks.push(OpenAsk { id, from, to: *to, body: body.clone() });
                }
            }
        }
        asks
    }

    /// Ends the round: delivers every post, in roster order.
    pub fn deliver(&mut self) {
        let outboxes: Vec<_> =
            self.seats.iter_mut().map(|mailbox| std::mem::take(&mut mailbox.outbox)).collect();
        let mut answered = Vec::new();
        for (from, outbox) in outboxes.into_iter().enumerate() {
            for post in outbox {
                self.arrivals += 1;
                match post {
                    Post::Ask { to, body } => {
                        to.into_iter().for_each(|to| self.open_ask(Seat(from), to, body.clone()))
                    }
                    Post::Answer { ask, body } => answered.extend(self.settle(ask, body)),
                    Post::Announce(body) => {
                        self.announcements.push((self.arrivals, Seat(from), body))
                    }
                }
            }
        }
        for asker in answered {
            let mailbox = &mut self.seats[asker.0];
            mailbox.is_ready |= mailbox.awaited_answers == 0;
        }
    }

    fn open_ask(&mut self, from: Seat, to: Seat, body: M) {
        self.asks_given += 1;
        let id = AskId(self.asks_given);
        self.seats[from.0].awaited_answers += 1;
        let recipient = &mut self.seats[to.0];
        recipient.inbox.push((self.arrivals, Mail::Ask { id, from, body: body.clone() }));
        recipient.owes.insert(id, AskState::Unread);
        recipient.is_ready = true;
        self.open.insert(id, OpenAsk { id, from, to, body });
    }

    /// Closes an Ask with its answer, and returns the seat that asked.
    fn settle(&mut self, id: AskId, body: M) -> Option<Seat> {
        let ask = self.open.remove(&id)?;
        let asker = &mut self.seats[ask.from.0];
        asker.inbox.push((self.arrivals, Mail::Answer { id, from: ask.to, body }));
        asker.awaited_answers -= 1;
        Some(ask.from)
    }

    /// Wakes a seat with a reminder of every Ask that it owes, or of the verdict if it owes none.
    pub fn remind(&mut self, seat: Seat, body: M) {
        let Some(mailbox) = self.seats.get_mut(seat.0) else { return };
        self.lead_was_reminded |= seat == Seat::LEAD && mailbox.owes.is_empty();
        mailbox.owes.values_mut().for_each(|state| *state = AskState::Reminded);
        mailbox.notes.push(body);
        mailbox.is_ready = true;
    }

    /// Leaves a note for the lead's next wake-up. It wakes the lead only when no Ask is open.
    pub fn tell_lead(&mut self, body: M) {
        if let Some(mailbox) = self.seats.get_mut(Seat::LEAD.0) {
            mailbox.notes.push(body);
        }
    }

    /// Whether a note waits for this seat.
    fn has_notes(&self, seat: Seat) -> bool {
        self.seats.get(seat.0).is_some_and(|mailbox| !mailbox.notes.is_empty())
    }

    /// The Asks that were open when the round began, oldest first.
    pub fn open_asks(&self) -> impl Iterator<Item = &OpenAsk<M>> {
        self.open.values()
    }

    /// The Asks that a seat has yet to answer, oldest first.
    pub fn owed_by(&self, seat: Seat) -> impl Iterator<Item = &OpenAsk<M>> {
        let owed = self.seats.get(seat.0).into_iter().flat_map(|mailbox| mailbox.owes.keys());
        owed.filter_map(|id| self.open.get(id))
    }

    /// Whether a seat has asked something, in this round or before, that it has no answer to.
    pub fn is_waiting(&self, seat: Seat) -> bool {
        self.seats
            .get(seat.0)
            .is_some_and(|mailbox| mailbox.awaited_answers > 0 || mailbox.has_asked())
    }

    /// Whether a woken seat has done all that it can in this round.
    pub fn has_yielded(&self, seat: Seat) -> bool {
        let Some(mailbox) = self.seats.get(seat.0) else { return true };
        if mailbox.outbox.is_empty() {
            false
        } else if mailbox.has_asked() {
            true
        } else if mailbox.awaited_answers > 0 {
            // The seat may leave an older Ask open while it waits for answers to its own Asks.
            mailbox.owes.values().all(|state| *state == AskState::Old)
        } else {
            seat != Seat::LEAD && mailbox.owes.is_empty()
        }
    }

    fn roster(&self) -> impl Iterator<Item = (Seat, &Mailbox<M>)> {
        self.seats.iter().enumerate().map(|(seat, mailbox)| (Seat(seat), mailbox))
    }

    fn state_of(&self, ask: &OpenAsk<M>) -> Option<AskState> {
        self.seats.get(ask.to.0)?.owes.get(&ask.id).copied()
    }
}

impl<M> Mailbox<M> {
    fn has_asked(&self) -> bool {
        self.outbox.iter().any(|post| matches!(post, Post::Ask { .. }))
    }
}
