//! Appends records to a trace, each whole and as it happens.

mod redaction;
#[cfg(test)]
mod tests;

use std::{
    fs::{File, OpenOptions, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::{
    Redactor,
    event::{AgentName, Event, Record, Seq},
};
use redaction::{Origin, redact_strings};

/// Why a trace could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// Another process is writing the trace.
    #[error("a live run is writing {}", .0.display())]
    Locked(PathBuf),
    /// Something else changed or removed the file during the run.
    #[error("the trace {} was changed or removed while the run was writing it", .0.display())]
    Tampered(PathBuf),
    /// Opening or writing the file failed.
    #[error("cannot write the trace {}: {}", .0.display(), .1)]
    Io(PathBuf, #[source] io::Error),
}

/// Appends events to a trace. A file lock keeps any second writer out.
pub struct TraceWriter {
    sink: Sink,
    next: Seq,
    redactor: Arc<Redactor>,
}

enum Sink {
    File(Box<LockedFile>),
    Stream(PathBuf, Box<dyn Write + Send>),
}

impl TraceWriter {
    /// Begins a trace at `path`, replacing the file unless a live run holds it.
    ///
    /// A link at `path` is replaced too, and not followed, unless it lies under `/dev` or `/proc`.
    pub fn create(path: &Path, redactor: Arc<Redactor>) -> Result<Self, WriteError> {
        // A pull request could commit a link here, to have another file overwritten.
        if path.is_symlink() && !path.starts_with("/dev") && !path.starts_with("/proc") {
            std::fs::remove_file(path).map_err(io_error(path))?;
        }
        // A pipe or a device can be neither locked, cut nor read back.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            let stream = OpenOptions::new().write(true).open(path).map_err(io_error(path))?;
            let sink = Sink::Stream(path.to_owned(), Box::new(stream));
            return Ok(Self { sink, next: Seq(0), redactor });
        }
        let mut writer = Self::lock(path, OpenOptions::new().create(true), redactor)?;
        writer.keep(0, Seq(0))?;
        Ok(writer)
    }

    /// Takes over the trace at `path`, unchanged. Read it, then call [`Self::keep`].
    pub fn reopen(path: &Path, redactor: Arc<Redactor>) -> Result<Self, WriteError> {
        Self::lock(path, &mut OpenOptions::new(), redactor)
    }

    /// Begins a trace on a stream, such as standard output.
    pub fn stream(stream: impl Write + Send + 'static, redactor: Arc<Redactor>) -> Self {
        Self { sink: Sink::Stream("-".into(), Box::new(stream)), next: Seq(0), redactor }
    }

    /// Whether a process is writing the trace at `path` now.
    pub fn is_live(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lock(
        path: &Path,
        options: &mut OpenOptions,
        redactor: Arc<Redactor>,
    ) -> Result<Self, WriteError> {
        let file = options.read(true).append(true).open(path).map_err(io_error(path))?;
        take_lock(&file, path)?;
        let file =
            LockedFile { path: path.to_owned(), file, written: blake3::Hasher::new(), stamp: None };
        Ok(Self { sink: Sink::File(Box::new(file)), next: Seq(0), redactor })
    }

    /// Drops all but the first `bytes` of the file, and numbers the next record `next`.
    pub fn keep(&mut self, bytes: u64, next: Seq) -> Result<(), WriteError> {
        self.next = next;
        match &mut self.sink {
            Sink::File(file) => file.keep(bytes).map_err(io_error(&file.path)),
            Sink::Stream(..) => Ok(()),
        }
    }

    /// Writes one event, and returns it as a reader will find it: without its secrets.
    pub fn write(&mut self, source: AgentName, event: Event) -> Result<Record, WriteError> {
        let record = Record::new(source, self.next, now(), event);
        let (record, line) =
            self.encode(record).map_err(|error| io_error(self.path())(error.into()))?;
        match &mut self.sink {
            Sink::File(file) => file.append(&line, matches!(record.event, Event::Summary(_)))?,
            Sink::Stream(path, stream) => {
                stream.write_all(&line).and_then(|()| stream.flush()).map_err(io_error(path))?;
            }
        }
        self.next.0 += 1;
        Ok(record)
    }

    fn encode(&self, mut record: Record) -> serde_json::Result<(Record, Vec<u8>)> {
        let mut event = serde_json::to_value(&record.event)?;
        if redact_strings(&self.redactor, &mut event, Origin::Runtime) {
            record.event = serde_json::from_value(event)?;
            if let Event::Assistant(reply) = &mut record.event {
                reply.redacted = true;
            }
        }
        let mut line = serde_json::to_vec(&record)?;
        line.push(b'\n');
        Ok((record, line))
    }

    fn path(&self) -> &Path {
        match &self.sink {
            Sink::File(file) => &file.path,
            Sink::Stream(path, _) => path,
        }
    }
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |error| WriteError::Io(path.to_owned(), error)
}

fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    jiff::Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// Tries a few times, since [`TraceWriter::is_live`] holds the lock for an instant.
fn take_lock(file: &File, path: &Path) -> Result<(), WriteError> {
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(io_error(path)(error)),
        }
    }
    Err(WriteError::Locked(path.to_owned()))
}

/// A trace file that notices when anything else writes to it.
struct LockedFile {
    path: PathBuf,
    file: File,
    written: blake3::Hasher,
    stamp: Option<(u64, Option<SystemTime>)>,
}

impl LockedFile {
    fn keep(&mut self, bytes: u64) -> io::Result<()> {
        self.file.set_len(bytes)?;
        self.written = hash_of(&self.file)?;
        if bytes > 0 {
            // A last line can be whole but for its newline.
            let mut last = [0];
            self.file.seek(SeekFrom::End(-1))?;
            self.file.read_exact(&mut last)?;
            if last != *b"\n" {
                self.file.write_all(b"\n")?;
                self.written.update(b"\n");
            }
        }
        self.stamp = stamp_of(&self.path);
        Ok(())
    }

    /// Size and modification time are cheap to check but can be forged. So the file's hash is
    /// compared whenever they change, and always before and after the summary.
    fn append(&mut self, line: &[u8], is_summary: bool) -> Result<(), WriteError> {
        if is_summary || stamp_of(&self.path) != self.stamp {
            self.verify()?;
        }
        if let Err(error) = self.file.write_all(line) {
            // On a full disk, leave whole lines only. If that fails too, readers skip the rest.
            let _ = self.stamp.map(|(length, _)| self.file.set_len(length));
            return Err(io_error(&self.path)(error));
        }
        self.written.update(line);
        self.stamp = stamp_of(&self.path);
        if is_summary {
            self.verify()?;
        }
        Ok(())
    }

    fn verify(&self) -> Result<(), WriteError> {
        // Opening a pipe that was put in the trace's place would never return.
        let is_file = self.path.metadata().is_ok_and(|found| found.is_file());
        let found = is_file.then(|| File::open(&self.path).and_then(|file| hash_of(&file)));
        match found {
            Some(Ok(hash)) if hash.finalize() == self.written.finalize() => Ok(()),
            _ => Err(WriteError::Tampered(self.path.clone())),
        }
    }
}

fn stamp_of(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    path.metadata().ok().map(|found| (found.len(), found.modified().ok()))
}

fn hash_of(mut file: &File) -> io::Result<blake3::Hasher> {
    let mut hash = blake3::Hasher::new();
    file.rewind()?;
    hash.update_reader(file)?;
    Ok(hash)
}
