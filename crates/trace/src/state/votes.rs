//! Where each participant stands: its vote, or why it has none.

use std::collections::HashMap;

use super::{CoveredParts, Findings, filing_of};
use crate::event::{
    AgentName, Change, CodeFinding, Event, FindingId, Message, MessageKind, Mind, PartId, Role,
    Seq, SessionStart, StandIn, System, TreeChange, Verdict, Vote,
};

/// The participants' votes, and the findings and coverage that they rest on. The lead and the
/// verifier have no vote.
#[derive(Clone, Debug, Default)]
pub struct Votes {
    pub findings: Findings,
    pub covered: CoveredParts,
    lead: Option<AgentName>,
    verifier: Option<AgentName>,
    voters: Vec<Voter>,
    index: HashMap<AgentName, usize>,
    /// The tree has changed since the current round began, so its agents may have read the old one.
    round_is_stale: bool,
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
    pub is_check: bool,
    is_reviewer: bool,
    /// Whether the change has something that concerns it.
    is_in_scope: bool,
    /// The tree has changed since its statement.
    is_stale: bool,
    has_blocker: bool,
    /// Its answers to the parts of a large change.
    parts: Vec<(PartId, Opinion)>,
    unverified: Vec<String>,
    /// The message that holds its vote, or else its latest answer to the lead.
    statement: Option<Statement>,
}

#[derive(Clone, Debug)]
struct Statement {
    seq: Seq,
    text: String,
    opinion: Opinion,
    is_applicable: bool,
}

/// A verdict as it was given, with the findings that it rests on.
#[derive(Clone, Debug)]
struct Opinion {
    verdict: Option<Verdict>,
    blockers: Vec<FindingId>,
    /// It had blockers, and all of them are dismissed, waived or fixed.
    is_lifted: bool,
}

impl Opinion {
    fn verdict(&self) -> Option<Verdict> {
        if self.is_lifted { self.verdict.and(Some(Verdict::Go)) } else { self.verdict }
    }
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
    pub fn new(start: &SessionStart) -> Self {
        // The chair succeeds only if everyone says go.
        let all_required = start.roster.first().is_some_and(|lead| lead.mind == Mind::Rules);
        let verifier = start.roster.iter().find(|member| member.role == Role::Verifier);
        let verifier = verifier.map(|member| member.name.clone());
        let mut votes = Self { findings: Findings::new(start), verifier, ..Self::default() };
        for member in &start.roster {
            if let Some(voter) = votes.enroll(&member.name) {
                voter.required = member.required || all_required;
                voter.is_check = matches!(member.mind, Mind::Check(_));
                voter.is_reviewer = !member.reviews.is_empty();
            }
        }
        votes.weigh_findings();
        votes
    }

    /// Returns how the event counts, if it is an answer to the lead or a no-go.
    pub fn apply(&mut self, source: &AgentName, seq: Seq, event: &Event) -> Option<Counted> {
        let mut counted = None;
        match event {
            Event::SessionStart(start) => {
                *self = Self::new(start);
                return None;
            }
            Event::AgentStart(start) => _ = self.enroll(&start.agent),
            Event::System(System::Init(_)) | Event::Assistant(_) => _ = self.enroll(source),
            Event::Round(_) => self.round_is_stale = false,
            Event::Tree(change) if change.expires_votes => self.expire(change),
            Event::Tree(change) if change.expires_checks => {
                let checks = self.voters.iter_mut().filter(|voter| voter.is_check);
                checks.for_each(|check| check.is_stale |= check.statement.is_some());
            }
            Event::Change(change) => self.set_scope(change),
            Event::Message(message) => counted = self.add_message(seq, message, event),
            Event::PartAnswer(answer) => {
                let blockers = self.blockers_in(event);
                let voter = self.enroll(&answer.agent)?;
                let opinion = Opinion { verdict: answer.verdict, blockers, is_lifted: false };
                voter.parts.push((answer.part.clone(), opinion));
            }
            _ => {}
        }
        self.covered.apply(event);
        if let Some((agent, filing)) = filing_of(event)
            && !filing.unverified.is_empty()
            && let Some(voter) = self.enroll(agent)
        {
            voter.unverified.extend_from_slice(&filing.unverified);
            voter.unverified.sort();
            voter.unverified.dedup();
        }
        if self.findings.apply(event) || counted.is_some() {
            self.weigh_findings();
        }
        counted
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

    fn add_message(&mut self, seq: Seq, message: &Message, event: &Event) -> Option<Counted> {
        self.enroll(&message.from);
        if message.kind == MessageKind::Ask && self.is_lead(&message.from) {
            for name in &message.to {
                let Some(voter) = self.enroll(name) else { continue };
                voter.was_asked = true;
                voter.was_asked_to_vote |= message.stand_in == Some(StandIn::VoteRequest);
                if message.stand_in == Some(StandIn::TreeChanged) {
                    (voter.statement, voter.is_stale, voter.was_asked_to_vote) =
                        (None, false, false);
                }
            }
        }
        // A go counts only when the lead asked for it, but a no-go counts whoever it was said to.
        let answers_lead = message.kind == MessageKind::Answer
            && message.to.first().is_some_and(|to| self.is_lead(to));
        if !answers_lead && message.verdict != Some(Verdict::NoGo) {
            return None;
        }
        // Any exit code but 1 may be a crash, which no waiver can lift.
        let may_have_crashed = message.check.as_ref().is_some_and(|run| run.exit_code != Some(1));
        let blockers = if may_have_crashed { Vec::new() } else { self.blockers_in(event) };
        let round_is_stale = self.round_is_stale;
        let voter = self.enroll(&message.from)?;
        let counted = voter.count(seq, message, blockers);
        if counted == Counted::Replaces {
            voter.is_stale = round_is_stale && !voter.is_check && voter.votes_on_tree();
        }
        Some(counted)
    }

    /// The ids of the event's findings that block unless they are waived or dismissed.
    fn blockers_in(&self, event: &Event) -> Vec<FindingId> {
        let findings = filing_of(event).into_iter().flat_map(|(_, filing)| &filing.findings);
        let blockers = findings.filter(|finding| self.findings.would_block(finding.severity));
        blockers.map(|finding| finding.id.clone()).collect()
    }

    fn expire(&mut self, change: &TreeChange) {
        self.round_is_stale = true;
        for voter in self.voters.iter_mut().filter(|voter| voter.statement.is_some()) {
            let wrote_it = change.writer.as_ref() == Some(&voter.name) && !voter.is_reviewer;
            voter.is_stale |= voter.votes_on_tree() && !wrote_it;
        }
    }

    fn set_scope(&mut self, change: &Change) {
        for voter in &mut self.voters {
            let is_in_scope = !change.not_applicable.contains(&voter.name);
            // One that had nothing to judge until now has to be asked, like one whose go expired.
            if is_in_scope && !voter.is_in_scope {
                (voter.statement, voter.is_stale) = (None, true);
            }
            voter.is_in_scope = is_in_scope;
            voter.parts.retain(|(id, _)| change.parts.iter().any(|part| part.id == *id));
            let mut own = change.parts.iter().filter(|part| part.agent == voter.name);
            voter.is_stale |=
                voter.statement.is_some() && own.any(|part| !self.covered.is_answered(part));
        }
    }

    fn weigh_findings(&mut self) {
        let findings = &self.findings;
        for voter in &mut self.voters {
            let blocks = |finding: &CodeFinding| finding.blocker && finding.agent == voter.name;
            voter.has_blocker = findings.iter().any(blocks);
            let parts = voter.parts.iter_mut().map(|(_, opinion)| opinion);
            for opinion in parts.chain(voter.statement.as_mut().map(|said| &mut said.opinion)) {
                let mut own = opinion.blockers.iter().flat_map(|id| findings.with_id(id));
                opinion.is_lifted = !opinion.blockers.is_empty() && !own.any(blocks);
            }
        }
    }

    /// The voter of that name, which is added if it is new, or `None` for the lead and the
    /// verifier. Other programs'
    /// traces have no roster, so their lead is the first agent to appear.
    fn enroll(&mut self, name: &AgentName) -> Option<&mut Voter> {
        if self.lead.get_or_insert_with(|| name.clone()) == name
            || self.verifier.as_ref() == Some(name)
        {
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
                is_reviewer: false,
                is_in_scope: true,
                is_stale: false,
                has_blocker: false,
                parts: Vec::new(),
                unverified: Vec::new(),
                statement: None,
            });
        }
        self.voters.get_mut(index)
    }
}

impl Voter {
    /// The verdict that counts. The gate and every reader take it from here and nowhere else.
    pub fn verdict(&self) -> Option<Verdict> {
        if self.has_expired_go() { None } else { self.verdict_on_any_tree() }
    }

    /// Whether it said go, or had nothing to judge, on a tree that has changed since.
    pub fn has_expired_go(&self) -> bool {
        self.is_stale && self.is_in_scope && self.verdict_on_any_tree() == Some(Verdict::Go)
    }

    /// Whether it is to be woken at all.
    pub fn is_in_scope(&self) -> bool {
        self.is_in_scope
    }

    /// Whether a no-go of its own counts as go, because the blockers behind it are gone.
    pub fn was_lifted(&self) -> bool {
        let mut opinions = self.parts.iter().map(|(_, opinion)| opinion).chain(self.opinion());
        self.verdict() == Some(Verdict::Go)
            && opinions.any(|given| given.verdict == Some(Verdict::NoGo))
    }

    /// Whether it has answered the lead, by itself or through the runtime.
    pub fn has_answered(&self) -> bool {
        self.statement.is_some()
    }

    fn opinion(&self) -> Option<&Opinion> {
        self.statement.as_ref().map(|statement| &statement.opinion)
    }

    fn verdict_on_any_tree(&self) -> Option<Verdict> {
        if self.has_blocker
            || self.parts.iter().any(|(_, part)| part.verdict() == Some(Verdict::NoGo))
        {
            Some(Verdict::NoGo)
        } else if !self.is_in_scope || (self.is_stale && self.statement.is_none()) {
            Some(Verdict::Go)
        } else {
            self.opinion()?.verdict()
        }
    }

    /// Whether its go expires with the tree. Any other agent's go decides nothing.
    fn votes_on_tree(&self) -> bool {
        self.required || self.is_check || self.is_reviewer
    }

    /// Whether the run cannot succeed while this participant stands where it does.
    pub fn blocks_success(&self) -> bool {
        self.required && self.verdict() != Some(Verdict::Go)
    }

    /// Whether it gave its latest answer itself, and has no vote.
    pub fn answered_without_vote(&self) -> bool {
        self.statement.is_some() && self.verdict_on_any_tree().is_none() && self.no_answer.is_none()
    }

    /// The vote as a summary gives it, without notes.
    pub fn to_vote(&self) -> Vote {
        Vote {
            verdict: self.verdict(),
            message: self.statement.as_ref().map(|statement| statement.text.clone()),
            seq: self.statement.as_ref().map(|statement| statement.seq),
            applicable: self.has_blocker
                || (self.is_in_scope
                    && self.statement.as_ref().is_none_or(|said| said.is_applicable)),
            unverified: self.unverified.clone(),
            ..Vote::new(self.name.clone(), self.required)
        }
    }

    fn count(&mut self, seq: Seq, message: &Message, blockers: Vec<FindingId>) -> Counted {
        let is_applicable = message.stand_in != Some(StandIn::NotApplicable);
        self.no_answer = if is_applicable { message.stand_in } else { None };
        // A model's vote stands until it votes again. A check that fails to run loses its vote.
        let has_voted = self.opinion().is_some_and(|earlier| earlier.verdict.is_some());
        if has_voted && message.verdict.is_none() && !self.is_check {
            return Counted::KeepsVote;
        }
        // An answer with a blocker is a no-go, whatever its verdict says.
        let verdict = message.verdict.or((!blockers.is_empty()).then_some(Verdict::NoGo));
        let opinion = Opinion { verdict, blockers, is_lifted: false };
        self.statement =
            Some(Statement { seq, text: message.text.clone(), opinion, is_applicable });
        Counted::Replaces
    }
}
