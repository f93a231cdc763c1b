//! Reads a trace strictly, for resume and replay: a skipped line would corrupt the run's state.

use std::{fs::File, path::Path};

use super::{
    ReadError,
    chunks::{self, Chunks},
    decode::{self, Decoded},
    error::without_place,
    line::Origin,
};
use crate::event::{Event, Record, Seq};

/// The most text that is held in memory as records.
pub(super) const MAX_BYTES: u64 = 256 << 20;

/// Every record of a trace that convene wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// The records, from `session_start` on, numbered without gaps.
    pub records: Vec<Record>,
    /// The offset in the file at which the last record ends. Meaningful only if `is_plain`.
    pub whole_bytes: u64,
    /// Whether records can be appended to the file, which is not so for gzip, UTF-16 or
    /// indented JSON.
    pub is_plain: bool,
}

impl Recorded {
    /// Reads the trace at `path`. A torn last line is dropped; any other damage is an error, and
    /// so is more than 256 MiB of text.
    pub fn load(path: &Path) -> Result<Self, ReadError> {
        let io = |error| ReadError::Io(path.into(), error);
        // A file is measured first, so that refusing it takes no memory. A pipe can be read only once.
        let length = |file| chunks::text_length(file, MAX_BYTES);
        if path.is_file() && File::open(path).and_then(length).map_err(io)? > MAX_BYTES {
            return Err(ReadError::TooLarge(path.into()));
        }
        let mut chunks = Chunks::new(Box::new(File::open(path).map_err(io)?)).map_err(io)?;
        let mut recorded = Self { records: Vec::new(), whole_bytes: 0, is_plain: chunks.is_plain };
        let (mut buffer, mut number, mut offset) = (Vec::new(), 0, 0);
        let mut torn = None;
        while let chunk @ [_, ..] = chunks.next(&mut buffer).map_err(io)? {
            for line in chunks::lines(chunk) {
                number += 1;
                offset += line.len() as u64;
                if offset > MAX_BYTES {
                    return Err(ReadError::TooLarge(path.into()));
                }
                let line = chunks::trim(line);
                if line.is_empty() {
                    continue;
                }
                if let Some(error) = torn {
                    return Err(error);
                }
                let damaged =
                    |reason| ReadError::Damaged { path: path.into(), line: number, reason };
                let due = Seq(recorded.records.len() as u64);
                if due == Seq(0) {
                    check_opening(path, line)?;
                }
                match serde_json::from_slice::<Record>(line) {
                    Ok(record) if record.seq != due => {
                        return Err(damaged(format!("seq {} where {due} is due", record.seq)));
                    }
                    Ok(record) => {
                        recorded.records.push(record);
                        recorded.whole_bytes = offset;
                    }
                    Err(error) if error.is_eof() => torn = Some(damaged("it is cut off".into())),
                    Err(error) => return Err(damaged(without_place(&error))),
                }
            }
        }
        match recorded.records.first().map(|record| &record.event) {
            Some(Event::SessionStart(_)) => Ok(recorded),
            Some(_) => Err(ReadError::Foreign(path.into())),
            None => Err(torn.unwrap_or_else(|| ReadError::Empty(path.into()))),
        }
    }
}

fn check_opening(path: &Path, line: &[u8]) -> Result<(), ReadError> {
    match decode::plain(line) {
        Decoded::NewerFormat(format) => Err(ReadError::NewerFormat(path.into(), format)),
        Decoded::NoEvent => Err(ReadError::NotATrace(path.into())),
        Decoded::Event { line, .. } if line.origin != Origin::Convene => {
            Err(ReadError::Foreign(path.into()))
        }
        _ => Ok(()),
    }
}
