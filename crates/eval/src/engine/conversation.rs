//! One conversation, folded from its events.

use std::{path::PathBuf, rc::Rc};

use convene_trace::event::{
    AgentStart, Assistant, Block, CallId, Cue, Digest, DigestReason, LostReply, Notice, Persona,
    Record, Refusal, Spend, StopReason, ToolResult, ToolUse, User, WakeEnd, WakeResult,
};
use jiff::Timestamp;

use crate::provider::{self, Entry};

pub(crate) struct Conversation {
    pub(crate) opening: Rc<Opening>,
    /// Shared with the request in flight, which is dropped before the reply is added, so no copy is made.
    pub(crate) history: Rc<Vec<Entry>>,
    pub(crate) fingerprint: Fingerprint,
    /// The calls of the latest reply, until all of them have results.
    pub(crate) calls: Vec<OpenCall>,
    pub(crate) wake: Option<Wake>,
    /// The notice that the history ends in, if it ends in one.
    pub(crate) notice: Option<Notice>,
    /// A secret was redacted from a reply in the history, so it is not what the model said.
    pub(crate) is_tainted: bool,
    /// How often it has started over because it did not fit the model.
    pub(crate) overflows: u32,
    /// Files in results that the model has not been sent yet.
    pub(crate) unseen_files: Vec<PathBuf>,
    /// The instruction files that it has been given or told of, in that order.
    pub(crate) instructions: Vec<PathBuf>,
    pub(crate) turns: u32,
    pub(crate) denied_calls: u32,
    pub(crate) clipped_results: u32,
    pub(crate) was_digested: bool,
    /// How many times another model has taken over.
    pub(crate) fallbacks: usize,
    /// Set once the provider has refused the history, which is then not sent to it again.
    pub(crate) refusal: Option<Refusal>,
}

/// What only a fallback changes in a conversation.
#[derive(Clone)]
pub(crate) struct Opening {
    pub(crate) start: AgentStart,
    pub(crate) system: String,
    pub(crate) effort: Option<String>,
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub(crate) call: ToolUse,
    /// A secret was redacted from the reply that made this call.
    pub(crate) is_redacted: bool,
    pub(crate) was_started: bool,
    pub(crate) effect: Option<Record>,
    pub(crate) result: Option<ToolResult>,
}

/// One wake-up: what happened between a prompt and the end of the turn. Its cue identifies it.
#[derive(Clone)]
pub(crate) struct Wake {
    pub(crate) cue: Cue,
    pub(crate) is_prompted: bool,
    /// Set while the history ends in a reply without calls.
    pub(crate) stopped: Option<StopReason>,
    pub(crate) was_told_of_cut: bool,
    /// Set from a reply that held a call as text until the next one with a real call.
    pub(crate) call_as_text: Option<CallAsText>,
    pub(crate) last_words: String,
    pub(crate) failed_tools: Vec<String>,
    /// When the latest `init` was written, and what has been spent since.
    pub(crate) began: Timestamp,
    pub(crate) spend: Spend,
    pub(crate) end: Option<(WakeEnd, String)>,
    /// It failed because the conversation does not fit the model.
    pub(crate) is_too_long: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallAsText {
    Seen,
    Reminded,
}

/// A hash of a whole request: equal fingerprints mean equal requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint([u8; 32]);

impl Fingerprint {
    fn of(parts: &impl serde::Serialize) -> Self {
        // These types always serialize.
        Self(blake3::hash(&serde_json::to_vec(parts).unwrap_or_default()).into())
    }

    pub(crate) fn then(self, entry: &Entry) -> Self {
        match entry {
            Entry::Prompt(text) => Self::of(&(self.0, "prompt", text)),
            Entry::Reply(blocks) => Self::of(&(self.0, "reply", blocks)),
            Entry::Result(result) => Self::of(&(
                self.0,
                &result.tool_use_id,
                &result.content,
                result.is_error,
                &result.image,
            )),
        }
    }
}

impl Opening {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let AgentStart { conversation, model, tools, .. } = &self.start;
        Fingerprint::of(&(conversation, model, &self.effort, &self.system, tools))
    }
}

impl Conversation {
    pub(crate) fn open(start: &AgentStart, persona: &Persona) -> Self {
        let system = format!("{}\n\n{}", persona.prompt.trim(), start.briefing).trim().to_owned();
        let opening = Opening { start: start.clone(), system, effort: persona.effort.clone() };
        Self {
            fingerprint: opening.fingerprint(),
            opening: Rc::new(opening),
            history: Rc::default(),
            calls: Vec::new(),
            wake: None,
            notice: None,
            is_tainted: false,
            overflows: 0,
            unseen_files: Vec::new(),
            instructions: start.instructions.clone(),
            turns: 0,
            denied_calls: 0,
            clipped_results: 0,
            was_digested: false,
            fallbacks: 0,
            refusal: None,
        }
    }

    /// How many calls to a tool were sent back under the current cue.
    pub(crate) fn failed_calls(&self, tool: &str) -> usize {
        self.wake.iter().flat_map(|wake| &wake.failed_tools).filter(|name| *name == tool).count()
    }

    /// A tool with side effects that failed in the latest reply. The model has not seen that yet.
    pub(crate) fn unseen_failure(&self) -> Option<&str> {
        let has_failed =
            |open: &&OpenCall| open.result.as_ref().is_some_and(|result| result.is_error);
        let mut failed = self.calls.iter().filter(has_failed).map(|open| open.call.name.as_str());
        failed.find(|tool| crate::tools::makes_changes(tool))
    }

    /// Whether some prompt in the history holds `text`.
    pub(crate) fn was_sent(&self, text: &str) -> bool {
        self.history
            .iter()
            .any(|entry| matches!(entry, Entry::Prompt(prompt) if prompt.contains(text)))
    }

    /// The cue of the latest wake-up.
    pub(crate) fn cue(&self) -> Option<&str> {
        self.wake.as_ref().map(|wake| wake.cue.as_str())
    }

    pub(crate) fn is_awake(&self) -> bool {
        self.wake.as_ref().is_some_and(|wake| wake.end.is_none())
    }

    pub(crate) fn open_call(&mut self, id: &CallId) -> Option<&mut OpenCall> {
        self.calls.iter_mut().find(|open| open.call.id == *id && open.result.is_none())
    }

    pub(crate) fn woke(&mut self, cue: &Cue, began: Timestamp) {
        let spend = Spend::default();
        self.wake = Some(match self.wake.take() {
            Some(wake) if wake.cue == *cue => Wake { began, spend, end: None, ..wake },
            _ => Wake {
                cue: cue.clone(),
                is_prompted: false,
                stopped: None,
                was_told_of_cut: false,
                call_as_text: None,
                last_words: String::new(),
                failed_tools: Vec::new(),
                began,
                spend,
                end: None,
                is_too_long: false,
            },
        });
    }

    pub(crate) fn was_given(&mut self, user: &User) {
        for block in &user.message.content {
            match block {
                Block::Text { text } => self.was_prompted(text, user.notice),
                Block::ToolResult(result) => self.got_result(result),
                _ => {}
            }
        }
    }

    fn was_prompted(&mut self, text: &str, notice: Option<Notice>) {
        self.push(Entry::Prompt(text.to_owned()));
        self.notice = notice;
        if let Some(wake) = &mut self.wake {
            wake.is_prompted = true;
            wake.stopped = None;
            wake.was_told_of_cut |= notice == Some(Notice::CutOff);
            if notice == Some(Notice::CallAsText) {
                wake.call_as_text = Some(CallAsText::Reminded);
            }
        }
    }

    fn got_result(&mut self, result: &ToolResult) {
        let Some(open) = self.open_call(&result.tool_use_id) else { return };
        open.result = Some(result.clone());
        let failed_tool = result.is_error.then(|| open.call.name.clone());
        if let Some(wake) = &mut self.wake {
            wake.failed_tools.extend(failed_tool);
        }
        self.denied_calls += u32::from(result.denied);
        self.clipped_results += u32::from(result.clipped);
        self.unseen_files.extend_from_slice(&result.looked_at);
        self.instructions.extend_from_slice(&result.instructions);
        // A result that was held back arrives late; the model gets them in the order of its calls.
        if self.calls.iter().all(|open| open.result.is_some()) {
            for result in std::mem::take(&mut self.calls).into_iter().filter_map(|open| open.result)
            {
                self.push(Entry::Result(result));
            }
        }
    }

    pub(crate) fn replied(&mut self, reply: &Assistant) {
        let content = &reply.message.content;
        self.turns = self.turns.saturating_add(1);
        if let Some(wake) = &mut self.wake {
            wake.spend.add(reply);
            wake.last_words = words_in(content);
        }
        let is_refused = reply.message.stop_reason == StopReason::Refusal;
        self.refusal =
            is_refused.then(|| reply.refusal.clone().unwrap_or(Refusal::new(None, None)));
        // What a model wrote before it was stopped is no part of the conversation.
        if is_refused {
            return;
        }
        self.is_tainted |= reply.redacted;
        self.calls = calls_in(content)
            .map(|call| OpenCall {
                call: call.clone(),
                is_redacted: reply.redacted,
                was_started: false,
                effect: None,
                result: None,
            })
            .collect();
        if let Some(wake) = &mut self.wake {
            wake.stopped = self.calls.is_empty().then_some(reply.message.stop_reason);
            let holds_call = || provider::holds_call(&wake.last_words, &self.opening.start.tools);
            wake.call_as_text = match wake.stopped {
                None => None,
                Some(StopReason::EndTurn) => {
                    wake.call_as_text.or_else(|| holds_call().then_some(CallAsText::Seen))
                }
                Some(_) => wake.call_as_text,
            };
        }
        self.push(Entry::Reply(content.clone()));
    }

    pub(crate) fn lost_reply(&mut self, lost: &LostReply) {
        if let Some(wake) = &mut self.wake {
            wake.spend.add_lost(lost);
        }
    }

    /// The fingerprint stays, so that a replay, which makes no retries, finds the same replies.
    pub(crate) fn withhold(&mut self, images: &[CallId]) {
        if !images.is_empty() {
            provider::withhold_images(Rc::make_mut(&mut self.history).as_mut_slice(), images);
        }
    }

    /// Reasoning is signed for the model that wrote it, so the next one gets the history without.
    pub(crate) fn fell_back(&mut self, model: &str) {
        model.clone_into(&mut Rc::make_mut(&mut self.opening).start.model);
        self.fingerprint = Fingerprint::of(&(self.fingerprint.0, "fallback", model));
        self.fallbacks += 1;
        self.refusal = None;
        provider::drop_reasoning(Rc::make_mut(&mut self.history).as_mut_slice());
    }

    pub(crate) fn slept(&mut self, result: &WakeResult) {
        if let Some(wake) = &mut self.wake {
            wake.end = Some((result.subtype, result.result.clone()));
            wake.is_too_long = result.too_long;
        }
    }

    /// Lets a wake-up that failed be tried again: a resume may bring a working provider or more turns.
    pub(crate) fn resumed(&mut self) {
        self.overflows = 0;
        if let Some(Wake { end: Some((end, _)), call_as_text, .. }) = &mut self.wake
            && *end != WakeEnd::Success
        {
            if *end == WakeEnd::ErrorDuringExecution {
                self.refusal = None;
                *call_as_text = call_as_text.map(|_| CallAsText::Seen);
            }
            *end = WakeEnd::Interrupted;
        }
    }

    pub(crate) fn digested(&mut self, digest: &Digest) {
        self.history = Rc::default();
        self.fingerprint = self.opening.fingerprint();
        self.unseen_files.clear();
        self.instructions.clone_from(&self.opening.start.instructions);
        self.is_tainted = false;
        self.was_digested = true;
        self.overflows += u32::from(digest.reason == DigestReason::Overflow);
        self.push(Entry::Prompt(digest.text.clone()));
    }

    fn push(&mut self, entry: Entry) {
        self.notice = None;
        self.fingerprint = self.fingerprint.then(&entry);
        Rc::make_mut(&mut self.history).push(entry);
    }
}

pub(crate) fn calls_in(content: &[Block]) -> impl Iterator<Item = &ToolUse> {
    content.iter().filter_map(|block| match block {
        Block::ToolUse(call) => Some(call),
        _ => None,
    })
}

pub(crate) fn words_in(content: &[Block]) -> String {
    let texts = content.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n").trim().to_owned()
}
