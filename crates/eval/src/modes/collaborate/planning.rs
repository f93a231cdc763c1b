//! Planning: one speaker at a time, until all agree or a limit is reached.

use std::time::Duration;

use convene_trace::event::{
    Delivery, Event, Grants, Limit, LimitKind, Member, Phase, Plan, Round, Warning,
};

use super::{
    PlanContext, describe,
    planning_state::Turn,
    prompts, proposal, replay,
    tools::{self, PlanningTools},
};
use crate::{
    engine::Halt,
    error::Error,
    participant::{self, Assignment, WakeOutcome},
};

impl PlanContext<'_> {
    /// Takes one step of planning.
    pub(super) async fn plan(&self) -> Result<(), Halt> {
        let (turn, is_unanimous, has_limit) = self.read(|state| {
            let planning = &state.planning;
            (planning.turn.clone(), planning.is_unanimous(), planning.limit.is_some())
        });
        match turn {
            Some(turn) if !has_limit => self.take_turn(turn).await,
            None if !has_limit && !is_unanimous => self.record(self.next_turn_or_limit()),
            _ => self.end_planning(),
        }
    }

    fn next_turn_or_limit(&self) -> Event {
        let reached =
            |kind, allowed: u32| Event::Limit(Limit::new(kind, allowed.into(), allowed.into()));
        let is_out_of_time = self.time_left().is_zero();
        self.read(|state| match state.planning.next_turn() {
            _ if is_out_of_time => self.timeout(),
            None => reached(LimitKind::Rounds, state.settings.rounds),
            Some(_) if state.planning.turns_taken >= state.settings.planning_messages => {
                reached(LimitKind::PlanningMessages, state.settings.planning_messages)
            }
            Some((speaker, round)) => Event::Round(Round::new(round, vec![speaker.clone()])),
        })
    }

    /// A replay runs out of time in the same turn as the recorded run did.
    fn time_left(&self) -> Duration {
        self.read(|state| match self.run.replaying() {
            Some(recording) if replay::ran_out_of_time(recording, &state.planning) => {
                Duration::ZERO
            }
            Some(_) => Duration::MAX,
            None => self.time_allowed().saturating_sub(self.time_spent()),
        })
    }

    fn time_allowed(&self) -> Duration {
        Duration::from_millis(self.read(|state| state.settings.planning_timeout_ms))
    }

    fn time_spent(&self) -> Duration {
        self.run.running_time().saturating_sub(self.read(|state| state.planning.began))
    }

    fn timeout(&self) -> Event {
        let allowed = self.time_allowed().as_secs_f64();
        let used = self.time_spent().as_secs_f64().max(allowed);
        Event::Limit(Limit::new(LimitKind::PlanningTimeout, allowed, used))
    }

    async fn take_turn(&self, turn: Turn) -> Result<(), Halt> {
        let name = self.read(|state| state.planning.planners[turn.seat].name.clone());
        let member = self.member(&name)?;
        let grants = self.read(|state| read_only(member, state.settings.workspace_dir.as_deref()));
        let mut assignment = self.read(|state| {
            let conversation = state.planning.conversation(&format!("plan/{name}"));
            let cue = format!("turn-{}", state.planning.turns_taken).into();
            let (prompt, briefing) = (prompts::turn(state, &turn), prompts::planner(state, member));
            Assignment::new(self.run, member, conversation, cue, prompt, briefing)
        });
        assignment.grants = &grants;
        let mode_tools = PlanningTools {
            context: *self,
            seat: turn.seat,
            conversation: assignment.conversation.clone(),
        };
        let wake = participant::wake(self.run, assignment, &mode_tools);
        let ending = match (self.time_left(), self.run.replaying()) {
            // The recorded run cut this call off, so the recording has no reply for it.
            (Duration::ZERO, Some(_)) => wake.await.ok().map(Ok),
            (Duration::ZERO, None) => None,
            (left, _) => tokio::time::timeout(left, wake).await.ok(),
        };
        match ending.transpose()? {
            None => {
                participant::interrupt_all(self.run)?;
                return self.record(self.timeout());
            }
            Some(WakeOutcome::Failed { cause, .. }) => self.skip_failed_turn(member, &cause)?,
            Some(_) => {}
        }
        if let Some(message) = self.read(|state| tools::last_words(&state.planning)) {
            self.run.record_action(Event::Message(message))?;
        }
        let mut delivery = Delivery::new(turn.round);
        delivery.asks = self
            .read(|state| state.planning.turn.iter().flat_map(|turn| turn.asks.clone()).collect());
        self.record(Event::Delivery(delivery))
    }

    /// One planner's failure costs it a turn. When all fail in a row, it is an outage, and the run
    /// stops so that it can be resumed.
    fn skip_failed_turn(&self, member: &Member, cause: &str) -> Result<(), Halt> {
        let failure = format!("{}'s model failed: {cause}", member.name);
        if self.read(|state| state.planning.failures + 1 >= state.planning.planners.len()) {
            return Err(Error::new(failure).into());
        }
        self.record(Event::Warning(Warning::new(failure)))
    }

    fn end_planning(&self) -> Result<(), Halt> {
        if self.read(|state| state.plans.is_empty()) {
            let text = self.read(|state| prompts::talk_without_a_plan(&state.planning));
            let tasks = proposal::tasks(Vec::new(), &self.run.start.roster)?;
            self.record(Event::Plan(Plan::new(1, text, tasks)))?;
        }
        self.enter(Phase::Review, Some(self.read(describe::how_planning_ended)))
    }
}

/// A planner's grants. Bash is denied too, since only some systems can keep it from writing.
fn read_only(member: &Member, folder: Option<&std::path::Path>) -> Grants {
    let mut grants = member.grants.clone();
    grants.disallowed_tools.extend(["Bash", "Edit", "Write"].map(String::from));
    grants.readable.extend(folder.map(Into::into));
    grants
}
