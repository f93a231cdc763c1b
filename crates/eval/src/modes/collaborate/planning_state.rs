//! The planning phase, folded from its events: who has said what, and who speaks next.
//!
//! A turn runs from a `round` event that names its speaker to a `delivery`.

use std::{collections::VecDeque, time::Duration};

use convene_trace::{
    event::{
        AgentName, AskId, ConversationId, DeliveredAsk, Event, Limit, LimitKind, Message,
        MessageKind, Plan, PlanVote, Record, Seq, SessionStart, WakeEnd,
    },
    state::OpenAsks,
};

use super::prompts;

#[derive(Default)]
pub(super) struct PlanningState {
    /// Which planning phase of the run this is, from 1. A revision begins another.
    pub(super) number: u32,
    /// What a person asked for, and the plan that they sent back here.
    pub(super) sent_back: Option<(String, Plan)>,
    /// The run's running time when this phase began.
    pub(super) began: Duration,
    pub(super) planners: Vec<Planner>,
    pub(super) remarks: Vec<Remark>,
    pub(super) turn: Option<Turn>,
    pub(super) turns_taken: u32,
    /// How many turns in a row ended in a provider failure.
    pub(super) failures: usize,
    /// The limit that ended this phase, if one did.
    pub(super) limit: Option<Limit>,
    pub(super) open_asks: OpenAsks,
    /// In the whole run, so that ask ids stay unique.
    pub(super) asks_made: u64,
    rounds: usize,
    /// How many regular turns have been taken or passed over.
    position: usize,
    /// The seats that were asked or mentioned, and so speak out of turn.
    called: VecDeque<usize>,
}

pub(super) struct Planner {
    pub(super) name: AgentName,
    /// Its vote on the current version of the plan.
    pub(super) vote: Option<PlanVote>,
    /// How many remarks it has been given; `None` before its first turn.
    heard: Option<usize>,
    has_turns: bool,
}

/// Something that every other planner gets to read.
pub(super) struct Remark {
    pub(super) from: AgentName,
    pub(super) kind: RemarkKind,
    pub(super) text: String,
    pub(super) asks: Vec<DeliveredAsk>,
}

pub(super) enum RemarkKind {
    Proposal { version: u32 },
    Vote { version: u32, agree: bool },
    Ask(Vec<AgentName>),
    Answer(Vec<AgentName>),
    Announcement,
}

#[derive(Clone, Default)]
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

impl PlanningState {
    pub(super) fn new(
        start: &SessionStart,
        number: u32,
        sent_back: Option<(String, Plan)>,
        began: Duration,
    ) -> Self {
        let models = start.roster.iter().filter(|member| member.persona().is_some());
        let planner = |name| Planner { name, vote: None, heard: None, has_turns: true };
        Self {
            number,
            sent_back,
            began,
            planners: models.map(|member| planner(member.name.clone())).collect(),
            rounds: start.work.as_ref().map_or(0, |work| work.rounds as usize),
            ..Self::default()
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
            .find(|(seat, _)| self.has_reason_to_speak(*seat));
        match self.called.iter().find(|seat| self.planners[**seat].has_turns) {
            Some(seat) if regular.is_none_or(|(next, _)| next != *seat) => {
                Some((*seat, self.position))
            }
            _ => regular,
        }
    }

    /// A planner that has voted and has nothing new to read is skipped, to save a model call.
    fn has_reason_to_speak(&self, seat: usize) -> bool {
        let planner = &self.planners[seat];
        let mut unheard = self.remarks.iter().skip(planner.heard.unwrap_or(0));
        planner.has_turns
            && (planner.vote.is_none() || unheard.any(|remark| remark.from != planner.name))
    }

    pub(super) fn apply(&mut self, record: &Record) {
        self.open_asks.apply(record.seq, &record.event, |_| ());
        match &record.event {
            Event::Round(round) => self.begin_turn(round.number),
            Event::Plan(plan) => {
                self.planners.iter_mut().for_each(|planner| planner.vote = None);
                let Some(author) = &plan.author else { return };
                self.add_vote(PlanVote::new(author.clone(), plan.version, true));
                let kind = RemarkKind::Proposal { version: plan.version };
                self.add_action(author, kind, prompts::plan(plan));
            }
            Event::PlanVote(vote) => {
                self.add_vote(vote.clone());
                let kind = RemarkKind::Vote { version: vote.version, agree: vote.agree };
                self.add_action(&vote.agent, kind, vote.reason.clone());
            }
            Event::Message(message) => self.add_message(message, record.seq),
            Event::Result(result) => {
                let Some(turn) = &mut self.turn else { return };
                turn.has_failed = result.subtype == WakeEnd::ErrorDuringExecution;
                self.planners[turn.seat].has_turns = result.subtype != WakeEnd::ErrorMaxTurns;
                if result.subtype == WakeEnd::Success {
                    turn.words.clone_from(&result.result);
                }
            }
            Event::Delivery(_) => self.end_turn(),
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
        self.turn = Some(Turn { seat, round, news_from, ..Turn::default() });
    }

    fn end_turn(&mut self) {
        let Some(turn) = self.turn.take() else { return };
        self.failures = if turn.has_failed { self.failures + 1 } else { 0 };
    }

    fn add_message(&mut self, message: &Message, seq: Seq) {
        let Message { from, to, text, .. } = message;
        let mut called = mentions(text).filter_map(|name| self.seat(name)).collect::<Vec<_>>();
        let mut asks = Vec::new();
        let kind = match message.kind {
            MessageKind::Ask => {
                called.splice(..0, to.iter().filter_map(|name| self.seat(name.as_str())));
                for name in to {
                    self.asks_made += 1;
                    asks.push(DeliveredAsk::new(
                        AskId(self.asks_made),
                        from.clone(),
                        name.clone(),
                        seq,
                    ));
                }
                RemarkKind::Ask(to.clone())
            }
            MessageKind::Answer => RemarkKind::Answer(to.clone()),
            _ => RemarkKind::Announcement,
        };
        let Some(turn) = &mut self.turn else { return };
        for seat in called {
            if seat != turn.seat && !self.called.contains(&seat) {
                self.called.push_back(seat);
            }
        }
        turn.asks.extend_from_slice(&asks);
        if message.call.is_some() {
            turn.has_acted = true;
        } else {
            turn.words.clear();
        }
        self.remarks.push(Remark { from: from.clone(), kind, text: text.clone(), asks });
    }

    fn add_vote(&mut self, vote: PlanVote) {
        if let Some(seat) = self.seat(vote.agent.as_str()) {
            self.planners[seat].vote = Some(vote);
        }
    }

    fn add_action(&mut self, from: &AgentName, kind: RemarkKind, text: String) {
        self.turn.iter_mut().for_each(|turn| turn.has_acted = true);
        self.remarks.push(Remark { from: from.clone(), kind, text, asks: Vec::new() });
    }
}

/// The names after an `@` that starts a word.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"@-_./".contains(letter));
    words.filter_map(|word| word.strip_prefix('@')).map(|name| name.trim_end_matches(['.', '-']))
}
