//! The recap that opens review.

use std::time::Duration;

use async_trait::async_trait;
use convene_trace::event::{AgentName, Event, Grants, Recap, ToolSpec, ToolUse};

use super::{PlanContext, describe, prompts, replay};
use crate::{
    engine::Halt,
    participant::{self, Assignment, ModeTools, ToolOutcome},
};

/// Short, because a person is waiting and the runtime's own recap is nearly as good.
const RECAP_TIMEOUT: Duration = Duration::from_secs(60);

impl PlanContext<'_> {
    pub(super) async fn recap(&self) -> Result<(), Halt> {
        let author = self.recap_author();
        if let Some(author) = &author {
            self.ask_for_recap(author).await?;
        }
        let recap = self.read(|state| {
            let offered = state.offered_recap.clone().filter(|text| !text.is_empty());
            let author = if offered.is_some() { author } else { None };
            let mut recap = Recap::new(
                state.version(None)?.version,
                offered.unwrap_or_else(|| describe::plan(state)),
            );
            recap.author = author;
            Ok::<_, Halt>(recap)
        })?;
        self.record(Event::Recap(recap))
    }

    /// The plan's author, or else the first planner. Where nobody has spoken, as in a runbook,
    /// there is nothing that a model could add.
    fn recap_author(&self) -> Option<AgentName> {
        self.read(|state| {
            let planning = &state.planning;
            let was_delivered =
                self.run.replaying().is_none_or(|recording| replay::got_recap(recording, planning));
            if !was_delivered {
                return None;
            }
            let first = planning.remarks.first()?;
            Some(state.plans.last()?.author.as_ref().unwrap_or(&first.from).clone())
        })
    }

    async fn ask_for_recap(&self, author: &AgentName) -> Result<(), Halt> {
        let (member, no_tools) = (self.member(author)?, Grants::default());
        let (conversation, prompt, planning_time) = self.read(|state| {
            (
                state.planning.conversation("recap/plan"),
                prompts::recap(state),
                state.settings.planning_timeout_ms,
            )
        });
        let mut assignment =
            Assignment::new(self.run, member, conversation, "recap".into(), prompt, String::new());
        assignment.grants = &no_tools;
        let timeout = match self.run.replaying() {
            Some(_) => Duration::MAX,
            None => RECAP_TIMEOUT.min(Duration::from_millis(planning_time)),
        };
        match tokio::time::timeout(
            timeout,
            participant::wake(self.run, assignment, &OneReply(*self)),
        )
        .await
        {
            Ok(ending) => _ = ending?,
            Err(_) => participant::interrupt_all(self.run)?,
        }
        Ok(())
    }
}

struct OneReply<'a>(PlanContext<'a>);

#[async_trait(?Send)]
impl ModeTools for OneReply<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn handle(&self, _: &ToolUse) -> Result<ToolOutcome, String> {
        Err("Reply in words.".to_owned())
    }

    fn is_finished(&self) -> bool {
        self.0.read(|state| state.offered_recap.is_some())
    }
}
