//! Follows a trace for one open dashboard.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    io::ErrorKind,
    path::{Path, PathBuf},
    time::SystemTime,
};

use jiff::Timestamp;

use super::{
    PageError,
    fold::Fold,
    html::{BATCH, Batch},
    row::Row,
    state::Writer,
};
use crate::{
    TraceWriter,
    read::{ReadError, Reader},
};

/// The updates for one open page. It follows pauses, resumes and a new run in the same file.
pub struct Feed {
    path: PathBuf,
    pass: Option<Pass>,
    /// The rows that the page already has.
    sent: Position,
    sent_state: serde_json::Value,
}

/// One server-sent event for the page.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update {
    /// What the page gives as `after` to go on from here.
    pub id: String,
    /// One line of JSON.
    pub data: String,
}

/// One reading of the file from its start.
struct Pass {
    reader: Reader,
    fold: Fold,
    read: Position,
    /// Set once no process writes the file. If the stamp then changes, the file is read again
    /// from its start, since it may have been truncated.
    final_stamp: Option<Stamp>,
}

/// A file's size and modification time.
type Stamp = Option<(u64, SystemTime)>;

/// A number of rows, with a digest that tells them from those of another run in the same file.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    rows: u64,
    digest: u64,
}

impl Feed {
    /// Goes on after the update whose id is `after`, or from the start if that is not of this trace.
    pub fn new(trace: &Path, after: &str) -> Self {
        let sent = Position::parse(after).unwrap_or_default();
        Self { path: trace.to_owned(), pass: None, sent, sent_state: serde_json::Value::Null }
    }

    /// The next update, or `None` if there is nothing new yet.
    pub fn poll(&mut self) -> Result<Option<Update>, PageError> {
        // Asked before reading: if the writer has gone by now, the file holds all that it wrote.
        let is_live = TraceWriter::is_live(&self.path);
        let stamp = stamp(&self.path);
        let kept =
            self.pass.take().filter(|pass| pass.final_stamp.is_none_or(|then| then == stamp));
        let read = kept.map_or_else(|| Pass::begin(&self.path), Ok).and_then(|mut pass| {
            if !is_live {
                pass.reader.stop_following();
                pass.final_stamp = Some(stamp);
            }
            Ok((pass.rows_after(self.sent)?, pass))
        });
        match read {
            Ok((Some(rows), pass)) => self.update(pass, &rows, is_live),
            Ok((None, _)) => {
                (self.sent, self.sent_state) = Default::default();
                self.poll()
            }
            // A new run has just taken the file, or may be about to.
            Err(ReadError::Replaced(_) | ReadError::Empty(_)) => Ok(None),
            Err(ReadError::Io(_, error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn update(
        &mut self,
        pass: Pass,
        rows: &[Row],
        is_live: bool,
    ) -> Result<Option<Update>, PageError> {
        let pass = self.pass.insert(pass);
        let mut state = serde_json::Value::Null;
        if rows.len() < BATCH {
            let writer = if is_live { Writer::Live(Timestamp::now()) } else { Writer::Gone };
            pass.fold.overview.set_skipped(pass.reader.skipped());
            let now = serde_json::to_value(pass.fold.state(&self.path, writer));
            state = now.map_err(std::io::Error::from)?;
            if rows.is_empty() && state == self.sent_state {
                return Ok(None);
            }
        }
        self.sent_state = state;
        let state = &self.sent_state;
        let data = serde_json::to_string(&Batch { from: self.sent.rows, rows, state });
        self.sent = pass.read;
        Ok(Some(Update { id: self.sent.to_string(), data: data.map_err(std::io::Error::from)? }))
    }
}

impl Pass {
    fn begin(path: &Path) -> Result<Self, ReadError> {
        let reader = Reader::follow(path)?;
        Ok(Self { reader, fold: Fold::default(), read: Position::default(), final_stamp: None })
    }

    /// The next rows after `sent`, or `None` if the file does not begin with those.
    fn rows_after(&mut self, sent: Position) -> Result<Option<Vec<Row>>, ReadError> {
        while self.read.rows < sent.rows && self.next_rows()?.is_some() {}
        if self.read != sent {
            return Ok(None);
        }
        let mut rows = Vec::new();
        while rows.len() < BATCH
            && let Some(more) = self.next_rows()?
        {
            rows.extend(more);
        }
        Ok(Some(rows))
    }

    fn next_rows(&mut self) -> Result<Option<Vec<Row>>, ReadError> {
        let Some(line) = self.reader.next().transpose()? else { return Ok(None) };
        let rows = self.fold.add(&line);
        let mut hasher = DefaultHasher::new();
        (self.read.digest, line.seq, line.raw()).hash(&mut hasher);
        self.read = Position { rows: self.read.rows + rows.len() as u64, digest: hasher.finish() };
        Ok(Some(rows))
    }
}

impl Position {
    fn parse(id: &str) -> Option<Self> {
        let (rows, digest) = id.split_once('-')?;
        Some(Self { rows: rows.parse().ok()?, digest: u64::from_str_radix(digest, 16).ok()? })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:x}", self.rows, self.digest)
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}
