//! The turn loop: calls the model and runs its tools until the agent is done.

use convene_trace::event::{
    AgentName, Block, ConversationId, Event, Limit, LimitKind, Notice, StopReason, User,
    UserMessage,
};

use super::{Assignment, ModeTools, WakeOutcome, calls::Calls, model_call::Response};
use crate::{
    engine::{
        Conversation, Halt, Run,
        conversation::{CallAsText, Wake},
        recording::RecordedOutcome,
    },
    error::{Error, Result},
    tools::Toolbox,
};

const LAST_TURN: &str = "[system] This is your last turn. Finish now with what you have, and say \
    what you could not verify.";
const CUT_OFF: &str =
    "[system] Your reply reached its size limit and was cut off. Say it more briefly.";
const CUT_OFF_IN_THOUGHT: &str = "[system] Your reply reached its size limit while you were still \
    thinking, and is lost. Think less at a time, and take the next small step.";
const CALL_AS_TEXT: &str = "[system] Your reply held a tool call as plain text, so nothing was run. \
    Make the call again, as a real tool call.";
const CALLS_ONLY_AS_TEXT: &str = "it wrote a tool call as plain text, and made no real one when \
    reminded. Check that its server parses this model's tool calls";

pub(super) struct Turns<'a> {
    pub(super) run: &'a Run,
    pub(super) assignment: &'a Assignment<'a>,
    pub(super) mode_tools: &'a dyn ModeTools,
    pub(super) toolbox: Toolbox<'a>,
}

impl Turns<'_> {
    pub(super) fn agent(&self) -> &AgentName {
        &self.assignment.member.name
    }

    pub(super) fn id(&self) -> &ConversationId {
        &self.assignment.conversation
    }

    pub(super) fn inspect<T>(&self, inspect: impl FnOnce(&Conversation) -> T) -> Result<T> {
        let found = self.run.state().conversations.get(self.id()).map(inspect);
        found.ok_or_else(|| {
            Error::new(format_args!("{} has no conversation {}", self.agent(), self.id()))
        })
    }

    pub(super) fn calls(&self) -> Calls<'_> {
        Calls {
            run: self.run,
            agent: self.agent(),
            conversation: self.id(),
            mode_tools: self.mode_tools,
        }
    }

    pub(super) fn stopped(&self, wake: Wake) -> Option<WakeOutcome> {
        if self.mode_tools.is_finished() {
            return None;
        }
        Some(WakeOutcome::Stopped { reason: wake.stopped?, words: wake.last_words })
    }

    /// Each pass takes the one step that the conversation's state calls for, so a resumed run can
    /// enter the loop at any point.
    pub(super) async fn run_turns(&self) -> Result<WakeOutcome, Halt> {
        let calls = self.calls();
        loop {
            calls.answer_all(&self.toolbox).await?;
            let (wake, has_deferred) = self.inspect(|conversation| {
                (conversation.wake.clone(), !conversation.calls.is_empty())
            })?;
            let (Some(wake), false) = (wake, has_deferred) else {
                return Ok(WakeOutcome::Finished);
            };
            if !wake.is_prompted {
                self.prompt(&self.assignment.prompt, None)?;
            } else if self.mode_tools.is_finished() {
                return Ok(WakeOutcome::Finished);
            } else if wake.stopped == Some(StopReason::MaxTokens) && !wake.was_told_of_cut {
                let text = if wake.last_words.is_empty() { CUT_OFF_IN_THOUGHT } else { CUT_OFF };
                self.prompt(text, Some(Notice::CutOff))?;
            } else if let Some(call) = wake.call_as_text.filter(|_| wake.stopped.is_some()) {
                if call == CallAsText::Reminded {
                    return Ok(self.failed(CALLS_ONLY_AS_TEXT));
                }
                self.prompt(CALL_AS_TEXT, Some(Notice::CallAsText))?;
            } else if let Some(stopped) = self.stopped(wake) {
                return Ok(stopped);
            } else if let Some(ending) = self.run_one_turn().await? {
                return Ok(ending);
            }
            // A script or a recording never waits, so the timeout and signals must be polled here.
            tokio::task::yield_now().await;
        }
    }

    async fn run_one_turn(&self) -> Result<Option<WakeOutcome>, Halt> {
        if let Some(refusal) = self.inspect(|conversation| conversation.refusal.clone())? {
            return Ok(self.recover_from_refusal(&refusal)?);
        }
        let (turns, notice, fingerprint) = self.inspect(|conversation| {
            (conversation.turns, conversation.notice, conversation.fingerprint)
        })?;
        let turns_left =
            match self.run.replaying().and_then(|recording| recording.outcome(fingerprint)) {
                // A resume may have changed the allowance, so a replay goes by what happened.
                Some(RecordedOutcome::OutOfTurns) => Some(0),
                Some(RecordedOutcome::LastTurn) => Some(1),
                Some(_) => None,
                None => self
                    .run
                    .state()
                    .turn_allowance(self.assignment.member)
                    .map(|allowed| allowed.saturating_sub(turns)),
            };
        match turns_left {
            Some(0) => {
                let mut limit = Limit::new(LimitKind::MaxTurns, turns.into(), turns.into());
                limit.agent = Some(self.agent().clone());
                self.run.record(Event::Limit(limit.clone()))?;
                return Ok(Some(WakeOutcome::OutOfTurns(limit)));
            }
            Some(1) if notice != Some(Notice::LastTurn) => {
                self.prompt(LAST_TURN, Some(Notice::LastTurn))?;
                return Ok(None);
            }
            _ => {}
        }
        match self.respond(fingerprint).await? {
            Response::Reply(reply) => {
                if reply.reused.is_some() {
                    self.run.note_unseen_edits(fingerprint)?;
                }
                self.run.record_reply(self.agent(), *reply)?;
            }
            Response::NeedsDigest(reason) => self.digest(reason)?,
            Response::Failure(failure) => return Ok(self.recover(&failure)?),
        }
        Ok(None)
    }

    pub(super) fn prompt(&self, text: &str, notice: Option<Notice>) -> Result<()> {
        let mut user = User::new(
            self.id().clone(),
            UserMessage::new(vec![Block::Text { text: text.to_owned() }]),
        );
        user.notice = notice;
        self.run.record_from(self.agent(), Event::User(user)).map(drop)
    }
}
