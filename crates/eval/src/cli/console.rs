//! Writing to the terminal. A closed pipe is never an error, and never a panic.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use convene_trace::printable;

use crate::error::{Context, Error, Result};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// Writes a result to standard output. Styles are dropped where colour is not wanted.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error, where a failure has nowhere to be reported.
pub(crate) fn note(line: &str) {
    let _ = writeln!(anstream::stderr().lock(), "{line}");
}

pub(crate) fn warning(text: &str) {
    note(&format!("{CAUTION}warning{CAUTION:#}: {}", printable(text)));
}

pub(crate) fn error(error: &Error) {
    note(&format!("{BAD}error{BAD:#}: {}", printable(&error.message)));
    for hint in &error.hints {
        note(&format!("{BOLD}hint{BOLD:#}: {}", printable(hint)));
    }
}
