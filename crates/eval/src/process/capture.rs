//! Keeps both ends of a command's output, in bounded memory.

use std::collections::VecDeque;

use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver};

/// How much is kept of each end: far more than is shown, since cleaning needs context.
const KEPT: usize = 256 * 1024;
const CHUNK: usize = 16 * 1024;

#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    lines: u64,
}

impl Capture {
    pub(super) fn total(&self) -> u64 {
        self.total
    }

    /// Reads until the pipe closes or more than `most` bytes have come.
    pub(super) async fn fill(&mut self, pipe: &mut Receiver, max_bytes: u64) {
        let mut chunk = vec![0; CHUNK];
        while self.total <= max_bytes
            && let Ok(length @ 1..) = pipe.read(&mut chunk).await
        {
            self.push(&chunk[..length]);
        }
    }

    /// Takes what already waits in the pipe, which a busy runtime may not have come to in time.
    pub(super) fn drain(&mut self, pipe: &Receiver) {
        const LARGEST_PIPE: usize = 1024 * 1024;
        let mut chunk = vec![0; CHUNK];
        for _ in 0..LARGEST_PIPE / CHUNK {
            let Ok(length @ 1..) = rustix::io::read(pipe, &mut chunk[..]) else { break };
            self.push(&chunk[..length]);
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT));
    }

    pub(crate) fn lines(&self) -> u64 {
        self.lines
    }

    /// The whole output and `None`, or, if its middle was dropped, its start and its end.
    pub(crate) fn into_ends(mut self) -> (Vec<u8>, Option<Vec<u8>>) {
        if self.total > 2 * KEPT as u64 {
            return (self.head, Some(self.tail.into()));
        }
        self.head.extend(self.tail);
        (self.head, None)
    }
}
