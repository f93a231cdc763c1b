//! Planning: one speaker at a time, until all agree or a limit is reached.

use std::time::Duration;

use convene_trace::event::{
    Delivery, Event, Grants, Limit, LimitKind, Member, Phase, Plan, Round, Warning,
};

use super::{
    Stage, account, precedent, prompts, proposal,
    table::Turn,
    tools::{self, PlanningTools},
};
use crate::{
    engine::Halt,
    error::Error,
    participant::{self, Assignment, WakeOutcome},
};

impl Stage<'_> {
    /// Takes one step of planning.
    pub(super) async fn plan(&self) -> Result<(), Halt> {
        let (turn, is_unanimous, has_limit) = self.look(|course| {
            let table = &course.table;
            (table.turn.clone(), table.is_unanimous(), table.limit.is_some())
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
        self.look(|course| match course.table.next_turn() {
            _ if is_out_of_time => self.timeout(),
            None => reached(LimitKind::Rounds, course.settings.rounds),
            Some(_) if course.table.turns_taken >= course.settings.planning_messages => {
                reached(LimitKind::PlanningMessages, course.settings.planning_messages)
            }
            Some((speaker, round)) => Event::Round(Round::new(round, vec![speaker.clone()])),
        })
    }

    /// A replay has no time left from the turn on in which the recorded run had none.
    fn time_left(&self) -> Duration {
        self.look(|course| match self.run.replaying() {
            Some(recording) if precedent::ran_out_of_time(recording, &course.table) => {
                Duration::ZERO
            }
            Some(_) => Duration::MAX,
            None => Duration::from_millis(course.settings.planning_timeout_ms)
                .saturating_sub(self.time_spent()),
        })
    }

    fn time_spent(&self) -> Duration {
        self.run.running_time().saturating_sub(self.look(|course| course.table.began))
    }

    fn timeout(&self) -> Event {
        let allowed =
            Duration::from_millis(self.look(|course| course.settings.planning_timeout_ms));
        let used = self.time_spent().max(allowed);
        Event::Limit(Limit::new(
            LimitKind::PlanningTimeout,
            allowed.as_secs_f64(),
            used.as_secs_f64(),
        ))
    }

    async fn take_turn(&self, turn: Turn) -> Result<(), Halt> {
        let name = self.look(|course| course.table.planners[turn.seat].name.clone());
        let member = self.member(&name)?;
        let grants =
            self.look(|course| read_only(member, course.settings.workspace_dir.as_deref()));
        let mut assignment = self.look(|course| {
            let conversation = course.table.conversation(&format!("plan/{name}"));
            let cue = format!("turn-{}", course.table.turns_taken).into();
            let (prompt, briefing) =
                (prompts::turn(course, &turn), prompts::planner(course, member));
            Assignment::new(self.run, member, conversation, cue, prompt, briefing)
        });
        assignment.grants = &grants;
        let mode_tools = PlanningTools {
            stage: *self,
            seat: turn.seat,
            conversation: assignment.conversation.clone(),
        };
        let wake = participant::wake(self.run, assignment, &mode_tools);
        let ending = match (self.time_left(), self.run.replaying()) {
            // The call that the recorded run cut off has no reply to be found.
            (Duration::ZERO, Some(_)) => wake.await.ok().map(Ok),
            (Duration::ZERO, None) => None,
            (left, _) => tokio::time::timeout(left, wake).await.ok(),
        };
        match ending.transpose()? {
            None => {
                participant::interrupt_all(self.run)?;
                return self.record(self.timeout());
            }
            Some(WakeOutcome::Failed(cause)) => self.pass_over(member, &cause)?,
            Some(_) => {}
        }
        if let Some(message) = self.look(|course| tools::last_words(&course.table)) {
            self.run.record_action(Event::Message(message))?;
        }
        let mut delivery = Delivery::new(turn.round);
        delivery.asks = self
            .look(|course| course.table.turn.iter().flat_map(|turn| turn.asks.clone()).collect());
        self.record(Event::Delivery(delivery))
    }

    /// One planner's failure costs it a turn. When all fail in a row, it is an outage, and the run
    /// stops where a resume can take it up.
    fn pass_over(&self, member: &Member, cause: &str) -> Result<(), Halt> {
        let failure = format!("{}'s model failed: {cause}", member.name);
        if self.look(|course| course.table.failures + 1 >= course.table.planners.len()) {
            return Err(Error::new(failure).into());
        }
        self.record(Event::Warning(Warning::new(failure)))
    }

    fn end_planning(&self) -> Result<(), Halt> {
        if self.look(|course| course.plans.is_empty()) {
            let text = self.look(|course| prompts::talk_without_a_plan(&course.table));
            self.record(Event::Plan(Plan::new(
                1,
                text,
                proposal::tasks(Vec::new(), &self.run.start.roster)?,
            )))?;
        }
        self.enter(Phase::Review, Some(self.look(account::how_planning_ended)))
    }
}

/// Bash goes too, since only some systems can keep it from writing.
fn read_only(member: &Member, folder: Option<&std::path::Path>) -> Grants {
    let mut grants = member.grants.clone();
    grants.disallowed_tools.extend(["Bash", "Edit", "Write"].map(String::from));
    grants.readable.extend(folder.map(Into::into));
    grants
}
