//! The turn loop: calls the model and runs its tools until the agent is done.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use convene_trace::event::{
    AgentName, AgentStart, ApiRetry, Assistant, Block, ConversationId, Cue, Digest, DigestReason,
    Event, Grants, Init, Limit, LimitKind, Member, Notice, StopReason, System, TaskId, User,
    UserMessage, WakeEnd, WakeResult,
};

use super::{ModeTools, calls::Calls, digest, redacted};
use crate::{
    engine::{
        Conversation, Halt, Recording, Replies, Run, conversation::Wake, describe_limit,
        recording::RecordedOutcome,
    },
    error::{Error, Result},
    provider::{Failure, FailureKind, Models, Request, Retry},
    tools::{Toolbox, WorkDir},
};

const LAST_TURN: &str = "[system] This is your last turn. Finish now with what you have, and say \
    what you could not verify.";
const CUT_OFF: &str =
    "[system] Your reply reached its size limit and was cut off. Say it more briefly.";

/// One reason to wake one agent. `briefing`, `task` and `route` count only when the conversation
/// is new.
#[derive(Clone)]
pub(crate) struct Assignment<'a> {
    pub(crate) member: &'a Member,
    pub(crate) conversation: ConversationId,
    /// Waking a conversation again under its latest cue goes on where that left off, or returns
    /// how it ended.
    pub(crate) cue: Cue,
    pub(crate) prompt: String,
    /// What follows the profile in the system prompt.
    pub(crate) briefing: String,
    pub(crate) place: WorkDir,
    pub(crate) grants: &'a Grants,
    pub(crate) task: Option<TaskId>,
    /// The name of a rule, and the model that it chose in place of the member's.
    pub(crate) route: Option<(String, String)>,
}

impl<'a> Assignment<'a> {
    /// For a member in its own directory, with its own grants and model.
    pub(crate) fn new(
        run: &Run,
        member: &'a Member,
        conversation: ConversationId,
        cue: Cue,
        prompt: String,
        briefing: String,
    ) -> Self {
        let place = run.place(member, &conversation);
        Self {
            member,
            conversation,
            cue,
            prompt,
            briefing,
            place,
            grants: &member.grants,
            task: None,
            route: None,
        }
    }
}

/// How a wake-up ended.
#[derive(Clone, Debug)]
pub(crate) enum WakeOutcome {
    /// The agent did what it was woken for, as its [`ModeTools`] judge.
    Finished,
    /// The model ended its turn before that. Its words may be blank.
    Stopped { words: String, reason: StopReason },
    /// It has no turn left. The `limit` event has been written.
    OutOfTurns(Limit),
    /// Its provider failed, and retries did not help.
    Failed(String),
}

/// Ends a run because an agent's provider failed. A resume tries it again.
pub(crate) fn model_failed(agent: &AgentName, cause: &str) -> Halt {
    Error::new(format_args!("{agent}'s model failed: {cause}")).into()
}

/// Runs one agent until it has finished, stops, or can go no further.
pub(crate) async fn wake(
    run: &Run,
    assignment: Assignment<'_>,
    mode_tools: &dyn ModeTools,
) -> Result<WakeOutcome, Halt> {
    let toolbox = run.context.tools.toolbox(assignment.place.clone(), assignment.grants);
    let turns = Turns { run, assignment: &assignment, mode_tools, toolbox };
    turns.open()?;
    if let Some(earlier) = turns.begin()? {
        return Ok(earlier);
    }
    let ending = turns.run_turns().await?;
    let (subtype, cause) = match &ending {
        WakeOutcome::Finished | WakeOutcome::Stopped { .. } => (WakeEnd::Success, None),
        WakeOutcome::OutOfTurns(limit) => (WakeEnd::ErrorMaxTurns, Some(describe_limit(limit))),
        WakeOutcome::Failed(cause) => (WakeEnd::ErrorDuringExecution, Some(cause.clone())),
    };
    close(run, &assignment.conversation, subtype, cause)?;
    Ok(ending)
}

/// Records an end for every wake-up that was cut short, so that `result` events hold all spend.
pub(crate) fn interrupt_all(run: &Run) -> Result<()> {
    let awake: Vec<_> = run
        .state()
        .conversations
        .iter()
        .filter(|(_, conversation)| conversation.is_awake())
        .map(|(id, _)| id.clone())
        .collect();
    awake.iter().try_for_each(|id| close(run, id, WakeEnd::Interrupted, None))
}

fn close(run: &Run, id: &ConversationId, subtype: WakeEnd, cause: Option<String>) -> Result<()> {
    let open = run
        .state()
        .conversations
        .get(id)
        .filter(|conversation| conversation.is_awake())
        .and_then(|awake| Some((awake.opening.clone(), awake.wake.clone()?)));
    let Some((opening, Wake { spend, last_words, began, .. })) = open else { return Ok(()) };
    let words = cause.unwrap_or(last_words);
    let mut result = WakeResult::new(
        id.clone(),
        subtype,
        subtype != WakeEnd::Success,
        words,
        spend.turns,
        spend.usage,
        spend.cost_usd,
    );
    result.duration_ms = milliseconds(jiff::Timestamp::now().duration_since(began).unsigned_abs());
    run.record_from(&opening.start.agent, Event::Result(result)).map(drop)
}

struct Turns<'a> {
    run: &'a Run,
    assignment: &'a Assignment<'a>,
    mode_tools: &'a dyn ModeTools,
    toolbox: Toolbox<'a>,
}

impl Turns<'_> {
    fn agent(&self) -> &AgentName {
        &self.assignment.member.name
    }

    fn id(&self) -> &ConversationId {
        &self.assignment.conversation
    }

    fn inspect<T>(&self, inspect: impl FnOnce(&Conversation) -> T) -> Result<T> {
        let found = self.run.state().conversations.get(self.id()).map(inspect);
        found.ok_or_else(|| {
            Error::new(format_args!("{} has no conversation {}", self.agent(), self.id()))
        })
    }

    fn open(&self) -> Result<()> {
        if self.inspect(|_| ()).is_ok() {
            return Ok(());
        }
        // A replay offers the tools in the words of the version that made the recording.
        if let Some(recorded) =
            self.run.replaying().and_then(|recording| recording.opening(self.id()))
        {
            return self.run.record(Event::AgentStart(recorded.clone())).map(drop);
        }
        let Assignment { member, briefing, task, route, .. } = self.assignment;
        let persona = member.persona().ok_or_else(|| {
            Error::new(format_args!("{} has no model to do this with", member.name))
        })?;
        let model = route.as_ref().map_or(&persona.model, |(_, model)| model);
        let tools = [self.toolbox.specs(), self.mode_tools.tools()].concat();
        let mut start = AgentStart::new(
            member.name.clone(),
            self.id().clone(),
            model.clone(),
            briefing.clone(),
            tools,
        );
        start.task.clone_from(task);
        start.route = route.as_ref().map(|(rule, _)| rule.clone());
        self.run.record(Event::AgentStart(start)).map(drop)
    }

    /// Records the start of the wake-up. If this cue has been dealt with, returns its outcome.
    fn begin(&self) -> Result<Option<WakeOutcome>> {
        let Assignment { cue, member, .. } = self.assignment;
        match self
            .inspect(|conversation| conversation.wake.clone())?
            .filter(|wake| wake.cue == *cue)
        {
            Some(Wake { end: None, .. }) => return Ok(None),
            Some(wake @ Wake { end: Some((WakeEnd::Success, _)), .. }) => {
                return Ok(Some(self.stopped(wake).unwrap_or(WakeOutcome::Finished)));
            }
            Some(Wake { end: Some((WakeEnd::ErrorDuringExecution, cause)), .. }) => {
                return Ok(Some(WakeOutcome::Failed(cause)));
            }
            _ => close(self.run, self.id(), WakeEnd::Interrupted, None)?,
        }
        let opening = self.inspect(|conversation| conversation.opening.clone())?;
        let tools = opening.start.tools.iter().map(|tool| tool.name.clone()).collect();
        let init = Init::new(
            self.id().clone(),
            cue.clone(),
            member.cwd.clone(),
            opening.start.model.clone(),
            tools,
        );
        self.run.record_from(self.agent(), Event::System(System::Init(init)))?;
        Ok(None)
    }

    fn stopped(&self, wake: Wake) -> Option<WakeOutcome> {
        if self.mode_tools.is_finished() {
            return None;
        }
        Some(WakeOutcome::Stopped { reason: wake.stopped?, words: wake.last_words })
    }

    /// Each pass takes the one step that the conversation's state calls for, so a resumed run can
    /// enter the loop at any point.
    async fn run_turns(&self) -> Result<WakeOutcome, Halt> {
        let calls = Calls {
            run: self.run,
            agent: self.agent(),
            conversation: self.id(),
            mode_tools: self.mode_tools,
        };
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
                self.prompt(CUT_OFF, Some(Notice::CutOff))?;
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
        let reply = match &self.run.context.replies {
            Replies::Replay(recording) => match recording.outcome(fingerprint) {
                Some(RecordedOutcome::Digested) => return self.leave_redacted_history(),
                Some(RecordedOutcome::Reply(reply)) if !self.can_use(reply) => {
                    return Err(redacted::cannot_replay(self.agent()).into());
                }
                _ => self.replay(recording)?,
            },
            Replies::Live { models, reuse } => match reuse.outcome(fingerprint) {
                Some(RecordedOutcome::Reply(reply)) if self.can_use(reply) => Ok((**reply).clone()),
                _ if self.inspect(|conversation| conversation.is_tainted)? => {
                    return self.leave_redacted_history();
                }
                _ => self.call(models).await?,
            },
        };
        match reply {
            Ok(reply) => {
                if reply.reused.is_some() {
                    self.run.note_unseen_edits(fingerprint)?;
                }
                self.run.record_reply(self.agent(), reply)?;
            }
            Err(Failure { kind: FailureKind::Overflow, .. })
                if self.inspect(|conversation| {
                    !conversation.has_overflowed && conversation.turns > 0
                })? =>
            {
                self.digest(DigestReason::Overflow)?;
            }
            Err(failure) => {
                return Ok(Some(WakeOutcome::Failed(
                    self.run.context.tools.clean(&failure.message),
                )));
            }
        }
        Ok(None)
    }

    fn can_use(&self, recorded: &Assistant) -> bool {
        redacted::is_usable(recorded, &self.mode_tools.tools())
    }

    /// A provider refuses reasoning that was changed after it signed it.
    fn leave_redacted_history(&self) -> Result<Option<WakeOutcome>, Halt> {
        self.digest(DigestReason::Redacted)?;
        Ok(None)
    }

    fn replay(&self, recording: &Recording) -> Result<Result<Assistant, Failure>> {
        self.inspect(|conversation| match recording.outcome(conversation.fingerprint) {
            Some(RecordedOutcome::Reply(reply)) => Ok(Ok((**reply).clone())),
            Some(RecordedOutcome::Failure(failure)) => Ok(Err(failure.clone())),
            _ => Err(recording.explain_miss(conversation)),
        })?
    }

    async fn call(&self, models: &Models) -> Result<Result<Assistant, Failure>, Halt> {
        let _slot = self.run.call_slots.acquire().await;
        let limit = self.run.state().limit_on_calls();
        if let Some(limit) = limit {
            return Err(self.run.reach(limit));
        }
        let (opening, history, conversation_turns) = self.inspect(|conversation| {
            (conversation.opening.clone(), conversation.history.clone(), conversation.turns)
        })?;
        let request = Request {
            model: &opening.start.model,
            effort: opening.effort.as_deref(),
            system: &opening.system,
            tools: &opening.start.tools,
            history: &history,
            agent: self.agent(),
            agent_turns: self.run.state().spend_of(self.agent().as_str()).turns,
            conversation: self.id(),
            conversation_turns,
        };
        let unwritten = RefCell::new(None);
        let on_retry = |retry| {
            if let Err(error) = self.note_retry(retry) {
                unwritten.replace(Some(error));
            }
        };
        let began = Instant::now();
        let reply = models.complete(request, &on_retry).await;
        if let Some(error) = unwritten.into_inner() {
            return Err(error.into());
        }
        Ok(reply.map(|reply| {
            let cost_usd = models.cost(request.model, &reply.usage);
            let mut reply = Assistant::new(self.id().clone(), reply);
            reply.cost_usd = cost_usd;
            reply.duration_ms = milliseconds(began.elapsed());
            reply
        }))
    }

    fn note_retry(&self, retry: Retry) -> Result<()> {
        let mut event = ApiRetry::new(
            self.id().clone(),
            retry.attempt,
            retry.max_retries,
            milliseconds(retry.delay),
            retry.error,
        );
        event.error_status = retry.status;
        self.run.record_from(self.agent(), Event::System(System::ApiRetry(event))).map(drop)
    }

    fn prompt(&self, text: &str, notice: Option<Notice>) -> Result<()> {
        let mut user = User::new(
            self.id().clone(),
            UserMessage::new(vec![Block::Text { text: text.to_owned() }]),
        );
        user.notice = notice;
        self.run.record_from(self.agent(), Event::User(user)).map(drop)
    }

    fn digest(&self, reason: DigestReason) -> Result<()> {
        let text = self.inspect(|conversation| {
            digest::write(&conversation.history, &|text| self.run.context.tools.clean(text))
        })?;
        self.run
            .record(Event::Digest(Digest::new(
                self.agent().clone(),
                self.id().clone(),
                reason,
                text,
            )))
            .map(drop)
    }
}

fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
