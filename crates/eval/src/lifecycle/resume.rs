//! `convene resume`, and the taking up of a trace that the steering commands share.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use convene_trace::{
    Redactor, TraceWriter, WriteError,
    event::{Event, Record, Resumed, Seq, Summary, Warning},
    read::Recorded,
};

use super::{
    launch::{Launch, connect},
    reuse,
    trust::{self, Trust},
};
use crate::{
    cli::exit::Exit,
    config::{BudgetFlags, ReportFlags},
    engine::{Replies, State},
    env::Env,
    error::{Error, Result},
    git,
    modes::{self, ModeDriver},
    report::{self, Report},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's trace
    trace: PathBuf,
    #[command(flatten)]
    flags: ResumeFlags,
}

/// The flags of every command that runs on from a trace.
#[derive(clap::Args)]
pub(crate) struct ResumeFlags {
    /// Run the trace's commands and grants even where the local profiles differ
    #[arg(long)]
    trust: bool,
    /// Take recorded replies from these traces where the whole request is the same
    #[arg(long, value_name = "TRACE|DIR")]
    reuse: Vec<PathBuf>,
    #[command(flatten)]
    budgets: BudgetFlags,
    #[command(flatten)]
    report: ReportFlags,
}

pub(crate) fn run(args: Args, env: &Env) -> Result<Exit> {
    let reopened = Reopened::load(&args.trace, env)?;
    match reopened.verdict() {
        Some(summary) => {
            let report = Report::new(summary.clone(), Some(&reopened.path), &reopened.state, env);
            report.publish(&args.flags.report.options(env), env)
        }
        None => reopened.go_on(Vec::new(), args.flags, env),
    }
}

/// A trace, read and folded. Nothing is locked or changed until it is written to.
pub(crate) struct Reopened {
    pub(crate) path: PathBuf,
    pub(crate) state: State,
    pub(crate) driver: Rc<dyn ModeDriver>,
    recorded: Recorded,
    length: Option<u64>,
}

impl Reopened {
    pub(crate) fn load(trace: &Path, env: &Env) -> Result<Self> {
        let path = env.cwd.join(trace);
        let length = length_of(&path);
        let recorded = Recorded::load(trace).map_err(Error::new)?;
        let Some(Event::SessionStart(start)) = recorded.records.first().map(|first| &first.event)
        else {
            return Err(Error::new(format_args!(
                "{}:1: the trace does not begin with session_start",
                trace.display()
            )));
        };
        let start = Rc::new((**start).clone());
        let driver = modes::driver(&start)?;
        let mut state = State::new(start);
        for record in &recorded.records {
            state.apply(record);
            driver.apply(record, &state);
        }
        Ok(Self { path, state, driver, recorded, length })
    }

    pub(crate) fn records(&self) -> &[Record] {
        &self.recorded.records
    }

    /// The summary, if it is the last line.
    pub(crate) fn summary(&self) -> Option<&Summary> {
        match &self.records().last()?.event {
            Event::Summary(summary) => Some(summary),
            _ => None,
        }
    }

    /// The summary of a run that has concluded.
    pub(crate) fn verdict(&self) -> Option<&Summary> {
        self.summary().filter(|summary| summary.verdict.is_some())
    }

    /// Becomes the trace's one writer, and drops a torn last line.
    pub(crate) fn take_over(&self, redactor: Arc<Redactor>) -> Result<TraceWriter> {
        let path = self.path.display();
        if !self.recorded.is_plain {
            return Err(Error::new(format_args!(
                "{path} is compressed or not UTF-8, so it cannot be added to"
            ))
            .hint("save it as plain UTF-8 first"));
        }
        let mut writer = TraceWriter::reopen(&self.path, redactor).map_err(refusal)?;
        if length_of(&self.path) != self.length {
            return Err(Error::new(format_args!("another process has just written to {path}"))
                .hint("see `convene status`, then try again"));
        }
        writer
            .keep(self.recorded.whole_bytes, Seq(self.records().len() as u64))
            .map_err(refusal)?;
        Ok(writer)
    }

    /// Records `events` and runs on.
    pub(crate) fn go_on(self, events: Vec<Event>, flags: ResumeFlags, env: &Env) -> Result<Exit> {
        let options = flags.report.clone().options(env);
        self.try_to_go_on(events, flags, env)
            .or_else(|error| report::never_started(&error, &options, env))
    }

    fn try_to_go_on(self, events: Vec<Event>, flags: ResumeFlags, env: &Env) -> Result<Exit> {
        if TraceWriter::is_live(&self.path) {
            return Err(refusal(WriteError::Locked(self.path)));
        }
        let mut start = (*self.state.start).clone();
        let trust = Trust::in_run(&self, flags.trust);
        let root = self.root(trust, env);
        let config_root = trust::vet(&mut start, &root, trust, env)?;
        let mut options = flags.report.options(env);
        options.reuse = reuse::traces(flags.reuse.iter().map(|path| env.cwd.join(path)));

        let mut resumed = Resumed::new(
            env!("CARGO_PKG_VERSION").to_owned(),
            flags.budgets.over(self.state.budgets.clone()),
        );
        resumed.revision = git::revision(&root, env);
        let mut warnings = Vec::from_iter((root != start.root).then(|| {
            format!("the run began in {} and goes on in {}", start.root.display(), root.display())
        }));
        let models = connect(&start, &resumed.budgets, &config_root, &options, env)?;
        let replies = Replies::Live { models, reuse: reuse::load(&options.reuse, &mut warnings) };
        let launch =
            Launch::new(&start, root, config_root, replies, Some(self.path.clone()), options, env)?;
        let writer = self.take_over(launch.redactor())?;

        let warnings = warnings.into_iter().map(|text| Event::Warning(Warning::new(text)));
        let opening = [Event::Resumed(resumed)].into_iter().chain(warnings).chain(events).collect();
        let Self { recorded, .. } = self;
        launch.run(start, writer, &recorded.records, opening)
    }

    /// A trace from elsewhere does not get to say which directory its agents work in.
    fn root(&self, trust: Trust, env: &Env) -> PathBuf {
        let recorded = &self.state.start.root;
        let holds_trace =
            || self.path.parent().is_some_and(|folder| git::find_root(folder, env) == *recorded);
        if trust == Trust::BegunHere || holds_trace() {
            recorded.clone()
        } else {
            git::find_root(&env.cwd, env)
        }
    }
}

fn length_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|found| found.len())
}

pub(crate) fn refusal(error: WriteError) -> Error {
    let is_locked = matches!(error, WriteError::Locked(_));
    let error = Error::new(error);
    if is_locked { error.hint("wait for it, or stop it with `convene cancel`") } else { error }
}
