//! What the votes allow the lead to do, and what the summary says about them.

use std::collections::HashMap;

use convene_trace::{
    event::{
        AgentName, Event, Message, Outcome, Record, SessionStart, StandIn, Summary, Verdict, Vote,
    },
    explain::wording::short_list,
    one_line,
    state::{Counted, Voter, Votes, needs_coverage},
};

use crate::{engine::State, modes::finish::list_files};

pub(super) struct VoteTally {
    /// As of the latest delivery, which is all that the lead can know.
    pub(super) delivered: Votes,
    /// Including the current round.
    pub(super) latest: Votes,
    /// What weakens each participant's vote.
    notes: HashMap<AgentName, Vec<String>>,
    needs_coverage: bool,
}

/// How a go counts once the tree has changed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expired {
    /// For the lead's Conclude, after which the runtime asks for it again.
    Counted,
    Lacking,
}

impl VoteTally {
    pub(super) fn new(start: &SessionStart) -> Self {
        let (votes, needs_coverage) = (Votes::new(start), needs_coverage(start));
        Self { delivered: votes.clone(), latest: votes, notes: HashMap::new(), needs_coverage }
    }

    pub(super) fn deliver(&mut self) {
        self.delivered.clone_from(&self.latest);
    }

    pub(super) fn is_in_scope(&self, name: &AgentName) -> bool {
        self.latest.get(name).is_none_or(Voter::is_in_scope)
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
            (Event::Delivery(_), _) => self.deliver(),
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
    pub(super) fn unmet(&self, expired: Expired) -> Option<String> {
        let votes = &self.delivered;
        let will_be_asked = |voter: &Voter| expired == Expired::Counted && voter.has_expired_go();
        let blocking = votes.iter().filter(|voter| voter.blocks_success() && !will_be_asked(voter));
        let mut reasons: Vec<_> = blocking.map(describe_lack).collect();
        let orphans = votes
            .findings
            .iter()
            .filter(|found| found.blocker && votes.get(&found.agent).is_none());
        reasons.extend(
            orphans.map(|found| format!("{}'s earlier blocker {} stands", found.agent, found.id)),
        );
        if self.needs_coverage {
            let coverage = votes.covered.coverage_if(|part| {
                votes.covered.is_answered(part) || votes.get(&part.agent).is_some_and(will_be_asked)
            });
            reasons.extend(match coverage {
                None => Some("the change has not been read".to_owned()),
                Some(coverage) if coverage.uncovered.is_empty() => None,
                Some(coverage) => Some(format!(
                    "no reviewer has covered {} of {} changed lines, in {}",
                    coverage.changed_lines - coverage.covered_lines,
                    coverage.changed_lines,
                    list_files(&coverage.uncovered)
                )),
            });
        }
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    pub(super) fn annotate(&self, summary: &mut Summary) {
        let voters = || self.latest.iter();
        summary.votes = voters().map(|voter| self.vote_with_notes(voter)).collect();
        summary.findings = self.latest.findings.merged();
        let ids =
            short_list(self.latest.findings.unused_waivers().map(ToString::to_string), 10, ", ");
        if !ids.is_empty() && summary.verdict.is_some() {
            summary.flags.push(format!("These waivers match no finding of this run: {ids}."));
        }
        let objectors: Vec<_> = voters()
            .filter(|voter| voter.verdict() == Some(Verdict::NoGo))
            .map(|voter| voter.name.as_str())
            .collect();
        if summary.success {
            let mut flag = |how: &str| summary.flags.push(format!("Success was declared {how}."));
            for voter in voters().filter(|voter| voter.no_answer.is_some()) {
                flag(&format!("with no answer from {}", voter.name));
            }
            if !summary.votes.is_empty() && summary.votes.iter().all(|vote| !vote.applicable) {
                flag("with nothing to judge: no participant was applicable");
            } else if !voters().any(|voter| voter.was_asked) {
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
        if voter.was_lifted() {
            vote.notes.push(
                "its no-go counts as go: every blocker is dismissed, waived or fixed".to_owned(),
            );
        }
        if vote.verdict.is_some() && voter.no_answer.is_some() {
            vote.notes
                .push("gave no answer to another question, or to a part of the change".to_owned());
        } else if vote.verdict.is_none() && (!voter.was_asked || voter.has_expired_go()) {
            vote.notes.push(why_not_go(voter).to_owned());
        }
        vote
    }
}

pub(super) fn describe_lack(voter: &Voter) -> String {
    format!("{} {}", voter.name, why_not_go(voter))
}

/// Why a participant that has not said go has not.
fn why_not_go(voter: &Voter) -> &'static str {
    match voter.verdict() {
        Some(_) => "voted no-go",
        None if voter.has_expired_go() => "said go before the tree changed",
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
        let is_clipped = message.check.as_ref().is_some_and(|check| check.clipped);
        return Vec::from_iter(is_clipped.then(|| "output was clipped".to_owned()));
    };
    let was_last_turn =
        message.stand_in.is_none() && state.turn_allowance(member) == Some(conversation.turns);
    [
        counted(conversation.denied_calls, "call was denied", "calls were denied"),
        counted(conversation.clipped_results, "result was clipped", "results were clipped"),
        conversation.was_digested.then(|| "went on from a digest".to_owned()),
        (conversation.fallbacks > 0)
            .then(|| format!("came from the fallback {}", conversation.opening.start.model)),
        was_last_turn.then(|| "came on the last turn".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
