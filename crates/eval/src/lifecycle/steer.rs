//! `approve`, `revise`, `cancel` and `tell`: a person's word to a run, live or not.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use convene_trace::{
    TraceWriter,
    event::{
        AgentName, Choice, Decider, Decision, Event, GateKind, Outcome, Resumed, Tell, TellKind,
    },
    state::{self, NoListener},
};

use super::resume::{Reopened, ResumeFlags, refusal};
use crate::{
    cli::{console, exit::Exit},
    engine::{
        Halt, approval,
        control::{CANCELLED, ControlInbox, ControlMessage},
    },
    env::Env,
    error::{Error, Result},
    modes,
    report::{self, next},
    text,
};

/// A live run looks at its spool many times a second, unless it is stopped or wedged.
const PATIENCE: Duration = Duration::from_secs(15);
const MAX_TELL_BYTES: usize = 64 * 1024;

#[derive(clap::Args)]
struct Target {
    /// The run's trace
    trace: PathBuf,
    #[arg(long, hide = true)]
    from_dashboard: bool,
}

#[derive(clap::Args)]
pub(crate) struct ApproveArgs {
    #[command(flatten)]
    target: Target,
    /// Decide only the gate whose hash starts so. Default: the oldest open gate
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    hash: Option<String>,
    #[command(flatten)]
    flags: ResumeFlags,
}

#[derive(clap::Args)]
pub(crate) struct ReviseArgs {
    #[command(flatten)]
    gate: ApproveArgs,
    /// What should change, or the answer to the Manager's question
    feedback: String,
}

#[derive(clap::Args)]
pub(crate) struct CancelArgs {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("word").required(true))]
#[command(override_usage = "convene tell <TRACE> <THOUGHT|--task <TEXT>|--directive <FILE>>")]
pub(crate) struct TellArgs {
    #[command(flatten)]
    target: Target,
    /// Something to bear in mind
    #[arg(group = "word")]
    thought: Option<String>,
    /// Something to get done
    #[arg(long, group = "word", value_name = "TEXT")]
    task: Option<String>,
    /// Replace a loop's directive with this file's text
    #[arg(long, group = "word", value_name = "FILE")]
    directive: Option<PathBuf>,
}

pub(crate) fn approve(args: ApproveArgs, env: &Env) -> Result<Exit> {
    decide(args, Choice::Approve, String::new(), env)
}

pub(crate) fn revise(args: ReviseArgs, env: &Env) -> Result<Exit> {
    decide(args.gate, Choice::Revise, said(args.feedback)?, env)
}

fn decide(args: ApproveArgs, choice: Choice, feedback: String, env: &Env) -> Result<Exit> {
    let run = args.target.unfinished(env)?;
    let trace = report::shown_path(&run.path, env);
    let gate = approval::choose(run.state.open_gates.values(), args.hash.as_deref())
        .map_err(|error| error.hint(format_args!("see `convene status {trace}`")))?;
    let mut decision = Decision::new(gate.id, gate.hash.clone(), choice, args.target.decider());
    decision.feedback = feedback;
    if !hand_to_live_run(&run, &ControlMessage::Decision(decision.clone()))? {
        return args.target.unfinished(env)?.decide(decision, args.flags, env);
    }
    if Reopened::load(&run.path, env)?
        .state
        .decisions
        .get(&gate.id)
        .is_none_or(|taken| taken.choice != choice)
    {
        return Err(Error::new(format_args!(
            "{} was settled otherwise in the meantime",
            approval::describe(gate)
        )));
    }
    console::print(&format!("The live run has your decision on {}.\n", approval::describe(gate)))?;
    Ok(Exit::Success)
}

pub(crate) fn cancel(args: &CancelArgs, env: &Env) -> Result<Exit> {
    let was_live = hand_to_live_run(&args.target.unfinished(env)?, &ControlMessage::Cancel)?;
    if was_live {
        wait_until(|| !TraceWriter::is_live(&args.target.trace));
    }
    let mut run = args.target.unfinished(env)?;
    // A loop's question stays open, so that the loop can be resumed.
    let gate = run.state.open_gates.values().find(|gate| gate.kind != GateKind::AskHuman);
    let decision = gate.map(|gate| {
        Event::Decision(Decision::new(
            gate.id,
            gate.hash.clone(),
            Choice::Cancel,
            args.target.decider(),
        ))
    });
    let has_stopped = was_live || run.summary().is_some_and(|it| it.outcome == Outcome::Cancelled);
    // A run that merely stopped at a gate would still take an approval there.
    if decision.is_some() || !has_stopped {
        let events = decision.into_iter().chain(run.driver.on_cancel()).collect();
        run.append(events, env)?.rest(Some(Halt::Cancelled(CANCELLED.to_owned())))?;
    }
    console::print("Cancelled.\n")?;
    Ok(Exit::Success)
}

pub(crate) fn tell(args: TellArgs, env: &Env) -> Result<Exit> {
    let (kind, text) = match (args.task, &args.directive) {
        (Some(task), _) => (TellKind::Task, task),
        (_, Some(file)) => (TellKind::Directive, read_directive(file)?),
        _ => (TellKind::Thought, args.thought.unwrap_or_default()),
    };
    let id = format!("{:x}-{:x}", jiff::Timestamp::now().as_nanosecond(), std::process::id());
    let mut tell = Tell::new(id, kind, said(text)?);
    tell.via_dashboard = args.target.from_dashboard;

    let run = args.target.unfinished(env)?;
    let listener = listener(&run, kind)?;
    let mut said = format!("{listener} will read it at its next decision.\n");
    if !hand_to_live_run(&run, &ControlMessage::Tell(tell.clone()))? {
        let mut run = args.target.unfinished(env)?;
        if !run.state.tells.contains(&tell.id) {
            run.append(vec![Event::Tell(tell)], env)?.rest(None)?;
        }
        said += &next::show(&[format!("convene resume {}", report::shown_path(&run.path, env))]);
    }
    console::print(&said)?;
    Ok(Exit::Success)
}

fn read_directive(file: &Path) -> Result<String> {
    let whole = text::read(file, MAX_TELL_BYTES as u64)?;
    Ok(crate::config::front_matter::split(&whole, file)?.body.to_owned())
}

fn said(text: String) -> Result<String> {
    match text.trim() {
        "" => Err(Error::new("there is nothing to say: the text is empty")),
        long if long.len() > MAX_TELL_BYTES => Err(Error::new(format_args!(
            "the text has {} bytes, and the limit is {MAX_TELL_BYTES}",
            long.len()
        ))),
        text => Ok(text.to_owned()),
    }
}

/// Who will read it. A word that nobody would read is refused, not lost.
fn listener(run: &Reopened, kind: TellKind) -> Result<AgentName> {
    let listener = state::listener(&run.state.start, kind).map_err(|reason| match reason {
        NoListener::NoDirective => Error::new("only a loop has a directive"),
        NoListener::NoLead => Error::new("this run has no lead to tell")
            .hint("give feedback at a gate with `convene revise`"),
        NoListener::NoModel => {
            Error::new("this run has no model for a lead, so there is nobody to tell")
        }
    })?;
    Ok(listener.name.clone())
}

/// Returns false when no process is there to take the word, which is then withdrawn.
fn hand_to_live_run(run: &Reopened, word: &ControlMessage) -> Result<bool> {
    if !TraceWriter::is_live(&run.path) {
        return Ok(false);
    }
    let file = ControlInbox::of(&run.path, &run.state.start).leave(word)?;
    let is_settled = wait_until(|| !file.exists() || !TraceWriter::is_live(&run.path));
    match (std::fs::remove_file(&file), is_settled) {
        (Err(_), _) => Ok(true),
        (Ok(()), true) => Ok(false),
        (Ok(()), false) => Err(Error::new("the run is alive but does not listen")
            .hint("it must belong to this user, on this machine; SIGTERM also cancels it")),
    }
}

fn wait_until(is_so: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !is_so() {
        if began.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

impl Target {
    fn unfinished(&self, env: &Env) -> Result<Reopened> {
        let run = Reopened::load(&self.trace, env)?;
        match run.verdict() {
            Some(summary) => Err(Error::new(format_args!(
                "the run has already concluded with {}",
                summary.outcome
            ))),
            None => Ok(run),
        }
    }

    fn decider(&self) -> Decider {
        if self.from_dashboard { Decider::Dashboard } else { Decider::Command }
    }
}

/// A run that has been added to without being set going, which needs no key.
struct Amended<'a> {
    run: &'a Reopened,
    writer: TraceWriter,
}

impl Reopened {
    fn decide(self, decision: Decision, flags: ResumeFlags, env: &Env) -> Result<Exit> {
        approval::choose(self.state.open_gates.values(), Some(&decision.hash))?;
        self.go_on(vec![Event::Decision(decision)], flags, env)
    }

    fn append(&mut self, events: Vec<Event>, env: &Env) -> Result<Amended<'_>> {
        let mut writer = self.take_over(Arc::new(env.redactor()))?;
        // After a kill, this says that the time since was not running time.
        let resumed = self.summary().is_none().then(|| {
            Resumed::new(env!("CARGO_PKG_VERSION").to_owned(), self.state.budgets.clone())
        });
        for event in resumed.map(Event::Resumed).into_iter().chain(events) {
            let record = writer.write(AgentName::ORCHESTRATOR.into(), event).map_err(refusal)?;
            self.state.apply(&record);
            self.driver.apply(&record, &self.state);
        }
        Ok(Amended { run: self, writer })
    }
}

impl Amended<'_> {
    /// Ends the trace with a summary for `halt`, or else with the one that it had.
    fn rest(mut self, halt: Option<Halt>) -> Result<()> {
        let Reopened { state, driver, .. } = self.run;
        let summary = match halt {
            Some(halt) => Some(modes::summarize(
                state,
                &**driver,
                Err(halt),
                state.running_time(Duration::ZERO),
            )),
            None => self.run.summary().cloned(),
        };
        let Some(summary) = summary else { return Ok(()) };
        self.writer
            .write(AgentName::ORCHESTRATOR.into(), Event::Summary(Box::new(summary)))
            .map(drop)
            .map_err(refusal)
    }
}
