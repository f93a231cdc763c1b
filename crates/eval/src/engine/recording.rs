//! What earlier runs were told and what they answered, for replay and reuse.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
};

use convene_trace::event::{
    AgentName, AgentStart, Assistant, Block, CallId, ConversationId, Decision, DigestReason, Event,
    FallbackReason, GateId, GateKind, Notice, Record, Reused, RulingResult, SessionStart, StandIn,
    StopReason, System, TaskId, Tell, ToolResult, Usage, WakeEnd,
};

use super::{
    State,
    conversation::{Fingerprint, calls_in},
    tree::RecordedTree,
};
use crate::{
    config::mcp_rules,
    provider::{Entry, Failure, FailureKind},
};

#[derive(Default)]
pub(crate) struct Recording {
    outcomes: HashMap<Fingerprint, RecordedOutcome>,
    /// The entry that followed each history, to show where a replay first differs.
    pub(crate) entries: HashMap<Fingerprint, Entry>,
    /// The tree that each reply was given on.
    trees: HashMap<Fingerprint, Rc<RecordedTree>>,
    last_replies: HashMap<ConversationId, LastReply>,
    /// The requests whose replies left a review undone. Reusing one would fail in the same way.
    unfinished: HashSet<Fingerprint>,
    /// The paths that the recorded run had under review.
    pub(crate) changed: Vec<PathBuf>,
    /// What MCP servers answered. Such a call may change things elsewhere, so a replay makes none.
    mcp_results: HashMap<(ConversationId, CallId), ToolResult>,
    openings: HashMap<ConversationId, AgentStart>,
    decisions: HashMap<(GateKind, Option<TaskId>), Vec<Decision>>,
    tells: HashMap<TellPoint, Vec<Tell>>,
    milestones: Vec<Event>,
    pub(crate) has_succeeded: bool,
}

/// The latest reply in one conversation.
struct LastReply {
    agent: AgentName,
    request: Fingerprint,
    has_call: bool,
}

/// What followed a request in the recorded run.
pub(crate) enum RecordedOutcome {
    /// Marked as reused, and ready to be recorded again.
    Reply(Box<Assistant>),
    /// A reply in the history had been redacted, so the agent went on from a digest.
    Digested,
    Failure(Failure),
    LastTurn,
    OutOfTurns,
}

/// The events at which a mode takes in what a person has told it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TellPoint {
    Start,
    Round(u32),
    Cycle(u32),
    Decision(GateId),
}

impl TellPoint {
    fn of(event: &Event) -> Option<Self> {
        match event {
            Event::SessionStart(_) => Some(Self::Start),
            Event::Round(round) => Some(Self::Round(round.number)),
            Event::Cycle(cycle) => Some(Self::Cycle(cycle.number)),
            Event::Decision(decision) => Some(Self::Decision(decision.gate)),
            _ => None,
        }
    }
}

impl Recording {
    /// All that a replay of one run needs.
    pub(crate) fn of_run(start: &SessionStart, records: &[Record]) -> Self {
        let last = records.last().map(|last| &last.event);
        let has_succeeded = matches!(last, Some(Event::Summary(summary)) if summary.success);
        let changed = start.base.iter().flat_map(|base| base.changed.clone()).collect();
        let mut recording = Self { has_succeeded, changed, ..Self::default() };
        let written = records.iter().flat_map(|record| match &record.event {
            Event::Tree(change) => change.outputs.as_slice(),
            _ => &[],
        });
        let outputs: Vec<_> = written.chain(&start.outputs).cloned().collect();
        let mut tree = None;
        let mut state = State::new(Rc::new(start.clone()));
        let mut point = TellPoint::Start;
        for record in records {
            point = TellPoint::of(&record.event).unwrap_or(point);
            recording.note_decisions(record, &state, point);
            if start.review.is_some() {
                recording.note_unfinished(&record.event);
            }
            recording.note_mcp_results(&record.event, &state);
            let before = conversation_of(&record.event)
                .and_then(|id| state.conversations.get(id))
                .map(|known| (known.fingerprint, known.history.len(), known.opening.fingerprint()));
            state.apply(record);
            if matches!(
                record.event,
                Event::SessionStart(_) | Event::Tree(_) | Event::StaleReuse(_)
            ) {
                tree = state.tree.clone().map(|tree| {
                    let (unseen, outputs) =
                        (state.unseen_edits.clone(), outputs.iter().cloned().collect());
                    Rc::new(RecordedTree { tree, unseen, outputs, was_compared: Cell::new(false) })
                });
            }
            let Some((mut fingerprint, mut known, opening)) = before else { continue };
            if let Event::Assistant(reply) = &record.event {
                recording.trees.extend(tree.clone().map(|tree| (fingerprint, tree)));
                let has_call = calls_in(&reply.message.content).next().is_some();
                let last =
                    LastReply { agent: record.source.clone(), request: fingerprint, has_call };
                recording.last_replies.insert(reply.session_id.clone(), last);
            }
            // A refusal leaves the history as it was, so the failure that follows must not hide it.
            let is_refused = conversation_of(&record.event)
                .and_then(|id| state.conversations.get(id))
                .is_some_and(|conversation| conversation.refusal.is_some());
            if !(is_refused && matches!(record.event, Event::Result(_))) {
                let outcome = outcome_of(&record.event);
                recording.outcomes.extend(outcome.map(|outcome| (fingerprint, outcome)));
            }
            if matches!(record.event, Event::Digest(_)) {
                (fingerprint, known) = (opening, 0);
            }
            let after = conversation_of(&record.event).and_then(|id| state.conversations.get(id));
            for entry in
                after.iter().flat_map(|conversation| conversation.history.iter().skip(known))
            {
                recording.entries.entry(fingerprint).or_insert_with(|| entry.clone());
                fingerprint = fingerprint.then(entry);
            }
        }
        recording
    }

    /// Takes another recording's replies, which win over any here for the same request.
    pub(crate) fn add_replies(&mut self, other: Self) {
        self.trees.extend(other.trees);
        self.openings.extend(other.openings);
        self.outcomes.extend(other.outcomes.into_iter().filter(|(request, outcome)| {
            let RecordedOutcome::Reply(reply) = outcome else { return false };
            reply.message.stop_reason != StopReason::Refusal && !other.unfinished.contains(request)
        }));
    }

    fn note_mcp_results(&mut self, event: &Event, state: &State) {
        let Event::User(user) = event else { return };
        let calls = state.conversations.get(&user.session_id).map_or(&[][..], |open| &open.calls);
        for block in &user.message.content {
            if let Block::ToolResult(result) = block
                && calls.iter().any(|open| {
                    open.call.id == result.tool_use_id
                        && open.call.name.starts_with(mcp_rules::PREFIX)
                })
            {
                let key = (user.session_id.clone(), result.tool_use_id.clone());
                self.mcp_results.insert(key, result.clone());
            }
        }
    }

    pub(crate) fn mcp_result(
        &self,
        conversation: &ConversationId,
        call: &CallId,
    ) -> Option<&ToolResult> {
        self.mcp_results.get(&(conversation.clone(), call.clone()))
    }

    fn note_unfinished(&mut self, event: &Event) {
        let last_of = |id: &str| self.last_replies.get(id).map(|last| last.request);
        match event {
            Event::Message(message) if message.stand_in == Some(StandIn::Silence) => {
                let own = self.last_replies.values().filter(|last| last.agent == message.from);
                self.unfinished.extend(own.filter(|last| !last.has_call).map(|last| last.request));
            }
            Event::Ruling(ruling) if ruling.result == RulingResult::Undecided => {
                self.unfinished
                    .extend(ruling.conversation.as_ref().and_then(|id| last_of(id.as_str())));
            }
            Event::Summary(summary) => {
                let unsettled = summary.findings.iter().filter(|old| old.blocker && old.outdated);
                self.unfinished.extend(unsettled.filter_map(|old| last_of(old.agent.as_str())));
            }
            _ => {}
        }
    }

    pub(super) fn tree_of(&self, fingerprint: Fingerprint) -> Option<&RecordedTree> {
        self.trees.get(&fingerprint).map(Rc::as_ref)
    }

    fn note_decisions(&mut self, record: &Record, state: &State, point: TellPoint) {
        match &record.event {
            Event::AgentStart(start) => {
                self.openings.insert(start.conversation.clone(), start.clone());
            }
            Event::Tell(tell) => self.tells.entry(point).or_default().push(tell.clone()),
            Event::Phase(_)
            | Event::Round(_)
            | Event::Cycle(_)
            | Event::Limit(_)
            | Event::Recap(_)
            | Event::Workspace(_)
            | Event::Task(_)
            | Event::Changes(_) => self.milestones.push(record.event.clone()),
            Event::Decision(decision) => {
                if let Some(gate) = state.open_gates.get(&decision.gate) {
                    self.decisions
                        .entry((gate.kind, gate.task.clone()))
                        .or_default()
                        .push(decision.clone());
                }
            }
            _ => {}
        }
    }

    pub(crate) fn outcome(&self, fingerprint: Fingerprint) -> Option<&RecordedOutcome> {
        self.outcomes.get(&fingerprint)
    }

    /// The events that record what a timeout or a person decided, which a replay must repeat.
    pub(crate) fn milestones(&self) -> &[Event] {
        &self.milestones
    }

    pub(crate) fn opening(&self, conversation: &ConversationId) -> Option<&AgentStart> {
        self.openings.get(conversation)
    }

    /// What a person said between this event and the next of its kind.
    pub(crate) fn tells_after(&self, event: &Event) -> &[Tell] {
        TellPoint::of(event).and_then(|point| self.tells.get(&point)).map_or(&[], Vec::as_slice)
    }

    /// What was decided at the gates of one kind about one task, in order.
    pub(crate) fn decisions(&self, kind: GateKind, task: Option<&TaskId>) -> &[Decision] {
        self.decisions.get(&(kind, task.cloned())).map_or(&[], Vec::as_slice)
    }
}

fn conversation_of(event: &Event) -> Option<&ConversationId> {
    match event {
        Event::Assistant(reply) => Some(&reply.session_id),
        Event::User(user) => Some(&user.session_id),
        Event::Result(result) => Some(&result.session_id),
        Event::Digest(digest) => Some(&digest.conversation),
        Event::System(System::Fallback(fallback)) => Some(&fallback.session_id),
        _ => None,
    }
}

fn outcome_of(event: &Event) -> Option<RecordedOutcome> {
    let failure = |kind, message: &str| {
        Some(RecordedOutcome::Failure(Failure { kind, message: message.to_owned() }))
    };
    match event {
        Event::Assistant(reply) => Some(RecordedOutcome::Reply(Box::new(as_reused(reply)))),
        Event::User(user) if user.notice == Some(Notice::LastTurn) => {
            Some(RecordedOutcome::LastTurn)
        }
        Event::Digest(digest) if digest.reason == DigestReason::Overflow => {
            failure(FailureKind::Overflow, "the context overflowed")
        }
        Event::Digest(digest) if digest.reason == DigestReason::Rejected => {
            failure(FailureKind::History, "the history was rejected")
        }
        Event::System(System::Fallback(fallback)) if fallback.reason == FallbackReason::Outage => {
            failure(FailureKind::Outage, &fallback.error)
        }
        Event::Digest(digest) if digest.reason == DigestReason::Redacted => {
            Some(RecordedOutcome::Digested)
        }
        Event::Result(result) if result.subtype == WakeEnd::ErrorMaxTurns => {
            Some(RecordedOutcome::OutOfTurns)
        }
        Event::Result(result) if result.subtype == WakeEnd::ErrorDuringExecution => {
            let kind = if result.too_long { FailureKind::TooLong } else { FailureKind::Other };
            failure(kind, &result.result)
        }
        _ => None,
    }
}

fn as_reused(recorded: &Assistant) -> Assistant {
    let mut reply = recorded.clone();
    reply.reused.get_or_insert(Reused::new(recorded.message.usage, recorded.cost_usd));
    reply.message.usage = Usage::default();
    reply.cost_usd = Some(0.0);
    reply.duration_ms = 0;
    reply
}
