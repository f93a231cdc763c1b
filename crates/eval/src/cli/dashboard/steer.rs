//! Carries out an action from the page by running the matching convene command.
//!
//! A paused run that is approved thus goes on in a process of its own, and outlives the dashboard.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use convene_trace::{
    event::{Choice, Decider, Event},
    read::Reader,
};

use crate::{
    env::Env,
    error::{Context, Error, Result},
};

const POLL: Duration = Duration::from_millis(20);
/// How long a closing dashboard waits for the actions that are under way.
const LAST_ACTIONS: Duration = Duration::from_secs(10);
const RUNNING: &str = "cannot run convene";

/// What a person does on the page. `hash` is that of the gate that the page showed.
#[derive(serde::Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(super) enum Action {
    Approve { hash: String },
    Revise { hash: String, text: String },
    Tell { kind: TellAs, text: String },
    Cancel,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TellAs {
    Thought,
    Task,
}

pub(super) struct ActionRunner {
    program: PathBuf,
    trace: PathBuf,
    env: Env,
    under_way: AtomicUsize,
}

impl Action {
    /// The verb, its flag, and what follows the trace.
    fn command_line(&self) -> (&str, Option<String>, Option<&str>) {
        match self {
            Self::Approve { hash } => ("approve", Some(format!("--hash={hash}")), None),
            Self::Revise { hash, text } => ("revise", Some(format!("--hash={hash}")), Some(text)),
            Self::Tell { kind: TellAs::Thought, text } => ("tell", None, Some(text)),
            Self::Tell { kind: TellAs::Task, text } => {
                ("tell", Some(format!("--task={text}")), None)
            }
            Self::Cancel => ("cancel", None, None),
        }
    }

    fn decision(&self) -> Option<(Choice, &str)> {
        match self {
            Self::Approve { hash } => Some((Choice::Approve, hash)),
            Self::Revise { hash, .. } => Some((Choice::Revise, hash)),
            Self::Tell { .. } | Self::Cancel => None,
        }
    }

    fn is_recorded_by(&self, event: &Event) -> bool {
        matches!(event, Event::Decision(decision) if decision.by == Decider::Dashboard
            && self.decision() == Some((decision.choice, &decision.hash)))
    }
}

impl ActionRunner {
    pub(super) fn new(trace: &Path, env: &Env) -> io::Result<Self> {
        Ok(Self {
            program: std::env::current_exe()?,
            trace: trace.to_owned(),
            env: env.clone(),
            under_way: AtomicUsize::new(0),
        })
    }

    pub(super) fn wait_until_idle(&self) {
        let began = Instant::now();
        while self.under_way.load(Ordering::SeqCst) > 0 && began.elapsed() < LAST_ACTIONS {
            thread::sleep(POLL);
        }
    }

    /// Returns when the command has ended or its decision is on record, with what to tell the page.
    pub(super) fn run(&self, action: &Action) -> Result<String> {
        self.under_way.fetch_add(1, Ordering::SeqCst);
        let answer = self.run_command(action);
        self.under_way.fetch_sub(1, Ordering::SeqCst);
        answer
    }

    fn run_command(&self, action: &Action) -> Result<String> {
        // The command accepts a prefix, but a page must name exactly the gate that it showed.
        if action.decision().is_some_and(|(_, hash)| hash.len() != 64) {
            return Err(Error::new("a decision needs the whole hash of what it decides"));
        }
        let mut new_events = Reader::follow(&self.trace)?;
        new_events.by_ref().for_each(drop);

        // Not a pipe, which would have to be drained for as long as the run goes on.
        let mut output = tempfile::tempfile().context(RUNNING)?;
        let mut child = self
            .command(action, &output)
            .and_then(|mut command| command.spawn())
            .context(RUNNING)?;
        loop {
            let ended = child.try_wait().context(RUNNING)?;
            if new_events.by_ref().flatten().any(|line| action.is_recorded_by(&line.event)) {
                thread::spawn(move || child.wait());
                return Ok("Your decision is on record.".into());
            }
            let Some(status) = ended else {
                thread::sleep(POLL);
                continue;
            };
            let mut text = String::new();
            output.rewind().and_then(|()| output.read_to_string(&mut text)).context(RUNNING)?;
            let text = text.trim();
            return if status.success() { Ok(text.into()) } else { Err(Error::new(text)) };
        }
    }

    fn command(&self, action: &Action, output: &File) -> io::Result<Command> {
        let (verb, flag, text) = action.command_line();
        let mut command = Command::new(&self.program);
        command
            .args([verb, "--from-dashboard"])
            .args(flag)
            .arg("--")
            .arg(&self.trace)
            .args(text)
            .current_dir(&self.env.cwd)
            .env_clear()
            .envs(&self.env.variables)
            .env("NO_COLOR", "1")
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        Ok(command)
    }
}
