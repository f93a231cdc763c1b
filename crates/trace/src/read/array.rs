//! Puts each event of a JSON array, or of indented JSON, on a line of its own.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use serde::{Deserialize, de::IgnoredAny};

use super::{
    chunks::{Bytes, LONGEST_LINE},
    error::without_place,
};

/// How far into a file its first two characters are looked for.
const MOST_PEEKED: usize = 4 << 10;

/// `bytes` with an event on each line, and whether they were so already.
pub(super) fn on_lines(mut bytes: Bytes) -> io::Result<(Bytes, bool)> {
    let (mut start, mut marks) = (Vec::new(), Vec::new());
    // One byte at a time, because a pipe may have no more yet.
    while marks.len() < 2
        && start.len() < MOST_PEEKED
        && bytes.by_ref().take(1).read_to_end(&mut start)? == 1
    {
        marks.extend(start.last().copied().filter(|byte| !is_space(*byte)));
    }
    let is_indented = marks == b"{\"" && has_line_end_inside(&start);
    let bytes: Bytes = Box::new(Cursor::new(start).chain(bytes));
    if marks == b"[{" || marks == b"[]" || is_indented {
        let lines = Lines {
            json: BufReader::new(bytes),
            ready: Cursor::default(),
            lines_read: 0,
            lines_given: 0,
        };
        return Ok((Box::new(lines), false));
    }
    Ok((bytes, true))
}

fn has_line_end_inside(start: &[u8]) -> bool {
    start.iter().skip_while(|byte| **byte != b'{').any(|byte| *byte == b'\n')
}

/// White space, or a part of a byte order mark.
fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(&byte)
}

struct Lines {
    json: BufReader<Bytes>,
    ready: Cursor<Vec<u8>>,
    lines_read: usize,
    lines_given: usize,
}

impl Lines {
    /// The next object, or else the next line of other text; empty at the end.
    fn next_value(&mut self) -> io::Result<Vec<u8>> {
        let first = loop {
            let Some(&byte) = self.json.fill_buf()?.first() else { return Ok(Vec::new()) };
            if !(is_space(byte) || b"[,]".contains(&byte)) {
                break byte;
            }
            self.lines_read += usize::from(byte == b'\n');
            self.json.consume(1);
        };
        let mut json = self.json.by_ref().take(LONGEST_LINE as u64 + 1);
        let mut value = Vec::new();
        if first != b'{' {
            json.read_until(b'\n', &mut value)?;
            return Ok(value);
        }
        let copying = Copying { from: json, to: &mut value };
        let parsed = IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(copying));
        match parsed {
            Err(error) if error.is_io() => Err(error.into()),
            // Nothing tells where the next event begins, and an object inside this one could pass for it.
            Err(error) if !error.is_eof() => Err(io::Error::other(format!(
                "its JSON is broken at line {} ({}); mend that line, or cut the file off before it",
                self.lines_read + error.line(),
                without_place(&error)
            ))),
            _ => Ok(value),
        }
    }

    fn next_line(&mut self) -> io::Result<Vec<u8>> {
        let value = self.next_value()?;
        if value.is_empty() {
            return Ok(value);
        }
        // Blank lines keep the event at its line in the file, which warnings name.
        let mut line = vec![b'\n'; self.lines_read.saturating_sub(self.lines_given)];
        self.lines_given += line.len() + 1;
        self.lines_read += memchr::memchr_iter(b'\n', &value).count();
        if value.len() > LONGEST_LINE {
            return Err(io::Error::other("it has an event of more than 128 MiB"));
        }
        line.extend(value.split(|byte| *byte == b'\n').flat_map(<[u8]>::trim_ascii));
        line.push(b'\n');
        Ok(line)
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            self.ready = Cursor::new(self.next_line()?);
        }
        self.ready.read(buffer)
    }
}

/// Keeps what the parser reads, so that an event stays as it was written, even a torn one.
struct Copying<'a, R> {
    from: R,
    to: &'a mut Vec<u8>,
}

impl<R: Read> Read for Copying<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.from.read(buffer)?;
        self.to.extend_from_slice(&buffer[..read]);
        Ok(read)
    }
}
