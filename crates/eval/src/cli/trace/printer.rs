//! Standard output for results that may be long: buffered, and quiet about a closed pipe.

use std::{
    io::{self, ErrorKind, Write},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use convene_trace::{
    one_line, printable_json,
    query::{Output, Row},
};
use serde_json::Value;

use super::{Format, input::each};
use crate::{
    cli::{
        console::{self, BOLD},
        exit::Exit,
    },
    error::{Context, Result},
};

const FULL_BUFFER: usize = 256 << 10;

/// A result in both formats: its text, and its lines of JSON.
pub(super) type Shown = (String, Vec<Value>);

#[derive(Default)]
pub(super) struct Printer {
    format: Format,
    pub(super) is_full: bool,
    is_styled: bool,
    names_files: bool,
    /// The current trace, if several are printed.
    file: Option<PathBuf>,
    hits: usize,
    buffer: String,
    failure: Option<io::Error>,
}

impl Printer {
    pub(super) fn new(format: Format, names_files: bool) -> Self {
        let is_styled = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self { format, is_styled, names_files, ..Self::default() }
    }

    /// Prints what `present` gives for each trace, even after one that cannot be read.
    pub(super) fn show_each(
        mut self,
        paths: &[PathBuf],
        mut present: impl FnMut(&Path) -> Result<Shown>,
    ) -> Result<Exit> {
        self.names_files |= paths.len() > 1;
        let exit = each(paths, |path| {
            let shown = present(path)?;
            self.begin(path);
            self.show(shown);
            Ok(())
        });
        self.finish().map(|()| exit)
    }

    pub(super) fn show(&mut self, (text, lines): Shown) {
        match self.format {
            Format::Text => self.text(&text),
            Format::Json => lines.into_iter().for_each(|line| self.json(line)),
        }
    }

    /// Begins the output for one trace.
    pub(super) fn begin(&mut self, path: &Path) {
        self.hits = 0;
        if !self.names_files {
            return;
        }
        let gap = if self.file.replace(path.to_owned()).is_some() { "\n" } else { "" };
        if self.format == Format::Text {
            let name = one_line(&path.to_string_lossy(), usize::MAX);
            self.text(&format!("{gap}{BOLD}==> {name} <=={BOLD:#}\n"));
        }
    }

    /// Prints whole lines whose only control characters are styles.
    fn text(&mut self, lines: &str) {
        match self.is_styled {
            true => self.buffer.push_str(lines),
            false => self.buffer.extend(anstream::adapter::strip_str(lines)),
        }
        let _ = self.flush();
    }

    fn json(&mut self, mut object: Value) {
        if let (Some(file), Some(fields)) = (&self.file, object.as_object_mut()) {
            fields.shift_insert(0, "file".into(), file.to_string_lossy().into());
        }
        self.buffer.extend([&*printable_json(&object.to_string()), "\n"]);
        let _ = self.flush();
    }

    /// The current trace's rows, not counting context rows.
    pub(super) fn hits(&self) -> usize {
        self.hits
    }

    pub(super) fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn finish(self) -> Result<()> {
        let failure = self.failure.filter(|error| error.kind() != ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), Err).context("cannot write to standard output")
    }
}

impl Output for Printer {
    fn row(&mut self, row: &Row<'_>) {
        self.hits += usize::from(!row.is_context());
        match self.format {
            Format::Text => row.write_text(&mut self.buffer, self.is_full, self.is_styled),
            Format::Json => row.write_json(&mut self.buffer, self.is_full, self.file.as_deref()),
        }
        if self.buffer.len() > FULL_BUFFER {
            let _ = self.flush();
        }
    }

    fn flush(&mut self) -> ControlFlow<()> {
        if !self.is_closed() && !self.buffer.is_empty() {
            self.failure = io::stdout().write_all(console::defused(&self.buffer).as_bytes()).err();
        }
        self.buffer.clear();
        if self.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
