//! The recap that opens review.

use std::time::Duration;

use async_trait::async_trait;
use convene_trace::event::{AgentName, Event, Grants, Recap, ToolSpec, ToolUse};

use super::{Stage, account, precedent, prompts};
use crate::{
    engine::Halt,
    participant::{self, Assignment, ModeTools, ToolOutcome},
};

/// A person is waiting, and the runtime's own recap is nearly as good.
const PATIENCE: Duration = Duration::from_secs(60);

impl Stage<'_> {
    pub(super) async fn recap(&self) -> Result<(), Halt> {
        let author = self.recap_author();
        if let Some(author) = &author {
            self.ask_for_recap(author).await?;
        }
        let recap = self.look(|course| {
            let offered = course.offered_recap.clone().filter(|text| !text.is_empty());
            let author = author.filter(|_| offered.is_some());
            let mut recap = Recap::new(
                course.version(None)?.version,
                offered.unwrap_or_else(|| account::plan(course)),
            );
            recap.author = author;
            Ok::<_, Halt>(recap)
        })?;
        self.record(Event::Recap(recap))
    }

    /// The plan's author, or else the first planner. Where nobody has spoken, as in a runbook,
    /// there is nothing that a model could add.
    fn recap_author(&self) -> Option<AgentName> {
        self.look(|course| {
            let table = &course.table;
            let was_delivered =
                self.run.replaying().is_none_or(|recording| precedent::got_recap(recording, table));
            let first = table.remarks.first().filter(|_| was_delivered)?;
            Some(course.plans.last()?.author.as_ref().unwrap_or(&first.from).clone())
        })
    }

    async fn ask_for_recap(&self, author: &AgentName) -> Result<(), Halt> {
        let (member, no_tools) = (self.member(author)?, Grants::default());
        let (conversation, prompt, planning_time) = self.look(|course| {
            (
                course.table.conversation("recap/plan"),
                prompts::recap(course),
                course.settings.planning_timeout_ms,
            )
        });
        let mut assignment =
            Assignment::new(self.run, member, conversation, "recap".into(), prompt, String::new());
        assignment.grants = &no_tools;
        let patience = match self.run.replaying() {
            Some(_) => Duration::MAX,
            None => PATIENCE.min(Duration::from_millis(planning_time)),
        };
        match tokio::time::timeout(
            patience,
            participant::wake(self.run, assignment, &OneReply(*self)),
        )
        .await
        {
            Ok(ending) => ending.map(drop),
            Err(_) => Ok(participant::interrupt_all(self.run)?),
        }
    }
}

struct OneReply<'a>(Stage<'a>);

#[async_trait(?Send)]
impl ModeTools for OneReply<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn handle(&self, _: &ToolUse) -> Result<ToolOutcome, String> {
        Err("Reply in words.".to_owned())
    }

    fn is_finished(&self) -> bool {
        self.0.look(|course| course.offered_recap.is_some())
    }
}
