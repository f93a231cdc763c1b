//! Where each participant stands: its vote, or why it has none.

use std::collections::HashMap;

use crate::event::{
    AgentName, Event, Member, Message, MessageKind, Mind, Seq, StandIn, System, Verdict, Vote,
};

/// The participants' votes. The lead has none.
#[derive(Clone, Debug, Default)]
pub struct Votes {
    lead: Option<AgentName>,
    voters: Vec<Voter>,
    index: HashMap<AgentName, usize>,
}

/// One participant.
#[derive(Clone, Debug)]
pub struct Voter {
    pub name: AgentName,
    /// Whether success needs its go.
    pub required: bool,
    /// Whether the lead has asked it anything.
    pub was_asked: bool,
    /// Whether the runtime has asked it for a vote, after an answer that had none.
    pub was_asked_to_vote: bool,
    /// Why the runtime gave its latest answer in its name, if the runtime did.
    pub no_answer: Option<StandIn>,
    is_check: bool,
    /// The message that holds its vote, or else its latest answer to the lead.
    statement: Option<Statement>,
}

#[derive(Clone, Debug)]
struct Statement {
    seq: Seq,
    text: String,
    verdict: Option<Verdict>,
}

/// What a participant's message did to its vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    /// The message now speaks for the participant, with or without a verdict.
    Replaces,
    /// The message has no verdict, and the earlier vote stands.
    KeepsVote,
}

impl Votes {
    pub fn new(roster: &[Member]) -> Self {
        // The chair succeeds only if everyone says go.
        let all_required = roster.first().is_some_and(|lead| lead.mind == Mind::Rules);
        let mut votes = Self::default();
        for member in roster {
            if let Some(voter) = votes.enroll(&member.name) {
                voter.required = member.required || all_required;
                voter.is_check = matches!(member.mind, Mind::Check(_));
            }
        }
        votes
    }

    /// Returns how the event counts, if it is an answer to the lead or an announced no-go.
    pub fn apply(&mut self, source: &AgentName, seq: Seq, event: &Event) -> Option<Counted> {
        match event {
            Event::SessionStart(start) => *self = Self::new(&start.roster),
            Event::AgentStart(start) => _ = self.enroll(&start.agent),
            Event::System(System::Init(_)) | Event::Assistant(_) => _ = self.enroll(source),
            Event::Message(message) => return self.add_message(seq, message),
            _ => {}
        }
        None
    }

    pub fn is_lead(&self, name: &AgentName) -> bool {
        self.lead.as_ref() == Some(name)
    }

    pub fn get(&self, name: &AgentName) -> Option<&Voter> {
        self.voters.get(*self.index.get(name)?)
    }

    /// In roster order.
    pub fn iter(&self) -> impl Iterator<Item = &Voter> + Clone {
        self.voters.iter()
    }

    fn add_message(&mut self, seq: Seq, message: &Message) -> Option<Counted> {
        self.enroll(&message.from);
        if message.kind == MessageKind::Ask && self.is_lead(&message.from) {
            for name in &message.to {
                let Some(voter) = self.enroll(name) else { continue };
                voter.was_asked = true;
                voter.was_asked_to_vote |= message.stand_in == Some(StandIn::VoteRequest);
            }
        }
        // A go counts only when the lead asked for it, but a no-go is never lost for coming late.
        let counts = match message.kind {
            MessageKind::Answer => message.to.first().is_some_and(|to| self.is_lead(to)),
            MessageKind::Announce => message.verdict == Some(Verdict::NoGo),
            MessageKind::Ask => false,
        };
        if counts { Some(self.enroll(&message.from)?.count(seq, message)) } else { None }
    }

    /// The voter of that name, which is added if it is new, or `None` for the lead. Other programs'
    /// traces have no roster, so their lead is the first agent to appear.
    fn enroll(&mut self, name: &AgentName) -> Option<&mut Voter> {
        if self.lead.get_or_insert_with(|| name.clone()) == name {
            return None;
        }
        let index = *self.index.entry(name.clone()).or_insert(self.voters.len());
        if index == self.voters.len() {
            self.voters.push(Voter {
                name: name.clone(),
                required: false,
                was_asked: false,
                was_asked_to_vote: false,
                no_answer: None,
                is_check: false,
                statement: None,
            });
        }
        self.voters.get_mut(index)
    }
}

impl Voter {
    /// The verdict that counts. The gate and every reader take it from here and nowhere else.
    pub fn verdict(&self) -> Option<Verdict> {
        self.statement.as_ref()?.verdict
    }

    /// Whether the run cannot succeed while this participant stands where it does.
    pub fn blocks_success(&self) -> bool {
        self.required && self.verdict() != Some(Verdict::Go)
    }

    /// Whether it gave its latest answer itself, and has no vote.
    pub fn answered_without_vote(&self) -> bool {
        self.statement.is_some() && self.verdict().is_none() && self.no_answer.is_none()
    }

    /// The vote as a summary gives it, without notes.
    pub fn to_vote(&self) -> Vote {
        Vote {
            verdict: self.verdict(),
            message: self.statement.as_ref().map(|statement| statement.text.clone()),
            seq: self.statement.as_ref().map(|statement| statement.seq),
            ..Vote::new(self.name.clone(), self.required)
        }
    }

    fn count(&mut self, seq: Seq, message: &Message) -> Counted {
        self.no_answer = message.stand_in;
        // A model's vote stands until it votes again. A check that fails to run loses its vote.
        let has_voted = self.statement.as_ref().is_some_and(|earlier| earlier.verdict.is_some());
        if has_voted && message.verdict.is_none() && !self.is_check {
            return Counted::KeepsVote;
        }
        let (text, verdict) = (message.text.clone(), message.verdict);
        self.statement = Some(Statement { seq, text, verdict });
        Counted::Replaces
    }
}
