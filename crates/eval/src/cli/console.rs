//! Writing to the terminal. A closed pipe is never an error, and never a panic.

use std::{
    borrow::Cow,
    io::{self, ErrorKind, IsTerminal, Write},
    sync::LazyLock,
};

use convene_trace::printable;

pub(crate) use crate::report::style::{BAD, BOLD, CAUTION, DIM, GOOD};
use crate::{
    env::Env,
    error::{Context, Error, Result},
};

/// Writes a result to standard output. Styles are dropped where colour is not wanted.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(defused(text).as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error, where a failure has nowhere to be reported.
pub(crate) fn note(line: &str) {
    let _ = writeln!(anstream::stderr().lock(), "{}", defused(line));
}

/// Whether someone could answer a question. Some CI runners give a job a terminal that nobody sits
/// at.
pub(crate) fn has_person(env: &Env) -> bool {
    !is_ci(env) && io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Writes a question to standard error, and stays on its line.
pub(crate) fn prompt(question: &str) {
    let _ = write!(anstream::stderr().lock(), "{question}");
}

/// Writes a line that GitHub's runner is meant to act on.
pub(crate) fn workflow_command(command: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", escape_legacy_command(command));
}

/// GitHub's runner takes `##[` for a command anywhere in a line.
fn escape_legacy_command(line: &str) -> String {
    line.replace("##[", r"#\u0023[")
}

/// Escapes whole lines so that GitHub's runner takes none for a workflow command, which starts with
/// `::` or holds `##[`. The escapes are JSON's, so JSON keeps its meaning.
pub(crate) fn defused(lines: &str) -> Cow<'_, str> {
    static IS_GITHUB_ACTIONS: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some());
    if !*IS_GITHUB_ACTIONS {
        return Cow::Borrowed(lines);
    }
    let defuse = |line: &str| {
        let plain = anstream::adapter::strip_str(line).to_string();
        let line = escape_legacy_command(line);
        if plain.trim_start().starts_with("::") { line.replacen(':', r"\u003a", 1) } else { line }
    };
    lines.split_inclusive('\n').map(defuse).collect()
}

pub(crate) fn is_ci(env: &Env) -> bool {
    env.get("CI").is_some_and(|value| !matches!(value, "0" | "false"))
}

/// Standard output, for a trace. Each write is one whole line.
pub(crate) struct TraceStream;

impl Write for TraceStream {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(defused(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

pub(crate) fn warning(text: &str) {
    note(&format!("{CAUTION}warning{CAUTION:#}: {}", printable(text)));
}

/// An error can quote a file or a server, so it is redacted like anything else.
pub(crate) fn error(error: &Error) {
    let env = Env { variables: std::env::vars_os().collect(), ..Env::default() };
    let redactor = env.redactor();
    note(&format!("{BAD}error{BAD:#}: {}", printable(&redactor.redact(&error.message))));
    for hint in &error.hints {
        note(&format!("{BOLD}hint{BOLD:#}: {}", printable(&redactor.redact(hint))));
    }
}
