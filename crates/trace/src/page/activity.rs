//! What has begun and not ended: wake-ups, checks, tool calls and Asks.

use std::collections::BTreeMap;

use super::row::{Group, Row, RowId};
use crate::event::{
    AgentName, AskId, Block, CallId, ConversationId, Event, Message, MessageKind, Seq, System,
};

const THINKING: &str = "thinking";

/// An agent at work in one conversation, or in none if it is a check.
type Worker = (AgentName, Option<ConversationId>);

#[derive(Default)]
pub(super) struct Activity {
    awake: BTreeMap<Worker, WakeUp>,
    calls: BTreeMap<(Worker, CallId), RowId>,
    undelivered: BTreeMap<Seq, RowId>,
    asks: BTreeMap<AskId, OpenAsk>,
}

struct WakeUp {
    since: RowId,
    doing: String,
    /// The calls without a result, in the order that they run.
    running: Vec<(CallId, String)>,
}

struct OpenAsk {
    row: RowId,
    from: AgentName,
    to: AgentName,
}

impl Activity {
    /// Notes what `row` begins, and points it at what it ends.
    pub(super) fn link(&mut self, id: RowId, row: &mut Row, event: &Event, block: Option<&Block>) {
        let worker = (row.agent.clone(), conversation(event).cloned());
        match (event, block) {
            (_, Some(Block::ToolUse(call))) => {
                if let Some(wake_up) = self.awake.get_mut(&worker)
                    && row.group == Group::Tool
                {
                    wake_up.running.push((call.id.clone(), format!("{} {}", row.label, row.text)));
                }
                self.calls.insert((worker, call.id.clone()), id);
            }
            (_, Some(Block::ToolResult(result))) => {
                if let Some(wake_up) = self.awake.get_mut(&worker) {
                    wake_up.running.retain(|(call, _)| *call != result.tool_use_id);
                    wake_up.doing = THINKING.into();
                }
                row.closes.extend(self.calls.remove(&(worker, result.tool_use_id.clone())));
            }
            (Event::System(System::Init(_)), _) => self.wake(worker, id, row, THINKING.into()),
            (Event::CheckStart(_), _) => self.wake(worker, id, row, row.text.clone()),
            (Event::System(System::ApiRetry(_)), _) => {
                if let Some(wake_up) = self.awake.get_mut(&worker) {
                    wake_up.doing = format!("retry {}: {}", row.status, row.text);
                }
            }
            (Event::Result(_) | Event::Report(_), _) => self.rest(&worker, row),
            // A loop's one command runs under a name of its own, which its result does not repeat.
            (Event::Verification(_), _) => {
                let checks =
                    self.awake.extract_if(.., |(_, conversation), _| conversation.is_none());
                row.closes.extend(checks.map(|(_, check)| check.since));
            }
            (Event::Message(message), _) => {
                self.rest(&worker, row);
                self.send(id, row, message);
            }
            (Event::Delivery(delivery), _) => {
                for ask in &delivery.asks {
                    let Some(&row) = self.undelivered.get(&ask.message) else { continue };
                    let (from, to) = (ask.from.clone(), ask.to.clone());
                    self.asks.insert(ask.ask_id, OpenAsk { row, from, to });
                }
                self.undelivered.clear();
            }
            (Event::Resumed(_) | Event::Summary(_), _) => {
                row.closes = std::mem::take(&mut self.awake).values().map(|it| it.since).collect();
            }
            _ => {}
        }
    }

    fn wake(&mut self, worker: Worker, since: RowId, row: &mut Row, doing: String) {
        self.rest(&worker, row);
        self.awake.insert(worker, WakeUp { since, doing, running: Vec::new() });
    }

    fn rest(&mut self, worker: &Worker, row: &mut Row) {
        row.closes.extend(self.awake.remove(worker).map(|wake_up| wake_up.since));
    }

    fn send(&mut self, id: RowId, row: &mut Row, message: &Message) {
        if message.kind == MessageKind::Ask {
            self.undelivered.insert(row.seq, id);
        } else if let Some(ask) = message.ask_id {
            row.answers = self.asks.remove(&ask).map(|ask| ask.row);
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.awake.is_empty()
    }

    /// What each is busy with, and then who waits for whom.
    pub(super) fn doings(&self) -> Vec<(&AgentName, String)> {
        let busy = self.awake.iter().map(|((agent, _), wake_up)| {
            (agent, wake_up.running.first().map_or(&wake_up.doing, |(_, call)| call).clone())
        });
        let mut awaited: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for ask in self.asks.values() {
            awaited.entry(&ask.from).or_default().push(ask.to.as_str());
        }
        let waiting =
            |(agent, names): (_, Vec<_>)| (agent, format!("waiting for {}", names.join(", ")));
        busy.chain(awaited.into_iter().map(waiting)).collect()
    }
}

fn conversation(event: &Event) -> Option<&ConversationId> {
    Some(match event {
        Event::System(System::Init(init)) => &init.session_id,
        Event::System(System::ApiRetry(retry)) => &retry.session_id,
        Event::Assistant(reply) => &reply.session_id,
        Event::User(user) => &user.session_id,
        Event::Result(result) => &result.session_id,
        _ => return None,
    })
}
