//! `facilitate` and `supervise`: a lead and its participants, in rounds on the bus.

mod chair;
mod prompts;
mod state;
mod tools;
mod votes;

use std::{cell::RefCell, rc::Rc};

use async_trait::async_trait;
use convene_bus::{self as bus, Next, Seat};
use convene_trace::event::{
    AskId, Check, DeliveredAsk, Delivery, Event, Member, Message, MessageKind, ProtocolViolation,
    Record, Reminder, Round, SessionStart, StandIn, Summary, Verdict,
};
use futures_util::future::join_all;

use self::{state::FacilitateState, tools::BusTools};
use super::{Ending, ModeDriver};
use crate::{
    config,
    engine::{Halt, Observer, ParticipantKind, Run, State, describe_limit},
    error::{Error, Result},
    participant::{self, Assignment, WakeOutcome},
};

pub(super) struct Facilitation {
    start: Rc<SessionStart>,
    session: RefCell<FacilitateState>,
}

impl Observer for Facilitation {
    fn apply(&self, record: &Record, state: &State) {
        self.session.borrow_mut().apply(record, state);
    }
}

#[async_trait(?Send)]
impl ModeDriver for Facilitation {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        loop {
            if !self.session.borrow().woken.is_empty() {
                self.run_round(run).await?;
            }
            self.give_out_ask_ids(run)?;
            if let Some(ending) = self.session.borrow().ending() {
                return Ok(ending);
            }
            let next = self.session.borrow().bus.next();
            match next {
                Next::Deliver => self.deliver(run)?,
                Next::Wake(seats) => {
                    let woken = seats.iter().map(|seat| self.member(*seat).name.clone()).collect();
                    let number = self.session.borrow().round.saturating_add(1);
                    run.record(Event::Round(Round::new(number, woken)))?;
                }
                Next::Remind(seat, ask) => {
                    let text = prompts::reminder(&self.session.borrow(), seat);
                    let mut reminder = Reminder::new(self.member(seat).name.clone(), text);
                    reminder.ask_id = ask.map(|ask| AskId(ask.0));
                    run.record(Event::Reminder(reminder))?;
                }
                Next::GiveUp(seat, ask) => self.give_up(run, seat, ask)?,
                Next::Stalled => {
                    let lead = &self.member(Seat::LEAD).name;
                    let unmet = self.session.borrow().votes.unmet();
                    let aside = unmet.map(|unmet| format!(" Success needs a go, and {unmet}."));
                    return Err(Halt::Stalled(format!(
                        "{lead} stopped without an accepted Conclude, even when reminded.{}",
                        aside.unwrap_or_default()
                    )));
                }
            }
        }
    }

    fn annotate(&self, state: &State, summary: &mut Summary) {
        let session = self.session.borrow();
        session.votes.annotate(summary);
        if state.may_have_moved {
            summary.flags.push(
                "The run was resumed at another commit or with uncommitted changes, which earlier \
                 votes may not have seen."
                    .to_owned(),
            );
        }
        let scratch = config::scratch_cwd(&self.start.run);
        if self.start.roster.iter().any(|member| member.cwd == scratch) {
            summary.flags.push(format!("The agent's work is in {}", scratch.display()));
        }
        if session.has_unread_tell {
            summary
                .flags
                .push("The run ended before the lead read what a person told it.".to_owned());
        }
    }

    fn standing(&self, _: &State) -> Vec<String> {
        let session = self.session.borrow();
        let debts = session.debts();
        std::iter::once(format!("round {}", session.round)).chain(debts).collect()
    }
}

impl Facilitation {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self { session: RefCell::new(FacilitateState::new(start.clone())), start }
    }

    /// Every seat comes from the bus, which was made for this roster.
    fn member(&self, seat: Seat) -> &Member {
        &self.start.roster[seat.0]
    }

    async fn run_round(&self, run: &Run) -> Result<(), Halt> {
        let woken = self.session.borrow().woken.clone();
        // A call in flight is paid for, so one agent's halt does not cut the others short.
        let halts =
            join_all(woken.into_iter().map(|(seat, prompt)| self.act(run, seat, prompt))).await;
        halts.into_iter().collect::<Result<(), Halt>>()?;
        let unvoted = match &*self.session.borrow() {
            session if session.conclusion.is_some() => Vec::new(),
            session => session.votes.to_be_asked(),
        };
        for agent in unvoted {
            let mut request = Message::new(
                self.member(Seat::LEAD).name.clone(),
                MessageKind::Ask,
                prompts::VOTE_REQUEST.to_owned(),
            );
            request.to = vec![agent];
            request.stand_in = Some(StandIn::VoteRequest);
            run.record(Event::Message(request))?;
        }
        Ok(self.deliver(run)?)
    }

    async fn act(&self, run: &Run, seat: Seat, prompt: String) -> Result<(), Halt> {
        let member = self.member(seat);
        match ParticipantKind::of(member)? {
            ParticipantKind::Chair => chair::preside(run, &self.session),
            ParticipantKind::Check(check) => self.answer_by_command(run, seat, check).await,
            ParticipantKind::Agent => self.wake_agent(run, seat, prompt).await,
        }
    }

    async fn wake_agent(&self, run: &Run, seat: Seat, prompt: String) -> Result<(), Halt> {
        let member = self.member(seat);
        let cue = format!("round-{}", self.session.borrow().round).into();
        let briefing = prompts::briefing(&self.session.borrow(), seat);
        let assignment =
            Assignment::new(run, member, member.name.as_str().into(), cue, prompt, briefing);
        let (why, reason) = match (
            participant::wake(run, assignment, &BusTools { session: &self.session, seat }).await?,
            seat,
        ) {
            (WakeOutcome::Finished | WakeOutcome::Stopped { .. }, _) => return Ok(()),
            (WakeOutcome::OutOfTurns(limit), Seat::LEAD) => return Err(Halt::Limit(limit)),
            (WakeOutcome::Failed(cause), Seat::LEAD) => {
                return Err(participant::model_failed(&member.name, &cause));
            }
            (WakeOutcome::OutOfTurns(limit), _) => (StandIn::Budget, describe_limit(&limit)),
            (WakeOutcome::Failed(cause), _) => (StandIn::Error, cause),
        };
        while let Some(ask) = self.oldest_open_ask(seat) {
            run.record(Event::Message(self.no_answer(seat, &ask, why, &reason)))?;
        }
        Ok(())
    }

    async fn answer_by_command(&self, run: &Run, seat: Seat, check: &Check) -> Result<(), Halt> {
        let member = self.member(seat);
        let place = run.place(member, &member.name.as_str().into());
        while let Some(ask) = self.oldest_open_ask(seat) {
            let (ended, output) =
                participant::run_check(run, member, check, &place, &ask.body.text).await?;
            let mut answer = match ended.exit_code {
                Some(code) => {
                    let silent = || format!("Exited with {code} and printed nothing.");
                    let text = Some(output.trim_end().to_owned())
                        .filter(|text| !text.is_empty())
                        .unwrap_or_else(silent);
                    let mut answer = self.session.borrow().answer(seat, &ask, text);
                    answer.verdict = Some(if code == 0 { Verdict::Go } else { Verdict::NoGo });
                    answer
                }
                None => self.no_answer(seat, &ask, StandIn::Error, output.trim()),
            };
            answer.check = Some(ended);
            run.record_action(Event::Message(answer))?;
        }
        Ok(())
    }

    fn oldest_open_ask(&self, seat: Seat) -> Option<state::OpenAsk> {
        self.session.borrow().bus.owed_by(seat).next().cloned()
    }

    fn no_answer(&self, seat: Seat, ask: &state::OpenAsk, why: StandIn, reason: &str) -> Message {
        let mut answer = self.session.borrow().answer(seat, ask, format!("[no answer: {reason}]"));
        answer.stand_in = Some(why);
        answer
    }

    fn give_up(&self, run: &Run, seat: Seat, id: bus::AskId) -> Result<()> {
        const REASON: &str = "stopped without answering, even when reminded";
        let ask = self.session.borrow().bus.owed_by(seat).find(|ask| ask.id == id).cloned();
        let ask =
            ask.ok_or_else(|| Error::new(format_args!("ask#{} is open but not owed", id.0)))?;
        if self.session.borrow().latest_violation != Some(AskId(id.0)) {
            let mut violation =
                ProtocolViolation::new(self.member(seat).name.clone(), REASON.to_owned());
            violation.ask_id = Some(AskId(id.0));
            run.record(Event::ProtocolViolation(violation))?;
        }
        run.record(Event::Message(self.no_answer(seat, &ask, StandIn::Silence, REASON))).map(drop)
    }

    fn deliver(&self, run: &Run) -> Result<()> {
        let session = self.session.borrow();
        let mut delivery = Delivery::new(session.round);
        for ask in session.bus.undelivered_asks() {
            let (from, to) = (session.name(ask.from).clone(), session.name(ask.to).clone());
            delivery.asks.push(DeliveredAsk::new(AskId(ask.id.0), from, to, ask.body.seq));
        }
        drop(session);
        run.record(Event::Delivery(delivery)).map(drop)
    }

    /// An Ask's result is its ids, which only a delivery gives out.
    fn give_out_ask_ids(&self, run: &Run) -> Result<()> {
        let mut askers: Vec<_> =
            self.session.borrow().delivered.iter().map(|ask| ask.from.clone()).collect();
        askers.dedup();
        for asker in askers {
            let Some(seat) = run.state().seat(asker.as_str()).map(Seat) else { continue };
            participant::settle_deferred(
                run,
                &asker,
                &asker.as_str().into(),
                &BusTools { session: &self.session, seat },
            )?;
        }
        Ok(())
    }
}
