//! A run as its trace records it, and how this process becomes that trace's writer.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use convene_trace::{
    Redactor, TraceWriter,
    event::{Event, Record, Seq, SessionStart, Summary},
    read::Recorded,
};

use crate::{
    engine::State,
    env::Env,
    error::{Error, ErrorKind, Result},
    modes::{self, ModeDriver},
};

/// Loading one locks nothing and changes nothing.
pub(crate) struct RecordedRun {
    pub(crate) path: PathBuf,
    pub(crate) state: State,
    pub(crate) driver: Rc<dyn ModeDriver>,
    recorded: Recorded,
    /// The file's length before it was read, to detect a write that came after.
    length: Option<u64>,
}

impl RecordedRun {
    pub(crate) fn load(trace: &Path, env: &Env) -> Result<Self> {
        let path = env.cwd.join(trace);
        let length = length_of(&path);
        // An error should name the file as the user did, where that is the same file.
        let is_same = trace.canonicalize().ok() == path.canonicalize().ok();
        let recorded = Recorded::load(if is_same { trace } else { &path });
        let recorded = recorded.map_err(Error::caused_by)?;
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

    pub(crate) fn can_be_cleaned(&self) -> bool {
        self.summary().is_some_and(|summary| self.state.can_be_cleaned(summary))
    }

    /// The run's settings, with what resumes have changed.
    pub(super) fn settings(&self) -> SessionStart {
        let mut start = (*self.state.start).clone();
        for record in self.records() {
            let Event::Resumed(resumed) = &record.event else { continue };
            if let Some(work) = &mut start.work {
                work.verify = resumed.verify.clone().or(work.verify.take());
            }
            start.prepare = resumed.prepare.clone().or(start.prepare.take());
            start.waivers.extend_from_slice(&resumed.waivers);
        }
        start
    }

    /// Locks the trace for appending, and drops a last line that a kill left incomplete.
    pub(super) fn reopen(&self, redactor: Arc<Redactor>) -> Result<TraceWriter> {
        let path = self.path.display();
        if !self.recorded.is_plain {
            return Err(Error::new(format_args!(
                "{path} is compressed or not UTF-8, so it cannot be added to"
            ))
            .hint("save it as plain UTF-8 first"));
        }
        let mut writer = TraceWriter::reopen(&self.path, redactor)?;
        if length_of(&self.path) != self.length {
            return Err(Error::new(format_args!("another process has just written to {path}"))
                .with_kind(ErrorKind::TraceInUse)
                .hint("see `convene status`, then try again"));
        }
        writer.keep(self.recorded.whole_bytes, Seq(self.records().len() as u64))?;
        Ok(writer)
    }
}

fn length_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.len())
}
