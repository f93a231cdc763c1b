//! What the votes allow the lead to do, and what the summary says about them.

use std::collections::HashMap;

use convene_trace::{
    event::{AgentName, Event, Member, Message, Outcome, Record, StandIn, Summary, Verdict, Vote},
    one_line,
    state::{Counted, Voter, Votes},
};

use crate::engine::State;

pub(super) struct VoteTally {
    /// As of the latest delivery, which is all that the lead can know.
    delivered: Votes,
    /// Including the current round.
    latest: Votes,
    /// What weakens each participant's vote.
    notes: HashMap<AgentName, Vec<String>>,
}

impl VoteTally {
    pub(super) fn new(roster: &[Member]) -> Self {
        Self { delivered: Votes::new(roster), latest: Votes::new(roster), notes: HashMap::new() }
    }

    pub(super) fn apply(&mut self, record: &Record, state: &State) {
        let counted = self.latest.apply(&record.source, record.seq, &record.event);
        match (&record.event, counted) {
            (Event::Message(message), Some(Counted::Replaces)) => {
                self.notes.insert(message.from.clone(), weaknesses(message, state));
            }
            (Event::Message(message), Some(Counted::KeepsVote)) if message.stand_in.is_none() => {
                let said = one_line(&message.text, 200);
                let notes = self.notes.entry(message.from.clone()).or_default();
                notes.push(format!("answered later, with no new vote: {said}"));
            }
            (Event::Delivery(_), _) => self.delivered.clone_from(&self.latest),
            _ => {}
        }
    }

    /// The votes that the lead has been sent.
    pub(super) fn iter(&self) -> impl Iterator<Item = Vote> {
        self.delivered.iter().map(Voter::to_vote)
    }

    /// The required participants who answered without a vote, and have not been asked for one yet.
    pub(super) fn to_be_asked(&self) -> Vec<AgentName> {
        (self.latest.iter())
            .filter(|voter| {
                voter.required && voter.answered_without_vote() && !voter.was_asked_to_vote
            })
            .map(|voter| voter.name.clone())
            .collect()
    }

    /// Why success is not possible now, if it is not.
    pub(super) fn unmet(&self) -> Option<String> {
        let blocking = self.delivered.iter().filter(|voter| voter.blocks_success());
        let reasons: Vec<_> =
            blocking.map(|voter| format!("{} {}", voter.name, why_not_go(voter))).collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    pub(super) fn annotate(&self, summary: &mut Summary) {
        let voters = || self.latest.iter();
        summary.votes = voters().map(|voter| self.vote_with_notes(voter)).collect();
        let objectors: Vec<_> = voters()
            .filter(|voter| voter.verdict() == Some(Verdict::NoGo))
            .map(|voter| voter.name.as_str())
            .collect();
        if summary.success {
            let mut flag = |how: &str| summary.flags.push(format!("Success was declared {how}."));
            for voter in voters().filter(|voter| voter.no_answer.is_some()) {
                flag(&format!("with no answer from {}", voter.name));
            }
            if !voters().any(|voter| voter.was_asked) {
                flag("without asking anyone");
            }
            if !objectors.is_empty() {
                flag(&format!("over the no-go of {}", objectors.join(", ")));
            }
        } else if summary.outcome == Outcome::Failure && objectors.is_empty() {
            let happened = |why| voters().any(|voter| voter.no_answer == Some(why));
            let causes = [(StandIn::Error, Outcome::Error), (StandIn::Budget, Outcome::Budget)];
            summary.cause =
                causes.into_iter().find(|(why, _)| happened(*why)).map(|(_, cause)| cause);
        }
    }

    fn vote_with_notes(&self, voter: &Voter) -> Vote {
        let mut vote = voter.to_vote();
        vote.notes = self.notes.get(&voter.name).cloned().unwrap_or_default();
        if vote.verdict.is_some() && voter.no_answer.is_some() {
            vote.notes.push("gave no answer to a later question".to_owned());
        } else if !voter.was_asked {
            vote.notes.push(why_not_go(voter).to_owned());
        }
        vote
    }
}

/// Why a participant that has not said go has not.
fn why_not_go(voter: &Voter) -> &'static str {
    match voter.verdict() {
        Some(_) => "voted no-go",
        None if !voter.was_asked => "was never asked",
        None if voter.no_answer.is_some() => "gave no answer",
        None => "has not voted",
    }
}

/// What a reader should know of how a vote came about.
fn weaknesses(message: &Message, state: &State) -> Vec<String> {
    let counted = |count: u32, one: &str, many: &str| match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{count} {many}")),
    };
    let name = message.from.as_str();
    let Some((member, conversation)) = state.member(name).zip(state.conversation(name)) else {
        return message
            .check
            .iter()
            .filter(|check| check.clipped)
            .map(|_| "output was clipped".to_owned())
            .collect();
    };
    let was_last_turn =
        message.stand_in.is_none() && state.turn_allowance(member) == Some(conversation.turns);
    [
        counted(conversation.denied_calls, "call was denied", "calls were denied"),
        counted(conversation.clipped_results, "result was clipped", "results were clipped"),
        conversation.was_digested.then(|| "went on from a digest".to_owned()),
        was_last_turn.then(|| "came on the last turn".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
