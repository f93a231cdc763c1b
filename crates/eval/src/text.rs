//! Turns a file's bytes into text, and edited text back into bytes of the same encoding.

use std::{
    borrow::Cow,
    fs::{File, Metadata},
    io::Read,
    os::unix::fs::{FileTypeExt, OpenOptionsExt},
    path::Path,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use rustix::fs::OFlags;

pub(crate) use convene_trace::shell_quote;

use crate::error::{Context, Error, Result};

/// The text of a file of at most `limit` bytes, with no byte-order mark and `\n` for line ends.
/// A pipe or a device is refused, since reading it may never end.
pub(crate) fn read(path: &Path, limit: u64) -> Result<String> {
    as_text(&read_bytes(path, limit)?, path)
}

/// Like [`read`], for a path that the user gave, which may also be a pipe.
pub(crate) fn read_named(path: &Path, limit: u64) -> Result<String> {
    if !is_named_pipe(path) {
        return read(path, limit);
    }
    let file = File::open(path).context(format_args!("cannot read {}", path.display()))?;
    as_text(&take(file, path, limit)?, path)
}

/// The bytes of a regular file.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    // Opening a pipe would wait for its writer.
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path).context(cannot())?;
    if is_pipe_or_device(&file.metadata().context(cannot())?) {
        return Err(not_a_file(path));
    }
    take(file, path, limit)
}

/// Whether `path` is a pipe or a descriptor by its own name. A link to one, which a change can
/// commit, is not.
pub(crate) fn is_named_pipe(path: &Path) -> bool {
    let names = ["/dev/stdin", "/dev/null", "/dev/tty", "/dev/fd", "/proc/self/fd"];
    names.iter().any(|name| path.starts_with(name))
        || path.symlink_metadata().is_ok_and(|found| found.file_type().is_fifo())
}

pub(crate) fn is_pipe_or_device(found: &Metadata) -> bool {
    !found.is_file() && !found.is_dir() && !found.is_symlink()
}

pub(crate) fn not_a_file(path: &Path) -> Error {
    Error::new(format_args!("{} is a pipe or a device, where a file is expected", path.display()))
        .hint("replace it with a file")
}

fn take(file: File, path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    let read = file.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    if read.context(format_args!("cannot read {shown}"))? as u64 > limit {
        let limit = limit / 1024;
        return Err(Error::new(format_args!("{shown} is larger than the limit of {limit} KiB")));
    }
    Ok(bytes)
}

fn as_text(bytes: &[u8], path: &Path) -> Result<String> {
    normalize(bytes).ok_or_else(|| {
        Error::new(format_args!("{} is not a text file", path.display())).hint("save it as UTF-8")
    })
}

/// `bytes` as text with no byte-order mark and `\n` for line ends, unless they are binary.
pub(crate) fn normalize(bytes: &[u8]) -> Option<String> {
    let (text, _) = decode(bytes).filter(|(text, _)| !text.contains('\0'))?;
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// How a file was saved.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    encoding: &'static Encoding,
    bom: bool,
}

impl Format {
    pub(crate) const PLAIN: Self = Self { encoding: UTF_8, bom: false };

    /// For text that is appended to a file.
    pub(crate) fn without_bom(self) -> Self {
        Self { bom: false, ..self }
    }

    /// `text` as bytes, or `None` if this encoding lacks one of its characters.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = if self.bom { Cow::Owned(format!("\u{feff}{text}")) } else { text.into() };
        if self.encoding == UTF_16LE {
            Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
        } else if self.encoding == UTF_16BE {
            Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
        } else {
            let (bytes, _, lacking) = self.encoding.encode(&text);
            (!lacking).then(|| bytes.into_owned())
        }
    }
}

/// A file's text with its line ends as they are, or `None` for a binary file.
pub(crate) fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, Format)> {
    const SNIFFED: usize = 8192;
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked_encoding(bytes), 0));
    let (text, _) = encoding.decode_without_bom_handling(&bytes[bom..]);
    let is_binary = text.bytes().take(SNIFFED).any(|byte| byte == 0);
    (!is_binary).then_some((text, Format { encoding, bom: bom > 0 }))
}

/// The encoding of a file with no byte-order mark. UTF-16 is known as YAML knows it, by the zero
/// byte of its first character. Windows-1252 is the fallback of browsers. A detector such as
/// `chardetng` cannot replace this: it knows no UTF-16, and rules out UTF-8 for one stray byte.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [1..=127, 0, rest @ ..] if rest.contains(&0) => UTF_16LE,
        [0, 1..=127, rest @ ..] if rest.contains(&0) => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() || is_mostly_utf8(bytes) => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// UTF-8 can have a stray byte, and a pair such as `ß“` in Windows-1252 is valid UTF-8 by chance.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let non_ascii = text.matches(|letter: char| !letter.is_ascii()).count();
    text.matches(char::REPLACEMENT_CHARACTER).count() * 2 <= non_ascii
}

/// `text`, split wherever a reader might see a new line.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let breaks =
        ['\r', '\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
    text.lines().flat_map(move |line| line.split(breaks))
}

/// Whether most lines end in CRLF.
pub(crate) fn uses_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

pub(crate) fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// A flag's value, unless it is empty and so counts as not given. A CI template leaves an empty
/// value for an unset variable, and only the comma of `$A,$B`.
pub(crate) fn given(value: &str) -> Option<&str> {
    value.contains(|letter: char| letter != ',' && !letter.is_whitespace()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_reads_alike() {
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        for saved in [
            "\u{feff}café\r\nx\r".as_bytes().to_vec(),
            b"caf\xe9\nx\n".to_vec(),
            utf16("\u{feff}café\r\nx\r\n", u16::to_le_bytes),
            utf16("\u{feff}café\nx\n", u16::to_be_bytes),
            utf16("café\nx\n", u16::to_le_bytes),
        ] {
            assert_eq!(normalize(&saved).as_deref(), Some("café\nx\n"), "{saved:?}");
        }
        assert_eq!(normalize(b"\x89PNG\0\0"), None);
    }

    #[test]
    fn windows_1252_reads_whole_though_a_pair_in_it_is_valid_utf8() {
        let text = "Für „Gruß“ und Größe\n";
        let (saved, ..) = WINDOWS_1252.encode(text);
        assert_eq!(normalize(&saved).as_deref(), Some(text));
    }

    #[test]
    fn a_stray_byte_costs_one_character_and_cannot_be_saved_back() {
        let saved = ["café 日本".as_bytes(), b"\xff\n"].concat();
        assert_eq!(normalize(&saved).as_deref(), Some("café 日本\u{fffd}\n"));
        let (text, format) = decode(&saved).unwrap();
        assert_ne!(format.encode(&text), Some(saved));
    }
}
