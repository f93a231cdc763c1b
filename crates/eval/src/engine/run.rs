//! A run: its trace, its state, and the models and tools that its agents use.

use std::{
    cell::{Cell, OnceCell, Ref, RefCell},
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use convene_trace::{
    Redactor, TraceWriter,
    event::{
        AgentName, Assistant, Choice, ConversationId, Event, Gate, Limit, Member, Record,
        SessionStart,
    },
};
use tempfile::TempDir;
use tokio::sync::{Mutex, Notify, Semaphore};

use super::{Halt, Recording, State};
use crate::{
    acp,
    config::{self, ConfigRoot},
    env::Env,
    error::{Context, Error, Result},
    provider::Models,
    tools::{ToolRuntime, WorkDir},
};

/// Something that is kept up to date with a run's events: a mode, or a view.
pub(crate) trait Observer {
    /// `state` has the record applied already.
    fn apply(&self, record: &Record, state: &State);
}

/// The person who decides at approval gates, if one is present.
#[async_trait(?Send)]
pub(crate) trait Approver {
    /// The choice and its feedback, or `None` when nobody is there and the run should pause.
    async fn decide(&self, gate: &Gate) -> Option<(Choice, String)>;
}

/// Where replies come from.
pub(crate) enum Replies {
    /// From a recording where it has the same request, and else from a model.
    Live { models: Models, reuse: Recording },
    /// From a recording alone.
    Replay(Recording),
}

/// What this process brings to a run, none of which is in the trace.
pub(crate) struct RunContext {
    /// Where the run's root is on this machine.
    pub(crate) root: PathBuf,
    /// The copy of the root that a supervised agent works in.
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) env: Env,
    pub(crate) config_root: ConfigRoot,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) tools: ToolRuntime,
    pub(crate) replies: Replies,
    pub(crate) approver: Box<dyn Approver>,
}

pub(crate) struct Run {
    pub(crate) start: Rc<SessionStart>,
    /// The outside agents that are between two wake-ups. Before `context`, which has their folders.
    pub(crate) outside_agents: RefCell<HashMap<ConversationId, acp::Session>>,
    pub(crate) context: RunContext,
    pub(crate) call_slots: Semaphore,
    /// Held while a review's copy is made, and while a `repro` runs in one.
    pub(crate) review_copies: Mutex<()>,
    writer: RefCell<TraceWriter>,
    state: RefCell<State>,
    observers: Vec<Rc<dyn Observer>>,
    latest_event: Cell<Instant>,
    /// What this process took before its first event, which counts against the timeout.
    set_up_time: Duration,
    recorded: Notify,
    /// After `context`, so that every command has ended when it is removed.
    temporary: OnceCell<Result<TempDir>>,
}

impl Run {
    pub(crate) fn new(
        start: Rc<SessionStart>,
        context: RunContext,
        writer: TraceWriter,
        observers: Vec<Rc<dyn Observer>>,
    ) -> Self {
        let slots = start.concurrency.filter(|slots| *slots > 0).unwrap_or(u32::from(u16::MAX));
        Self {
            call_slots: Semaphore::new(slots as usize),
            writer: RefCell::new(writer),
            state: RefCell::new(State::new(start.clone())),
            latest_event: Cell::new(Instant::now()),
            set_up_time: context.env.deadline.elapsed(),
            recorded: Notify::new(),
            outside_agents: RefCell::default(),
            review_copies: Mutex::new(()),
            temporary: OnceCell::new(),
            start,
            context,
            observers,
        }
    }

    /// Adds an observer, which sees only the events from now on.
    pub(crate) fn add_observer(&mut self, observer: Rc<dyn Observer>) {
        self.observers.push(observer);
    }

    pub(crate) fn into_state(self) -> State {
        self.state.into_inner()
    }

    /// Do not hold it across an `await`, or while recording.
    pub(crate) fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    /// The recording, when this run is a replay of it.
    pub(crate) fn replaying(&self) -> Option<&Recording> {
        match &self.context.replies {
            Replies::Replay(recording) => Some(recording),
            Replies::Live { .. } => None,
        }
    }

    /// Folds in an event that is in the trace already.
    pub(crate) fn apply(&self, record: &Record) {
        self.state.borrow_mut().apply(record);
        self.show(record);
    }

    fn show(&self, record: &Record) {
        let state = self.state();
        self.observers.iter().for_each(|fold| fold.apply(record, &state));
        self.latest_event.set(Instant::now());
        self.recorded.notify_waiters();
    }

    /// Writes one of the orchestrator's events, then applies it as it was written.
    pub(crate) fn record(&self, event: Event) -> Result<Record> {
        let record = self.record_from(&AgentName::ORCHESTRATOR.into(), event)?;
        for tell in
            self.replaying().into_iter().flat_map(|recording| recording.tells_after(&record.event))
        {
            self.record(Event::Tell(tell.clone()))?;
        }
        Ok(record)
    }

    pub(crate) fn record_from(&self, source: &AgentName, event: Event) -> Result<Record> {
        let record = self.write(source, event)?;
        self.apply(&record);
        Ok(record)
    }

    /// The trace gets a reply without its secrets, but this process goes on with the reply as it
    /// came: a provider refuses a history that was changed under a thinking block.
    pub(crate) fn record_reply(&self, agent: &AgentName, reply: Assistant) -> Result<()> {
        let written = self.write(agent, Event::Assistant(reply.clone()))?;
        let mut spoken = written.clone();
        spoken.event = Event::Assistant(reply);
        self.state.borrow_mut().apply(&spoken);
        self.show(&written);
        Ok(())
    }

    fn write(&self, source: &AgentName, event: Event) -> Result<Record> {
        self.writer.borrow_mut().write(source.clone(), event).map_err(Error::new)
    }

    /// Records what an agent does, unless it is a message beyond the budget.
    pub(crate) fn record_action(&self, event: Event) -> Result<Record, Halt> {
        let limit = matches!(event, Event::Message(_)).then(|| self.state().limit_on_messages());
        match limit.flatten() {
            Some(limit) => Err(self.reach(limit)),
            None => Ok(self.record(event)?),
        }
    }

    /// Records that a limit stops the run, once however many agents meet it.
    pub(crate) fn reach(&self, limit: Limit) -> Halt {
        let known =
            self.state().spent_limit.as_ref().is_some_and(|spent| spent.limit == limit.limit);
        if !known && let Err(error) = self.record(Event::Limit(limit.clone())) {
            return error.into();
        }
        Halt::Limit(limit)
    }

    /// The time that all processes of this run have taken, not counting waits for a person.
    pub(crate) fn running_time(&self) -> Duration {
        self.state().running_time(self.latest_event.get().elapsed())
    }

    pub(crate) fn time_left(&self) -> Result<Duration, Halt> {
        let left = self.state().time_left(self.running_time().saturating_add(self.set_up_time));
        left.map_err(|limit| self.reach(limit))
    }

    /// Waits until the state holds what `find` looks for.
    pub(crate) async fn until<T>(&self, find: impl Fn(&State) -> Option<T>) -> T {
        loop {
            if let Some(found) = find(&self.state()) {
                return found;
            }
            self.recorded.notified().await;
        }
    }

    /// Frees a conversation that will never be woken again.
    pub(crate) fn release(&self, conversation: &ConversationId) {
        self.state.borrow_mut().release(conversation);
        self.outside_agents.borrow_mut().remove(conversation);
    }

    /// A folder that lasts as long as this process runs the run.
    pub(crate) fn temporary_folder(&self) -> Result<&Path> {
        let make = || {
            let parent = self.context.env.temp_dir().canonicalize();
            let folder =
                parent.and_then(|parent| TempDir::with_prefix_in("convene-copies-", parent));
            folder.context("cannot make a temporary folder")
        };
        self.temporary.get_or_init(make).as_ref().map(TempDir::path).map_err(Error::clone)
    }

    /// Where a member works in a private copy. It keeps its place in the repository, if the copy
    /// has that folder.
    pub(crate) fn place_in_copy(
        &self,
        copy: &Path,
        member: &Member,
        owner: &ConversationId,
    ) -> WorkDir {
        let mut place = self.place_under(copy, member, owner);
        let is_inside =
            place.cwd.canonicalize().is_ok_and(|cwd| cwd.is_dir() && cwd.starts_with(copy));
        if !is_inside || self.start.work.as_ref().is_some_and(|work| work.workspace_dir.is_some()) {
            place.cwd = copy.to_owned();
        }
        place
    }

    /// Where an agent works when `root` is the run's root, or a copy that stands in for it.
    pub(crate) fn place_under(
        &self,
        root: &Path,
        member: &Member,
        owner: &ConversationId,
    ) -> WorkDir {
        WorkDir {
            cwd: root.join(&member.cwd).components().collect(),
            root: root.to_owned(),
            owner: owner.clone(),
        }
    }

    pub(crate) fn place(&self, member: &Member, owner: &ConversationId) -> WorkDir {
        match &self.context.scratch {
            Some(copy) if member.cwd == config::scratch_cwd(&self.start.run) => {
                WorkDir { cwd: copy.clone(), root: copy.clone(), owner: owner.clone() }
            }
            _ => self.place_under(&self.context.root, member, owner),
        }
    }
}
