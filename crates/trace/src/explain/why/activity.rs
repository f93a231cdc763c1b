//! What each agent read and ran, and what it was doing when the trace ends.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Quote, recent::Recent};
use crate::{
    event::{
        AgentName, Assistant, Block, CallId, ConversationId, Event, Message, Report, Seq,
        StopReason, System, TaskId, ToolResult, User, WakeEnd,
    },
    one_line,
    query::describe,
    read::{Line, Origin, is_command},
    state::{OpenCalls, conversation_of, end_of},
};

/// The tool name that is shown for a check's command.
const CHECK: &str = "check";

/// The tool calls that an agent made before an answer, a report or a conclusion.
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
pub(super) struct AgentActivity {
    pub(super) agent: AgentName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) task: Option<TaskId>,
    pub(super) state: State,
    /// The last record that it wrote.
    pub(super) seq: Seq,
    pub(super) last_words: Option<Quote>,
    /// Its calls since it last answered, reported or concluded.
    pub(super) steps: Evidence,
    #[serde(skip)]
    last_reply: Option<Seq>,
    /// The reply in which it last answered, reported or concluded.
    #[serde(skip)]
    spoke_in: Option<Seq>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// In a model call, or a tool call if a step is unfinished.
    Working,
    /// The run stopped while the agent was at work.
    Interrupted,
    Idle,
    OutOfTurns,
    Failed,
}

/// An agent may work on several tasks at once.
type ByAgentAndTask = BTreeMap<(AgentName, Option<TaskId>), AgentActivity>;

#[derive(Debug, Default)]
pub(super) struct Activity {
    agents: ByAgentAndTask,
    tasks: HashMap<ConversationId, TaskId>,
    calls: OpenCalls<Call>,
}

#[derive(Debug)]
enum Call {
    /// The [`Step`] that began in this record.
    Step(Seq),
    /// A call to this tool of the mode, such as `Answer` or `Report`. It does not count as evidence.
    Mode(String),
}

impl Activity {
    /// If the runtime refused a call to one of the mode's tools, returns a line that says so.
    pub(super) fn add(&mut self, line: &Line) -> Option<String> {
        if line.origin == Origin::SessionLog {
            self.set_state(line, logged_state(&line.event)?);
        }
        match &line.event {
            Event::AgentStart(start) => {
                if let Some(task) = &start.task {
                    self.tasks.insert(start.conversation.clone(), task.clone());
                }
            }
            Event::System(System::Init(_)) => self.set_state(line, State::Working),
            Event::Assistant(reply) => self.add_reply(line, reply),
            Event::User(user) => return self.add_results(line, user),
            Event::Result(end) => {
                let state = match end_of(end) {
                    WakeEnd::Interrupted => State::Interrupted,
                    WakeEnd::ErrorMaxTurns => State::OutOfTurns,
                    WakeEnd::Success => State::Idle,
                    WakeEnd::ErrorDuringExecution => State::Failed,
                };
                self.set_state(line, state);
            }
            Event::CheckStart(check) => {
                let activity = AgentActivity::of(&mut self.agents, line.seq, &check.agent, None);
                activity.state = State::Working;
                activity.steps = Evidence::default();
                activity.begin(CHECK.into(), CHECK, &check.command);
            }
            // A finished check's command is shown with its answer, its report or its verification.
            Event::Message(Message { from: check, check: Some(_), .. })
            | Event::Report(Report { agent: check, check: Some(_), .. }) => {
                self.agents.remove(&(check.clone(), None));
            }
            Event::Prepare(_) => _ = self.agents.remove(&("prepare".into(), None)),
            Event::Verification(_) => {
                self.agents
                    .retain(|_, activity| activity.steps.iter().all(|step| step.tool != CHECK));
            }
            _ => {}
        }
        None
    }

    /// Takes what `agent` has seen since it last spoke, on `task` if it has worked on that task.
    pub(super) fn take_evidence(&mut self, agent: &AgentName, task: Option<&TaskId>) -> Evidence {
        let mut key = (agent.clone(), task.cloned());
        if !self.agents.contains_key(&key) {
            key.1 = None;
        }
        let Some(activity) = self.agents.get_mut(&key) else { return Evidence::default() };
        activity.spoke_in = activity.last_reply;
        // A call in the same reply as an answer had no result yet, so it is evidence for the next
        // answer. A task has only one report, which takes all calls.
        activity.steps.take_until(|step| task.is_none() && Some(step.seq) == activity.last_reply)
    }

    /// The agents whose state adds something to what they answered or reported.
    pub(super) fn finish(self, spoke: impl Fn(&AgentName) -> bool) -> Vec<AgentActivity> {
        let adds_something = |activity: &AgentActivity| {
            activity.state != State::Idle
                || activity.steps.back().is_some_and(|step| Some(step.seq) > activity.spoke_in)
                || (activity.task.is_none() && !spoke(&activity.agent))
        };
        self.agents.into_values().filter(adds_something).collect()
    }

    fn add_reply(&mut self, line: &Line, reply: &Assistant) {
        let task = self.tasks.get(&reply.session_id);
        let activity = AgentActivity::of(&mut self.agents, line.seq, &line.source, task);
        // The timeline has a `call` entry for every call but those to the mode's tools.
        let mut entries =
            describe(&line.source, &line.event).filter(|entry| entry.kind == "call").peekable();
        activity.last_reply = Some(line.seq);
        for block in &reply.message.content {
            match block {
                Block::Text { text } if !text.trim().is_empty() => {
                    activity.last_words = Some(Quote::new(line.seq, &line.source, text));
                }
                Block::ToolUse(call) => match entries.next_if(|entry| entry.subject == call.name) {
                    Some(entry) => {
                        activity.begin(call.id.clone(), &call.name, &entry.text);
                        self.calls.open(line, call, Call::Step(line.seq));
                    }
                    None => _ = self.calls.open(line, call, Call::Mode(call.name.clone())),
                },
                _ => {}
            }
        }
    }

    fn add_results(&mut self, line: &Line, user: &User) -> Option<String> {
        let task = self.tasks.get(&user.session_id);
        let activity = AgentActivity::of(&mut self.agents, line.seq, &line.source, task);
        let mut refusal = None;
        for block in &user.message.content {
            let Block::ToolResult(result) = block else { continue };
            match self.calls.close(line, result) {
                Some(Call::Step(seq)) => activity.end(seq, result),
                Some(Call::Mode(tool)) if result.is_error => {
                    refusal = Some(format!("{tool} refused: {}", result.content));
                }
                _ => {}
            }
        }
        refusal
    }

    fn set_state(&mut self, line: &Line, state: State) {
        let task = conversation_of(&line.event).and_then(|id| self.tasks.get(id));
        AgentActivity::of(&mut self.agents, line.seq, &line.source, task).state = state;
    }
}

/// A session log does not mark a wake-up's start or its end, so the agent's latest line must tell.
fn logged_state(event: &Event) -> Option<State> {
    match event {
        Event::Assistant(Assistant { message, .. }) => {
            let has_finished = message.stop_reason != StopReason::ToolUse
                && matches!(message.content.last(), Some(Block::Text { .. }));
            Some(if has_finished { State::Idle } else { State::Working })
        }
        Event::User(user) if is_command(user) => None,
        Event::Unknown => None,
        _ => Some(State::Working),
    }
}

impl AgentActivity {
    /// The entry for `agent` and `task`, brought up to the record `seq`.
    fn of<'a>(
        all: &'a mut ByAgentAndTask,
        seq: Seq,
        agent: &AgentName,
        task: Option<&TaskId>,
    ) -> &'a mut Self {
        let entry = all.entry((agent.clone(), task.cloned())).or_insert_with(|| Self {
            agent: agent.clone(),
            task: task.cloned(),
            state: State::Working,
            seq,
            last_words: None,
            steps: Evidence::default(),
            last_reply: None,
            spoke_in: None,
        });
        entry.seq = seq;
        entry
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

    fn end(&mut self, began: Seq, result: &ToolResult) {
        let is_same = |step: &&mut Step| step.seq == began && step.call == result.tool_use_id;
        let Some(step) = self.steps.iter_mut().rev().find(is_same) else { return };
        step.result = match result {
            ToolResult { denied: true, .. } => StepResult::Denied,
            ToolResult { is_error: true, .. } => StepResult::Failed,
            ToolResult { clipped: true, .. } => StepResult::Clipped,
            _ => StepResult::Ok,
        };
        step.error = result.is_error.then(|| one_line(&result.content, 300));
    }
}
