//! Whole runs in this process, on `script:` models.

use std::{
    cell::RefCell,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use clap::Parser;
use convene_trace::{
    TraceWriter,
    event::{Decider, Event, Mode, Outcome, Record, TellKind, Verdict},
};
use futures_util::{FutureExt, future::LocalBoxFuture};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    steer::{Decided, Target, Unattended},
    *,
};
use crate::{
    config::{self, RunOptions, Settings},
    engine::control::{ControlInbox, ControlMessage},
    env::Env,
    error::{Error, ErrorKind},
    git::{Git, IDENTITY},
};

const REVIEW: &str = "
facilitator: [Ask: {question: Ready?}, Conclude: {success: true, summary: Ship it.}]
a: [Read: {file_path: notes.txt}, Answer: {message: Fine., verdict: go}]";
const WRITE: &str = "agent: [Write: {file_path: planted, content: x}, Done.]";
const TASK: &str =
    "a: [[Write: {file_path: planted, content: x}, Report: {status: completed, summary: Done.}]]";

#[derive(Default)]
struct Seen(RefCell<Vec<Record>>);

impl Observer for Seen {
    fn apply(&self, record: &Record, _: &State) {
        self.0.borrow_mut().push(record.clone());
    }
}

/// A repository with the profile `a`, and the frontend of the runs in it.
struct Repo {
    env: Env,
    seen: Rc<Seen>,
    _folder: TempDir,
}

impl Frontend for Repo {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn observer(&self) -> Rc<dyn Observer> {
        self.seen.clone()
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(Unattended)
    }

    fn trace_stream(&self) -> Box<dyn Write + Send> {
        Box::new(io::sink())
    }

    fn interruption(&self) -> Result<LocalBoxFuture<'static, String>> {
        Ok(std::future::pending().boxed_local())
    }

    fn serve_dashboard(&self, _: &Path) -> Result<()> {
        Err(Error::new("no port is free"))
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

impl Repo {
    fn new(script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let identity = IDENTITY.map(|(name, value)| (name.into(), value.into()));
        let path = ("PATH".into(), std::env::var_os("PATH").unwrap());
        let variables = identity.into_iter().chain([path]).collect();
        let env = Env { cwd: folder.path().canonicalize().unwrap(), variables, ..Env::default() };
        let repo = Self { env, seen: Rc::default(), _folder: folder };
        fs::create_dir(repo.path("agents")).unwrap();
        repo.write("agents/a.md", "---\nname: a\ndescription: A\n---\nI am a.\n");
        repo.write("script.yaml", script);
        repo.write("notes.txt", "all is well\n");
        repo.write("book.md", "Write.\n\n1. @a: Write a file\n");
        for command in ["init -q -b main", "add -A", "commit -q -m Start"] {
            Git::new(&repo.env.cwd, &repo.env).run(command.split(' ')).unwrap();
        }
        repo
    }

    fn path(&self, name: &str) -> PathBuf {
        self.env.cwd.join(name)
    }

    fn trace(&self) -> PathBuf {
        self.path("trace.ndjson")
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn start(&self, mode: Mode, flags: &str) -> Result<Finished> {
        let output = if flags.contains("--output") { "" } else { "--output=trace.ndjson" };
        let line = format!("convene --model=script:script.yaml {output} {flags}");
        let settings = Flags::parse_from(line.split_whitespace()).settings;
        start(config::prepare(mode, settings, &self.env)?, self, &self.env)
    }

    fn review(&self, flags: &str) -> Result<Finished> {
        self.start(Mode::Facilitate, &format!("--task-text=Ship? --agent-profiles=a {flags}"))
    }

    fn paused_runbook(&self, flags: &str) {
        let run = self.start(Mode::Runbook, &format!("book.md --agent-profiles=a {flags}"));
        assert_eq!(outcome(run), Outcome::Paused);
    }

    fn resume(&self, is_trusted: bool) -> Result<Finished> {
        resume(&self.trace(), settings(is_trusted), self, &self.env)
    }

    fn replay(&self, is_trusted: bool) -> Result<Finished> {
        replay(
            &self.trace(),
            is_trusted,
            Commands::default(),
            RunOptions::default(),
            self,
            &self.env,
        )
    }

    fn target(&self) -> Target<'_> {
        let timeout = Duration::from_secs(1);
        Target { trace: self.trace(), by: Decider::Command, timeout, env: &self.env }
    }

    fn lines(&self) -> Vec<String> {
        fs::read_to_string(self.trace()).unwrap().split_inclusive('\n').map(String::from).collect()
    }

    /// Another checkout with the same files and the first line of this one's trace, edited.
    fn elsewhere(&self, edit: impl Fn(&mut Value)) -> Self {
        let other = Self::new(&fs::read_to_string(self.path("script.yaml")).unwrap());
        fs::copy(self.path("agents/a.md"), other.path("agents/a.md")).unwrap();
        let mut first: Value = serde_json::from_str(&self.lines()[0]).unwrap();
        edit(&mut first["event"]);
        other.write("trace.ndjson", &format!("{first}\n"));
        other
    }
}

fn settings(is_trusted: bool) -> Resume<'static> {
    Resume {
        is_trusted,
        commands: Commands::default(),
        budgets: &std::convert::identity,
        options: RunOptions::default(),
    }
}

#[track_caller]
fn outcome(run: Result<Finished>) -> Outcome {
    run.unwrap().summary.outcome
}

#[track_caller]
fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("it should have failed").kind
}

#[test]
fn the_observer_sees_exactly_what_the_trace_holds() {
    let repo = Repo::new(REVIEW);
    let run = repo.review("").unwrap();
    assert_eq!((run.summary.outcome, run.trace), (Outcome::Success, Some(repo.trace())));
    let recorded = RecordedRun::load(&repo.trace(), &repo.env).unwrap();
    assert_eq!(json!(recorded.records()), json!(*repo.seen.0.borrow()));
}

#[test]
fn a_required_no_go_keeps_the_lead_from_succeeding() {
    let repo = Repo::new(&REVIEW.replace("verdict: go", "verdict: no-go"));
    assert_eq!(outcome(repo.review("--require=none")), Outcome::Success);
    let summary = repo.review("--require=a").unwrap().summary;
    assert_eq!((summary.success, summary.votes[0].verdict), (false, Some(Verdict::NoGo)));
}

#[test]
fn a_run_cut_after_any_line_resumes_without_a_repeated_call() {
    let repo = Repo::new(REVIEW);
    let (turns, lines) = (repo.review("").unwrap().summary.turns, repo.lines());
    for kept in 1..lines.len() {
        repo.write("trace.ndjson", &(lines[..kept].concat() + &lines[kept][..10]));
        repo.seen.0.take();
        let summary = repo.resume(false).unwrap().summary;
        assert_eq!((summary.outcome, summary.turns), (Outcome::Success, turns), "line {kept}");
        assert!(matches!(repo.seen.0.borrow()[0].event, Event::Resumed(_)));
    }
}

#[test]
fn a_replay_needs_no_model_and_notices_a_changed_file() {
    let repo = Repo::new(REVIEW);
    repo.review("").unwrap();
    fs::remove_file(repo.path("script.yaml")).unwrap();
    assert_eq!(outcome(repo.replay(false)), Outcome::Success);
    repo.write("notes.txt", "a bug\n");
    assert_eq!(outcome(repo.replay(false)), Outcome::Error);
}

#[test]
fn approving_each_gate_takes_a_runbook_to_its_end() {
    let repo = Repo::new(TASK);
    repo.paused_runbook("");
    let approve = |hash| repo.target().decide(hash, None, settings(false), &repo);
    assert_eq!(kind(approve(Some("not-a-hash"))), ErrorKind::NoSuchGate);
    for expected in [Outcome::Paused, Outcome::Paused, Outcome::Success] {
        let Decided::Resumed(run) = approve(None).unwrap() else { panic!("it is not live") };
        assert_eq!(run.summary.outcome, expected);
    }
}

#[test]
fn a_cancelled_run_takes_no_approval() {
    let repo = Repo::new(TASK);
    repo.paused_runbook("");
    repo.target().cancel().unwrap();
    let run = RecordedRun::load(&repo.trace(), &repo.env).unwrap();
    assert_eq!(run.summary().unwrap().outcome, Outcome::Cancelled);
    assert!(repo.target().decide(None, None, settings(false), &repo).is_err());
}

#[test]
fn a_tell_to_a_killed_run_reaches_its_lead_on_resume() {
    let repo = Repo::new(REVIEW);
    repo.review("").unwrap();
    repo.write("trace.ndjson", &repo.lines()[0]);
    let told = repo.target().tell(TellKind::Thought, "Mind the gap").unwrap();
    assert_eq!((told.listener.as_str(), told.is_live), ("facilitator", false));
    assert_eq!(outcome(repo.resume(false)), Outcome::Success);
    let is_prompt = |line: &String| line.contains(r#""type":"user""#) && line.contains("the gap");
    assert!(repo.lines().iter().any(is_prompt));
}

#[test]
fn cancel_fails_when_the_run_takes_the_message_but_does_not_stop() {
    let repo = Repo::new(REVIEW);
    let start = repo.review("--max-turns=1").unwrap().state.start;
    let _lock = TraceWriter::reopen(&repo.trace(), Arc::new(repo.env.redactor())).unwrap();
    let probe = ControlInbox::of(&repo.trace(), &start).leave(&ControlMessage::Cancel).unwrap();
    fs::remove_file(&probe).unwrap();
    let prefix = probe.file_name().unwrap().to_str().unwrap()[..32].to_owned();
    let stuck_run = std::thread::spawn(move || {
        loop {
            let mut files = fs::read_dir(ControlInbox::folder()).unwrap().flatten();
            let is_ours =
                |file: &fs::DirEntry| file.file_name().to_string_lossy().starts_with(&prefix);
            if let Some(file) = files.find(is_ours) {
                return fs::remove_file(file.path()).unwrap();
            }
        }
    });
    let error = repo.target().cancel().unwrap_err();
    assert_eq!(error.message, "the run was asked to cancel, but has not stopped yet");
    stuck_run.join().unwrap();
}

#[test]
fn a_dashboard_with_no_trace_file_is_refused_before_the_first_event() {
    let repo = Repo::new(REVIEW);
    for output in ["-", "/dev/null"] {
        let error = repo.review(&format!("--dashboard --output={output}")).err().unwrap();
        assert_eq!(error.message, "--dashboard needs a trace file to follow");
    }
    assert!(repo.seen.0.borrow().is_empty());
}

#[test]
fn a_dashboard_that_cannot_start_leaves_a_summary() {
    let repo = Repo::new(REVIEW);
    let summary = repo.review("--dashboard").unwrap().summary;
    assert_eq!((summary.outcome, summary.turns), (Outcome::Error, 0));
    assert!(repo.lines().pop().unwrap().contains("no port is free"));
}

#[test]
fn a_writer_from_elsewhere_needs_trust() {
    let repo = Repo::new(WRITE);
    repo.start(Mode::Run, "--task-text=Write --agent-profile=a").unwrap();
    fs::remove_file(repo.path("planted")).unwrap();
    assert_eq!(outcome(repo.replay(false)), Outcome::Success);
    let edits: [fn(&mut Value); 3] = [
        |_| {},
        |start| start["roster"][0]["grants"]["tools"] = json!(["Edit(planted)"]),
        |start| start["roster"][0]["cwd"] = json!("agents"),
    ];
    for edit in edits {
        let other = repo.elsewhere(edit);
        assert_eq!(kind(other.replay(false)), ErrorKind::Untrusted);
        assert_eq!(kind(other.resume(false)), ErrorKind::Untrusted);
    }
    let other = repo.elsewhere(|_| {});
    assert_eq!(outcome(other.resume(true)), Outcome::Success);
    assert!(other.path("planted").exists());
}

#[test]
fn a_writable_folder_in_the_checkout_needs_trust_though_the_profile_has_it() {
    let repo = Repo::new(REVIEW);
    repo.write("agents/a.md", "---\nname: a\ndescription: A\nwritable: [agents]\n---\nI am a.\n");
    repo.review("").unwrap();
    assert_eq!(kind(repo.elsewhere(|_| {}).resume(false)), ErrorKind::Untrusted);
}

#[test]
fn a_workspace_in_the_checkout_needs_trust_to_resume() {
    let repo = Repo::new(TASK);
    repo.paused_runbook("");
    let other = repo.elsewhere(|start| start["work"]["workspace_dir"] = json!("agents"));
    assert_eq!(kind(other.resume(false)), ErrorKind::Untrusted);
}

#[test]
fn a_writer_from_elsewhere_may_work_in_a_copy() {
    let script = format!("{WRITE}\nsupervisor: [Ask: {{question: Do it}}]");
    let repo = Repo::new(&script);
    repo.start(Mode::Supervise, "--task-text=Write").unwrap();
    let other = repo.elsewhere(|_| {});
    let copy = config::scratch_cwd(&other.resume(false).unwrap().state.start.run);
    assert!(other.env.cwd.join(&copy).join("planted").exists() && !other.path("planted").exists());

    let linked = repo.elsewhere(|_| {});
    fs::create_dir_all(linked.path(".convene/scratch")).unwrap();
    std::os::unix::fs::symlink("../..", linked.env.cwd.join(copy)).unwrap();
    assert_eq!(kind(linked.resume(false)), ErrorKind::Untrusted);
}

#[test]
fn a_planner_from_elsewhere_cannot_write_to_the_checkout() {
    let repo = Repo::new(&WRITE.replace("agent:", "a:"));
    repo.start(Mode::Collaborate, "--task-text=Write --agent-profiles=a").unwrap();
    let other = repo.elsewhere(|_| {});
    assert!(other.resume(false).unwrap().summary.turns > 0);
    assert!(!other.path("planted").exists());
}
