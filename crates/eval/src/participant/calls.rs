//! Gives every tool call its result, and runs none twice.

use std::path::Path;

use convene_trace::event::{
    AgentName, Block, CallId, ConversationId, Denial, Event, Record, System, ToolResult, ToolStart,
    ToolUse, User, UserMessage,
};

use super::{ModeTools, ToolOutcome, instructions, redacted};
use crate::{
    config::Tool,
    engine::{Halt, Run, conversation::OpenCall},
    error::Result,
    tools::Toolbox,
};

pub(super) const CUT_OFF: &str = "The run stopped while this call was running, so its result is unknown. It \
    may have had all, part or none of its effect. Check before you repeat it.";
const REDACTED: &str =
    "Not run: the run was resumed, and a secret had been taken out of this reply.";

/// Answers the open tool calls of one conversation.
pub(super) struct Calls<'a> {
    pub(super) run: &'a Run,
    pub(super) agent: &'a AgentName,
    pub(super) conversation: &'a ConversationId,
    pub(super) mode_tools: &'a dyn ModeTools,
}

/// Writes the results that the mode had held back and can now give.
pub(crate) fn settle_deferred(
    run: &Run,
    agent: &AgentName,
    conversation: &ConversationId,
    mode_tools: &dyn ModeTools,
) -> Result<()> {
    let calls = Calls { run, agent, conversation, mode_tools };
    for open in calls.unanswered() {
        if let Some(effect) = &open.effect {
            calls.acknowledge(&open.call.id, effect)?;
        }
    }
    Ok(())
}

impl Calls<'_> {
    pub(super) fn unanswered(&self) -> Vec<OpenCall> {
        let state = self.run.state();
        let calls = state
            .conversations
            .get(self.conversation)
            .into_iter()
            .flat_map(|conversation| &conversation.calls);
        calls.filter(|open| open.result.is_none()).cloned().collect()
    }

    /// Runs the calls in order, since a later one may rest on an earlier one's effect.
    pub(super) async fn answer_all(&self, toolbox: &Toolbox<'_>) -> Result<(), Halt> {
        let mode_specs = self.mode_tools.tools();
        let is_unsafe = |open: &OpenCall| {
            open.is_redacted && redacted::would_run_marker(&open.call, &mode_specs)
        };
        let is_tainted = self
            .run
            .state()
            .conversations
            .get(self.conversation)
            .is_some_and(|conversation| conversation.calls.iter().any(is_unsafe));
        for OpenCall { call, was_started, effect, .. } in self.unanswered() {
            if let Some(effect) = effect {
                self.acknowledge(&call.id, &effect)?;
            } else if was_started {
                self.refuse(&call, CUT_OFF.to_owned())?;
            } else if is_tainted {
                self.refuse(&call, REDACTED.to_owned())?;
            } else if let Some(problem) = &call.malformed {
                self.refuse(
                    &call,
                    format!("Not run: the arguments are not a JSON object ({problem})."),
                )?;
            } else if mode_specs.iter().any(|tool| tool.name == call.name) {
                self.hand_to_mode(&call).await?;
            } else {
                self.hand_to_toolbox(&call, toolbox).await?;
            }
            // A reply may hold any number of calls, so the timeout and signals are polled here.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn hand_to_mode(&self, call: &ToolUse) -> Result<(), Halt> {
        match self.mode_tools.handle(call).await {
            Ok(ToolOutcome::Effect(event)) => {
                self.acknowledge(&call.id, &self.run.record_action(event)?)?
            }
            Ok(ToolOutcome::Reply(text)) => {
                self.record_result(ToolResult::new(call.id.clone(), text, false))?
            }
            Err(reason) => self.refuse(call, reason)?,
        }
        Ok(())
    }

    async fn hand_to_toolbox(&self, call: &ToolUse, toolbox: &Toolbox<'_>) -> Result<()> {
        let recording = self.run.replaying();
        if let Some(result) =
            recording.and_then(|recording| recording.mcp_result(self.conversation, &call.id))
        {
            return self.record_result(result.clone());
        }
        if toolbox.has_side_effects(&call.name) {
            let start = ToolStart::new(self.conversation.clone(), call.id.clone());
            self.run.record_from(self.agent, Event::System(System::ToolStart(start)))?;
        }
        let mut ended = toolbox.run(call).await;
        if Tool::named(&call.name) == Some(Tool::Read) {
            self.add_instructions(&mut ended.result);
        }
        self.record_result(ended.result)?;
        ended.denial.map_or(Ok(()), |reason| self.record_denial(call, reason))
    }

    /// The instruction files deeper in the tree come with the first file that they bear on.
    fn add_instructions(&self, result: &mut ToolResult) {
        let state = self.run.state();
        let Some(conversation) = state.conversations.get(self.conversation) else { return };
        let (all, given) = (&self.run.start.instructions, &conversation.instructions);
        let new = instructions::select(all, Path::new(""), &result.looked_at, given);
        if !new.paths.is_empty() {
            result.content += &format!("\n\n{} {}", super::SYSTEM_TAG, new.text);
            result.instructions = new.paths;
        }
    }

    pub(super) fn record_denial(&self, call: &ToolUse, reason: String) -> Result<()> {
        let (agent, conversation) = (self.agent.clone(), self.conversation.clone());
        let denial = Denial::new(agent, conversation, call.id.clone(), call.name.clone(), reason);
        self.run.record(Event::Denial(denial)).map(drop)
    }

    pub(super) fn acknowledge(&self, call: &CallId, effect: &Record) -> Result<()> {
        let Some(text) = self.mode_tools.result_of(effect) else { return Ok(()) };
        let is_error = matches!(effect.event, Event::SentBack(_));
        self.record_result(ToolResult::new(call.clone(), text, is_error))
    }

    pub(super) fn refuse(&self, call: &ToolUse, reason: String) -> Result<()> {
        self.record_result(ToolResult::new(call.id.clone(), reason, true))
    }

    pub(super) fn record_result(&self, result: ToolResult) -> Result<()> {
        let message = UserMessage::new(vec![Block::ToolResult(result)]);
        self.run
            .record_from(self.agent, Event::User(User::new(self.conversation.clone(), message)))
            .map(drop)
    }
}
