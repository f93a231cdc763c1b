//! Reads a trace on all cores.
//!
//! Each worker takes the next chunk, decodes it alone, and then waits its turn to hand the lines
//! on. So lines arrive in order, each is freed where it was made, and memory is a chunk a worker.

use std::{
    ops::ControlFlow,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

use super::{
    Detail, Line, Prefilter, ReadError, Reader,
    chunks::{self, Chunks},
    decode::{Decoded, Decoder, plain},
    fast::prefilter::looks_whole,
    reader::LineCounter,
};

/// More workers than this would only wait for the one that is reading.
const MAX_WORKERS: usize = 16;

/// What a scan needs of the lines.
#[derive(Clone)]
pub(crate) struct ScanOptions {
    pub(crate) detail: Detail,
    pub(crate) prefilter: Option<Prefilter>,
    /// Whether the scan will end after a few lines, so that reading ahead would be wasted.
    pub(crate) ends_early: bool,
}

impl From<Detail> for ScanOptions {
    fn from(detail: Detail) -> Self {
        Self { detail, prefilter: None, ends_early: false }
    }
}

/// Takes a trace's lines, in order.
pub(crate) trait Sink: Send {
    fn take(&mut self, line: &Line);

    /// Whether the next line is wanted even if the prefilter would skip it.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether no more lines are wanted.
    fn is_done(&self) -> bool {
        false
    }

    /// Called after the last line of each chunk.
    fn pause(&mut self) {}
}

struct Scan<'a, S> {
    /// The input and the next chunk's number, or `None` once the input has ended.
    source: Mutex<Option<(&'a mut Chunks, u64)>>,
    turn: Mutex<Turn<'a, S>>,
    turn_passed: Condvar,
}

/// What only the worker with the oldest chunk may use.
struct Turn<'a, S> {
    chunk: u64,
    counter: &'a mut LineCounter,
    sink: &'a mut S,
    end: Option<Result<(), ReadError>>,
}

impl Reader {
    /// Gives `sink` the lines that are left. For a growing file, those written so far.
    pub(crate) fn read_into(
        &mut self,
        options: &ScanOptions,
        sink: &mut impl Sink,
    ) -> Result<(), ReadError> {
        while let Some(line) = self.ready.pop_front() {
            sink.take(&line?);
        }
        let scan = Scan {
            source: Mutex::new(Some((&mut self.chunks, 0))),
            turn: Mutex::new(Turn { chunk: 0, counter: &mut self.counter, sink, end: None }),
            turn_passed: Condvar::new(),
        };
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
        thread::scope(|scope| {
            for _ in 1..if options.ends_early { 1 } else { cores } {
                // Without another thread, this one does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, || scan.work(&options.clone()));
            }
            scan.work(options);
        });
        let end = lock(&scan.turn).end.take();
        end.unwrap_or_else(|| self.reach_end(|line| sink.take(&line)))
    }
}

impl<S: Sink> Scan<'_, S> {
    fn work(&self, options: &ScanOptions) {
        let (mut buffer, mut slots) = (Vec::new(), Vec::new());
        let mut decoder = Decoder::new(options.detail);
        loop {
            let mut source = lock(&self.source);
            let Some((chunks, next)) = source.as_mut() else { return };
            let (number, chunk) = (*next, chunks.next(&mut buffer));
            *next += 1;
            if !matches!(chunk, Ok([_, ..])) {
                *source = None;
            }
            drop(source);

            let lines = chunk
                .map(|chunk| decode(chunk, options.prefilter.as_ref(), &mut decoder, &mut slots));
            let waited = self.turn_passed.wait_while(lock(&self.turn), |turn| turn.chunk != number);
            let mut turn = waited.unwrap_or_else(PoisonError::into_inner);
            if turn.end.is_none() {
                turn.end = match lines {
                    Ok(lines) => turn.deliver(&lines, &mut slots, &mut decoder).break_value(),
                    Err(error) => Some(Err(turn.counter.io(error))),
                };
            }
            turn.chunk += 1;
            let is_over = turn.end.is_some();
            drop(turn);
            self.turn_passed.notify_all();
            if is_over {
                *lock(&self.source) = None;
            }
        }
    }
}

/// Returns the chunk's lines, and puts in `slots` each line's event, unless the prefilter skips it.
///
/// Replacing the last chunk's lines one by one lets the allocator reuse each block at once.
fn decode<'a>(
    chunk: &'a [u8],
    prefilter: Option<&Prefilter>,
    decoder: &mut Decoder,
    slots: &mut Vec<Option<Decoded>>,
) -> Vec<&'a [u8]> {
    let lines: Vec<_> = chunks::lines(chunk).map(chunks::trim).collect();
    let has_hits = prefilter.is_some_and(|prefilter| prefilter.may_match(chunk));
    slots.resize_with(lines.len(), || None);
    // A line with no end may be cut off, which only reading all of it shows.
    let whole_lines = lines.len().saturating_sub((!chunk.ends_with(b"\n")).into());
    for (place, (line, slot)) in lines.iter().zip(slots).enumerate() {
        *slot = None;
        if place == whole_lines {
            *slot = Some(plain(line));
        } else if prefilter
            .is_none_or(|prefilter| !looks_whole(line) || (has_hits && prefilter.may_match(line)))
        {
            *slot = Some(decoder.decode(line));
        }
    }
    lines
}

impl<S: Sink> Turn<'_, S> {
    fn deliver(
        &mut self,
        lines: &[&[u8]],
        slots: &mut [Option<Decoded>],
        decoder: &mut Decoder,
    ) -> ControlFlow<Result<(), ReadError>> {
        for (bytes, decoded) in lines.iter().zip(slots) {
            // Until one line has been an event, the file may be no trace, or of a newer format.
            if decoded.is_none() && (self.sink.is_waiting() || !self.counter.has_events) {
                *decoded = Some(decoder.decode(bytes));
            }
            let Some(decoded) = decoded else {
                self.counter.lines += 1;
                continue;
            };
            if let Err(error) = self.counter.take(decoded, &mut |line| self.sink.take(&line)) {
                return ControlFlow::Break(Err(error));
            }
            if let Decoded::Event { line, .. } = decoded {
                self.sink.take(line);
                if self.sink.is_done() {
                    return ControlFlow::Break(Ok(()));
                }
            }
        }
        self.sink.pause();
        ControlFlow::Continue(())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
