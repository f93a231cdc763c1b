//! Follows an outside agent through one prompt, and records what it does in the usual events.
//!
//! Each tool call becomes an `assistant` event, with what the agent said before it, and a result.
//! The last `assistant` event has its closing words and what is left of the cost.

use std::{mem, rc::Rc, time::Duration};

use convene_trace::event::{
    Assistant, Block, Event, LostReply, Reply, StopReason, System, ToolResult, ToolUse, Usage,
};
use tokio::time::{Instant, timeout_at};

use super::own_call::OwnCall;
use crate::{
    acp::{
        Incoming, LentCall, Question, Session,
        protocol::{PromptEnd, PromptStop, Tokens, ToolCall, Update},
    },
    engine::{Halt, conversation::Opening},
    error::{Error, Result},
    participant::turns::Turns,
    provider::Entry,
};

/// A command of the agent's may take ten minutes without a word.
const SILENCE: Duration = Duration::from_secs(15 * 60);
/// An agent that is done gets time to end its turn, since that is when it reports its cost.
const CLOSING: Duration = Duration::from_secs(60);
const CANCELLING: Duration = Duration::from_secs(5);
/// The most that may wait for the next event.
const MOST_TEXT_BYTES: usize = 1024 * 1024;
const MOST_OPEN_CALLS: usize = 1_000;

const ASKED: &str = "Sent. End your turn now; you are woken with the answers.";

/// Why the agent failed. An outer error stops the whole run.
type Ended = Result<(), Error>;

#[derive(Clone, Copy)]
enum Stage {
    Working,
    /// It has done what it was woken for, and must end its turn by then.
    Closing(Instant),
    Cancelled(Instant),
}

pub(super) struct Prompt<'a> {
    turns: &'a Turns<'a>,
    session: &'a mut Session,
    opening: Rc<Opening>,
    stage: Stage,
    thoughts: String,
    words: String,
    open_calls: Vec<OwnCall>,
    /// The part of the session's cost that the trace has.
    recorded_usd: f64,
    has_reported_cost: bool,
    last_event: Instant,
}

impl<'a> Prompt<'a> {
    pub(super) fn new(turns: &'a Turns<'a>, session: &'a mut Session) -> Result<Self> {
        Ok(Self {
            opening: turns.inspect(|conversation| conversation.opening.clone())?,
            recorded_usd: session.cost_usd.unwrap_or_default(),
            has_reported_cost: false,
            stage: Stage::Working,
            thoughts: String::new(),
            words: String::new(),
            open_calls: Vec::new(),
            last_event: Instant::now(),
            turns,
            session,
        })
    }

    pub(super) async fn run(mut self, text: &str) -> Result<Ended, Halt> {
        if let Err(error) = self.session.prompt(text).await {
            return Ok(Err(error));
        }
        let end = self.follow().await?;
        for call in mem::take(&mut self.open_calls) {
            self.record_own_call(&call)?;
        }
        let usage = end.as_ref().ok().and_then(|end| end.usage.as_ref()).map(usage);
        let cost = self.has_reported_cost.then(|| self.new_cost());
        let stop = end.and_then(|end| match end.stop_reason {
            PromptStop::EndTurn => Ok(StopReason::EndTurn),
            PromptStop::MaxTokens => Ok(StopReason::MaxTokens),
            PromptStop::Refusal => Err(Error::new("it refused the request")),
            PromptStop::Early => Err(Error::new("it stopped before the end of its turn")),
        });
        match stop {
            Ok(stop) => self.record_reply(None, stop, usage.unwrap_or_default(), cost)?,
            Err(_) => {
                let lost = LostReply::new(self.turns.id().clone(), usage.unwrap_or_default(), cost);
                self.turns
                    .run
                    .record_from(self.turns.agent(), Event::System(System::LostReply(lost)))?;
            }
        }
        let budgets = self.turns.run.state().budgets.clone();
        let (flag, what) = match (cost, usage) {
            (None, _) if budgets.max_cost_usd.is_some() => ("--max-cost", "cost in US dollars"),
            (_, None) if budgets.max_tokens.is_some() => ("--max-tokens", "tokens"),
            _ => return Ok(stop.map(drop)),
        };
        let failure =
            stop.err().map(|error| format!(", and failed: {}", error.message)).unwrap_or_default();
        let (agent, failure) = (self.turns.agent(), self.turns.run.context.tools.clean(&failure));
        Err(Error::new(format_args!("{flag} cannot be kept: {agent} reported no {what}{failure}"))
            .hint("limit an outside agent with --timeout instead")
            .into())
    }

    async fn follow(&mut self) -> Result<Result<PromptEnd>, Halt> {
        loop {
            let deadline = match self.stage {
                Stage::Working => Instant::now() + SILENCE,
                Stage::Closing(deadline) | Stage::Cancelled(deadline) => deadline,
            };
            // A message that is ready wins over the timer, so a talkative agent would never be late.
            let is_late = Instant::now() >= deadline;
            let next =
                if is_late { None } else { timeout_at(deadline, self.session.next()).await.ok() };
            let went_on = match (next, self.stage) {
                (Some(Ok(Incoming::End(end))), _) => return Ok(Ok(end)),
                (Some(Ok(Incoming::Update(update))), _) => self.take_in(update)?,
                (Some(Ok(Incoming::Permission(call, question))), _) => {
                    self.decide(*call, question).await
                }
                (Some(Ok(Incoming::Call(call))), _) => Ok(self.run_lent_call(call).await?),
                (Some(Err(error)), _) => Err(error),
                (None, Stage::Closing(_)) => {
                    self.stage = Stage::Cancelled(Instant::now() + CANCELLING);
                    self.session.cancel().await
                }
                (None, _) => Err(Error::new("it has gone silent")),
            };
            if let Err(error) = went_on {
                return Ok(Err(error));
            }
            // One read can hold many messages, so the timeout and signals must be polled here.
            tokio::task::yield_now().await;
        }
    }

    fn take_in(&mut self, update: Update) -> Result<Ended, Halt> {
        match update {
            Update::AgentMessageChunk { content } => self.words += &content.text,
            Update::AgentThoughtChunk { content } => self.thoughts += &content.text,
            Update::Usage { cost } => {
                if let Some(cost) = cost.filter(|cost| cost.currency.eq_ignore_ascii_case("USD")) {
                    (self.session.cost_usd, self.has_reported_cost) = (Some(cost.amount), true);
                }
            }
            Update::ToolCall(news) => {
                let index = self.note(*news);
                if self.open_calls[index].has_ended() {
                    let call = self.open_calls.remove(index);
                    self.record_own_call(&call)?;
                    if matches!(self.stage, Stage::Working) {
                        self.turns.check_budget()?;
                    }
                }
            }
        }
        let floods = self.words.len() + self.thoughts.len() > MOST_TEXT_BYTES
            || self.open_calls.len() > MOST_OPEN_CALLS;
        Ok(if floods { Err(Error::new("its output has no end")) } else { Ok(()) })
    }

    /// Returns the call's place in `open_calls`.
    fn note(&mut self, news: ToolCall) -> usize {
        match self.open_calls.iter().position(|call| call.id() == news.tool_call_id) {
            Some(index) => {
                self.open_calls[index].update(news);
                index
            }
            None => {
                self.open_calls.push(OwnCall::new(news));
                self.open_calls.len() - 1
            }
        }
    }

    async fn decide(&mut self, news: ToolCall, question: Question) -> Ended {
        let index = self.note(news);
        let call = &mut self.open_calls[index];
        if !call.is_to(&self.opening.start.tools) {
            call.denial = call.judge(&self.turns.toolbox).err();
        }
        let is_allowed = call.denial.is_none();
        self.session.decide(question, is_allowed).await
    }

    async fn run_lent_call(&mut self, lent: LentCall) -> Result<(), Halt> {
        let (turns, calls) = (self.turns, self.turns.calls());
        let id = format!("lent-{}", turns.inspect(|conversation| conversation.turns)?);
        self.record_step(ToolUse::new(id.as_str().into(), lent.name.clone(), lent.input.clone()))?;
        calls.answer_all(&turns.toolbox).await?;
        // An Ask's result is held back until the round ends, which an agent would not wait for.
        let held_back = calls.unanswered();
        for open in &held_back {
            calls.record_result(ToolResult::new(open.call.id.clone(), ASKED.into(), false))?;
        }
        if let Some(Entry::Result(result)) =
            turns.inspect(|conversation| conversation.history.last().cloned())?
        {
            lent.answer(result);
        }
        if matches!(self.stage, Stage::Working)
            && (turns.mode_tools.is_finished() || !held_back.is_empty())
        {
            self.stage = Stage::Closing(Instant::now() + CLOSING);
        }
        Ok(())
    }

    fn record_own_call(&mut self, own: &OwnCall) -> Result<()> {
        if own.is_to(&self.opening.start.tools) {
            return Ok(());
        }
        let (turns, call) = (self.turns, own.tool_use());
        let mut result = turns.toolbox.reported_result(
            &call,
            &own.output(),
            !own.has_succeeded(),
            &own.files_read(),
        );
        result.denied = own.denial.is_some();
        let denial = result.denied.then(|| result.content.clone());
        self.record_step(call.clone())?;
        turns.calls().record_result(result)?;
        denial.map_or(Ok(()), |reason| turns.calls().record_denial(&call, reason))
    }

    fn record_step(&mut self, call: ToolUse) -> Result<()> {
        let cost = self.new_cost();
        self.record_reply(Some(call), StopReason::ToolUse, Usage::default(), Some(cost))
    }

    fn record_reply(
        &mut self,
        call: Option<ToolUse>,
        stop: StopReason,
        usage: Usage,
        cost: Option<f64>,
    ) -> Result<()> {
        let (thinking, text) = (mem::take(&mut self.thoughts), mem::take(&mut self.words));
        let content = [
            (!thinking.is_empty()).then(|| Block::Thinking { thinking, signature: String::new() }),
            (!text.is_empty()).then_some(Block::Text { text }),
            call.map(Block::ToolUse),
        ];
        let id = format!("step-{}", self.turns.inspect(|conversation| conversation.turns)?);
        let model = self.opening.start.model.clone();
        let message = Reply::new(id, model, content.into_iter().flatten().collect(), stop, usage);
        let mut reply = Assistant::new(self.turns.id().clone(), message);
        reply.cost_usd = cost;
        let began = mem::replace(&mut self.last_event, Instant::now());
        reply.duration_ms = crate::participant::model_call::milliseconds(began.elapsed());
        self.turns.run.record_reply(self.turns.agent(), reply)
    }

    /// What the agent has reported since the last event.
    fn new_cost(&mut self) -> f64 {
        let total = self.session.cost_usd.unwrap_or_default().max(self.recorded_usd);
        total - mem::replace(&mut self.recorded_usd, total)
    }
}

fn usage(tokens: &Tokens) -> Usage {
    let mut usage = Usage::default();
    usage.input_tokens = tokens.input_tokens.unwrap_or_default();
    usage.output_tokens = tokens.output_tokens.unwrap_or_default();
    usage.cache_read_input_tokens = tokens.cached_read_tokens.unwrap_or_default();
    usage.cache_creation_input_tokens = tokens.cached_write_tokens.unwrap_or_default();
    usage
}
