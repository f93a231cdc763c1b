//! Wakes an outside agent: one prompt over the Agent Client Protocol, in place of the turn loop.

mod own_call;
mod prompt;

use convene_trace::event::{DigestReason, Event, ToolSpec, Warning};

use self::prompt::Prompt;
use super::{WakeOutcome, calls::CUT_OFF, turns::Turns};
use crate::{
    acp::{self, Session},
    engine::Halt,
    error::{Error, Result},
    provider::Entry,
};

/// What an outside agent is told beyond the mode's briefing.
pub(super) fn briefing(lent: &[ToolSpec]) -> String {
    if lent.is_empty() {
        return String::new();
    }
    let names: Vec<_> = lent.iter().map(|tool| tool.name.as_str()).collect();
    format!(
        "These tools come from the MCP server `{}`: {}. Once you have made the call that is asked \
         of you, or have asked a question, end your turn at once.",
        acp::SERVER,
        names.join(", ")
    )
}

impl Turns<'_> {
    pub(super) async fn run_outside(&self, command: &str) -> Result<WakeOutcome, Halt> {
        // A kill may have left a call open. It is never run here, since it may be the agent's own.
        let calls = self.calls();
        for open in calls.unanswered() {
            match &open.effect {
                Some(effect) => calls.acknowledge(&open.call.id, effect)?,
                None => calls.refuse(&open.call, CUT_OFF.to_owned())?,
            }
        }
        let wake = || self.inspect(|conversation| conversation.wake.clone());
        if wake()?.is_some_and(|wake| !wake.is_prompted) {
            self.prompt(&self.assignment.prompt, None)?;
        }
        if self.mode_tools.is_finished() || !calls.unanswered().is_empty() {
            return Ok(WakeOutcome::Finished);
        }
        if let Some(stopped) = wake()?.and_then(|wake| self.stopped(wake)) {
            return Ok(stopped);
        }

        let _slot = self.run.call_slots.acquire().await;
        self.check_budget()?;
        let waiting = self.run.outside_agents.borrow_mut().remove(self.id());
        let text = self.unsent_text(waiting.is_none())?;
        let opened = match waiting {
            Some(session) => Ok(session),
            None => self.start_agent(command).await,
        };
        let mut session = match opened {
            Ok(session) => session,
            Err(error) => return Ok(self.failed(&error.to_string())),
        };
        match Prompt::new(self, &mut session)?.run(&text).await? {
            Ok(()) => _ = self.run.outside_agents.borrow_mut().insert(self.id().clone(), session),
            // What it has done stands, however its program ended afterwards.
            Err(_) if self.mode_tools.is_finished() => {}
            Err(error) => return Ok(self.failed(&self.stop(session, error).await.to_string())),
        }
        Ok(wake()?.and_then(|wake| self.stopped(wake)).unwrap_or(WakeOutcome::Finished))
    }

    /// The prompts that the agent has not seen. A new session starts with the system prompt, which
    /// the protocol has no other place for, and with a digest of any earlier one.
    fn unsent_text(&self, is_new_session: bool) -> Result<String> {
        let is_prompt = |entry: &Entry| matches!(entry, Entry::Prompt(_));
        if is_new_session
            && !self.inspect(|conversation| conversation.history.iter().all(is_prompt))?
        {
            self.digest(DigestReason::Restarted)?;
        }
        self.inspect(|conversation| {
            let unsent = conversation.history.iter().rev().map_while(|entry| match entry {
                Entry::Prompt(text) => Some(text.as_str()),
                _ => None,
            });
            let mut texts: Vec<_> =
                unsent.chain(is_new_session.then_some(&*conversation.opening.system)).collect();
            texts.reverse();
            texts.join("\n\n")
        })
    }

    async fn start_agent(&self, command: &str) -> Result<Session> {
        let process = self.toolbox.start_agent(command, &self.run.context.config_root)?;
        let opening = self.inspect(|conversation| conversation.opening.clone())?;
        let mut session = Session::new(process, &opening.start.tools)?;
        if let Err(error) = session.open(&self.assignment.place.cwd).await {
            return Err(self.stop(session, error).await);
        }
        if session.blocks_commands {
            let text = format!(
                "{} can run no command, since its own sandbox cannot start inside convene's. It \
                 does without its own if the profile grants `Bash` and `network: true`",
                self.agent()
            );
            self.run.record(Event::Warning(Warning::new(text)))?;
        }
        Ok(session)
    }

    /// Ends an agent that has failed, and adds its last words to the error.
    async fn stop(&self, session: Session, mut error: Error) -> Error {
        error.message += &self.run.context.tools.last_words(&session.stop().await);
        error
    }
}
