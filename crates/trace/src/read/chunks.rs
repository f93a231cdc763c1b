//! Turns bytes, however they were saved, into chunks of whole UTF-8 lines.

use std::{
    fs::File,
    io::{self, Cursor, ErrorKind, Read},
    mem,
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;

use super::array;

pub(super) type Bytes = Box<dyn Read + Send>;

/// Small enough to stay in a core's cache between being read and being decoded.
const CHUNK: usize = 128 << 10;

/// A file without line ends must not take all memory.
pub(super) const LONGEST_LINE: usize = 128 << 20;

/// `bytes` as uncompressed UTF-8 with an event on each line, and whether they needed no conversion.
fn unpack(bytes: Bytes) -> io::Result<(Bytes, bool)> {
    let (mut start, mut bytes) = peek(bytes)?;
    if start == b"PK" {
        return Err(io::Error::other("it is a zip archive; unpack it with `unzip` first"));
    }
    let is_gzip = start == [0x1f, 0x8b];
    if is_gzip {
        (start, bytes) = peek(Box::new(AllowTruncation(MultiGzDecoder::new(bytes))))?;
    }
    // Two bytes hold only the byte order marks of UTF-16. That of UTF-8 is dropped by `trim`.
    let is_utf16 = Encoding::for_bom(&start).is_some();
    if is_utf16 {
        bytes = Box::new(DecodeReaderBytes::new(bytes));
    }
    let (bytes, was_on_lines) = array::on_lines(bytes)?;
    Ok((bytes, was_on_lines && !is_gzip && !is_utf16))
}

/// The length of the text in `file`, counted without holding it and no further than past `limit`.
pub(super) fn text_length(file: File, limit: u64) -> io::Result<u64> {
    let length = file.metadata()?.len();
    match unpack(Box::new(file))? {
        (_, true) => Ok(length),
        (text, false) => io::copy(&mut text.take(limit + 1), &mut io::sink()),
    }
}

fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(2).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// Reads a truncated gzip stream as far as it goes, like a truncated plain file.
struct AllowTruncation<R>(R);

impl<R: Read> Read for AllowTruncation<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
            read => read,
        }
    }
}

pub(super) struct Chunks {
    bytes: Bytes,
    /// The start of a line whose end has not been read yet.
    unfinished: Vec<u8>,
    /// Whether the file is still being written, so that its end is not the end of a line.
    pub(super) is_growing: bool,
    /// Whether the file needs no conversion, so that offsets in the lines are offsets in it.
    pub(super) is_plain: bool,
    pub(super) bytes_read: u64,
}

impl Chunks {
    pub(super) fn new(bytes: Bytes) -> io::Result<Self> {
        let (bytes, is_plain) = unpack(bytes)?;
        Ok(Self { is_plain, ..Self::plain(bytes) })
    }

    /// For a part of a file that is known to need no conversion.
    pub(super) fn plain(bytes: Bytes) -> Self {
        Self { bytes, unfinished: Vec::new(), is_growing: false, is_plain: true, bytes_read: 0 }
    }

    /// The next whole lines, as soon as there are any; empty at the end.
    pub(super) fn next<'a>(&mut self, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let mut filled = self.unfinished.len();
        buffer.resize(CHUNK.max(filled), 0);
        buffer[..filled].copy_from_slice(&mem::take(&mut self.unfinished));
        let end = loop {
            if filled > LONGEST_LINE {
                return Err(io::Error::other("it has a line of more than 128 MiB"));
            }
            if filled == buffer.len() {
                buffer.resize(filled + CHUNK, 0);
            }
            let start = filled;
            match self.bytes.read(&mut buffer[start..]) {
                Ok(0) => break if self.is_growing { 0 } else { filled },
                Ok(read) => filled += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            }
            self.bytes_read += (filled - start) as u64;
            if let Some(newline) = memchr::memrchr(b'\n', &buffer[start..filled]) {
                break start + newline + 1;
            }
        };
        self.unfinished.extend_from_slice(&buffer[end..filled]);
        Ok(&buffer[..end])
    }
}

/// The lines of a chunk, each with its line end.
pub(super) fn lines(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', chunk).map_or(chunk.len(), |newline| newline + 1);
        let (line, rest) = chunk.split_at(end);
        chunk = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// A line without the space around it. Files that were joined have byte order marks inside.
pub(super) fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}
