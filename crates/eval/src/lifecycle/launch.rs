//! Assembles a run and drives it to its summary. New, resumed and replayed runs all come here.

use std::{
    io,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use convene_trace::{
    TraceWriter,
    event::{Event, Record, SessionStart, Warning},
};

use super::{Finished, Frontend, origin::LocalRunMarker};
use crate::{
    config::{ConfigRoot, RunOptions},
    engine::{Halt, Observer, OwnFiles, Replies, Run, RunContext, control::ControlInbox},
    env::Env,
    error::{Context, Error, Result},
    git::{Git, Status, tree::Snapshot},
    modes,
    tools::{self, ToolRuntime, ToolSetup},
    workspace::{SupervisedCopy, clean},
};

pub(super) struct Launch<'a> {
    pub(super) context: RunContext,
    pub(super) frontend: &'a dyn Frontend,
    options: RunOptions,
    copy: Option<SupervisedCopy>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(
        start: &SessionStart,
        root: PathBuf,
        config_root: ConfigRoot,
        replies: Replies,
        options: RunOptions,
        frontend: &'a dyn Frontend,
        env: &Env,
    ) -> Result<Self> {
        if options.dashboard && options.trace_file().is_none_or(is_special_file) {
            return Err(Error::new("--dashboard needs a trace file to follow")
                .hint("name a file with --output"));
        }
        let redactor = Arc::new(crate::config::redactor(&start.roster, env));
        let hidden = options.output_files().chain(&options.reuse).cloned();
        let tools = ToolRuntime::new(ToolSetup {
            env: env.clone(),
            root: root.clone(),
            redactor: redactor.clone(),
            sandbox: start.sandbox,
            has_bash: start.roster.iter().any(tools::has_bash),
            models: super::preflight::models(start).map(str::to_owned).collect(),
            base: start.base.as_ref().and_then(|base| base.commit.clone()),
            hidden: hidden.chain([ControlInbox::folder()]).collect(),
        })?;
        let copy = SupervisedCopy::open(start, &root, matches!(replies, Replies::Replay(_)), env)?;
        let context = RunContext {
            root,
            scratch: copy.as_ref().map(|copy| copy.path.clone()),
            env: env.clone(),
            config_root,
            redactor,
            tools,
            replies,
            approver: frontend.approver(),
        };
        Ok(Self { context, frontend, options, copy })
    }

    /// Puts the working tree as it is now into a run's setup.
    pub(super) fn record_tree(&self, start: &mut SessionStart, status: Status) {
        let own = OwnFiles::of(start, &self.context);
        let git = Git::new(&self.context.root, &self.context.env);
        let changed = start.base.as_ref().map_or(&[][..], |base| &base.changed);
        let mut snapshot = Snapshot::take(&git, status, &|path| own.contains(path));
        snapshot.add_hashes(&git, changed);
        start.tree = Some(snapshot.tree);
        start.outputs = own.0.into_iter().filter(|path| !path.starts_with(".convene")).collect();
    }

    /// A writer for a new trace, which is discarded if the options name no output.
    pub(super) fn create_trace(&self) -> Result<TraceWriter> {
        let redactor = self.context.redactor.clone();
        Ok(match (self.options.trace_file(), &self.options.output) {
            (Some(path), _) => TraceWriter::create(path, redactor)?,
            (None, Some(_)) => TraceWriter::stream(self.frontend.trace_stream(), redactor),
            (None, None) => TraceWriter::stream(io::sink(), redactor),
        })
    }

    /// Applies the `earlier` records, records the `opening` events, and runs until the run stops.
    pub(super) fn run(
        self,
        start: SessionStart,
        writer: TraceWriter,
        earlier: &[Record],
        opening: Vec<Event>,
    ) -> Result<Finished> {
        let Self { context, frontend, options, copy: _copy } = self;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.context("cannot start the runtime")?;
        let interruption = runtime.block_on(async { frontend.interruption() })?;

        let (start, root) = (Rc::new(start), context.root.clone());
        let driver = modes::driver(&start)?;
        let mut run = Run::new(start, context, writer, vec![driver.clone() as Rc<dyn Observer>]);
        earlier.iter().for_each(|record| run.apply(record));
        run.add_observer(frontend.observer());

        let trace = options.trace_file().filter(|path| path.is_file());
        for event in opening {
            let record = run.record(event)?;
            if let (Some(trace), Event::SessionStart(_)) = (trace, &record.event) {
                LocalRunMarker::of(trace, &record).create();
            }
        }
        warn_of_sandbox_gaps(&run)?;
        let inbox = open_inbox(&run, trace)?;
        let dashboard = match trace {
            Some(trace) if options.dashboard => frontend.serve_dashboard(trace),
            _ => Ok(()),
        };
        // The trace has begun, so from here on even a failure to start must end in a summary.
        let halt = async {
            match dashboard {
                Ok(()) => Halt::Cancelled(interruption.await),
                Err(error) => Halt::Error(error),
            }
        };
        let mark = |is_finished| {
            if run.replaying().is_none() {
                clean::mark(&run.start, &root, is_finished, &run.context.env);
            }
        };
        mark(false);
        let summary = runtime.block_on(modes::run_to_end(&run, &*driver, inbox.as_ref(), halt));
        mark(run.state().can_be_cleaned(&summary));

        // This ends every command and unlocks the trace, before the user is told to resume it.
        let state = run.into_state();
        // Do not wait for a search that is still running on another thread.
        runtime.shutdown_background();
        Ok(Finished { summary, state, trace: trace.map(Path::to_owned), root })
    }
}

/// Such as `/dev/null` or a pipe.
fn is_special_file(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

fn warn(run: &Run, text: String) -> Result<()> {
    run.record(Event::Warning(Warning::new(text)))?;
    Ok(())
}

fn warn_of_sandbox_gaps(run: &Run) -> Result<()> {
    let gaps = run.context.tools.gaps();
    if gaps.is_empty() {
        return Ok(());
    }
    warn(run, format!("this system cannot enforce all grants: {}", gaps.join("; ")))
}

/// There is no inbox if an agent could write to it, since the agent could then pose as the user.
fn open_inbox(run: &Run, trace: Option<&Path>) -> Result<Option<ControlInbox>> {
    let Some(trace) = trace else { return Ok(None) };
    let Some(agent) = ControlInbox::agent_that_can_write_it(&run.start, &run.context.root) else {
        return Ok(Some(ControlInbox::of(trace, &run.start)));
    };
    let folder = ControlInbox::folder();
    let folder = folder.display();
    let text =
        format!("{agent} may write to {folder}, so this run takes no word from other processes");
    warn(run, text)?;
    Ok(None)
}
