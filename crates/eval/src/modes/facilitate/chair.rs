//! The chair: a facilitator that follows rules and needs no model.

use std::cell::RefCell;

use convene_bus::Seat;
use convene_trace::{
    event::{AgentName, Conclusion, Event, Message, MessageKind, Verdict, Vote},
    one_line,
};

use super::state::FacilitateState;
use crate::engine::{Halt, Run, is_agent};

const QUESTION: &str = "Go or no-go? Give your verdict and the evidence for it.";
const SECOND_QUESTION: &str =
    "You said go before these blockers were announced. Does your verdict stand?";
const NO_OPINION: &str = "The chair follows fixed rules and cannot answer questions. Decide on the \
    evidence that you have, and say what you could not verify.";
const BLOCKER_WIDTH: usize = 2_000;

pub(super) fn preside(run: &Run, session: &RefCell<FacilitateState>) -> Result<(), Halt> {
    loop {
        let Some(action) = next_action(&session.borrow()) else { return Ok(()) };
        run.record_action(action)?;
    }
}

fn next_action(session: &FacilitateState) -> Option<Event> {
    let chair = session.name(Seat::LEAD);
    let send = |kind, text: &str, to: Vec<AgentName>| {
        let mut message = Message::new(chair.clone(), kind, text.to_owned());
        message.to = to;
        Some(Event::Message(message))
    };
    if let Some(ask) = session.bus.owed_by(Seat::LEAD).next() {
        return Some(Event::Message(session.answer(Seat::LEAD, ask, NO_OPINION.to_owned())));
    }
    if session.bus.is_waiting(Seat::LEAD) || session.conclusion.is_some() {
        return None;
    }
    let everyone: Vec<_> = session.votes.iter().map(|vote| vote.agent).collect();
    let blockers: Vec<_> = session
        .votes
        .iter()
        .filter(|vote| vote.verdict == Some(Verdict::NoGo))
        .map(blocker)
        .collect();
    let may_revise: Vec<_> = (session.start.roster.iter().skip(1).zip(session.votes.iter()))
        .filter(|(member, vote)| is_agent(member) && vote.verdict == Some(Verdict::Go))
        .map(|(member, _)| member.name.clone())
        .collect();
    let conclude = |success, summary| {
        Some(Event::Conclusion(Conclusion::new(chair.clone(), success, summary)))
    };
    match (session.lead_announcements, session.lead_asks) {
        _ if everyone.is_empty() => conclude(false, "There was nobody to ask.".to_owned()),
        (0, _) => send(MessageKind::Announce, &session.start.task, Vec::new()),
        (_, 0) => send(MessageKind::Ask, QUESTION, everyone),
        (1, 1) if !blockers.is_empty() => {
            send(MessageKind::Announce, &format!("Blockers:\n{}", blockers.join("\n")), Vec::new())
        }
        (2, 1) if !may_revise.is_empty() => send(MessageKind::Ask, SECOND_QUESTION, may_revise),
        _ => match session.votes.unmet() {
            Some(unmet) => conclude(false, format!("Not all are go: {unmet}.")),
            None => conclude(true, "Every participant is go.".to_owned()),
        },
    }
}

fn blocker(vote: Vote) -> String {
    format!(
        "- {}: {}",
        vote.agent,
        one_line(vote.message.as_deref().unwrap_or_default(), BLOCKER_WIDTH)
    )
}
