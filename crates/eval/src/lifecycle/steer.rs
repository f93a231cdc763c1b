//! Approves, revises, cancels or tells a run, whether or not a process is running it.
//!
//! A live run gets the message through its [`ControlInbox`]. Otherwise it is appended to the trace.

use std::{
    path::PathBuf,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use convene_trace::{
    TraceWriter,
    event::{
        AgentName, Choice, Decider, Decision, Event, Gate, GateKind, Outcome, Resumed, SandboxMode,
        Tell, TellKind,
    },
    state::{self, NoListener},
};

use super::{Finished, Frontend, RecordedRun, Resume, trust::Trust};
use crate::{
    config::ConfigRoot,
    engine::{
        Approver, Halt, Observer, Recording, Replies, Run, RunContext, approval,
        control::{CANCELLED, ControlInbox, ControlMessage},
    },
    env::Env,
    error::{Error, ErrorKind, Result},
    modes::{self, PlanState, Steering},
    tools::{ToolRuntime, ToolSetup},
    workspace::clean,
};

pub(crate) const MAX_TEXT_BYTES: usize = 64 * 1024;

/// The run to steer.
pub(crate) struct Target<'a> {
    pub(crate) trace: PathBuf,
    pub(crate) by: Decider,
    /// How long to wait for a live run to respond.
    pub(crate) timeout: Duration,
    pub(crate) env: &'a Env,
}

pub(crate) enum Decided {
    /// The process that is running the run has recorded the decision on this gate.
    Delivered(Gate),
    /// No process was running it, so this one did.
    Resumed(Box<Finished>),
}

pub(crate) struct Told {
    pub(crate) listener: AgentName,
    pub(crate) is_live: bool,
}

impl Target<'_> {
    /// Decides the gate whose hash starts with `hash`, or else the oldest. With `feedback` the
    /// decision is to revise, and without it to approve.
    pub(crate) fn decide(
        &self,
        hash: Option<&str>,
        feedback: Option<&str>,
        settings: Resume<'_>,
        frontend: &dyn Frontend,
    ) -> Result<Decided> {
        let feedback = feedback.map(checked_text).transpose()?;
        let choice = if feedback.is_some() { Choice::Revise } else { Choice::Approve };
        let run = self.load_unfinished()?;
        let gate = approval::choose(run.state.open_gates.values(), hash)
            .map_err(|error| error.with_kind(ErrorKind::NoSuchGate))?;
        let mut decision = Decision::new(gate.id, gate.hash.clone(), choice, self.by);
        decision.feedback = feedback.unwrap_or_default();
        if !self.send_to_live_run(&run, &ControlMessage::Decision(decision.clone()))? {
            // The run may have moved on before its process ended.
            let run = self.load_unfinished()?;
            approval::choose(run.state.open_gates.values(), Some(&decision.hash))?;
            let events = vec![Event::Decision(decision)];
            return Ok(Decided::Resumed(
                run.resume_with(events, settings, frontend, self.env)?.into(),
            ));
        }
        let now = RecordedRun::load(&self.trace, self.env)?;
        if now.state.decisions.get(&gate.id).is_none_or(|taken| taken.choice != choice) {
            let gate = approval::describe(gate);
            return Err(Error::new(format_args!("{gate} was settled otherwise in the meantime")));
        }
        Ok(Decided::Delivered(gate.clone()))
    }

    /// Succeeds only once no process is running the run.
    pub(crate) fn cancel(&self) -> Result<()> {
        let run = self.load_unfinished()?;
        let was_live = self.send_to_live_run(&run, &ControlMessage::Cancel)?;
        if was_live && !self.wait_until(|| !TraceWriter::is_live(&run.path)) {
            return Err(Error::new("the run was asked to cancel, but has not stopped yet")
                .with_kind(ErrorKind::TraceInUse)
                .hint("see `convene status`; SIGKILL stops it, and it can still be resumed"));
        }
        let run = self.load_unfinished()?;
        // A loop's question stays open, so that the loop can be resumed.
        let gate = run.state.open_gates.values().find(|gate| gate.kind != GateKind::AskHuman);
        let decision = gate.map(|gate| {
            Event::Decision(Decision::new(gate.id, gate.hash.clone(), Choice::Cancel, self.by))
        });
        let has_stopped =
            was_live || run.summary().is_some_and(|summary| summary.outcome == Outcome::Cancelled);
        // An open gate must be closed even then, or `approve` could still pass it.
        if decision.is_some() || !has_stopped {
            let events = decision.into_iter().chain(run.driver.on_cancel()).collect();
            run.append(events, Some(Halt::Cancelled(CANCELLED.to_owned())), self.env)?;
        }
        Ok(())
    }

    pub(crate) fn tell(&self, kind: TellKind, text: &str) -> Result<Told> {
        let id = format!("{:x}-{:x}", jiff::Timestamp::now().as_nanosecond(), std::process::id());
        let mut tell = Tell::new(id, kind, checked_text(text)?);
        tell.via_dashboard = self.by == Decider::Dashboard;

        let run = self.load_unfinished()?;
        let listener = listener(&run, kind)?;
        let is_live = self.send_to_live_run(&run, &ControlMessage::Tell(tell.clone()))?;
        if !is_live {
            let run = self.load_unfinished()?;
            if !run.state.tells.contains(&tell.id) {
                run.append(vec![Event::Tell(tell)], None, self.env)?;
            }
        }
        Ok(Told { listener, is_live })
    }

    /// Completes, skips, retries or reassigns a task, then continues the run.
    pub(crate) fn change_task(
        &self,
        id: &str,
        action: &Steering,
        settings: Resume<'_>,
        frontend: &dyn Frontend,
    ) -> Result<Finished> {
        let run = RecordedRun::load(&self.trace, self.env)?;
        let change = PlanState::of(run.state.start.clone(), run.records())?.steer(id, action)?;
        run.resume_with(vec![Event::Task(change)], settings, frontend, self.env)
    }

    fn load_unfinished(&self) -> Result<RecordedRun> {
        let run = RecordedRun::load(&self.trace, self.env)?;
        match run.verdict().map(|summary| summary.outcome) {
            Some(outcome) => {
                Err(Error::new(format!("the run has already concluded with {outcome}")))
            }
            None => Ok(run),
        }
    }

    /// Returns false, and withdraws the message, if no process is there to take it.
    fn send_to_live_run(&self, run: &RecordedRun, message: &ControlMessage) -> Result<bool> {
        if !TraceWriter::is_live(&run.path) {
            return Ok(false);
        }
        let file = ControlInbox::of(&run.path, &run.state.start).leave(message)?;
        let is_in_time = self.wait_until(|| !file.exists() || !TraceWriter::is_live(&run.path));
        // The run removes the file when it has taken the message.
        let was_taken = std::fs::remove_file(&file).is_err();
        if was_taken || is_in_time {
            return Ok(was_taken);
        }
        Err(Error::new("the run is alive but does not listen")
            .with_kind(ErrorKind::TraceInUse)
            .hint("it must belong to this user, on this machine; SIGTERM also cancels it"))
    }

    /// Returns false if the timeout came first.
    fn wait_until(&self, condition: impl Fn() -> bool) -> bool {
        let began = Instant::now();
        while !condition() {
            if began.elapsed() > self.timeout {
                return false;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        true
    }
}

fn checked_text(text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Error::new("there is nothing to say: the text is empty")),
        long if long.len() > MAX_TEXT_BYTES => Err(Error::new(format_args!(
            "the text has {} bytes, and the limit is {MAX_TEXT_BYTES}",
            long.len()
        ))),
        text => Ok(text.to_owned()),
    }
}

/// The agent that will read a `tell`. One that nobody would read is refused, so it is not lost.
fn listener(run: &RecordedRun, kind: TellKind) -> Result<AgentName> {
    let listener = state::listener(&run.state.start, kind).map_err(|reason| match reason {
        NoListener::NoDirective => Error::new("only a loop has a directive"),
        NoListener::NoLead => Error::new("this run has no lead to tell")
            .hint("give feedback on what waits for approval with `convene revise`"),
        NoListener::NoModel => {
            Error::new("this run has no model for a lead, so there is nobody to tell")
        }
    })?;
    Ok(listener.name.clone())
}

impl RecordedRun {
    /// Records `events` without running anything, so no key is needed. The trace then ends with a
    /// summary for `halt`, or else with the summary that it had.
    fn append(&self, events: Vec<Event>, halt: Option<Halt>, env: &Env) -> Result<()> {
        let (start, context) = (self.state.start.clone(), idle_context(env)?);
        let (driver, writer) = (modes::driver(&start)?, self.reopen(context.redactor.clone())?);
        let run = Run::new(start, context, writer, vec![driver.clone() as Rc<dyn Observer>]);
        self.records().iter().for_each(|record| run.apply(record));
        if self.summary().is_none() {
            // The run was killed. This event keeps the time since then out of its running time.
            let version = env!("CARGO_PKG_VERSION").to_owned();
            run.record(Event::Resumed(Resumed::new(version, self.state.budgets.clone())))?;
        }
        for event in events {
            run.record(event)?;
        }
        let time = run.state().running_time(Duration::ZERO);
        let summary = halt.map(|halt| modes::summarize(&run.state(), &*driver, Err(halt), time));
        if let Some(summary) = summary.or_else(|| self.summary().cloned()) {
            let is_finished = run.state().can_be_cleaned(&summary);
            run.record(Event::Summary(Box::new(summary)))?;
            clean::mark(&run.start, &self.root(Trust::of(self, false), env), is_finished, env);
        }
        Ok(())
    }
}

/// A context for a run that only records: it has no model, no shell and nobody to ask.
fn idle_context(env: &Env) -> Result<RunContext> {
    let (root, redactor) = (env.cwd.clone(), Arc::new(env.redactor()));
    Ok(RunContext {
        config_root: ConfigRoot::open(&root, None, env)?,
        tools: ToolRuntime::new(ToolSetup {
            env: env.clone(),
            root: root.clone(),
            redactor: redactor.clone(),
            sandbox: SandboxMode::Off,
            has_bash: false,
            models: Vec::new(),
            base: None,
            hidden: Vec::new(),
        })?,
        root,
        redactor,
        scratch: None,
        env: env.clone(),
        replies: Replies::Replay(Recording::default()),
        approver: Box::new(Unattended),
    })
}

/// Nobody is there to decide, so the run pauses at each gate.
pub(crate) struct Unattended;

#[async_trait(?Send)]
impl Approver for Unattended {
    async fn decide(&self, _: &Gate) -> Option<(Choice, String)> {
        None
    }
}
