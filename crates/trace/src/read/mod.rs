//! Reads convene's traces, fit-eval's and Claude Code's into the same types.
//!
//! A [`Reader`] is lenient: it skips what it cannot read and says what it skipped. [`Recorded`]
//! is strict, for resuming or replaying a run.
//!
//! Inside, `chunks` turns bytes into lines and `decode` turns a line into an event, through `fast`
//! where it can. `foreign` converts other programs' events, and `parallel` decodes on all cores.

mod array;
mod chunks;
mod decode;
mod error;
mod fast;
mod foreign;
mod line;
mod parallel;
mod reader;
mod recorded;
mod tail;

pub use error::ReadError;
pub use line::{Line, Skipped};
pub use reader::Reader;
pub use recorded::Recorded;

pub(crate) use fast::{Detail, prefilter::Prefilter};
pub(crate) use foreign::session_log::is_command;
pub(crate) use line::Origin;
pub(crate) use parallel::{ScanOptions, Sink};

/// What fit-eval puts before the names of the bus's tools.
pub(crate) const BUS_PREFIX: &str = "mcp__orchestration__";

/// Tools whose accepted calls have an event of their own, so a timeline leaves the calls out.
pub(crate) const TOOLS_WITH_EVENTS: &[&str] = &[
    "Ask", "Answer", "Announce", "Conclude", "Propose", "Vote", "Report", "Decide", "Review",
    "Judge",
];

/// The source of events that come without an envelope.
pub(crate) const SOLE_AGENT: &str = "agent";

/// Reads `bytes` with the plain decoder only. Tests compare the fast paths with this.
#[cfg(test)]
pub(crate) fn read_plain(bytes: &[u8]) -> Result<(Vec<Line>, Skipped), ReadError> {
    let (mut lines, mut counter) = (Vec::new(), reader::LineCounter::default());
    for line in chunks::lines(bytes) {
        let mut decoded = decode::plain(chunks::trim(line));
        counter.take(&mut decoded, &mut |line| lines.push(line))?;
        if let decode::Decoded::Event { line, .. } = decoded {
            lines.push(line);
        }
    }
    counter.finish(&mut |line| lines.push(line))?;
    Ok((lines, counter.skipped))
}

/// The name of a reader that has no file.
pub(crate) const STANDARD_INPUT: &str = "standard input";
