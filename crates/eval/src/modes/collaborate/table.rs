//! One planning, folded from its events: who has said what, and who speaks next.
//!
//! A turn runs from a `round` event that names its speaker to a `delivery`.

use std::{collections::VecDeque, time::Duration};

use convene_trace::event::{
    AgentName, AskId, ConversationId, DeliveredAsk, Event, Limit, LimitKind, Message, MessageKind,
    Plan, PlanVote, Record, Seq, SessionStart, WakeEnd,
};

use super::prompts;

pub(super) struct Table {
    /// Counts the run's plannings from 1.
    pub(super) number: u32,
    /// What a person asked for, and the plan that they sent back here.
    pub(super) sent_back: Option<(String, Plan)>,
    /// The run's running time when it began.
    pub(super) began: Duration,
    pub(super) planners: Vec<Planner>,
    pub(super) remarks: Vec<Remark>,
    pub(super) turn: Option<Turn>,
    pub(super) turns_taken: u32,
    /// Turns in a row that a provider has failed.
    pub(super) failures: usize,
    /// The limit that has ended it.
    pub(super) limit: Option<Limit>,
    pub(super) asks_made: u64,
    rounds: usize,
    /// How many regular turns have been taken or passed over.
    position: usize,
    /// Those who were asked or mentioned, and speak out of turn.
    called: VecDeque<usize>,
}

pub(super) struct Planner {
    pub(super) name: AgentName,
    /// On the current version.
    pub(super) vote: Option<PlanVote>,
    pub(super) owes: Vec<DeliveredAsk>,
    /// How many remarks it has been given; `None` before its first turn.
    heard: Option<usize>,
    has_turns: bool,
}

/// Something that every other planner gets to read.
pub(super) struct Remark {
    pub(super) from: AgentName,
    /// What the speaker does by it, such as ` asks bob`.
    pub(super) deed: String,
    pub(super) text: String,
    pub(super) asks: Vec<DeliveredAsk>,
}

#[derive(Clone)]
pub(super) struct Turn {
    pub(super) seat: usize,
    pub(super) round: u32,
    /// The first remark that is new to the speaker; `None` in its first turn.
    pub(super) news_from: Option<usize>,
    /// It has proposed, voted, asked or answered.
    pub(super) has_acted: bool,
    /// Its last words, until they have been passed on.
    pub(super) words: String,
    /// What it has asked, to be delivered when it ends.
    pub(super) asks: Vec<DeliveredAsk>,
    has_failed: bool,
}

impl Planner {
    pub(super) fn agrees(&self) -> bool {
        self.vote.as_ref().is_some_and(|vote| vote.agree)
    }
}

impl Table {
    pub(super) fn new(
        start: &SessionStart,
        number: u32,
        sent_back: Option<(String, Plan)>,
        began: Duration,
    ) -> Self {
        let thinkers = start.roster.iter().filter(|member| member.persona().is_some());
        let planner =
            |name| Planner { name, vote: None, owes: Vec::new(), heard: None, has_turns: true };
        Self {
            number,
            sent_back,
            began,
            planners: thinkers.map(|member| planner(member.name.clone())).collect(),
            remarks: Vec::new(),
            turn: None,
            turns_taken: 0,
            failures: 0,
            limit: None,
            asks_made: 0,
            rounds: start.work.as_ref().map_or(0, |work| work.rounds as usize),
            position: 0,
            called: VecDeque::new(),
        }
    }

    pub(super) fn has_planners(&self) -> bool {
        !self.planners.is_empty()
    }

    pub(super) fn is_unanimous(&self) -> bool {
        self.has_planners() && self.planners.iter().all(Planner::agrees)
    }

    pub(super) fn seat(&self, name: &str) -> Option<usize> {
        self.planners.iter().position(|planner| planner.name.as_str().eq_ignore_ascii_case(name))
    }

    /// A revision starts every planner afresh, with a new allowance of turns.
    pub(super) fn conversation(&self, of: &str) -> ConversationId {
        match self.number {
            ..2 => of.into(),
            number => format!("{of}/{number}").into(),
        }
    }

    /// The next speaker and the round, unless the rounds are over.
    pub(super) fn next_turn(&self) -> Option<(&AgentName, u32)> {
        let (seat, position) = self.next_seat()?;
        let round = position.div_ceil(self.planners.len()).max(1);
        Some((&self.planners[seat].name, round.try_into().unwrap_or(u32::MAX)))
    }

    /// The next speaker's seat, and the position once it has spoken.
    fn next_seat(&self) -> Option<(usize, usize)> {
        let seats = self.planners.len();
        let slots = (self.position..self.rounds.saturating_mul(seats)).take(seats);
        let regular = slots
            .map(|slot| (slot % seats, slot + 1))
            .find(|(seat, _)| self.has_cause_to_speak(*seat));
        match self.called.iter().find(|seat| self.planners[**seat].has_turns) {
            Some(seat) if regular.is_none_or(|(next, _)| next != *seat) => {
                Some((*seat, self.position))
            }
            _ => regular,
        }
    }

    /// One who has voted and has nothing new to read would only be paid to say the same again.
    fn has_cause_to_speak(&self, seat: usize) -> bool {
        let planner = &self.planners[seat];
        let mut unheard = self.remarks.iter().skip(planner.heard.unwrap_or(0));
        planner.has_turns
            && (planner.vote.is_none() || unheard.any(|remark| remark.from != planner.name))
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Round(round) => self.begin_turn(round.number),
            Event::Plan(plan) => {
                self.planners.iter_mut().for_each(|planner| planner.vote = None);
                let Some(author) = &plan.author else { return };
                self.voted(PlanVote::new(author.clone(), plan.version, true));
                self.acted(
                    author,
                    format!(" proposes version {}", plan.version),
                    prompts::plan(plan),
                );
            }
            Event::PlanVote(vote) => {
                self.voted(vote.clone());
                let side = if vote.agree { "for" } else { "against" };
                self.acted(
                    &vote.agent,
                    format!(" votes {side} version {}", vote.version),
                    vote.reason.clone(),
                );
            }
            Event::Message(message) => self.heard(message, record.seq),
            Event::Result(result) => {
                let Some(turn) = &mut self.turn else { return };
                turn.has_failed = result.subtype == WakeEnd::ErrorDuringExecution;
                self.planners[turn.seat].has_turns = result.subtype != WakeEnd::ErrorMaxTurns;
                if result.subtype == WakeEnd::Success {
                    turn.words.clone_from(&result.result);
                }
            }
            Event::Delivery(delivery) => self.end_turn(&delivery.asks),
            Event::Limit(limit) => {
                if matches!(
                    limit.limit,
                    LimitKind::Rounds | LimitKind::PlanningMessages | LimitKind::PlanningTimeout
                ) {
                    self.limit = Some(limit.clone());
                }
            }
            _ => {}
        }
    }

    fn begin_turn(&mut self, round: u32) {
        let Some((seat, position)) = self.next_seat() else { return };
        self.position = position;
        self.called.retain(|called| *called != seat);
        self.turns_taken = self.turns_taken.saturating_add(1);
        let news_from = self.planners[seat].heard.replace(self.remarks.len());
        self.turn = Some(Turn {
            seat,
            round,
            news_from,
            has_acted: false,
            words: String::new(),
            asks: Vec::new(),
            has_failed: false,
        });
    }

    fn end_turn(&mut self, asks: &[DeliveredAsk]) {
        let Some(turn) = self.turn.take() else { return };
        self.failures = if turn.has_failed { self.failures + 1 } else { 0 };
        // Planning chases no answer: silence costs the asker nothing but the reply.
        self.planners[turn.seat].owes.clear();
        for ask in asks {
            if let Some(seat) = self.seat(ask.to.as_str()) {
                self.planners[seat].owes.push(ask.clone());
            }
        }
    }

    fn heard(&mut self, message: &Message, seq: Seq) {
        let Message { from, to, text, .. } = message;
        let names = to.iter().map(AgentName::as_str).collect::<Vec<_>>().join(", ");
        let mut called = mentions(text).filter_map(|name| self.seat(name)).collect::<Vec<_>>();
        let mut remark = Remark {
            from: from.clone(),
            deed: String::new(),
            text: text.clone(),
            asks: Vec::new(),
        };
        match message.kind {
            MessageKind::Ask => {
                called.splice(..0, to.iter().filter_map(|name| self.seat(name.as_str())));
                remark.deed = format!(" asks {names}");
                for name in to {
                    self.asks_made += 1;
                    remark.asks.push(DeliveredAsk::new(
                        AskId(self.asks_made),
                        from.clone(),
                        name.clone(),
                        seq,
                    ));
                }
            }
            MessageKind::Answer => {
                remark.deed = format!(" answers {names}");
                let is_open = |ask: &DeliveredAsk| Some(ask.ask_id) != message.ask_id;
                self.planners.iter_mut().for_each(|planner| planner.owes.retain(is_open));
            }
            _ => {}
        }
        let Some(turn) = &mut self.turn else { return };
        for seat in called {
            if seat != turn.seat && !self.called.contains(&seat) {
                self.called.push_back(seat);
            }
        }
        turn.asks.extend_from_slice(&remark.asks);
        if message.call.is_some() {
            turn.has_acted = true;
        } else {
            turn.words.clear();
        }
        self.remarks.push(remark);
    }

    fn voted(&mut self, vote: PlanVote) {
        if let Some(seat) = self.seat(vote.agent.as_str()) {
            self.planners[seat].vote = Some(vote);
        }
    }

    fn acted(&mut self, from: &AgentName, deed: String, text: String) {
        self.turn.iter_mut().for_each(|turn| turn.has_acted = true);
        self.remarks.push(Remark { from: from.clone(), deed, text, asks: Vec::new() });
    }
}

/// The names after an `@` that starts a word.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"@-_./".contains(letter));
    words.filter_map(|word| word.strip_prefix('@')).map(|name| name.trim_end_matches(['.', '-']))
}
