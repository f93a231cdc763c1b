//! What each agent read and ran, and what it was doing when the trace ends.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Quote, recent::Recent};
use crate::{
    event::{
        AgentName, Assistant, Block, CallId, ConversationId, Event, Message, Report, Seq, System,
        TaskId, ToolResult, User, WakeEnd,
    },
    one_line,
    query::{Entry, describe},
};

/// What stands in the place of a tool's name for a check's command.
const CHECK: &str = "check";

/// The calls that a statement rested on.
pub(super) type Evidence = Recent<Step, 100>;

/// One call to a tool that reads, runs or writes.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Step {
    pub(super) seq: Seq,
    pub(super) tool: String,
    /// The file, pattern or command.
    pub(super) target: String,
    pub(super) result: StepResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip)]
    call: CallId,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StepResult {
    Ok,
    Clipped,
    Failed,
    Denied,
    Unfinished,
}

/// Where an agent's work stood at the end.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Desk {
    pub(super) agent: AgentName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) task: Option<TaskId>,
    pub(super) state: State,
    /// The last record that it wrote.
    pub(super) seq: Seq,
    pub(super) last_words: Option<Quote>,
    /// Its calls since its last answer or document.
    pub(super) steps: Evidence,
    #[serde(skip)]
    last_reply: Option<Seq>,
    /// The reply that held its last answer or document.
    #[serde(skip)]
    spoke_in: Option<Seq>,
    /// Its calls to the bus and its documents, until they have a result.
    #[serde(skip)]
    requests: Recent<(CallId, String), 32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// In a model call, or a tool call if a step is unfinished.
    Working,
    /// The run stopped around it.
    Interrupted,
    Idle,
    OutOfTurns,
    Failed,
}

/// A call to the bus, or a document, that the runtime sent back.
pub(super) struct Refusal {
    pub(super) tool: String,
    pub(super) reason: String,
}

#[derive(Debug, Default)]
pub(super) struct Activity {
    /// An agent may work on several tasks at once, so it has a desk for each.
    desks: BTreeMap<(AgentName, Option<TaskId>), Desk>,
    tasks: HashMap<ConversationId, TaskId>,
}

impl Activity {
    pub(super) fn add(&mut self, seq: Seq, source: &AgentName, event: &Event) -> Option<Refusal> {
        match event {
            Event::AgentStart(start) => {
                if let Some(task) = &start.task {
                    self.tasks.insert(start.conversation.clone(), task.clone());
                }
            }
            Event::System(System::Init(init)) => {
                self.desk(seq, source, Some(&init.session_id)).state = State::Working;
            }
            Event::Assistant(reply) => {
                self.desk(seq, source, Some(&reply.session_id))
                    .reply(reply, describe(source, event));
            }
            Event::User(user) => return self.desk(seq, source, Some(&user.session_id)).hear(user),
            Event::Result(end) => {
                self.desk(seq, source, Some(&end.session_id)).state = match end.subtype {
                    WakeEnd::Interrupted => State::Interrupted,
                    WakeEnd::ErrorMaxTurns => State::OutOfTurns,
                    WakeEnd::Success if !end.is_error => State::Idle,
                    WakeEnd::Success | WakeEnd::ErrorDuringExecution => State::Failed,
                };
            }
            Event::CheckStart(check) => {
                let desk = self.desk(seq, &check.agent, None);
                desk.state = State::Working;
                desk.steps = Evidence::default();
                desk.begin(CHECK.into(), CHECK, &check.command);
            }
            // A check's command is carried by its answer, its report or its verification.
            Event::Message(Message { from: check, check: Some(_), .. })
            | Event::Report(Report { agent: check, check: Some(_), .. }) => {
                self.desks.remove(&(check.clone(), None));
            }
            Event::Verification(_) => {
                self.desks.retain(|_, desk| desk.steps.iter().all(|step| step.tool != CHECK));
            }
            _ => {}
        }
        None
    }

    /// Takes what `agent` has seen since it last spoke, on `task` if it has a desk for that.
    pub(super) fn take_evidence(&mut self, agent: &AgentName, task: Option<&TaskId>) -> Evidence {
        let mut key = (agent.clone(), task.cloned());
        if !self.desks.contains_key(&key) {
            key.1 = None;
        }
        let Some(desk) = self.desks.get_mut(&key) else { return Evidence::default() };
        desk.spoke_in = desk.last_reply;
        // A call in the same reply as an answer had no result yet when that was written. A task
        // has no later answer for it to count towards.
        desk.steps.take_until(|step| task.is_none() && Some(step.seq) == desk.last_reply)
    }

    /// Those whose state says something that their answers and documents do not.
    pub(super) fn finish(self, spoke: impl Fn(&AgentName) -> bool) -> Vec<Desk> {
        let is_telling = |desk: &Desk| {
            desk.state != State::Idle
                || desk.steps.last().is_some_and(|step| Some(step.seq) > desk.spoke_in)
                || (desk.task.is_none() && !spoke(&desk.agent))
        };
        self.desks.into_values().filter(is_telling).collect()
    }

    fn desk(
        &mut self,
        seq: Seq,
        agent: &AgentName,
        conversation: Option<&ConversationId>,
    ) -> &mut Desk {
        let task = conversation.and_then(|id| self.tasks.get(id)).cloned();
        let desk = self.desks.entry((agent.clone(), task.clone())).or_insert_with(|| Desk {
            agent: agent.clone(),
            task,
            state: State::Working,
            seq,
            last_words: None,
            steps: Evidence::default(),
            last_reply: None,
            spoke_in: None,
            requests: Recent::default(),
        });
        desk.seq = seq;
        desk
    }
}

impl Desk {
    fn reply<'a>(&mut self, reply: &Assistant, shown: impl Iterator<Item = Entry<'a>>) {
        // Calls to the bus, and documents, are not shown as calls.
        let mut shown = shown.filter(|entry| entry.kind == "call").peekable();
        self.last_reply = Some(self.seq);
        for block in &reply.message.content {
            match block {
                Block::Text { text } if !text.trim().is_empty() => {
                    self.last_words = Some(Quote::new(self.seq, &self.agent, text));
                }
                Block::ToolUse(call) => match shown.next_if(|entry| entry.subject == call.name) {
                    Some(entry) => self.begin(call.id.clone(), &call.name, &entry.text),
                    None => self.requests.push((call.id.clone(), call.name.clone())),
                },
                _ => {}
            }
        }
    }

    fn begin(&mut self, call: CallId, tool: &str, target: &str) {
        self.steps.push(Step {
            seq: self.seq,
            tool: tool.to_owned(),
            target: one_line(target, 300),
            result: StepResult::Unfinished,
            error: None,
            call,
        });
    }

    fn hear(&mut self, user: &User) -> Option<Refusal> {
        let results = user.message.content.iter().filter_map(|block| match block {
            Block::ToolResult(result) => Some(result),
            _ => None,
        });
        results.fold(None, |refusal, result| self.settle(result).or(refusal))
    }

    fn settle(&mut self, result: &ToolResult) -> Option<Refusal> {
        let id = &result.tool_use_id;
        let is_open = |step: &&mut Step| step.call == *id && step.result == StepResult::Unfinished;
        if let Some(step) = self.steps.iter_mut().rev().find(is_open) {
            step.result = match result {
                ToolResult { denied: true, .. } => StepResult::Denied,
                ToolResult { is_error: true, .. } => StepResult::Failed,
                ToolResult { clipped: true, .. } => StepResult::Clipped,
                _ => StepResult::Ok,
            };
            step.error = result.is_error.then(|| one_line(&result.content, 300));
            return None;
        }
        let (_, tool) = self.requests.iter().rev().find(|(call, _)| call == id)?;
        result.is_error.then(|| Refusal { tool: tool.clone(), reason: result.content.clone() })
    }
}
