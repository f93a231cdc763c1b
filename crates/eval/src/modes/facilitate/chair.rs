//! The chair: a facilitator that follows rules and needs no model.

use std::cell::RefCell;

use convene_bus::Seat;
use convene_trace::{
    event::{AgentName, Conclusion, Event, MessageKind, StandIn, Verdict, Vote},
    one_line,
};

use super::{
    state::FacilitateState,
    votes::{Expired, describe_lack},
};
use crate::engine::{Halt, Run, is_agent};

const QUESTION: &str = "Go or no-go? Give your verdict and the evidence for it.";
const SECOND_QUESTION: &str =
    "You said go before these blockers were announced. Does your verdict stand?";
const NO_OPINION: &str = "The chair follows fixed rules and cannot answer questions. Decide on the \
    evidence that you have, and say what you could not verify.";
const BLOCKER_WIDTH: usize = 2_000;

/// Whether the chair's rules decide this step in place of a lead that is a model, which would have
/// nothing to add.
pub(super) fn replaces_model(run: &Run, session: &FacilitateState) -> bool {
    if session.tree.rechecks > 0 {
        return true;
    }
    let has_begun = run.state().conversation(session.name(Seat::LEAD).as_str()).is_some();
    if has_begun {
        return false;
    }
    let Some(change) = session.votes.latest.covered.change() else { return false };
    let has_idle_agents = session.seated().iter().skip(1).any(is_agent)
        && !session.applicable().any(|(_, member)| is_agent(member));
    change.files.is_empty()
        || has_idle_agents
        || checks_first(session).is_some()
        || session.bus.is_waiting(Seat::LEAD)
        || session.conclusion.is_some()
}

/// Under `--checks-first`, asks the checks, and then concludes if a required one is not go.
fn checks_first(session: &FacilitateState) -> Option<Event> {
    if !session.start.review.as_ref()?.checks_first || session.lead_asks > 0 {
        return None;
    }
    let checks =
        session.votes.delivered.iter().filter(|voter| voter.is_check && voter.is_in_scope());
    if !session.has_asked_checks_first {
        let checks: Vec<_> = checks.map(|voter| voter.name.clone()).collect();
        return (!checks.is_empty())
            .then(|| session.ask_for_lead(StandIn::ChecksFirst, QUESTION, checks));
    }
    let red: Vec<_> = checks
        .filter(|voter| voter.blocks_success() && !voter.has_expired_go())
        .map(describe_lack)
        .collect();
    let summary = format!("No model was asked, since the checks come first: {}.", red.join(", "));
    (!red.is_empty()).then(|| conclusion(session, false, summary))
}

fn conclusion(session: &FacilitateState, success: bool, summary: String) -> Event {
    Event::Conclusion(Conclusion::new(session.name(Seat::LEAD).clone(), success, summary))
}

pub(super) fn preside(run: &Run, session: &RefCell<FacilitateState>) -> Result<(), Halt> {
    loop {
        let Some(action) = next_action(&session.borrow()) else { return Ok(()) };
        run.record_action(action)?;
    }
}

fn next_action(session: &FacilitateState) -> Option<Event> {
    let send = |kind, text: &str, to: Vec<AgentName>| {
        let mut message = session.message(Seat::LEAD, kind, text.to_owned());
        message.to = to;
        Some(Event::Message(message))
    };
    if let Some(ask) = session.bus.owed_by(Seat::LEAD).next() {
        return Some(Event::Message(session.answer(Seat::LEAD, ask, NO_OPINION.to_owned())));
    }
    if session.bus.is_waiting(Seat::LEAD) || session.conclusion.is_some() {
        return None;
    }
    if let Some(action) = checks_first(session) {
        return Some(action);
    }
    let was_asked = |name| session.votes.delivered.get(name).is_some_and(|voter| voter.was_asked);
    let names = session.applicable().map(|(_, member)| &member.name);
    let unasked: Vec<_> = names.filter(|name| !was_asked(name)).cloned().collect();
    // Everyone is required, so one no-go settles it, and a second opinion would be a wasted call.
    // A session that is no review keeps its second round, which its recordings have.
    let may_reconsider = session.start.review.is_none();
    let objections = session.votes.iter().filter(|vote| vote.verdict == Some(Verdict::NoGo));
    let blockers: Vec<_> = objections.map(blocker).collect();
    let may_revise: Vec<_> = (session.start.roster.iter().skip(1).zip(session.votes.iter()))
        .filter(|(member, vote)| is_agent(member) && vote.verdict == Some(Verdict::Go))
        .map(|(member, _)| member.name.clone())
        .collect();
    let conclude = |success, summary| Some(conclusion(session, success, summary));
    match (session.lead_announcements, session.lead_asks) {
        _ if session.seated().len() < 2 => conclude(false, "There was nobody to ask.".to_owned()),
        (0, _) => send(MessageKind::Announce, &session.start.task, Vec::new()),
        (_, 0) if !unasked.is_empty() => send(MessageKind::Ask, QUESTION, unasked),
        (1, 1) if may_reconsider && !blockers.is_empty() => {
            send(MessageKind::Announce, &format!("Blockers:\n{}", blockers.join("\n")), Vec::new())
        }
        (2, 1) if !may_revise.is_empty() => send(MessageKind::Ask, SECOND_QUESTION, may_revise),
        _ => match session.votes.unmet(Expired::Counted) {
            Some(unmet) => conclude(false, format!("Not all are go: {unmet}.")),
            None if blockers.is_empty() => conclude(true, "Every participant is go.".to_owned()),
            None => conclude(true, "Every required participant is go.".to_owned()),
        },
    }
}

fn blocker(vote: Vote) -> String {
    format!("- {}: {}", vote.agent, one_line(&vote.message.unwrap_or_default(), BLOCKER_WIDTH))
}
