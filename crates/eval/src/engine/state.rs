//! What every mode's run knows, folded from its events.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::Deref,
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use convene_trace::{
    event::{
        AgentName, Assistant, CallId, ConversationId, Decision, Event, GateId, GateKind, LostReply,
        Member, Preparation, Record, SessionStart, Spend, System, TaskId, Tree, Verdict,
    },
    state::RunState,
};

use super::Conversation;

/// It dereferences to the [`RunState`] that it shares with the readers of a trace, and adds what
/// only a running engine needs.
pub(crate) struct State {
    shared: RunState,
    pub(crate) start: Rc<SessionStart>,
    pub(crate) spend: Spend,
    /// The files that some model has been shown.
    pub(crate) seen_files: HashSet<PathBuf>,
    /// The working tree as it was last recorded. Format 1's first traces have none.
    pub(crate) tree: Option<Tree>,
    /// Files that have changed since a reply that this run reuses was given.
    pub(crate) unseen_edits: BTreeSet<PathBuf>,
    pub(crate) gates_opened: u64,
    pub(crate) decisions: HashMap<GateId, Decision>,
    /// The ids of the `tell`s that have been taken in.
    pub(crate) tells: HashSet<String>,
    /// Whether the run was resumed at another commit, or with uncommitted changes.
    pub(crate) may_have_moved: bool,
    /// The latest `--prepare` that ran.
    pub(crate) preparation: Option<Preparation>,
    /// Whether a resume has changed `--verify`.
    pub(crate) has_new_verify: bool,
    /// The models that have taken over a conversation.
    pub(crate) fallback_models: BTreeSet<String>,
    pub(crate) conversations: BTreeMap<ConversationId, Conversation>,
    agents: HashMap<AgentName, Agent>,
    decided: HashMap<(GateKind, Option<TaskId>), usize>,
}

struct Agent {
    seat: usize,
    spend: Spend,
    conversations: Vec<ConversationId>,
    says_no_go: bool,
}

impl Deref for State {
    type Target = RunState;

    fn deref(&self) -> &RunState {
        &self.shared
    }
}

impl State {
    pub(crate) fn new(start: Rc<SessionStart>) -> Self {
        let agent = |seat| Agent {
            seat,
            spend: Spend::default(),
            conversations: Vec::new(),
            says_no_go: false,
        };
        Self {
            agents: start
                .roster
                .iter()
                .enumerate()
                .map(|(seat, member)| (member.name.clone(), agent(seat)))
                .collect(),
            shared: RunState::new(start.budgets.clone()),
            tree: start.tree.clone(),
            unseen_edits: BTreeSet::new(),
            start,
            spend: Spend::default(),
            seen_files: HashSet::new(),
            gates_opened: 0,
            decisions: HashMap::new(),
            tells: HashSet::new(),
            may_have_moved: false,
            preparation: None,
            has_new_verify: false,
            fallback_models: BTreeSet::new(),
            conversations: BTreeMap::new(),
            decided: HashMap::new(),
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

    /// Whether the last verdict in an agent's messages is no-go.
    pub(crate) fn says_no_go(&self, name: &str) -> bool {
        self.agents.get(name).is_some_and(|agent| agent.says_no_go)
    }

    pub(crate) fn conversation(&self, id: &str) -> Option<&Conversation> {
        self.conversations.get(id)
    }

    /// A call that is sent back on the last turn could never be made again.
    pub(crate) fn is_last_turn(&self, member: &Member, conversation: &ConversationId) -> bool {
        let turns = self.conversation(conversation.as_str()).map_or(0, |open| open.turns);
        self.turn_allowance(member).is_some_and(|allowed| turns >= allowed)
    }

    /// How many gates of one kind, about one task, have been decided.
    pub(crate) fn decisions_at(&self, kind: GateKind, task: Option<&TaskId>) -> usize {
        self.decided.get(&(kind, task.cloned())).copied().unwrap_or_default()
    }

    /// Running time, given how long ago the latest event was. A wait for a person is left out.
    pub(crate) fn running_time(&self, since_latest_event: Duration) -> Duration {
        self.clock.running_time(since_latest_event)
    }

    pub(crate) fn release(&mut self, id: &ConversationId) {
        let Some(conversation) = self.conversations.remove(id) else { return };
        if let Some(agent) = self.agents.get_mut(&conversation.opening.start.agent) {
            agent.conversations.retain(|other| other != id);
        }
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        if let Some(gate) = self.shared.apply(record.seq, Some(record.ts), &record.event) {
            *self.decided.entry((gate.kind, gate.task)).or_default() += 1;
        }
        self.apply_event(record);
        self.link_effect(record);
    }

    fn apply_event(&mut self, record: &Record) {
        match &record.event {
            Event::Resumed(resumed) => {
                let first = self.start.revision.as_ref().map(|revision| &revision.commit);
                self.may_have_moved |= resumed
                    .revision
                    .as_ref()
                    .is_some_and(|now| now.dirty || Some(&now.commit) != first);
                self.has_new_verify |= resumed.verify.is_some();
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
            Event::System(System::Init(init)) => self
                .change(&init.session_id, |conversation| conversation.woke(&init.cue, record.ts)),
            Event::System(System::ToolStart(start)) => {
                self.change(&start.session_id, |conversation| {
                    if let Some(open) = conversation.open_call(&start.tool_use_id) {
                        open.was_started = true;
                    }
                })
            }
            Event::System(System::ApiRetry(retry)) => self
                .change(&retry.session_id, |conversation| {
                    conversation.withhold(&retry.withheld_images)
                }),
            Event::System(System::LostReply(lost)) => self.count_lost_reply(&record.source, lost),
            Event::System(System::Fallback(fallback)) => {
                self.fallback_models.insert(fallback.model.clone());
                self.change(&fallback.session_id, |conversation| {
                    conversation.fell_back(&fallback.model)
                })
            }
            Event::Message(message) => {
                if let Some((agent, verdict)) =
                    self.agents.get_mut(&message.from).zip(message.verdict)
                {
                    agent.says_no_go = verdict == Verdict::NoGo;
                }
            }
            Event::Assistant(reply) => self.count_reply(&record.source, reply),
            Event::User(user) => {
                self.change(&user.session_id, |conversation| conversation.was_given(user))
            }
            Event::Result(result) => {
                self.change(&result.session_id, |conversation| conversation.slept(result))
            }
            Event::Digest(digest) => {
                self.change(&digest.conversation, |conversation| conversation.digested(digest))
            }
            Event::Tell(tell) => _ = self.tells.insert(tell.id.clone()),
            Event::Tree(change) => self.tree = Some(change.tree.clone()),
            Event::StaleReuse(reuse) => self.unseen_edits.extend(reuse.files.iter().cloned()),
            Event::Prepare(preparation) => self.preparation = Some(preparation.clone()),
            Event::Gate(_) => self.gates_opened += 1,
            Event::Decision(decision) => _ = self.decisions.insert(decision.gate, decision.clone()),
            _ => {}
        }
    }

    fn change(&mut self, id: &ConversationId, change: impl FnOnce(&mut Conversation)) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            change(conversation);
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

    fn count_lost_reply(&mut self, agent: &AgentName, lost: &LostReply) {
        self.spend.add_lost(lost);
        if let Some(agent) = self.agents.get_mut(agent) {
            agent.spend.add_lost(lost);
        }
        self.change(&lost.session_id, |conversation| conversation.lost_reply(lost));
    }

    /// Marks the call that caused this event, so that a resumed run does not make it again.
    fn link_effect(&mut self, record: &Record) {
        if let Some((id, call)) = conversation_and_call(&record.event) {
            if let Some(open) =
                self.conversations.get_mut(id).and_then(|found| found.open_call(call))
            {
                open.effect = Some(record.clone());
            }
            return;
        }
        let Some((agent, call, task)) = cause_of(&record.event) else { return };
        let Some(agent) = self.agents.get(agent) else { return };
        for id in agent.conversations.iter().rev() {
            let Some(conversation) = self.conversations.get_mut(id) else { continue };
            // One agent can work on two tasks at once, and their call ids may be equal.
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

/// The tool call behind an event that names its conversation.
fn conversation_and_call(event: &Event) -> Option<(&ConversationId, &CallId)> {
    match event {
        Event::PartAnswer(answer) => Some((&answer.conversation, &answer.call)),
        Event::SentBack(answer) => Some((&answer.conversation, &answer.call)),
        Event::Ruling(ruling) => ruling.conversation.as_ref().zip(ruling.call.as_ref()),
        _ => None,
    }
}

/// The tool call behind an event that names only its agent.
fn cause_of(event: &Event) -> Option<(&AgentName, &CallId, Option<&TaskId>)> {
    let (agent, call, task) = match event {
        Event::Message(message) => (&message.from, &message.call, None),
        Event::Conclusion(conclusion) => (&conclusion.agent, &conclusion.call, None),
        Event::Plan(plan) => (plan.author.as_ref()?, &plan.call, None),
        Event::PlanVote(vote) => (&vote.agent, &vote.call, None),
        Event::Report(report) => (&report.agent, &report.call, Some(&report.task)),
        Event::Decide(decide) => (&decide.agent, &decide.call, None),
        Event::Review(review) => (&review.agent, &review.call, review.review_task.as_ref()),
        _ => return None,
    };
    Some((agent, call.as_ref()?, task))
}
