//! What every mode's run knows, folded from its events.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use convene_trace::event::{
    AgentName, Assistant, Budgets, CallId, ConversationId, Decision, Event, Gate, GateId, GateKind,
    Limit, LimitKind, Member, Phase, Record, SessionStart, Spend, System, TaskId,
};
use jiff::Timestamp;

use super::Conversation;

pub(crate) struct State {
    pub(crate) start: Rc<SessionStart>,
    pub(crate) budgets: Budgets,
    pub(crate) spend: Spend,
    /// Messages that agents, and not the runtime, put on the bus.
    pub(crate) messages: u64,
    /// The files that some model has been shown.
    pub(crate) seen_files: HashSet<PathBuf>,
    pub(crate) open_gates: BTreeMap<GateId, Gate>,
    pub(crate) gates_opened: u64,
    pub(crate) decisions: HashMap<GateId, Decision>,
    pub(crate) tells: HashSet<String>,
    /// The latest limit that was only one agent's, or one phase's.
    latest_limit: Option<Limit>,
    /// It is in the phase `cancelled`, which is final.
    pub(crate) was_called_off: bool,
    /// The run has gone on at another commit, or with uncommitted changes.
    pub(crate) may_have_moved: bool,
    /// The limit of the whole run that has been reached, until a resume.
    pub(crate) spent_limit: Option<Limit>,
    pub(crate) conversations: BTreeMap<ConversationId, Conversation>,
    agents: HashMap<AgentName, Agent>,
    decided: HashMap<(GateKind, Option<TaskId>), usize>,
    awake: usize,
    running_time: Duration,
    /// The time of the latest event, while the clock runs.
    ticking_since: Option<Timestamp>,
    /// The latest event was a summary, or only what a person added after one.
    is_at_rest: bool,
}

struct Agent {
    seat: usize,
    spend: Spend,
    conversations: Vec<ConversationId>,
}

impl State {
    pub(crate) fn new(start: Rc<SessionStart>) -> Self {
        let agent = |seat| Agent { seat, spend: Spend::default(), conversations: Vec::new() };
        Self {
            agents: start
                .roster
                .iter()
                .enumerate()
                .map(|(seat, member)| (member.name.clone(), agent(seat)))
                .collect(),
            budgets: start.budgets.clone(),
            start,
            spend: Spend::default(),
            messages: 0,
            seen_files: HashSet::new(),
            open_gates: BTreeMap::new(),
            gates_opened: 0,
            decisions: HashMap::new(),
            tells: HashSet::new(),
            latest_limit: None,
            was_called_off: false,
            may_have_moved: false,
            spent_limit: None,
            conversations: BTreeMap::new(),
            decided: HashMap::new(),
            awake: 0,
            running_time: Duration::ZERO,
            ticking_since: None,
            is_at_rest: false,
        }
    }

    /// An agent's place in the roster.
    pub(crate) fn seat(&self, name: &str) -> Option<usize> {
        self.agents.get(name).map(|agent| agent.seat)
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.start.roster.get(self.seat(name)?)
    }

    pub(crate) fn spend_of(&self, name: &str) -> Spend {
        self.agents.get(name).map(|agent| agent.spend).unwrap_or_default()
    }

    pub(crate) fn conversation(&self, id: &str) -> Option<&Conversation> {
        self.conversations.get(id)
    }

    /// The limit to raise for a run that has ended as `budget`.
    pub(crate) fn stopping_limit(&self) -> Option<&Limit> {
        self.spent_limit.as_ref().or(self.latest_limit.as_ref())
    }

    /// How many gates of one kind, about one task, have been decided.
    pub(crate) fn decisions_at(&self, kind: GateKind, task: Option<&TaskId>) -> usize {
        self.decided.get(&(kind, task.cloned())).copied().unwrap_or_default()
    }

    /// Running time, given how long ago the latest event was. A wait for a person is left out.
    pub(crate) fn running_time(&self, since_latest_event: Duration) -> Duration {
        let current = self.ticking_since.map_or(Duration::ZERO, |_| since_latest_event);
        self.running_time.saturating_add(current)
    }

    pub(crate) fn release(&mut self, id: &ConversationId) {
        let Some(conversation) = self.conversations.remove(id) else { return };
        self.awake -= usize::from(conversation.is_awake());
        if let Some(agent) = self.agents.get_mut(&conversation.opening.start.agent) {
            agent.conversations.retain(|other| other != id);
        }
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        if let Some(since) = self.ticking_since
            && !matches!(record.event, Event::Resumed(_))
        {
            let passed = Duration::try_from(record.ts.duration_since(since)).unwrap_or_default();
            self.running_time = self.running_time.saturating_add(passed);
        }
        self.apply_event(record);
        self.link_effect(record);
        let waits_for_person = !self.open_gates.is_empty() && self.awake == 0;
        self.ticking_since = (!self.is_at_rest && !waits_for_person).then_some(record.ts);
    }

    fn apply_event(&mut self, record: &Record) {
        match &record.event {
            Event::Resumed(resumed) => {
                self.budgets = resumed.budgets.clone();
                self.spent_limit = None;
                let first = self.start.revision.as_ref().map(|revision| &revision.commit);
                self.may_have_moved |= resumed
                    .revision
                    .as_ref()
                    .is_some_and(|now| now.dirty || Some(&now.commit) != first);
                self.is_at_rest = false;
                self.conversations.values_mut().for_each(Conversation::resumed);
            }
            Event::AgentStart(opening) => {
                let Some(persona) = self.member(opening.agent.as_str()).and_then(Member::persona)
                else {
                    return;
                };
                let conversation = Conversation::open(opening, persona);
                self.release(&opening.conversation);
                self.conversations.insert(opening.conversation.clone(), conversation);
                if let Some(agent) = self.agents.get_mut(&opening.agent) {
                    agent.conversations.push(opening.conversation.clone());
                }
            }
            Event::System(System::Init(init)) => {
                self.change(&init.session_id, |it| it.woke(&init.cue, record.ts))
            }
            Event::System(System::ToolStart(start)) => self.change(&start.session_id, |it| {
                if let Some(open) = it.open_call(&start.tool_use_id) {
                    open.was_started = true;
                }
            }),
            Event::Assistant(reply) => self.count_reply(&record.source, reply),
            Event::User(user) => self.change(&user.session_id, |it| it.was_given(user)),
            Event::Result(result) => self.change(&result.session_id, |it| it.slept(result)),
            Event::Digest(digest) => self.change(&digest.conversation, |it| it.digested(digest)),
            Event::Message(message) => self.messages += u64::from(message.stand_in.is_none()),
            Event::Limit(limit) if stops_everyone(limit.limit) => {
                self.spent_limit = Some(limit.clone())
            }
            Event::Limit(limit) => self.latest_limit = Some(limit.clone()),
            Event::Phase(change) => self.was_called_off |= change.phase == Phase::Cancelled,
            Event::Tell(tell) => drop(self.tells.insert(tell.id.clone())),
            Event::Gate(gate) => {
                self.gates_opened += 1;
                self.open_gates
                    .retain(|_, open| (open.kind, &open.task) != (gate.kind, &gate.task));
                self.open_gates.insert(gate.id, gate.clone());
            }
            Event::Decision(decision) => {
                if let Some(gate) = self.open_gates.remove(&decision.gate) {
                    *self.decided.entry((gate.kind, gate.task)).or_default() += 1;
                }

                self.decisions.insert(decision.gate, decision.clone());
            }
            // What a gate showed of a task no longer holds once the task has moved.
            Event::Task(change) => {
                self.open_gates.retain(|_, gate| gate.task.as_ref() != Some(&change.task))
            }
            Event::Summary(_) => self.is_at_rest = true,
            _ => {}
        }
    }

    fn change(&mut self, id: &ConversationId, change: impl FnOnce(&mut Conversation)) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            self.awake -= usize::from(conversation.is_awake());
            change(conversation);
            self.awake += usize::from(conversation.is_awake());
        }
    }

    fn count_reply(&mut self, agent: &AgentName, reply: &Assistant) {
        self.spend.add(reply);
        if let Some(agent) = self.agents.get_mut(agent) {
            agent.spend.add(reply);
        }
        if let Some(conversation) = self.conversations.get_mut(&reply.session_id) {
            self.seen_files.extend(conversation.unseen_files.drain(..));
            conversation.replied(reply);
        }
    }

    /// Notes that a call has had its effect, which is then never had again.
    fn link_effect(&mut self, record: &Record) {
        let Some((agent, call, task)) = cause_of(&record.event) else { return };
        let Some(agent) = self.agents.get(agent) else { return };
        for id in agent.conversations.iter().rev() {
            let Some(conversation) = self.conversations.get_mut(id) else { continue };
            // One agent can work on two tasks at once, under call ids that are alike.
            let is_for_another_task =
                task.zip(conversation.opening.start.task.as_ref()).is_some_and(|(a, b)| a != b);
            if !is_for_another_task
                && conversation.is_awake()
                && let Some(open) = conversation.open_call(call)
            {
                open.effect = Some(record.clone());
                return;
            }
        }
    }
}

fn stops_everyone(limit: LimitKind) -> bool {
    matches!(
        limit,
        LimitKind::MaxMessages | LimitKind::MaxTokens | LimitKind::MaxCost | LimitKind::Timeout
    )
}

/// The tool call that an event is the effect of.
fn cause_of(event: &Event) -> Option<(&AgentName, &CallId, Option<&TaskId>)> {
    let (agent, call, task) = match event {
        Event::Message(message) => (&message.from, &message.call, None),
        Event::Conclusion(conclusion) => (&conclusion.agent, &conclusion.call, None),
        Event::Plan(plan) => (plan.author.as_ref()?, &plan.call, None),
        Event::PlanVote(vote) => (&vote.agent, &vote.call, None),
        Event::Report(report) => (&report.agent, &report.call, Some(&report.task)),
        Event::Decide(decide) => (&decide.agent, &decide.call, None),
        Event::Review(review) => (&review.agent, &review.call, None),
        _ => return None,
    };
    Some((agent, call.as_ref()?, task))
}
