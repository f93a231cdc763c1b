//! `facilitate` and `supervise`: a lead and its participants, in rounds on the bus.

mod chair;
mod prompts;
mod review;
mod state;
mod tools;
mod tree;
mod votes;

use std::{cell::RefCell, collections::HashSet, path::PathBuf, rc::Rc};

use async_trait::async_trait;
use convene_bus::{self as bus, Next, Seat};
use convene_trace::event::{
    AskId, Check, DeliveredAsk, Delivery, Event, Member, Message, ProtocolViolation, Record,
    Reminder, Round, SessionStart, StandIn, Summary, Verdict,
};
use futures_util::future::join_all;

use self::{
    review::{LoadedChange, Review},
    state::FacilitateState,
    tools::BusTools,
    votes::Expired,
};
use super::{Ending, ModeDriver};
use crate::{
    config,
    engine::{Halt, Observer, ParticipantKind, Run, State, describe_limit},
    error::{Error, Result},
    participant::{self, Assignment, CheckOutcome, CheckResult, WakeOutcome},
};

pub(super) struct Facilitation {
    start: Rc<SessionStart>,
    session: RefCell<FacilitateState>,
    /// What this process has read of the tree. The trace has its hash.
    loaded: RefCell<Option<Rc<LoadedChange>>>,
}

impl Observer for Facilitation {
    fn apply(&self, record: &Record, state: &State) {
        self.session.borrow_mut().apply(record, state);
    }
}

#[async_trait(?Send)]
impl ModeDriver for Facilitation {
    async fn drive(&self, run: &Run) -> Result<Ending, Halt> {
        if self.session.borrow().tree.was_resumed {
            tree::observe(run, &self.session).await?;
        }
        self.review(run).load().await?;
        self.review(run).refuse_a_budget_too_small()?;
        self.review(run).test_blockers().await?;
        loop {
            if !self.session.borrow().woken.is_empty() {
                self.run_round(run).await?;
            }
            self.give_out_ask_ids(run)?;
            if let Some(ending) = self.try_to_end(run).await? {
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
                    let unmet = self.session.borrow().votes.unmet(Expired::Counted);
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
        review::annotate(&session, summary);
        // With a tree on record, the votes have expired instead.
        if state.may_have_moved && self.start.tree.is_none() {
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

    fn files_accounted_for(&self) -> HashSet<PathBuf> {
        review::files_accounted_for(&self.session.borrow())
    }

    fn standing(&self, _: &State) -> Vec<String> {
        let session = self.session.borrow();
        let debts = session.debts();
        std::iter::once(format!("round {}", session.round)).chain(debts).collect()
    }
}

impl Facilitation {
    pub(super) fn new(start: Rc<SessionStart>) -> Self {
        Self {
            session: RefCell::new(FacilitateState::new(start.clone())),
            loaded: RefCell::default(),
            start,
        }
    }

    /// Every seat comes from the bus, which was made for this roster.
    fn member(&self, seat: Seat) -> &Member {
        &self.start.roster[seat.0]
    }

    fn review<'a>(&'a self, run: &'a Run) -> Review<'a> {
        Review { run, session: &self.session, loaded: &self.loaded }
    }

    fn tools<'a>(&'a self, run: &'a Run, seat: Seat) -> BusTools<'a> {
        BusTools { session: &self.session, seat, review: self.review(run) }
    }

    async fn observe_tree(&self, run: &Run) -> Result<(), Halt> {
        if tree::observe(run, &self.session).await? {
            self.review(run).load().await?;
        }
        Ok(())
    }

    /// The verdict, once the lead has concluded. Before a success stands, everyone whose go has
    /// expired is asked again.
    async fn try_to_end(&self, run: &Run) -> Result<Option<Ending>, Halt> {
        let is_success = self.session.borrow().conclusion.as_ref().is_some_and(|said| said.success);
        if is_success {
            if self.session.borrow().bus.is_waiting(Seat::LEAD) {
                return Ok(None);
            }
            if !self.session.borrow().tree.was_just_read {
                self.observe_tree(run).await?;
            }
            let recheck = tree::recheck(&self.session.borrow());
            if let Some(ask) = recheck {
                run.record(ask)?;
                return Ok(None);
            }
        }
        Ok(self.session.borrow().ending())
    }

    async fn run_round(&self, run: &Run) -> Result<(), Halt> {
        let woken = self.session.borrow().woken.clone();
        if woken
            .iter()
            .any(|(seat, _)| matches!(self.kind_now(run, *seat), Ok(ParticipantKind::Agent)))
        {
            self.review(run).try_prepare().await?;
        }
        // A call in flight is paid for, so one agent's halt does not cut the others short.
        let halts =
            join_all(woken.into_iter().map(|(seat, prompt)| self.act(run, seat, prompt))).await;
        halts.into_iter().collect::<Result<(), Halt>>()?;
        if self.session.borrow().tree.may_have_changed {
            self.observe_tree(run).await?;
        }
        self.review(run).test_blockers().await?;
        let unvoted = match &*self.session.borrow() {
            session if session.conclusion.is_some() && session.tree.rechecks == 0 => Vec::new(),
            session => session.votes.to_be_asked(),
        };
        for agent in unvoted {
            let ask = self.session.borrow().ask_for_lead(
                StandIn::VoteRequest,
                prompts::VOTE_REQUEST,
                vec![agent],
            );
            run.record(ask)?;
        }
        Ok(self.deliver(run)?)
    }

    /// What answers for `seat` in this round. The chair may do so in place of a lead that is a model.
    fn kind_now(&self, run: &Run, seat: Seat) -> Result<ParticipantKind<'_>> {
        if seat == Seat::LEAD && chair::replaces_model(run, &self.session.borrow()) {
            return Ok(ParticipantKind::Chair);
        }
        ParticipantKind::of(self.member(seat))
    }

    async fn act(&self, run: &Run, seat: Seat, mail: String) -> Result<(), Halt> {
        let member = self.member(seat);
        if !self.session.borrow().votes.is_in_scope(&member.name) {
            let reason = "nothing in the change concerns it";
            return self.answer_for(run, seat, StandIn::NotApplicable, reason);
        }
        match self.kind_now(run, seat)? {
            ParticipantKind::Chair => chair::preside(run, &self.session),
            ParticipantKind::Check(check) => self.answer_by_command(run, seat, check).await,
            ParticipantKind::Agent => self.wake_agent(run, seat, mail).await,
        }
    }

    async fn wake_agent(&self, run: &Run, seat: Seat, mail: String) -> Result<(), Halt> {
        let (member, review) = (self.member(seat), self.review(run));
        if let Some((why, reason)) = review.answer_parts(member).await? {
            return self.answer_for(run, seat, why, &reason);
        }
        let mut prompt = review.unsent_context(member);
        prompt.extend((!mail.is_empty()).then_some(mail));
        let cue = format!("round-{}", self.session.borrow().round).into();
        let briefing = prompts::briefing(&self.session.borrow(), seat);
        let conversation = member.name.as_str().into();
        let mut assignment =
            Assignment::new(run, member, conversation, cue, prompt.join("\n\n"), briefing);
        let mut grants = Default::default();
        review.move_to_copy(&mut assignment, &mut grants).await?;
        match (participant::wake(run, assignment, &self.tools(run, seat)).await?, seat) {
            (WakeOutcome::Finished | WakeOutcome::Stopped { .. }, _) => Ok(()),
            (WakeOutcome::OutOfTurns(limit), Seat::LEAD) => Err(Halt::Limit(limit)),
            (WakeOutcome::Failed { cause, .. }, Seat::LEAD) => {
                Err(participant::model_failed(&member.name, &cause))
            }
            (WakeOutcome::OutOfTurns(limit), _) => {
                self.answer_for(run, seat, StandIn::Budget, &describe_limit(&limit))
            }
            (WakeOutcome::Failed { cause, .. }, _) => {
                self.answer_for(run, seat, StandIn::Error, &cause)
            }
        }
    }

    /// Settles every Ask that a participant owes, in its name.
    fn answer_for(&self, run: &Run, seat: Seat, why: StandIn, reason: &str) -> Result<(), Halt> {
        while let Some(ask) = self.oldest_open_ask(seat) {
            run.record(Event::Message(self.no_answer(seat, &ask, why, reason)))?;
        }
        Ok(())
    }

    async fn answer_by_command(&self, run: &Run, seat: Seat, check: &Check) -> Result<(), Halt> {
        let member = self.member(seat);
        let place = run.place(member, &member.name.as_str().into());
        while let Some(ask) = self.oldest_open_ask(seat) {
            let CheckOutcome { ended, text, result, findings } =
                participant::run_check(run, member, check, &place, &ask.body.text).await?;
            let mut answer = match result {
                CheckResult::Broken => self.no_answer(seat, &ask, StandIn::Error, text.trim()),
                CheckResult::NotApplicable => {
                    self.no_answer(seat, &ask, StandIn::NotApplicable, text.trim())
                }
                CheckResult::Passed | CheckResult::Failed => {
                    let text = match (text.trim_end(), ended.exit_code) {
                        ("", Some(0)) if check.findings.is_some() => "No findings.".to_owned(),
                        ("", Some(code)) => format!("Exited with {code} and printed nothing."),
                        (text, _) => text.to_owned(),
                    };
                    let mut answer = self.session.borrow().answer(seat, &ask, text);
                    let has_passed = result == CheckResult::Passed;
                    answer.verdict = Some(if has_passed { Verdict::Go } else { Verdict::NoGo });
                    answer
                }
            };
            if result != CheckResult::Broken {
                // After any other exit code, a finding may be missing because the check crashed.
                let is_complete = result != CheckResult::Failed || ended.exit_code == Some(1);
                answer.filing = self.review(run).file_for_check(member, findings, is_complete);
            }
            answer.check = Some(ended);
            run.record_action(Event::Message(answer))?;
        }
        Ok(())
    }

    fn oldest_open_ask(&self, seat: Seat) -> Option<state::OpenAsk> {
        self.session.borrow().bus.owed_by(seat).next().cloned()
    }

    fn no_answer(&self, seat: Seat, ask: &state::OpenAsk, why: StandIn, reason: &str) -> Message {
        let text = match why {
            StandIn::NotApplicable if reason.is_empty() => "Not applicable.".to_owned(),
            StandIn::NotApplicable => format!("Not applicable: {reason}"),
            _ => format!("[no answer: {reason}]"),
        };
        let mut answer = self.session.borrow().answer(seat, ask, text);
        answer.stand_in = Some(why);
        answer.verdict = (why == StandIn::NotApplicable).then_some(Verdict::Go);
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
                &self.tools(run, seat),
            )?;
        }
        Ok(())
    }
}
