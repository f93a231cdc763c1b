//! Starts reading near the end of a file.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
};

use super::{
    ReadError, Reader,
    chunks::{self, Chunks},
};

impl Reader {
    /// A reader of the whole lines in the file's last `bytes`; `None` if the file is shorter or
    /// cannot seek. Unless `is_counted`, lines are numbered as if the file began there.
    pub(crate) fn last_bytes(
        &self,
        bytes: u64,
        is_counted: bool,
    ) -> Result<Option<Self>, ReadError> {
        if !(self.is_file && self.chunks.is_plain) {
            return Ok(None);
        }
        let io = |error| self.counter.io(error);
        let mut file = BufReader::new(File::open(self.name()).map_err(io)?);
        let length = file.get_ref().metadata().map_err(io)?.len();
        let Some(start) = length.checked_sub(bytes) else { return Ok(None) };
        file.seek(SeekFrom::Start(start)).map_err(io)?;
        let start = start + file.skip_until(b'\n').map_err(io)? as u64;
        let mut reader = Self::of_chunks(self.name().into(), Chunks::plain(Box::new(file)));
        if is_counted {
            reader.count_lines_before(start).map_err(io)?;
        }
        Ok(Some(reader))
    }

    /// Whether a line number was used, as a missing `seq` or to name a skipped line.
    pub(crate) fn has_used_line_numbers(&self) -> bool {
        self.counter.has_numbered || self.skipped().count() > 0
    }

    fn count_lines_before(&mut self, start: u64) -> io::Result<()> {
        let mut chunks = Chunks::plain(Box::new(File::open(self.name())?.take(start)));
        let mut buffer = Vec::new();
        while let chunk @ [_, ..] = chunks.next(&mut buffer)? {
            for line in chunks::lines(chunk) {
                self.counter.lines += 1;
                self.counter.blank_lines += u64::from(chunks::trim(line).is_empty());
            }
        }
        Ok(())
    }
}
