//! What has begun and not ended: wake-ups, checks, tool calls and Asks.

use std::collections::BTreeMap;

use super::row::{Group, Row, RowId};
use crate::{
    event::{AgentName, Block, ConversationId, Event, System},
    read::Line,
    state::{OpenAsks, OpenCalls, conversation_of},
};

const THINKING: &str = "thinking";

/// An agent at work in one conversation, or in none if it is a check.
type Worker = (AgentName, Option<ConversationId>);

#[derive(Default)]
pub(super) struct Activity {
    awake: BTreeMap<Worker, WakeUp>,
    calls: OpenCalls<RowId>,
    asks: OpenAsks<RowId>,
}

struct WakeUp {
    since: RowId,
    doing: String,
    /// The calls without a result, in the order that they run.
    running: Vec<(RowId, String)>,
}

impl Activity {
    /// Notes what `row` begins, and links it to the rows that it ends or answers.
    pub(super) fn link(&mut self, id: RowId, row: &mut Row, line: &Line, block: Option<&Block>) {
        let event = &line.event;
        row.answers = self.asks.apply(line.seq, event, |_| id).map(|ask| ask.details);
        let worker = (row.agent.clone(), conversation_of(event).cloned());
        match (event, block) {
            (_, Some(Block::ToolUse(call))) => {
                if let Some(wake_up) = self.awake.get_mut(&worker)
                    && row.group == Group::Tool
                {
                    wake_up.running.push((id, format!("{} {}", row.label, row.text)));
                }
                self.calls.open(line, call, id);
            }
            (_, Some(Block::ToolResult(result))) => {
                let closed = self.calls.close(line, result);
                if let Some(wake_up) = self.awake.get_mut(&worker) {
                    wake_up.running.retain(|(call, _)| Some(*call) != closed);
                    wake_up.doing = THINKING.into();
                }
                row.closes.extend(closed);
            }
            (Event::System(System::Init(_)), _) => self.wake(worker, id, row, THINKING.into()),
            (Event::CheckStart(_), _) => self.wake(worker, id, row, row.text.clone()),
            (Event::System(System::ApiRetry(_)), _) => {
                if let Some(wake_up) = self.awake.get_mut(&worker) {
                    wake_up.doing = format!("retry {}: {}", row.status, row.text);
                }
            }
            (Event::Result(_) | Event::Report(_) | Event::Message(_), _) => {
                self.end_wake_up(&worker, row)
            }
            (Event::Prepare(_), _) => self.end_wake_up(&("prepare".into(), None), row),
            // A verification does not name its check, but a loop runs only one check at a time.
            (Event::Verification(_), _) => {
                let checks =
                    self.awake.extract_if(.., |(_, conversation), _| conversation.is_none());
                row.closes.extend(checks.map(|(_, check)| check.since));
            }
            (Event::Resumed(_) | Event::Summary(_), _) => {
                row.closes =
                    std::mem::take(&mut self.awake).values().map(|wake_up| wake_up.since).collect();
            }
            _ => {}
        }
    }

    fn wake(&mut self, worker: Worker, since: RowId, row: &mut Row, doing: String) {
        self.end_wake_up(&worker, row);
        self.awake.insert(worker, WakeUp { since, doing, running: Vec::new() });
    }

    fn end_wake_up(&mut self, worker: &Worker, row: &mut Row) {
        row.closes.extend(self.awake.remove(worker).map(|wake_up| wake_up.since));
    }

    /// What each agent is busy with, and then who waits for whom.
    pub(super) fn descriptions(&self) -> Vec<(&AgentName, String)> {
        let mut doing: BTreeMap<_, Vec<&String>> = BTreeMap::new();
        for ((agent, _), wake_up) in &self.awake {
            let now = wake_up.running.first().map_or(&wake_up.doing, |(_, call)| call);
            doing.entry(agent).or_default().push(now);
        }
        // A reviewer's parts run side by side, and share one line.
        let busy = doing.into_iter().map(|(agent, all)| {
            let shown = all.iter().find(|now| now.as_str() != THINKING);
            let shown = shown.map_or(THINKING, |now| now.as_str());
            match all.len() {
                1 => (agent, shown.to_owned()),
                several => (agent, format!("{several} conversations at once: {shown}")),
            }
        });
        let mut awaited: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for ask in self.asks.iter() {
            awaited.entry(&ask.from).or_default().push(ask.to.as_str());
        }
        let waiting =
            |(agent, names): (_, Vec<_>)| (agent, format!("waiting for {}", names.join(", ")));
        busy.chain(awaited.into_iter().map(waiting)).collect()
    }
}
