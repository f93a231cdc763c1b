//! Reads convene's traces, fit-eval's and raw Claude Code stream-json as one kind of thing.
//!
//! A [`Reader`] is lenient: it skips what it cannot read and says what it skipped. [`Recorded`]
//! is strict, for going on with a run.

mod chunks;
mod cursor;
mod decode;
mod error;
mod feed;
mod line;
mod mend;
mod reader;
mod rebuild;
mod recorded;
mod sieve;
mod skim;
mod tail;

pub use error::ReadError;
pub use line::{Line, Skipped};
pub use reader::Reader;
pub use recorded::Recorded;

pub(crate) use feed::{Needs, Sink};
pub(crate) use line::Origin;
pub(crate) use sieve::Sieve;
pub(crate) use skim::Detail;

/// What fit-eval puts before the names of the bus's tools.
pub(crate) const BUS_PREFIX: &str = "mcp__orchestration__";

/// The source of events that come without an envelope.
pub(crate) const SOLE_AGENT: &str = "agent";

/// What the plain way makes of `bytes`: the standard that tests hold the fast ways to.
#[cfg(test)]
pub(crate) fn plainly(bytes: &[u8]) -> Result<(Vec<Line>, Skipped), ReadError> {
    let (mut lines, mut tally) = (Vec::new(), reader::Tally::default());
    for line in chunks::lines(bytes) {
        let mut decoded = decode::plain(chunks::trim(line));
        tally.take(&mut decoded, &mut |line| lines.push(line))?;
        if let decode::Decoded::Event { line, .. } = decoded {
            lines.push(line);
        }
    }
    tally.finish(&mut |line| lines.push(line))?;
    Ok((lines, tally.skipped))
}
