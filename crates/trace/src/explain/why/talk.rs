//! Who asked, who answered, how each voted, and what they had heard by then.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{
    Quote,
    activity::{Activity, Evidence},
    recent::Recent,
};
use crate::{
    event::{
        AgentName, AskId, CheckRun, Delivery, Event, Message, MessageKind, Seq, StandIn, System,
        Verdict, Vote,
    },
    explain::is_vote,
    read::{Line, Origin},
};

/// One agent's part in the talk.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Voice {
    pub(super) name: AgentName,
    pub(super) required: bool,
    pub(super) standing: Standing,
    /// The statement that holds its standing vote.
    pub(super) vote: Option<Statement>,
    /// Its other answers.
    pub(super) answers: Recent<Statement, 5>,
    /// What weakens its vote.
    pub(super) notes: Vec<String>,
    /// How many messages it sent itself.
    pub(super) messages: u64,
    /// How many announcements had been delivered when it last woke, and when it last voted.
    #[serde(skip)]
    heard: u64,
    #[serde(skip)]
    heard_at_vote: u64,
}

/// From the most to the least likely cause of a red build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Standing {
    NoGo,
    /// The runtime answered in its name.
    NoAnswer,
    /// It was asked, and the run ended first.
    Silent,
    NeverAsked,
    /// It answered without a vote.
    NoVote,
    Go,
    Lead,
}

/// An answer, or an announced no-go.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Statement {
    pub(super) seq: Seq,
    pub(super) question: Option<Quote>,
    pub(super) text: String,
    pub(super) verdict: Option<Verdict>,
    /// Whether the verdict was read from its first word, in a trace that has no votes.
    pub(super) inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stand_in: Option<StandIn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) check: Option<CheckRun>,
    pub(super) evidence: Evidence,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct VoteChange {
    pub(super) seq: Seq,
    pub(super) agent: AgentName,
    pub(super) from: Verdict,
    pub(super) from_seq: Seq,
    pub(super) to: Verdict,
    /// The announcements that reached it between the two votes.
    pub(super) after: Vec<Quote>,
}

/// An Ask with no answer.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Wait {
    #[serde(flatten)]
    pub(super) question: Quote,
    #[serde(rename = "for")]
    pub(super) on: AgentName,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Talk {
    /// In roster order.
    pub(super) agents: Vec<Voice>,
    pub(super) vote_changes: Recent<VoteChange, 50>,
    pub(super) waiting: Vec<Wait>,
    #[serde(skip)]
    mail: Mail,
    #[serde(skip)]
    places: HashMap<AgentName, usize>,
}

#[derive(Debug, Default)]
struct Mail {
    announcements: Recent<Quote, 200>,
    /// How many of them the last round began with. A trace without rounds delivers at once.
    delivered: Option<u64>,
    /// Asks that have no id yet.
    sent: Recent<Wait, 10_000>,
    open: BTreeMap<AskId, Wait>,
}

impl Talk {
    pub(super) fn add(&mut self, line: &Line, activity: &mut Activity) {
        match &line.event {
            Event::SessionStart(start) => {
                for member in &start.roster {
                    self.voice(&member.name).required = member.required;
                }
            }
            Event::AgentStart(start) => _ = self.voice(&start.agent),
            Event::Round(_) => self.mail.delivered = Some(self.mail.announcements.total()),
            Event::System(System::Init(_)) => {
                let heard = self.mail.delivered.unwrap_or(self.mail.announcements.total());
                self.voice(&line.source).heard = heard;
            }
            Event::Message(message) => self.message(line, message, activity),
            Event::Delivery(delivery) => self.mail.deliver(delivery),
            // fit-eval does not record the answer that it then gives in the agent's name.
            Event::ProtocolViolation(fault) if line.origin != Origin::Convene => {
                let text = format!("[no answer: {}]", fault.reason);
                let mut answer = Message::new(fault.agent.clone(), MessageKind::Answer, text);
                (answer.ask_id, answer.stand_in) = (fault.ask_id, Some(StandIn::Silence));
                self.message(line, &answer, activity);
            }
            _ => {}
        }
    }

    /// Adds what the run's summary knows of each vote, and lists the open Asks.
    pub(super) fn finish(&mut self, votes: &[Vote]) {
        for vote in votes {
            let voice = self.voice(&vote.agent);
            voice.required = vote.required;
            voice.notes.clone_from(&vote.notes);
        }
        self.waiting = self.mail.open.values().chain(self.mail.sent.iter()).cloned().collect();
    }

    pub(super) fn with(&self, standing: Standing) -> impl Iterator<Item = &Voice> {
        self.agents.iter().filter(move |voice| voice.standing == standing)
    }

    fn message(&mut self, line: &Line, message: &Message, activity: &mut Activity) {
        let seq = line.seq;
        let inferred = opening_vote(&message.text).filter(|_| line.is_rebuilt());
        let verdict = message.verdict.or(inferred);
        let quote = Quote::new(seq, &message.from, &message.text);
        self.voice(&message.from).messages += u64::from(message.stand_in.is_none());
        let question = match message.kind {
            MessageKind::Ask => {
                for to in &message.to {
                    self.voice(to).fall_to(Standing::Silent);
                    self.mail.sent.push(Wait { question: quote.clone(), on: to.clone() });
                }
                return;
            }
            MessageKind::Announce => {
                self.mail.announcements.push(quote);
                if verdict != Some(Verdict::NoGo) {
                    return;
                }
                None
            }
            MessageKind::Answer => self.mail.settle(message),
        };
        let statement = Statement {
            seq,
            question,
            text: message.text.clone(),
            verdict,
            inferred: verdict != message.verdict,
            stand_in: message.stand_in,
            check: message.check.clone(),
            evidence: activity.take_evidence(&message.from, None),
        };
        let lead = self.agents.first().map(|lead| &lead.name);
        match verdict.filter(|verdict| is_vote(message, *verdict, lead)) {
            Some(verdict) => self.vote(&message.from, verdict, statement),
            None => {
                let voice = self.voice(&message.from);
                voice.fall_to(message.stand_in.map_or(Standing::NoVote, |_| Standing::NoAnswer));
                voice.answers.push(statement);
            }
        }
    }

    fn vote(&mut self, agent: &AgentName, to: Verdict, statement: Statement) {
        let seq = statement.seq;
        let voice = self.voice(agent);
        voice.standing = if to == Verdict::Go { Standing::Go } else { Standing::NoGo };
        let news = std::mem::replace(&mut voice.heard_at_vote, voice.heard)..voice.heard;
        let Some(before) = voice.vote.replace(statement) else { return };
        let change = before.verdict.filter(|from| *from != to).map(|from| (from, before.seq));
        voice.answers.push(before);
        if let Some((from, from_seq)) = change {
            let announcements = &self.mail.announcements;
            let after = (announcements.earlier()..)
                .zip(announcements.iter())
                .filter(|(index, quote)| news.contains(index) && quote.agent != *agent)
                .map(|(_, quote)| quote.clone())
                .collect();
            let agent = agent.clone();
            self.vote_changes.push(VoteChange { seq, agent, from, from_seq, to, after });
        }
    }

    fn voice(&mut self, name: &AgentName) -> &mut Voice {
        let place = *self.places.entry(name.clone()).or_insert(self.agents.len());
        if place == self.agents.len() {
            self.agents.push(Voice {
                name: name.clone(),
                required: false,
                standing: if place == 0 { Standing::Lead } else { Standing::NeverAsked },
                vote: None,
                answers: Recent::default(),
                notes: Vec::new(),
                messages: 0,
                heard: 0,
                heard_at_vote: 0,
            });
        }
        &mut self.agents[place]
    }
}

impl Voice {
    pub(super) fn has_answered(&self) -> bool {
        self.vote.is_some() || self.answers.iter().any(|answer| answer.stand_in.is_none())
    }

    /// Only another vote replaces a vote.
    fn fall_to(&mut self, standing: Standing) {
        let has_spoken = matches!(self.standing, Standing::NoVote | Standing::NoAnswer);
        let stays = self.vote.is_some()
            || self.standing == Standing::Lead
            || (standing == Standing::Silent && has_spoken);
        if !stays {
            self.standing = standing;
        }
    }
}

impl Mail {
    fn deliver(&mut self, delivery: &Delivery) {
        for ask in &delivery.asks {
            let is_it = |wait: &Wait| wait.question.seq == ask.message && wait.on == ask.to;
            if let Some(wait) = self.sent.iter().find(|wait| is_it(wait)) {
                self.open.insert(ask.ask_id, wait.clone());
            }
            self.sent.retain(|wait| !is_it(wait));
        }
    }

    /// The question that `answer` settles: by its id, or else the oldest put to its sender.
    fn settle(&mut self, answer: &Message) -> Option<Quote> {
        let oldest = || Some(*self.open.iter().find(|(_, wait)| wait.on == answer.from)?.0);
        let id = answer.ask_id.or_else(oldest)?;
        self.open.remove(&id).map(|wait| wait.question)
    }
}

/// The vote of an answer such as `NO-GO: …` or `**GO**.`, which is how fit-eval's agents give one.
fn opening_vote(text: &str) -> Option<Verdict> {
    let opening = text.split([':', '.', ',', '\n', '—']).next()?.split(" - ").next()?;
    match opening.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().as_str() {
        "go" => Some(Verdict::Go),
        "no-go" | "no go" => Some(Verdict::NoGo),
        _ => None,
    }
}
