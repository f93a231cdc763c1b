//! Keeps both ends of a command's output, in bounded memory.

use std::collections::VecDeque;

use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver};

use crate::tools::{clean::OutputSanitizer, clip};

/// How much is kept of each end: far more than is shown, since cleaning needs context.
const KEPT: usize = 256 * 1024;
/// Nothing this near the gap is shown, since half a secret there cannot be recognised.
const MARGIN: usize = 16 * 1024;
const CHUNK: usize = 16 * 1024;

#[derive(Default)]
pub(in crate::tools) struct Capture {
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
    pub(super) async fn fill(&mut self, pipe: &mut Receiver, most: u64) {
        let mut chunk = vec![0; CHUNK];
        while self.total <= most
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
        self.lines += count_lines(bytes);
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT));
    }

    /// The output, cleaned and cut to about `bytes`, and whether it was cut. `rest` says how to
    /// get what is left out. That is counted in lines, since bytes vary with the checkout's path.
    pub(in crate::tools) fn show(
        mut self,
        cleaner: &OutputSanitizer,
        bytes: usize,
        rest: &str,
    ) -> (String, bool) {
        let clean =
            |raw: &[u8]| cleaner.clean(&String::from_utf8_lossy(raw).replace('\0', "\u{2400}"));
        let (head_bytes, tail_bytes) = (bytes / 3 * 2, bytes / 3);
        let (mut shown, tail) = if self.total <= 2 * KEPT as u64 {
            self.head.extend(&self.tail);
            let whole = clean(&self.head);
            if whole.len() <= bytes {
                return (whole, false);
            }
            (clip::head(&whole, head_bytes).to_owned(), clip::tail(&whole, tail_bytes).to_owned())
        } else {
            let (head, tail) = (clean(&self.head), clean(self.tail.make_contiguous()));
            let safe = |text: &str, bytes: usize| bytes.min(text.len().saturating_sub(MARGIN));
            (
                clip::head(&head, safe(&head, head_bytes)).to_owned(),
                clip::tail(&tail, safe(&tail, tail_bytes)).to_owned(),
            )
        };
        let kept = count_lines(shown.as_bytes()) + count_lines(tail.as_bytes());
        match self.lines.saturating_sub(kept) {
            0 | 1 => clip::note(&mut shown, format_args!("parts of long lines left out: {rest}")),
            lines => clip::note(&mut shown, format_args!("{lines} lines left out: {rest}")),
        }
        (format!("{shown}\n{tail}"), true)
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
