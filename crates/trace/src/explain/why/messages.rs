//! Who asked, who answered, how each voted, and what they had heard by then.

use std::collections::{HashMap, VecDeque};

use serde::Serialize;

use super::{
    Quote,
    activity::{Activity, Evidence},
    recent::Recent,
};
use crate::{
    event::{
        AgentName, CheckRun, Event, Message, MessageKind, Role, Seq, StandIn, System, Verdict, Vote,
    },
    read::{Line, Origin},
    state::{Counted, OpenAsks, Voter, Votes},
};

/// One agent's vote and its answers.
#[derive(Clone, Debug, Serialize)]
pub(super) struct AgentVotes {
    pub(super) name: AgentName,
    pub(super) required: bool,
    pub(super) standing: Standing,
    /// The statement with the vote that counts.
    pub(super) vote: Option<Statement>,
    /// Its other answers.
    pub(super) answers: Recent<Statement, 5>,
    /// Its answers of no-go to parts of a large change.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub(super) part_objections: Recent<Quote, 5>,
    /// What it could not verify.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unverified: Vec<String>,
    /// Reasons to give its vote less weight.
    pub(super) notes: Vec<String>,
    /// How many messages it sent itself.
    pub(super) messages: u64,
    /// How many announcements had been delivered when it last woke, and when it last voted.
    #[serde(skip)]
    heard: u64,
    #[serde(skip)]
    heard_at_vote: u64,
}

/// How an agent's part in the vote ended, from the most to the least likely cause of a red build.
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
    /// It had nothing to judge.
    Skipped,
    Verifier,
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
pub(super) struct Messages {
    /// In roster order.
    pub(super) agents: Vec<AgentVotes>,
    pub(super) vote_changes: Recent<VoteChange, 50>,
    pub(super) waiting: Vec<Wait>,
    #[serde(skip)]
    index: HashMap<AgentName, usize>,
    #[serde(skip)]
    pub(super) votes: Votes,
    /// Each has the text of its question.
    #[serde(skip)]
    asks: OpenAsks<String>,
    #[serde(skip)]
    announcements: Recent<Quote, 200>,
    /// How many announcements the last round began with. A trace without rounds delivers at once.
    #[serde(skip)]
    delivered: Option<u64>,
}

impl Messages {
    pub(super) fn add(&mut self, line: &Line, activity: &mut Activity) {
        let inferred = self.inferred_message(line).map(Event::Message);
        let event = inferred.as_ref().unwrap_or(&line.event);
        let counted = self.votes.apply(&line.source, line.seq, event);
        let answered = self.asks.apply(line.seq, event, str::to_owned);
        match event {
            Event::SessionStart(start) => {
                for member in &start.roster {
                    let agent = self.agent(&member.name);
                    if member.role == Role::Verifier {
                        agent.standing = Standing::Verifier;
                    }
                }
            }
            Event::AgentStart(start) => _ = self.agent(&start.agent),
            Event::PartAnswer(answer) if answer.verdict == Some(Verdict::NoGo) => {
                let quote = Quote::new(line.seq, &answer.agent, &answer.text);
                self.agent(&answer.agent).part_objections.push(quote);
            }
            // The verifier's calls led to this ruling, so they must not show as unfinished work.
            Event::Ruling(ruling) => _ = activity.take_evidence(&ruling.agent, None),
            Event::Round(_) => self.delivered = Some(self.announcements.total()),
            Event::System(System::Init(_)) => {
                self.agent(&line.source).heard =
                    self.delivered.unwrap_or(self.announcements.total());
            }
            Event::Message(message) if self.count_message(line.seq, message) => {
                let statement = Statement {
                    seq: line.seq,
                    question: answered.map(|ask| Quote::new(ask.seq, &ask.from, &ask.details)),
                    text: message.text.clone(),
                    verdict: message.verdict,
                    inferred: inferred.is_some() && message.verdict.is_some(),
                    stand_in: message.stand_in,
                    check: message.check.clone(),
                    evidence: activity.take_evidence(&message.from, None),
                };
                match counted {
                    Some(Counted::Replaces) => self.replace_vote(&message.from, statement),
                    Some(Counted::KeepsVote) | None => {
                        self.agent(&message.from).answers.push(statement)
                    }
                }
            }
            _ => {}
        }
    }

    /// Lists the open Asks, and sets each agent's standing. Only a summary has a vote's notes.
    pub(super) fn finish(&mut self, summary_votes: &[Vote]) {
        for vote in summary_votes {
            self.agent(&vote.agent).notes.clone_from(&vote.notes);
        }
        self.waiting = (self.asks.iter())
            .map(|ask| Wait {
                question: Quote::new(ask.seq, &ask.from, &ask.details),
                on: ask.to.clone(),
            })
            .collect();
        for agent in &mut self.agents {
            let voter = self.votes.get(&agent.name);
            agent.required = voter.is_some_and(|voter| voter.required);
            let vote = voter.map(Voter::to_vote);
            let is_skipped = vote.as_ref().is_some_and(Vote::is_skipped);
            agent.unverified = vote.map(|vote| vote.unverified).unwrap_or_default();
            agent.standing = match (voter.and_then(Voter::verdict), agent.answers.back()) {
                _ if self.votes.is_lead(&agent.name) => Standing::Lead,
                _ if agent.standing == Standing::Verifier => Standing::Verifier,
                _ if is_skipped => Standing::Skipped,
                (Some(Verdict::Go), _) => Standing::Go,
                (Some(Verdict::NoGo), _) => Standing::NoGo,
                (None, Some(last)) if last.stand_in.is_some() => Standing::NoAnswer,
                (None, Some(_)) => Standing::NoVote,
                _ if self.waiting.iter().any(|wait| wait.on == agent.name) => Standing::Silent,
                // Its go was about an earlier tree.
                _ if agent.vote.is_some() => Standing::NoVote,
                _ => Standing::NeverAsked,
            };
        }
    }

    pub(super) fn with(&self, standing: Standing) -> impl Iterator<Item = &AgentVotes> {
        self.agents.iter().filter(move |agent| agent.standing == standing)
    }

    /// The message that convene would have written for a line of a fit-eval trace, if it differs.
    fn inferred_message(&self, line: &Line) -> Option<Message> {
        match &line.event {
            Event::Message(message) if line.is_rebuilt() && message.verdict.is_none() => {
                Some(Message { verdict: Some(opening_vote(&message.text)?), ..message.clone() })
            }
            // After a violation fit-eval answers in the agent's name, but does not record it.
            Event::ProtocolViolation(violation) if line.origin != Origin::Convene => {
                let text = format!("[no answer: {}]", violation.reason);
                let answer = Message::new(violation.agent.clone(), MessageKind::Answer, text);
                Some(Message {
                    ask_id: violation.ask_id,
                    stand_in: Some(StandIn::Silence),
                    ..answer
                })
            }
            _ => None,
        }
    }

    /// Counts a message, and returns whether it is a [`Statement`].
    fn count_message(&mut self, seq: Seq, message: &Message) -> bool {
        self.agent(&message.from).messages += u64::from(message.stand_in.is_none());
        match message.kind {
            MessageKind::Ask => {
                message.to.iter().for_each(|to| _ = self.agent(to));
                false
            }
            MessageKind::Announce => {
                self.announcements.push(Quote::new(seq, &message.from, &message.text));
                message.verdict == Some(Verdict::NoGo)
            }
            MessageKind::Answer => true,
        }
    }

    fn replace_vote(&mut self, name: &AgentName, statement: Statement) {
        let agent = self.agent(name);
        let before = agent.vote.take();
        let earlier_vote = before.as_ref().and_then(|before| Some((before.verdict?, before.seq)));
        before.into_iter().for_each(|before| agent.answers.push(before));
        let (seq, Some(to)) = (statement.seq, statement.verdict) else {
            return agent.answers.push(statement);
        };
        agent.vote = Some(statement);
        let heard_since = std::mem::replace(&mut agent.heard_at_vote, agent.heard)..agent.heard;
        if let Some((from, from_seq)) = earlier_vote
            && from != to
        {
            let after = (self.announcements.earlier()..)
                .zip(self.announcements.iter())
                .filter(|(index, quote)| heard_since.contains(index) && quote.agent != *name)
                .map(|(_, quote)| quote.clone())
                .collect();
            let agent = name.clone();
            self.vote_changes.push(VoteChange { seq, agent, from, from_seq, to, after });
        }
    }

    fn agent(&mut self, name: &AgentName) -> &mut AgentVotes {
        let index = *self.index.entry(name.clone()).or_insert(self.agents.len());
        if index == self.agents.len() {
            self.agents.push(AgentVotes {
                name: name.clone(),
                required: false,
                standing: Standing::NeverAsked,
                vote: None,
                answers: Recent::default(),
                part_objections: Recent::default(),
                unverified: Vec::new(),
                notes: Vec::new(),
                messages: 0,
                heard: 0,
                heard_at_vote: 0,
            });
        }
        &mut self.agents[index]
    }
}

impl AgentVotes {
    pub(super) fn has_answered(&self) -> bool {
        self.vote.is_some() || self.answers.iter().any(|answer| answer.stand_in.is_none())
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
