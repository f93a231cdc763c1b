//! Gives a run its surroundings, conducts it and reports on it. New, resumed and replayed runs all
//! come through here.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use convene_trace::{
    Redactor, TraceWriter,
    event::{Budgets, Event, Record, SessionStart, Warning},
};
use tokio::signal::unix::{SignalKind, signal};

use super::{origin, preflight};
use crate::{
    cli::run::{approver::TerminalApprover, progress::Progress},
    workspace::Scratch,
};
use crate::{
    cli::{console, dashboard, exit::Exit},
    config::{ConfigRoot, RunOptions},
    engine::{Observer, Replies, Run, RunContext, control::ControlInbox},
    env::Env,
    error::{Context, Error, Result},
    modes,
    provider::Models,
    report::{self, Report},
    tools::{self, ToolRuntime, ToolSetup},
};

pub(crate) struct Launch {
    pub(crate) context: RunContext,
    /// `None` when the trace is no file.
    trace: Option<PathBuf>,
    options: RunOptions,
    scratch: Option<Scratch>,
}

/// Checks every model's key and address, and that a cost limit can be kept.
pub(crate) fn connect(
    start: &SessionStart,
    budgets: &Budgets,
    scripts: &ConfigRoot,
    options: &RunOptions,
    env: &Env,
) -> Result<Models> {
    Models::connect(
        preflight::models(start),
        env,
        scripts,
        preflight::prices(start, budgets, options)?,
    )
}

impl Launch {
    pub(crate) fn new(
        start: &SessionStart,
        root: PathBuf,
        config_root: ConfigRoot,
        replies: Replies,
        trace: Option<PathBuf>,
        options: RunOptions,
        env: &Env,
    ) -> Result<Self> {
        let redactor = Arc::new(env.redactor());
        let outputs = [&trace, &options.junit, &options.summary_file].into_iter().flatten();
        let host = ToolRuntime::new(ToolSetup {
            env: env.clone(),
            root: root.clone(),
            redactor: redactor.clone(),
            sandbox: start.sandbox,
            has_bash: start.roster.iter().any(tools::has_bash),
            base: start.base.as_ref().and_then(|base| base.commit.clone()),
            hidden: outputs
                .chain(&options.reuse)
                .cloned()
                .chain([ControlInbox::folder()])
                .collect(),
        })?;
        let person = Box::new(TerminalApprover::find(options.dashboard, env));
        let scratch = Scratch::open(start, &root, matches!(replies, Replies::Replay(_)), env)?;
        let context = RunContext {
            root,
            scratch: scratch.as_ref().map(|scratch| scratch.path.clone()),
            env: env.clone(),
            config_root,
            redactor,
            tools: host,
            replies,
            approver: person,
        };
        Ok(Self { context, trace, options, scratch })
    }

    pub(crate) fn redactor(&self) -> Arc<Redactor> {
        self.context.redactor.clone()
    }

    /// Folds the `earlier` records, records the `opening` events, and runs on to an end.
    pub(crate) fn run(
        self,
        start: SessionStart,
        writer: TraceWriter,
        earlier: &[Record],
        opening: Vec<Event>,
    ) -> Result<Exit> {
        let Self { context, trace, options, scratch: _scratch } = self;
        report::withdraw(&options);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .context("cannot start the runtime")?;
        let interrupted = runtime.block_on(async { listen_for_signals() })?;

        let start = Rc::new(start);
        let driver = modes::driver(&start)?;
        let progress = Rc::new(Progress::new(earlier.len(), trace.is_some(), &context.env));
        let observers: Vec<Rc<dyn Observer>> = vec![driver.clone(), progress.clone()];
        let run = Run::new(start, context, writer, observers);
        earlier.iter().for_each(|record| run.apply(record));

        let trace = trace.as_deref().filter(|path| path.is_file());
        for event in opening {
            let record = run.record(event)?;
            if let (Some(trace), Event::SessionStart(_)) = (trace, &record.event) {
                origin::LocalRunMarker::of(trace, &record).leave();
            }
        }
        warn_of_gaps(&run)?;
        let inbox = open_inbox(&run, trace)?;
        let dashboard = serve_dashboard(&options, trace, &run.context.env)?;

        let summary =
            runtime.block_on(modes::run_to_end(&run, &*driver, inbox.as_ref(), interrupted));
        progress.finish();

        let report = Report::new(summary, trace, &run.state(), &run.context.env);
        let env = run.context.env.clone();
        // Ends every command and frees the trace before anyone is told to go on with it.
        drop(run);
        // A search that is still running on another thread has nobody left to report to.
        runtime.shutdown_background();
        let exit = report.publish(&options, &env);
        drop(dashboard);
        exit
    }
}

/// The handlers are installed at once, so that no signal falls between the first event and the
/// first poll.
pub(crate) fn listen_for_signals() -> Result<impl Future<Output = String>> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    Ok(async move {
        let name = tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
        };
        format!("Cancelled by {name}.")
    })
}

fn warn(run: &Run, text: String) -> Result<()> {
    run.record(Event::Warning(Warning::new(text))).map(drop)
}

fn warn_of_gaps(run: &Run) -> Result<()> {
    let gaps = run.context.tools.gaps();
    if gaps.is_empty() {
        return Ok(());
    }
    warn(run, format!("this system cannot enforce all grants: {}", gaps.join("; ")))
}

fn open_inbox(run: &Run, trace: Option<&Path>) -> Result<Option<ControlInbox>> {
    let Some(trace) = trace else { return Ok(None) };
    let Some(agent) = ControlInbox::agent_that_can_write_it(&run.start, &run.context.root) else {
        return Ok(Some(ControlInbox::of(trace, &run.start)));
    };
    let folder = ControlInbox::folder();
    warn(
        run,
        format!(
            "{agent} may write to {}, so this run takes no word from other processes",
            folder.display()
        ),
    )?;
    Ok(None)
}

fn serve_dashboard(
    options: &RunOptions,
    trace: Option<&Path>,
    env: &Env,
) -> Result<Option<dashboard::Dashboard>> {
    if !options.dashboard {
        return Ok(None);
    }
    let trace = trace.ok_or_else(|| {
        Error::new("--dashboard needs a trace file to follow").hint("name a file with --output")
    })?;
    let dashboard = dashboard::start(trace, env)?;
    console::note(&format!("dashboard: {}", dashboard.address()));
    Ok(Some(dashboard))
}
