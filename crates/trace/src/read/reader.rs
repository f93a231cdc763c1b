//! Reads a trace line by line.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{
    Detail, Line, ReadError, Skipped,
    chunks::{self, Chunks},
    decode::{Decoded, Decoder},
    foreign::infer::EventInferrer,
};
use crate::event::Seq;

/// The lines of a trace, in order, with little held in memory.
///
/// A byte order mark, CRLF, blank lines, gzip, UTF-16 with its mark, indentation and an array around
/// the events make no difference. Input without any event ends in an error, and nothing follows an
/// error.
pub struct Reader {
    pub(super) chunks: Chunks,
    pub(super) counter: LineCounter,
    buffer: Vec<u8>,
    pub(super) is_file: bool,
    pub(super) ready: VecDeque<Result<Line, ReadError>>,
    is_done: bool,
}

impl Reader {
    /// Reads the file at `path`, or standard input if that is `-`.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        if path == Path::new("-") {
            return Self::new(super::STANDARD_INPUT, io::stdin());
        }
        let file = File::open(path).map_err(|error| ReadError::Io(path.into(), error))?;
        Ok(Self { is_file: path.is_file(), ..Self::new(path, file)? })
    }

    /// Reads `bytes`. Error messages call the trace `name`.
    pub fn new(
        name: impl Into<PathBuf>,
        bytes: impl Read + Send + 'static,
    ) -> Result<Self, ReadError> {
        let name = name.into();
        match Chunks::new(Box::new(bytes)) {
            Ok(chunks) => Ok(Self::of_chunks(name, chunks)),
            Err(error) => Err(ReadError::Io(name, error)),
        }
    }

    pub(super) fn of_chunks(name: PathBuf, chunks: Chunks) -> Self {
        Self {
            chunks,
            counter: LineCounter { name, ..LineCounter::default() },
            is_file: false,
            buffer: Vec::new(),
            ready: VecDeque::new(),
            is_done: false,
        }
    }

    /// Reads a file that is still being written. `None` then means that there is nothing more
    /// yet: the next call goes on from there, and a line is held back until it is whole.
    pub fn follow(path: &Path) -> Result<Self, ReadError> {
        let mut reader = Self::open(path)?;
        reader.chunks.is_growing = reader.is_file && reader.chunks.is_plain;
        Ok(reader)
    }

    /// Treats the file as complete, so that an unfinished last line is read too.
    pub(crate) fn stop_following(&mut self) {
        self.chunks.is_growing = false;
    }

    pub(crate) fn is_following(&self) -> bool {
        self.chunks.is_growing
    }

    /// Whether there have been whole lines, and none was an event.
    pub(crate) fn has_only_non_events(&self) -> bool {
        !self.counter.has_events && self.counter.skipped.count() > 0
    }

    /// The trace's name in error messages.
    pub fn name(&self) -> &Path {
        &self.counter.name
    }

    /// The lines skipped so far.
    pub fn skipped(&self) -> &Skipped {
        &self.counter.skipped
    }

    /// Reads one more chunk, and returns whether there was one.
    fn advance(&mut self) -> Result<bool, ReadError> {
        let chunk = self.chunks.next(&mut self.buffer).map_err(|error| self.counter.io(error))?;
        if chunk.is_empty() {
            let mut implied = Vec::new();
            self.reach_end(|line| implied.push(Ok(line)))?;
            self.ready.extend(implied);
            return Ok(false);
        }
        let mut decoder = Decoder::new(Detail::Full);
        for line in chunks::lines(chunk) {
            let mut decoded = decoder.decode(chunks::trim(line));
            self.counter.take(&mut decoded, &mut |line| self.ready.push_back(Ok(line)))?;
            if let Decoded::Event { line, .. } = decoded {
                self.ready.push_back(Ok(line));
            }
        }
        Ok(true)
    }

    pub(super) fn reach_end(&mut self, mut emit: impl FnMut(Line)) -> Result<(), ReadError> {
        if !self.chunks.is_growing {
            self.is_done = true;
            return self.counter.finish(&mut emit);
        }
        match fs::metadata(self.name()) {
            Ok(file) if file.len() >= self.chunks.bytes_read => Ok(()),
            _ => Err(ReadError::Replaced(self.counter.name.clone())),
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Line, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.is_done {
            match self.advance() {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    self.is_done = true;
                    self.ready.push_back(Err(error));
                }
            }
        }
        self.ready.pop_front()
    }
}

/// Counts and numbers lines: the part of reading that needs them in order.
#[derive(Default)]
pub(super) struct LineCounter {
    pub(super) name: PathBuf,
    pub(super) skipped: Skipped,
    pub(super) lines: u64,
    pub(super) blank_lines: u64,
    pub(super) has_events: bool,
    /// Whether an event had no `seq`, and was numbered by its position.
    pub(super) has_numbered: bool,
    inferrer: EventInferrer,
}

impl LineCounter {
    /// Counts and numbers a line, and passes on the lines that it implies.
    pub(super) fn take(
        &mut self,
        decoded: &mut Decoded,
        emit: &mut impl FnMut(Line),
    ) -> Result<(), ReadError> {
        let place = self.lines - self.blank_lines;
        self.lines += 1;
        match decoded {
            Decoded::Event { line, has_seq } => {
                if !*has_seq {
                    line.seq = Seq(place);
                    self.has_numbered = true;
                }
                if line.is_malformed {
                    self.skipped.add(self.lines);
                }
                self.has_events = true;
                self.skipped.ends_torn = false;
                self.inferrer.push(line, emit);
            }
            Decoded::Blank => self.blank_lines += 1,
            Decoded::Torn => {
                self.skipped.add(self.lines);
                self.skipped.ends_torn = true;
            }
            Decoded::NoEvent => self.skipped.add(self.lines),
            Decoded::NewerFormat(format) => {
                return Err(ReadError::NewerFormat(self.name.clone(), *format));
            }
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, emit: &mut impl FnMut(Line)) -> Result<(), ReadError> {
        self.inferrer.finish(emit);
        match self.lines - self.blank_lines {
            _ if self.has_events => Ok(()),
            0 => Err(ReadError::Empty(self.name.clone())),
            _ => Err(ReadError::NotATrace(self.name.clone())),
        }
    }

    pub(super) fn io(&self, error: io::Error) -> ReadError {
        ReadError::Io(self.name.clone(), error)
    }
}
