//! Infers what other programs' traces only imply: turns, messages, conclusions and denials.

use std::collections::{BTreeMap, VecDeque};

use serde::Deserialize;
use serde_json::Value;

use super::{
    NO_MODEL,
    usage::{self, RunningTotal},
};
use crate::event::{
    AgentName, AskId, Assistant, Block, CallId, Conclusion, ConversationId, DeliveredAsk, Delivery,
    Denial, Event, Message, MessageKind, Seq, ToolResult, ToolUse, Verdict, WakeEnd, WakeResult,
};
use crate::read::{BUS_PREFIX, Line, Origin};
use crate::state::end_of;

/// How far back a reply's earlier blocks, an open question or a call's result is looked for.
const LOOK_BACK: usize = 64;

/// The state that turns lines, taken in order, into those that convene would have written.
#[derive(Default)]
pub(in crate::read) struct EventInferrer {
    /// Each agent's latest replies, whose blocks may still be coming.
    replies: BTreeMap<AgentName, VecDeque<(String, RunningTotal)>>,
    /// The text of the latest reply, if Claude Code made it up to report an error.
    made_up_reply: Option<String>,
    /// The session of the latest result, and what its results have reported.
    reported: Option<(ConversationId, RunningTotal)>,
    /// The first agent to appear, which is taken for the lead.
    lead: Option<AgentName>,
    /// Calls to the bus whose results have not come, and which may yet be refused.
    calls: VecDeque<BusCall>,
    open_asks: VecDeque<DeliveredAsk>,
    last_ask: u64,
}

struct BusCall {
    agent: AgentName,
    seq: Seq,
    id: CallId,
    sends: Sends,
}

enum Sends {
    Message(Message),
    Conclusion(Conclusion),
}

impl EventInferrer {
    /// Rewrites `line` as convene would have written it, and passes on the lines that it implies.
    pub(in crate::read) fn push(&mut self, line: &mut Line, emit: &mut impl FnMut(Line)) {
        if line.origin == Origin::Convene {
            return;
        }
        let agent = match &line.event {
            Event::AgentStart(start) => &start.agent,
            _ => &line.source,
        };
        if !self.replies.contains_key(agent) && agent.as_str() != AgentName::ORCHESTRATOR {
            self.lead.get_or_insert_with(|| agent.clone());
            self.replies.insert(agent.clone(), VecDeque::new());
        }
        let time = line.time;
        let mut rebuilt = |source, seq, event| {
            emit(Line { time, ..Line::new(source, seq, Origin::Rebuilt, event) });
        };
        let written = untyped_result(line).unwrap_or_default();
        match &mut line.event {
            Event::Assistant(reply) if reply.message.model == NO_MODEL => {
                reply.message.model.clear();
                line.continues_reply = true;
                if let Some(Block::Text { text }) = reply.message.content.first() {
                    self.made_up_reply = Some(text.clone());
                }
            }
            Event::Assistant(reply) => {
                self.made_up_reply = None;
                line.continues_reply = self.is_repeat(&line.source, reply);
                self.note_calls(&line.source, line.seq, reply);
            }
            Event::User(user) => {
                for block in &user.message.content {
                    if let Block::ToolResult(result) = block
                        && let Some(call) = self.take_call(&line.source, &result.tool_use_id)
                        && !result.is_error
                    {
                        self.send(call, Some(result), &mut rebuilt);
                    }
                }
            }
            Event::Result(result) => {
                let session = result.session_id.clone();
                self.replies.entry(line.source.clone()).or_default().clear();
                let said = self.made_up_reply.take().unwrap_or_default();
                if end_of(result) != WakeEnd::Success && result.result.is_empty() {
                    result.result = said;
                }
                if line.origin == Origin::Bare {
                    self.add_subagents(result, &written);
                }
                for (call, tool) in denied_calls(&written) {
                    let (agent, session) = (line.source.clone(), session.clone());
                    let denial = Denial::new(agent, session, call, tool, "not permitted".into());
                    rebuilt(line.source.clone(), line.seq, Event::Denial(denial));
                }
            }
            Event::ProtocolViolation(violation) => {
                self.take_ask(&violation.agent, violation.ask_id);
            }
            Event::Summary(_) => self.finish(emit),
            _ => {}
        }
    }

    /// Passes on the messages whose calls were never answered, and so never refused.
    pub(in crate::read) fn finish(&mut self, emit: &mut impl FnMut(Line)) {
        while let Some(call) = self.calls.pop_front() {
            self.send(call, None, &mut |source, seq, event| {
                emit(Line::new(source, seq, Origin::Rebuilt, event));
            });
        }
    }

    /// Each block of a reply repeats its id, with the usage so far. A line keeps only what it adds.
    fn is_repeat(&mut self, agent: &AgentName, reply: &mut Assistant) -> bool {
        let (Some(seen), reply) = (self.replies.get_mut(agent), &mut reply.message) else {
            return false;
        };
        let earlier = seen.iter_mut().rev().find(|(id, _)| !id.is_empty() && *id == reply.id);
        let Some((_, total)) = earlier else {
            remember(seen, (reply.id.clone(), RunningTotal::new(reply.usage)));
            return false;
        };
        reply.usage = total.increase(reply.usage);
        true
    }

    fn add_subagents(&mut self, result: &mut WakeResult, written: &Value) {
        self.reported.take_if(|(session, _)| *session != result.session_id);
        let (_, total) = (self.reported)
            .get_or_insert_with(|| (result.session_id.clone(), RunningTotal::default()));
        let of_all = total.increase(usage::of_all_models(written));
        result.usage = result.usage.combine(of_all, u64::max);
    }

    fn note_calls(&mut self, agent: &AgentName, seq: Seq, reply: &mut Assistant) {
        for block in &mut reply.message.content {
            let Block::ToolUse(call) = block else { continue };
            if call.name.starts_with(BUS_PREFIX) {
                call.name.drain(..BUS_PREFIX.len());
            }
            if let Some(sends) = self.sent_by(agent, call) {
                let call = BusCall { agent: agent.clone(), seq, id: call.id.clone(), sends };
                remember(&mut self.calls, call);
            }
        }
    }

    fn sent_by(&self, agent: &AgentName, call: &ToolUse) -> Option<Sends> {
        let input = call.input.as_object()?;
        let field = |wanted: &str| Some(input.iter().find(|(key, _)| *key == wanted)?.1);
        let word = |key| field(key)?.as_str();
        let text = |key| word(key).unwrap_or_default().to_owned();
        let message = |kind, key| Message {
            call: Some(call.id.clone()),
            ..Message::new(agent.clone(), kind, text(key))
        };
        Some(match call.name.as_str() {
            "Announce" => Sends::Message(message(MessageKind::Announce, "message")),
            "Ask" => Sends::Message(Message {
                to: self.addressees(agent, word("to")),
                ..message(MessageKind::Ask, "question")
            }),
            "Answer" => Sends::Message(Message {
                ask_id: field("askId").and_then(Value::as_u64).map(AskId),
                verdict: field("verdict").and_then(|verdict| Verdict::deserialize(verdict).ok()),
                ..message(MessageKind::Answer, "message")
            }),
            "Conclude" => {
                // In early releases of fit-eval, Conclude had no verdict and meant success.
                let verdict = word("verdict").is_none_or(|verdict| verdict == "success");
                let success = field("success").map_or(verdict, |success| success == true);
                let conclusion = Conclusion::new(agent.clone(), success, text("summary"));
                Sends::Conclusion(Conclusion { call: Some(call.id.clone()), ..conclusion })
            }
            _ => return None,
        })
    }

    fn take_call(&mut self, agent: &AgentName, id: &CallId) -> Option<BusCall> {
        let at = self.calls.iter().position(|open| open.id == *id && open.agent == *agent)?;
        self.calls.remove(at)
    }

    /// Earlier releases of fit-eval have no ask ids: an answer settles the oldest question.
    fn take_ask(&mut self, agent: &AgentName, id: Option<AskId>) -> Option<DeliveredAsk> {
        let settled = |ask: &DeliveredAsk| ask.to == *agent && id.is_none_or(|id| id == ask.ask_id);
        self.open_asks.remove(self.open_asks.iter().position(settled)?)
    }

    fn send(
        &mut self,
        BusCall { agent, seq, sends, .. }: BusCall,
        result: Option<&ToolResult>,
        emit: &mut impl FnMut(AgentName, Seq, Event),
    ) {
        let mut message = match sends {
            Sends::Message(message) => message,
            Sends::Conclusion(conclusion) => {
                return emit(agent, seq, Event::Conclusion(conclusion));
            }
        };
        if message.kind == MessageKind::Answer
            && let Some(ask) = self.take_ask(&agent, message.ask_id)
        {
            (message.ask_id, message.to) = (Some(ask.ask_id), vec![ask.from]);
        }
        let is_ask = message.kind == MessageKind::Ask;
        let delivery = is_ask.then(|| self.deliver(&message, seq, result));
        emit(agent, seq, Event::Message(message));
        if let Some(delivery) = delivery {
            emit(AgentName::ORCHESTRATOR.into(), seq, Event::Delivery(delivery));
        }
    }

    fn addressees(&self, from: &AgentName, named: Option<&str>) -> Vec<AgentName> {
        match (named, &self.lead) {
            (Some(name), _) => vec![name.into()],
            (None, Some(lead)) if lead != from => vec![lead.clone()],
            (None, _) => self.replies.keys().filter(|name| *name != from).cloned().collect(),
        }
    }

    fn deliver(&mut self, ask: &Message, seq: Seq, result: Option<&ToolResult>) -> Delivery {
        #[derive(Deserialize)]
        struct Given {
            #[serde(rename = "askIds")]
            ids: Vec<u64>,
        }
        let result = result.and_then(|result| serde_json::from_str(&result.content).ok());
        let ids = result.map_or(Vec::new(), |given: Given| given.ids);
        let mut delivery = Delivery::new(0);
        for (at, to) in ask.to.iter().enumerate() {
            let given = ids.get(at).copied();
            self.last_ask = given.unwrap_or(self.last_ask.saturating_add(1));
            let ask = DeliveredAsk::new(AskId(self.last_ask), ask.from.clone(), to.clone(), seq);
            remember(&mut self.open_asks, ask.clone());
            delivery.asks.push(ask);
        }
        delivery
    }
}

fn remember<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == LOOK_BACK {
        recent.pop_front();
    }
    recent.push_back(item);
}

/// A result as it was written, if it has anything that [`WakeResult`] leaves out.
fn untyped_result(line: &Line) -> Option<Value> {
    let has_more = matches!(line.event, Event::Result(_))
        && (line.origin == Origin::Bare || line.raw.contains("\"tool_name\""));
    if has_more { line.raw_event() } else { None }
}

/// The calls and tools that a `result` lists as denied.
fn denied_calls(event: &Value) -> Vec<(CallId, String)> {
    let denials = event["permission_denials"].as_array();
    let call = |denial: &Value| {
        let id = denial["tool_use_id"].as_str().unwrap_or_default();
        Some((id.into(), denial["tool_name"].as_str()?.to_owned()))
    };
    denials.into_iter().flatten().filter_map(call).collect()
}
