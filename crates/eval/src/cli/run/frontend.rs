//! The terminal's side of a run: what is shown while it goes on, and who is asked at its gates.

use std::{
    cell::{Cell, OnceCell},
    io::Write,
    path::Path,
    rc::Rc,
};

use futures_util::future::{FutureExt, LocalBoxFuture};
use tokio::signal::unix::{SignalKind, signal};

use super::{approver, progress::Progress, watchdog::Watchdog};
use crate::{
    cli::{
        console,
        dashboard::{self, Dashboard},
        files,
    },
    config::RunOptions,
    engine::{Approver, Observer},
    env::Env,
    error::{Context, Result},
    lifecycle::Frontend,
};

pub(super) struct Terminal<'a> {
    pub(super) options: RunOptions,
    env: &'a Env,
    dashboard: OnceCell<Dashboard>,
    pub(super) watchdog: Cell<Option<Watchdog>>,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(options: &RunOptions, env: &'a Env) -> Self {
        files::remove_old_reports(options);
        let watchdog = Cell::new(Some(Watchdog::start(options, env)));
        Self { options: options.clone(), env, dashboard: OnceCell::new(), watchdog }
    }
}

impl Frontend for Terminal<'_> {
    fn note(&self, text: &str) {
        console::note(text);
    }

    fn warn(&self, text: &str) {
        console::warning(text);
    }

    fn observer(&self) -> Rc<dyn Observer> {
        Rc::new(Progress::new(!self.options.streams_trace(), self.env))
    }

    fn approver(&self) -> Box<dyn Approver> {
        approver::find(self.options.dashboard, self.env)
    }

    fn trace_stream(&self) -> Box<dyn Write + Send> {
        Box::new(console::TraceStream)
    }

    fn interruption(&self) -> Result<LocalBoxFuture<'static, String>> {
        Ok(listen_for_signals()?.boxed_local())
    }

    fn serve_dashboard(&self, trace: &Path) -> Result<()> {
        let dashboard = dashboard::start(0, trace, self.env)?;
        let address = self.dashboard.get_or_init(|| dashboard).address();
        console::note(&format!("dashboard: {address}"));
        Ok(())
    }
}

/// The handlers are installed now, so a signal that comes before the first poll is not lost.
pub(in crate::cli) fn listen_for_signals() -> Result<impl Future<Output = String>> {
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
