//! Where each participant stands, and what a success needs.

use convene_trace::{
    event::{
        AgentName, Member, Message, MessageKind, Mind, Outcome, Seq, StandIn, Summary, Verdict,
        Vote,
    },
    one_line,
};

use crate::engine::State;

pub(super) struct Votes {
    lead: Option<AgentName>,
    /// As of the latest delivery, which is all that the lead can know. In roster order.
    delivered: Vec<Standing>,
    /// With the round under way.
    latest: Vec<Standing>,
}

#[derive(Clone)]
struct Standing {
    vote: Vote,
    is_check: bool,
    was_asked: bool,
    was_asked_to_vote: bool,
    /// How its latest Ask from the lead was settled, if that was not by its own answer.
    missing: Option<StandIn>,
}

impl Votes {
    pub(super) fn new(roster: &[Member]) -> Self {
        // The chair succeeds only if all say go.
        let all_required = roster.first().is_some_and(|lead| lead.mind == Mind::Rules);
        let standing = |member: &Member| Standing {
            vote: Vote::new(member.name.clone(), member.required || all_required),
            is_check: matches!(member.mind, Mind::Check(_)),
            was_asked: false,
            was_asked_to_vote: false,
            missing: None,
        };
        let latest: Vec<_> = roster.iter().skip(1).map(standing).collect();
        Self {
            lead: roster.first().map(|lead| lead.name.clone()),
            delivered: latest.clone(),
            latest,
        }
    }

    pub(super) fn note(&mut self, seq: Seq, message: &Message, state: &State) {
        let place = |name: &AgentName| state.seat(name.as_str())?.checked_sub(1);
        if self.lead.as_ref() == Some(&message.from) && message.kind == MessageKind::Ask {
            for place in message.to.iter().filter_map(place) {
                self.latest[place].was_asked = true;
                self.latest[place].was_asked_to_vote |=
                    message.stand_in == Some(StandIn::VoteRequest);
            }
        }
        let answers_lead =
            message.kind == MessageKind::Answer && message.to.first() == self.lead.as_ref();
        // A go counts only when it was asked for, but a no-go is never lost for coming late.
        let objects =
            message.kind == MessageKind::Announce && message.verdict == Some(Verdict::NoGo);
        if let Some(place) = place(&message.from).filter(|_| answers_lead || objects) {
            self.latest[place].hear(seq, message, state);
        }
    }

    pub(super) fn deliver(&mut self) {
        self.delivered.clone_from(&self.latest);
    }

    /// The votes that the lead has been sent.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Vote> {
        self.delivered.iter().map(|standing| &standing.vote)
    }

    /// The required participants who have answered without ever voting, and not been asked to.
    pub(super) fn to_be_asked(&self) -> Vec<AgentName> {
        let has_only_talked = |it: &&Standing| {
            it.vote.verdict.is_none() && it.vote.message.is_some() && it.missing.is_none()
        };
        let unasked = self
            .latest
            .iter()
            .filter(has_only_talked)
            .filter(|it| it.vote.required && !it.was_asked_to_vote);
        unasked.map(|it| it.vote.agent.clone()).collect()
    }

    /// Why success is not possible now, if it is not.
    pub(super) fn unmet(&self) -> Option<String> {
        let lacking = self
            .delivered
            .iter()
            .filter(|it| it.vote.required && it.vote.verdict != Some(Verdict::Go));
        let reasons: Vec<_> =
            lacking.map(|it| format!("{} {}", it.vote.agent, it.shortfall())).collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    pub(super) fn annotate(&self, summary: &mut Summary) {
        summary.votes = self.latest.iter().map(Standing::to_vote).collect();
        let objectors: Vec<_> = summary
            .votes
            .iter()
            .filter(|vote| vote.verdict == Some(Verdict::NoGo))
            .map(|vote| vote.agent.as_str())
            .collect();
        let unheard = self.latest.iter().filter(|it| summary.success && it.missing.is_some());
        summary.flags.extend(
            unheard
                .map(|it| format!("Success was declared with no answer from {}.", it.vote.agent)),
        );
        if summary.success && !self.latest.iter().any(|it| it.was_asked) {
            summary.flags.push("Success was declared without asking anyone.".to_owned());
        }
        match summary.outcome {
            Outcome::Success if !objectors.is_empty() => {
                summary.flags.push(format!(
                    "Success was declared over the no-go of {}.",
                    objectors.join(", ")
                ));
            }
            Outcome::Failure if objectors.is_empty() => {
                let any_missing = |why| self.latest.iter().any(|it| it.missing == Some(why));
                let causes = [(StandIn::Error, Outcome::Error), (StandIn::Budget, Outcome::Budget)];
                summary.cause =
                    causes.into_iter().find(|(why, _)| any_missing(*why)).map(|(_, cause)| cause);
            }
            _ => {}
        }
    }
}

impl Standing {
    fn hear(&mut self, seq: Seq, message: &Message, state: &State) {
        self.missing = message.stand_in;
        // A model's vote stands until it votes again. A check that cannot run is never a go.
        if message.verdict.is_some() || self.is_check || self.vote.verdict.is_none() {
            self.vote.verdict = message.verdict;
            self.vote.message = Some(message.text.clone());
            self.vote.seq = Some(seq);
            self.vote.notes = weaknesses(message, state);
        } else if message.stand_in.is_none() {
            let said = one_line(&message.text, 200);
            self.vote.notes.push(format!("answered later, with no new vote: {said}"));
        }
    }

    fn shortfall(&self) -> &'static str {
        match self {
            Self { vote: Vote { verdict: Some(_), .. }, .. } => "voted no-go",
            Self { was_asked: false, .. } => "was never asked",
            Self { missing: Some(_), .. } => "gave no answer",
            Self { .. } => "has not voted",
        }
    }

    fn to_vote(&self) -> Vote {
        let mut vote = self.vote.clone();
        if vote.verdict.is_some() && self.missing.is_some() {
            vote.notes.push("gave no answer to a later question".to_owned());
        } else if !self.was_asked {
            vote.notes.push(self.shortfall().to_owned());
        }
        vote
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
